"""A Go module or workspace."""

import re
import shlex
from pathlib import Path

from stepwatch.ecosystems.detect.files import has, read_text
from stepwatch.ecosystems.detect.tasks import Role, Task

_USE = re.compile(r"^[ \t]*use\b\s*(?:\(([^)]*)|(.*))", re.M)
_PATH = re.compile(r'"([^"]+)"|(\S+)')


def detect(folder: Path) -> list[Task]:
    if not has(folder, "go.mod", "go.work"):
        return []
    # `./...` stops at the edge of a module, so a workspace's modules are named.
    packages = shlex.join(f"./{module / '...'}" for module in _modules(folder) or [Path()])
    return [
        # A lone program would be written out, which fails if a folder has its name.
        Task(Role.BUILD, "go", f"go build -o /dev/null {packages}"),
        Task(Role.TESTS, "go", f"go test {packages}"),
    ]


def _modules(folder: Path) -> list[Path]:
    text = re.sub(r"//.*", "", read_text(folder / "go.work"))
    used = " ".join(block or line for block, line in _USE.findall(text))
    paths = [Path(quoted or bare) for quoted, bare in _PATH.findall(used)]
    inside = [path for path in paths if not path.is_absolute() and ".." not in path.parts]
    return [path for path in inside if has(folder / path, "go.mod")]
