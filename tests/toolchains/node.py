"""jest, vitest and mocha, in versions that run on Node 18 and later."""

import json
import shutil
import subprocess
import sys

from tests.toolchains import FOLDER

VERSIONS = {"jest": "29.7.0", "mocha": "10.8.2", "vite": "6.3.5", "vitest": "3.2.4"}
PACKAGES = FOLDER / "node/node_modules"


def install():
    if all(_version(name) == version for name, version in VERSIONS.items()):
        return
    if not shutil.which("npm"):
        sys.exit("error: installing jest, vitest and mocha needs node and npm")
    PACKAGES.parent.mkdir(parents=True, exist_ok=True)
    options = ["--prefix", PACKAGES.parent, "--save-exact", "--no-audit", "--no-fund"]
    wanted = [f"{name}@{version}" for name, version in VERSIONS.items()]
    if subprocess.run(["npm", "install", "--ignore-scripts", *options, *wanted]).returncode:
        sys.exit("error: npm could not install jest, vitest and mocha")


def equip(root):
    """Links, as pnpm makes them: a package finds its own dependencies where it really lies."""
    if not (shutil.which("npm") and all(map(_version, VERSIONS))):
        return None
    (root / "node_modules/.bin").mkdir(parents=True, exist_ok=True)
    for name in ("jest", "mocha", "vitest"):
        (root / "node_modules" / name).symlink_to(PACKAGES / name)
        (root / "node_modules/.bin" / name).symlink_to((PACKAGES / ".bin" / name).readlink())
    return {"npm_config_update_notifier": "false"}


def _version(name):
    manifest = PACKAGES / name / "package.json"
    return json.loads(manifest.read_text())["version"] if manifest.exists() else None
