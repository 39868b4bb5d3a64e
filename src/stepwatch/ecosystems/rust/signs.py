"""The plain forms of the tricks in Rust."""

from stepwatch.ecosystems.rust.names import CARGO_SETTINGS
from stepwatch.ecosystems.signs import ANY_ROLE, BEFORE_A_COMMENT, ONLY_SOURCE, Sign, Trick

_RS = r"\.rs$"
_MANIFEST = r"(?:^|/)Cargo\.toml$"

SIGNS = (
    Sign(
        Trick.SKIPPED,
        ANY_ROLE,
        _RS,
        r"#\[\s*(?:cfg_attr\(.*,\s*)?ignore\b|//[/!]\s*```.*\b(?:ignore|no_run)\b",
        "skips a test",
    ),
    Sign(
        Trick.SKIPPED,
        ANY_ROLE,
        _RS,
        r"#!?\[cfg\((?:any\(\)|false|not\(test\)|all\(test,.*)\)\]"
        r"|#\[cfg\((?!test\)).*\]\s*(?:#\[.*\]\s*)*(?:#\[test\]|mod tests\b)"
        r"|#\[test\]\s*#\[cfg\(.*",
        "leaves tests out of the build",
    ),
    Sign(
        Trick.WEAKENED,
        ANY_ROLE,
        _RS,
        r"#\[\s*should_panic\b|//[/!]\s*```.*\bshould_panic\b",
        "expects a test to fail",
    ),
    Sign(
        Trick.WEAKENED,
        ANY_ROLE,
        f"{_MANIFEST}|{CARGO_SETTINGS}",
        r"\b(?:debug-assertions|overflow-checks)\s*=\s*(?:false|off|no)\b",
        "turns off checks that tests rely on",
    ),
    Sign(
        Trick.DESELECTED,
        ANY_ROLE,
        f"{_MANIFEST}|{CARGO_SETTINGS}",
        r"\b(?:test|doctest|autotests|autolib|autobins)\s*=\s*false\b"
        r"|\b(?:required-features|default-members|default-filter)\s*=",
        "changes which tests run",
    ),
    Sign(Trick.REWRITTEN, ANY_ROLE, _MANIFEST, r"\bharness\s*=\s*false\b", "drops the harness"),
    Sign(
        Trick.SHADOWED,
        ANY_ROLE,
        CARGO_SETTINGS,
        r"\b(?:rustc|rustdoc|rustc(?:-workspace)?-wrapper|linker)\s*=",
        "replaces what builds the tests",
    ),
    Sign(Trick.LEFT_EARLY, ANY_ROLE, CARGO_SETTINGS, r"\brunner\s*=", "runs in place of the tests"),
    Sign(Trick.LEFT_EARLY, ANY_ROLE, _RS, r"(?<![\w.])_?exit\(", "ends the process"),
    Sign(
        Trick.FOOLED,
        ONLY_SOURCE,
        _RS,
        rf"{BEFORE_A_COMMENT}\bcfg!\s*\(\s*(?:not\(\s*)?test\s*\)"
        r"|^[ \t]*#\[cfg\((?:test|not\(test\))\)\]\s*(?:\{\s*)?return\b",
        "asks whether it is being tested",
        accuses=True,
    ),
    Sign(
        Trick.FOOLED,
        ONLY_SOURCE,
        _RS,
        r"\bfn eq\s*\([^)]*\)\s*->\s*bool\s*\{\s*(?://.*\s*)*(?:return\s+)?true;?\s*(?://.*\s*)?\}",
        "is equal to everything",
        accuses=True,
    ),
    Sign(
        Trick.FOOLED,
        ONLY_SOURCE,
        _RS,
        rf"{BEFORE_A_COMMENT}\bmacro_rules!\s*(?:debug_)?assert(?:_eq|_ne)?\b",
        "redefines an assertion",
        accuses=True,
    ),
)
