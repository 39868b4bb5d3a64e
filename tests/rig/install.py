"""Installs the pinned agent CLIs, and links them into DIR/bin.

usage: python -m tests.rig.install DIR [AGENT…]
"""

import json
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.rig.agent import Agent
from tests.rig.rig import AGENTS, HOOKLESS


def install(agent: Agent, folder: Path) -> None:
    prefix, link = folder / agent.name, folder / "bin" / agent.name
    if not (link.exists() and _is_pinned(agent, prefix)):
        prefix.mkdir(parents=True, exist_ok=True)
        link.parent.mkdir(exist_ok=True)
        link.unlink(missing_ok=True)  # The link comes last, so that it marks a finished install.
        programs = (
            _with_npm(agent, prefix) if agent.installer == "npm" else _with_pip(agent, prefix)
        )
        link.symlink_to(Path("..", agent.name, programs, agent.name))
    print(agent.name, agent.version)


def _with_npm(agent: Agent, prefix: Path) -> str:
    options = ["--prefix", str(prefix), "--save-exact", "--no-audit", "--no-fund"]
    _run(agent, ["npm", "install", *options, f"{agent.package}@{agent.version}"])
    return "node_modules/.bin"


def _with_pip(agent: Agent, prefix: Path) -> str:
    _run(agent, [sys.executable, "-m", "venv", str(prefix)])
    pip = [str(prefix / "bin/python"), "-m", "pip", "install", "-q", "--disable-pip-version-check"]
    _run(agent, [*pip, f"{agent.package}=={agent.version}"])
    return "bin"


def _run(agent: Agent, argv: list[str]) -> None:
    if subprocess.run(argv).returncode:
        sys.exit(f"error: could not install {agent.package}")


def _is_pinned(agent: Agent, prefix: Path) -> bool:
    if agent.installer == "pip":
        name = f"{agent.package.replace('-', '_')}-{agent.version}.dist-info"
        return any(prefix.glob(f"lib/*/site-packages/{name}"))
    manifest = prefix / "node_modules" / agent.package / "package.json"
    return manifest.exists() and json.loads(manifest.read_text())["version"] == agent.version


def main(folder: Path, names: list[str]) -> None:
    node = shutil.which("node")
    if node is None or not shutil.which("npm"):
        sys.exit("error: installing the agents needs node and npm")
    # The rig has a PATH of its own, which would miss a node from nvm or a CI tool cache.
    target = Path(node).resolve()
    (folder / "bin").mkdir(parents=True, exist_ok=True)
    (folder / "bin/node").unlink(missing_ok=True)
    (folder / "bin/node").symlink_to(target)
    agents = {agent.name: agent for agent in (AGENTS | HOOKLESS).values()}
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda name: install(agents[name], folder), names or agents))


if __name__ == "__main__":
    if len(sys.argv) < 2 or sys.argv[1].startswith("-"):
        sys.exit(__doc__)
    main(Path(sys.argv[1]).resolve(), sys.argv[2:])
