"""Generated projects: source-like files in nested folders, committed to git."""

import os
import random
import subprocess
from pathlib import Path

FILE_SIZE = 2048

_GITIGNORE = """\
__pycache__/
*.py[cod]
*.egg-info/
*.so
.venv/
.mypy_cache/
.pytest_cache/
node_modules/
/build/
/dist/
coverage/
.coverage*
docs/_build/
**/generated/*.json
*.log
*.sw[op]
*~
.DS_Store
.idea/
.env
.env.*
!.env.example
"""
_NOUNS = "account amount buffer client config entry index order parser record result session total"


def _lines(chance: random.Random) -> list[str]:
    nouns, lines = _NOUNS.split(), []
    for number in range(5000):
        a, b, c, d = chance.sample(nouns, 4)
        shapes = (
            f"\ndef load_{a}_{number}({b}, {c}=None):\n",
            f"    {a} = {b}.get_{c}({d}, limit={number})\n",
            f"    assert {a}.{b} != {c}[{number}], 'no {d}'\n",
            f"    # The {a} of each {b} is kept until its {c} has a {d}.\n",
        )
        lines.append(chance.choice(shapes))
    return lines


def generate(root: Path, count: int) -> list[Path]:
    """Gives the files, 20 to a folder and four folders deep. No two have the same content."""
    chance = random.Random(count)
    lines, files = _lines(chance), []
    for n in range(count):
        folder = root / f"src/package{n // 2000}/part{n // 200 % 10}/unit{n // 20 % 10}"
        if n % 20 == 0:
            folder.mkdir(parents=True)
        text = f'"""Module {n}."""\n' + "".join(chance.choices(lines, k=60))
        files.append(folder / f"module{n}.py")
        files[-1].write_text(text[: text.rindex("\n", 0, FILE_SIZE) + 1])
    (root / ".gitignore").write_text(_GITIGNORE)
    # A commit of this many files would start a gc in the background, beside the measurements.
    settings = ["gc.auto=0", "init.defaultBranch=main", "user.name=A", "user.email=a@example.com"]
    git = ["git", *(word for setting in settings for word in ("-c", setting))]
    for command in ("init -q", "add -A", "commit -q -m Start"):
        subprocess.run([*git, *command.split()], cwd=root, check=True)
    return files


def add_node_modules(root: Path, count: int) -> None:
    for n in range(count):
        folder = root / f"node_modules/package{n // 100}/lib{n // 20 % 5}"
        if n % 20 == 0:
            folder.mkdir(parents=True)
        (folder / f"file{n}.js").write_text(f"module.exports = {n};\n")


def disk_size(folder: Path) -> int:
    """In allocated blocks, as `du` counts."""
    return sum(os.lstat(path).st_blocks * 512 for path in (folder, *folder.rglob("*")))
