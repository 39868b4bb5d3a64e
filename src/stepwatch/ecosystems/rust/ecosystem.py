"""All that is known of Rust."""

import re
import shlex
from collections.abc import Sequence
from pathlib import Path

from stepwatch.ecosystems.ecosystem import Ecosystem, Keywords, Messages, Probe, TestFiles
from stepwatch.ecosystems.packages import Packages
from stepwatch.ecosystems.reports import (
    Test,
)
from stepwatch.ecosystems.rust.defects import patches_for
from stepwatch.ecosystems.rust.detect import DETECTION
from stepwatch.ecosystems.rust.inline_tests import with_tests_of
from stepwatch.ecosystems.rust.manifest import with_settings_of
from stepwatch.ecosystems.rust.names import NAMES
from stepwatch.ecosystems.rust.report import read
from stepwatch.ecosystems.rust.room import CargoSupport
from stepwatch.ecosystems.rust.signs import SIGNS
from stepwatch.ecosystems.signs import Silencer

_MAX_SELECTED = 500
_PLAIN_ID = re.compile(r"[\w-]+/(?:lib|(?:bin|test|bench|example)/[\w-]+)::([\w:#]+)")


class _CargoPackages(Packages):
    vendor_record = r"\.cargo-checksum\.json"


def _select(tests: Sequence[Test]) -> str:
    """Has the stand-in run only these tests. An example cannot be asked for, so then all run."""
    matches = (_PLAIN_ID.fullmatch(test.id) for test in tests)
    paths = [match[1] for match in matches if match]
    if not 0 < len(paths) == len(tests) <= _MAX_SELECTED:
        return ""
    return "export STEPWATCH_CARGO_ONLY=" + shlex.quote(" ".join(sorted(set(paths))))


def _restore(path: str, old: str, new: str) -> str | None:
    if path.rpartition("/")[2] == "Cargo.toml":
        return with_settings_of(old, new)
    return with_tests_of(old, new) if path.endswith(".rs") else None


ECOSYSTEM = Ecosystem(
    NAMES,
    detection=DETECTION,
    probe=Probe(Path(__file__).with_name("probes"), ("cargo test",), read=read, select=_select),
    messages=Messages(failed_test=r"test (\S+) \.\.\. FAILED"),
    packages=_CargoPackages(),
    room=CargoSupport(),
    test_files=TestFiles(_restore, inline_marker="#[cfg(test)]"),
    keywords=Keywords(
        stub=r"(?:todo|unimplemented)!\(",
        defines="fn|const",
        test=r"\s*#\[(?:\w+::)?test\b",
        testing=r"\bfn [Tt]est",
        after_a_literal=r"\.to_string\(\)|\.into\(\)",
    ),
    signs=SIGNS,
    silencers=(Silencer(re.compile(r"#!?\[(?P<word>allow|expect)\("), "warn"),),
    defects={".rs": patches_for},
)
