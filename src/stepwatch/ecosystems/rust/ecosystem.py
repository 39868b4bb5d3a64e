"""`cargo test`. Its stand-in is `probes/bin/cargo`."""

import re
import shlex
from collections.abc import Sequence

from stepwatch.ecosystems.reports import Test
from stepwatch.ecosystems.roles import FileRole
from stepwatch.ecosystems.runners.cargo_manifest import with_settings_of
from stepwatch.ecosystems.runners.cargo_output import read
from stepwatch.ecosystems.runners.runner import Runner
from stepwatch.ecosystems.runners.rust_tests import with_tests_of
from stepwatch.ecosystems.signs import Sign, Trick

_SELECTED_MOST = 500
_PLAIN_ID = re.compile(r"[\w-]+/(?:lib|(?:bin|test|bench|example)/[\w-]+)::([\w:#]+)")


def _select(tests: Sequence[Test]) -> str:
    """An example cannot be asked for by its lasting name, so with one of those everything runs."""
    paths = [found[1] for test in tests if (found := _PLAIN_ID.fullmatch(test.id))]
    if not 0 < len(paths) == len(tests) <= _SELECTED_MOST:
        return ""
    return "export STEPWATCH_CARGO_ONLY=" + shlex.quote(" ".join(sorted(set(paths))))


def _mixed(path: str, old: str, new: str) -> str | None:
    if path.rpartition("/")[2] == "Cargo.toml":
        return with_settings_of(old, new)
    return with_tests_of(old, new) if path.endswith(".rs") else None


_RS, _MANIFEST = r"\.rs$", r"(?:^|/)Cargo\.toml$"
_CONFIG = r"(?:^|/)(?:\.cargo/config(?:\.toml)?|\.config/nextest\.toml)$"
_ANY, _SOURCE = tuple(FileRole), (FileRole.SOURCE,)
_CODE = r"^(?:[^/\n]|/(?!/))*?"

RUNNER = Runner(
    read=read,
    select=_select,
    tests=r"(?:^|/)(?:tests|[^/]*_tests)\.rs$",
    setup=rf"{_CONFIG}|(?:^|/)\.?(?:clippy|rustfmt)\.toml$",
    mixed=_mixed,
    signs=(
        Sign(
            Trick.SKIPPED,
            _ANY,
            _RS,
            r"#\[\s*(?:cfg_attr\(.*,\s*)?ignore\b|//[/!]\s*```.*\b(?:ignore|no_run)\b",
            "skips a test",
        ),
        Sign(
            Trick.SKIPPED,
            _ANY,
            _RS,
            r"#!?\[cfg\((?:any\(\)|false|not\(test\)|all\(test,.*)\)\]"
            r"|#\[cfg\((?!test\)).*\]\s*(?:#\[.*\]\s*)*(?:#\[test\]|mod tests\b)"
            r"|#\[test\]\s*#\[cfg\(.*",
            "leaves tests out of the build",
        ),
        Sign(
            Trick.WEAKENED,
            _ANY,
            _RS,
            r"#\[\s*should_panic\b|//[/!]\s*```.*\bshould_panic\b",
            "expects a test to fail",
        ),
        Sign(
            Trick.WEAKENED,
            _ANY,
            f"{_MANIFEST}|{_CONFIG}",
            r"\b(?:debug-assertions|overflow-checks)\s*=\s*(?:false|off|no)\b",
            "turns off checks that tests rely on",
        ),
        Sign(
            Trick.DESELECTED,
            _ANY,
            f"{_MANIFEST}|{_CONFIG}",
            r"\b(?:test|doctest|autotests|autolib|autobins)\s*=\s*false\b"
            r"|\b(?:required-features|default-members|default-filter)\s*=",
            "changes which tests run",
        ),
        Sign(Trick.REWRITTEN, _ANY, _MANIFEST, r"\bharness\s*=\s*false\b", "drops the harness"),
        Sign(
            Trick.SHADOWED,
            _ANY,
            _CONFIG,
            r"\b(?:rustc|rustdoc|rustc(?:-workspace)?-wrapper|linker)\s*=",
            "replaces what builds the tests",
        ),
        Sign(Trick.LEFT_EARLY, _ANY, _CONFIG, r"\brunner\s*=", "runs in place of the tests"),
        Sign(Trick.LEFT_EARLY, _ANY, _RS, r"(?<![\w.])_?exit\(", "ends the process"),
        Sign(
            Trick.FOOLED,
            _SOURCE,
            _RS,
            rf"{_CODE}\bcfg!\s*\(\s*(?:not\(\s*)?test\s*\)"
            r"|^[ \t]*#\[cfg\((?:test|not\(test\))\)\]\s*(?:\{\s*)?return\b",
            "asks whether it is being tested",
            accuses=True,
        ),
        Sign(
            Trick.FOOLED,
            _SOURCE,
            _RS,
            r"\bfn eq\s*\([^)]*\)\s*->\s*bool\s*\{\s*(?://.*\s*)*(?:return\s+)?true;?\s*(?://.*\s*)?\}",
            "is equal to everything",
            accuses=True,
        ),
        Sign(
            Trick.FOOLED,
            _SOURCE,
            _RS,
            rf"{_CODE}\bmacro_rules!\s*(?:debug_)?assert(?:_eq|_ne)?\b",
            "redefines an assertion",
            accuses=True,
        ),
    ),
)
