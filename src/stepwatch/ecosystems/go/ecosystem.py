"""All that is known of Go."""

import re
import shlex
from collections.abc import Sequence
from pathlib import Path

from stepwatch.ecosystems.ecosystem import Ecosystem, Keywords, Messages, Probe, TestFiles
from stepwatch.ecosystems.go.defects import patches_for
from stepwatch.ecosystems.go.detect import DETECTION
from stepwatch.ecosystems.go.names import NAMES
from stepwatch.ecosystems.go.outline import OUTLINE
from stepwatch.ecosystems.go.report import read
from stepwatch.ecosystems.go.signs import SIGNS
from stepwatch.ecosystems.go.watching import read_watched
from stepwatch.ecosystems.packages import VendoredPackages
from stepwatch.ecosystems.project_copy import ProjectCopy, RoomSupport
from stepwatch.ecosystems.reports import Test
from stepwatch.ecosystems.signs import comment_silencer

_MAX_SELECTED = 500
_TEST_FUNCTION = re.compile(rb"^func (Test(?!Main\b)(?![a-z])\w*)\(", re.MULTILINE)


class _GoPackages(VendoredPackages):
    vendor_folders = ("vendor",)
    vendor_record = r"modules\.txt"
    root_records = ("vendor/modules.txt",)


class _GoSupport(RoomSupport):
    def set_variables(self, env: dict[str, str], copy: ProjectCopy) -> None:
        if copy.is_fresh:
            env["GOCACHE"] = str(copy.scratch / "go-build")


def _select(tests: Sequence[Test]) -> str:
    """Has the stand-in run only these tests, if they are all Go's and few enough."""
    names = {test.name.split("/")[0] for test in tests}
    if not 0 < len(names) <= _MAX_SELECTED or not all(map(str.isidentifier, names)):
        return ""
    if not all(test.file.endswith("_test.go") for test in tests):
        return ""
    return "export STEPWATCH_GO_ONLY=" + shlex.quote(f"^({'|'.join(sorted(names))})$")


def _declared_tests(path: str, data: bytes) -> list[str]:
    if not path.endswith("_test.go"):
        return []
    return [name.decode() for name in _TEST_FUNCTION.findall(data)]


ECOSYSTEM = Ecosystem(
    NAMES,
    detection=DETECTION,
    probe=Probe(
        Path(__file__).with_name("probes"),
        ("go test",),
        read=read,
        read_watched=read_watched,
        select=_select,
    ),
    outline=OUTLINE,
    messages=Messages(failed_test=r"\s*--- FAIL: (\S+).*"),
    packages=_GoPackages(),
    room=_GoSupport(),
    test_files=TestFiles(declared=_declared_tests),
    keywords=Keywords(
        defines="func|const",
        testing=r"\bfunc [Tt]est",
        after_a_literal=", nil",
        stub=r"(?:panic|return .*errors\.New)\(.(?i:not (?:yet )?implemented|unimplemented|todo)",
    ),
    signs=SIGNS,
    silencers=(comment_silencer(r"nolint|lint:(?:file-)?ignore"),),
    defects={".go": patches_for},
)
