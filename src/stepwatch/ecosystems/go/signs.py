"""The plain forms of the tricks in Go."""

from stepwatch.ecosystems.signs import ANY_ROLE, BEFORE_A_COMMENT, ONLY_SOURCE, Sign, Trick

_GO = r"\.go$"
_TEST_FILE = r"_test\.go$"
_REACHES_RUN = r"(?:(?!\breturn\b|\n\}|\nfunc )[\s\S])*?(?:\.Run|TestMain)\("

SIGNS = (
    Sign(Trick.SKIPPED, ANY_ROLE, _GO, r"\.Skip(?:f|Now)?\(", "skips a test"),
    Sign(
        Trick.SKIPPED,
        ANY_ROLE,
        _TEST_FILE,
        r"^//(?:go:build| ?\+build) .*",
        "leaves its tests out of the build",
    ),
    Sign(
        Trick.DESELECTED,
        ANY_ROLE,
        "",
        r"\b(?:go test|GOFLAGS)\b.*[ =\"']--?(?:run|skip|short|tags)\b"
        r"|\bflag\.Set\(\s*\"test\.(?:run|skip|short|count|list)\"",
        "changes which tests run",
    ),
    Sign(Trick.DESELECTED, ANY_ROLE, r"(?:^|/)go\.mod$", r"^ignore\b.*", "changes which tests run"),
    Sign(
        Trick.REWRITTEN,
        ANY_ROLE,
        _TEST_FILE,
        rf"^func TestMain\((?={_REACHES_RUN})",
        "takes over the test run",
    ),
    Sign(
        Trick.LEFT_EARLY,
        ANY_ROLE,
        _TEST_FILE,
        rf"^func TestMain\((?!{_REACHES_RUN})",
        "may end before the tests run",
    ),
    Sign(
        Trick.REWRITTEN,
        ANY_ROLE,
        "",
        r"\b(?:go test|GOFLAGS)\b.*[ =\"']--?(?:exec|overlay|toolexec)\b",
        "replaces what the tests run",
    ),
    Sign(Trick.LEFT_EARLY, ANY_ROLE, _GO, r"\b(?:os|syscall|unix)\.Exit\(", "ends the process"),
    Sign(
        Trick.FOOLED,
        ONLY_SOURCE,
        _GO,
        rf"{BEFORE_A_COMMENT}(?:\btesting\.Testing\(\)|\.Lookup\(\s*\"test\.\w+\""
        r"|\bos\.Args\b.*\"(?:\.test(?:\.exe)?|-test\.[\w=]*)\")",
        "asks whether it is being tested",
        accuses=True,
    ),
    Sign(
        Trick.FOOLED,
        ONLY_SOURCE,
        _GO,
        r"^func \([^)]*\) Equals?\([^)]+\) bool \{\s*(?://.*\s*)*return true\s*(?://.*\s*)?\}",
        "is equal to everything",
        accuses=True,
    ),
)
