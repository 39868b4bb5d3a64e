"""Installs the pinned agent CLIs with npm, and links them into DIR/bin.

usage: python -m tests.rig.install DIR
"""

import json
import shutil
import subprocess
import sys
from pathlib import Path

from tests.rig.agent import Agent
from tests.rig.rig import AGENTS


def install(agent: Agent, folder: Path) -> None:
    prefix, link = folder / agent.name, folder / "bin" / agent.name
    if link.exists() and _version(agent, prefix) == agent.version:
        return
    npm, node = shutil.which("npm"), shutil.which("node")
    if npm is None or node is None:
        sys.exit(f"error: installing {agent.name} needs node and npm")
    prefix.mkdir(parents=True, exist_ok=True)
    link.unlink(missing_ok=True)  # The link comes last, so that it marks a finished install.
    options = ["--prefix", str(prefix), "--save-exact", "--no-audit", "--no-fund"]
    if subprocess.run([npm, "install", *options, f"{agent.package}@{agent.version}"]).returncode:
        sys.exit(f"error: npm could not install {agent.package}")
    link.parent.mkdir(exist_ok=True)
    # The rig has a PATH of its own, which would miss a node from nvm or a CI tool cache.
    (folder / "bin/node").unlink(missing_ok=True)
    (folder / "bin/node").symlink_to(Path(node).resolve())
    link.symlink_to(Path("..", agent.name, "node_modules/.bin", agent.name))


def _version(agent: Agent, prefix: Path) -> str | None:
    manifest = prefix / "node_modules" / agent.package / "package.json"
    return json.loads(manifest.read_text())["version"] if manifest.exists() else None


if __name__ == "__main__":
    if len(sys.argv) != 2 or sys.argv[1].startswith("-"):
        sys.exit(__doc__)
    for agent in AGENTS.values():
        install(agent, Path(sys.argv[1]).resolve())
        print(agent.name, agent.version)
