"""Harbor's own models of ATIF, without the rest of its dependencies, which they do not import."""

import subprocess
import sys

from tests.toolchains import FOLDER

HERE = FOLDER / "harbor"
HARBOR, PYDANTIC = "harbor==0.26.0", "pydantic>=2.14,<3"


def install():
    if _is_installed():
        return
    pip = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]
    # Harbor asks for Python 3.12, and its models run on 3.11 too.
    for words in [PYDANTIC], ["--no-deps", "--ignore-requires-python", "--no-compile", HARBOR]:
        if subprocess.run([*pip, "install", "--upgrade", "--target", HERE, *words]).returncode:
            sys.exit("error: pip could not fetch Harbor's models")
    (HERE / "installed").write_text(repr((HARBOR, PYDANTIC)))


def equip(root):
    return {"PYTHONPATH": str(HERE)} if _is_installed() else None


def _is_installed():
    mark = HERE / "installed"
    return mark.exists() and mark.read_text() == repr((HARBOR, PYDANTIC))
