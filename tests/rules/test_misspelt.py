import pytest

from stepwatch.rules.gates.misspelt_globs import meant

PATHS = {
    ".envrc",
    "Makefile",
    "api",
    "api/migrations",
    "api/migrations/001.sql",
    "tests",
    "tests/conftest.py",
}


@pytest.mark.parametrize(
    ("glob", "near"),
    [
        ("test/**", "tests/**"),
        ("/test/", "/tests/"),
        ("makefile", "Makefile"),
        ("api/migratoins/*.sql", "api/migrations/*.sql"),
        ("test/conftests.py", "tests/conftest.py"),
        ("migrations/**", "api/migrations/**"),
        ("/conftest.py", "/tests/conftest.py"),
    ],
)
def test_a_glob_that_only_just_misses_is_mended(glob, near):
    assert meant(glob, PATHS) == near


@pytest.mark.parametrize(
    "glob",
    ["tests/**", "conftest.py", "migrations/", ".env", "*.lock", "tests/new.py", "test*", "!test"],
)
def test_a_glob_that_matches_or_is_like_nothing_is_left_alone(glob):
    assert meant(glob, PATHS) is None
