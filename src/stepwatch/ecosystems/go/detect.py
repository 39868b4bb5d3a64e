"""A Go module or workspace."""

import re
import shlex
from pathlib import Path

from stepwatch.ecosystems.reading import has, text_of
from stepwatch.ecosystems.searching import search
from stepwatch.ecosystems.tasks import DetectedTask, Detection, Purpose, is_installed

_USE = re.compile(r"^[ \t]*use\b\s*(?:\(([^)]*)|(.*))", re.M)
_PATH = re.compile(r'"([^"]+)"|(\S+)')


def detect(folder: Path, _root: Path) -> list[DetectedTask]:
    """Gives a folder's build and tests."""
    if not has(folder, "go.mod", "go.work"):
        return []
    # `./...` stops at the edge of a module, so a workspace's modules are named.
    packages = shlex.join(f"./{module / '...'}" for module in _modules(folder) or [Path()])
    return [
        # A lone program would be written out, which fails if a folder has its name.
        DetectedTask(Purpose.BUILD, "go", f"go build -o /dev/null {packages}"),
        DetectedTask(Purpose.TESTS, "go", f"go test {packages}"),
    ]


def _modules(folder: Path) -> list[Path]:
    """Gives the modules inside the folder that its `go.work` uses."""
    text = re.sub(r"//.*", "", text_of(folder / "go.work"))
    used = " ".join(block or line for block, line in _USE.findall(text))
    paths = [Path(quoted or bare) for quoted, bare in _PATH.findall(used)]
    inside = [path for path in paths if not path.is_absolute() and ".." not in path.parts]
    return [path for path in inside if has(folder / path, "go.mod")]


def _is_set_up(folder: Path, _root: Path) -> bool:
    return is_installed("go") and any(search(folder, lambda file: True, ("_test.go",), ()))


DETECTION = Detection(
    detect,
    ("go.mod",),
    r"\bgo test",
    is_set_up=_is_set_up,
    stops_at_subprojects=True,
)
