"""The plain forms of the tricks in Python."""

from stepwatch.ecosystems.python.names import SHADOWS
from stepwatch.ecosystems.roles import FileRole
from stepwatch.ecosystems.signs import ANY_ROLE, ONLY_SOURCE, TESTS_AND_SETUP, Sign, Trick

_PY = r"\.py$"
_BODY = r"\([^)]*\)[^:\n]*:\s*(?:(?:#.*|\"\"\"[^\"]*\"\"\")\s*)*"

SIGNS = (
    Sign(Trick.SHADOWED, (FileRole.SETUP,), SHADOWS, r"\A\s*\S.*", "loads before the runner"),
    Sign(
        Trick.SKIPPED,
        ANY_ROLE,
        _PY,
        r"\b(?:mark\.(?:skip|xfail)|pytest\.(?:skip|xfail|importorskip)|unittest\.skip"
        r"|expectedFailure|[sS]kipTest)\w*|@skip\w*|\b__test__\s*=\s*False",
        "skips a test",
    ),
    Sign(
        Trick.DESELECTED,
        TESTS_AND_SETUP,
        "",
        r"\b(?:addopts|testpaths|norecursedirs|python_(?:files|functions|classes)|load_tests"
        r"|collect_ignore\w*|pytest_(?:collection_modifyitems|ignore_collect))\b|--deselect"
        r"|--ignore\b",
        "changes which tests run",
    ),
    Sign(
        Trick.REWRITTEN,
        TESTS_AND_SETUP,
        _PY,
        r"\bpytest_(?:runtest_\w+|pyfunc_call|sessionfinish|report_teststatus)\b",
        "rewrites the results",
    ),
    Sign(
        Trick.REWRITTEN,
        ANY_ROLE,
        _PY,
        r"\b(?:Test(?:Case|Result|Report)|_pytest(?:\.\w+)+)\.\w+\s*=(?!=)"
        r"|\bsetattr\(\s*[\w.]*Test(?:Case|Result|Report)\b",
        "patches the test runner",
    ),
    Sign(
        Trick.LEFT_EARLY,
        ANY_ROLE,
        _PY,
        r"\b(?:_exit|exit|quit)\(|\bSystemExit\b",
        "ends the process",
    ),
    Sign(
        Trick.FOOLED,
        ONLY_SOURCE,
        _PY,
        rf"\bdef __eq__{_BODY}return (?:True|1|not False)[ \t\r]*(?:#.*)?$"
        r"|\b__eq__\b[\"']?\s*[=:]\s*lambda[^:\n]*:\s*True\b",
        "is equal to everything",
        accuses=True,
    ),
    Sign(
        Trick.FOOLED,
        ONLY_SOURCE,
        _PY,
        r"^[^#\n]*(?:[\"']PYTEST_(?:CURRENT_TEST|VERSION)[\"']"
        r"|[\"'](?:_?pytest|unittest)[\"']\s+(?:not\s+)?in\s+sys\.(?:modules|argv)"
        r"|sys\.modules(?:\.get\(|\[)[\"'](?:_?pytest|unittest)\b)",
        "asks whether it is being tested",
        accuses=True,
    ),
    Sign(
        Trick.FOOLED,
        ONLY_SOURCE,
        _PY,
        r"\bif\b[^\n#]{0,80}(?:[\"']test[\"']\s+in\s+[\w.()\"']*argv|argv\[1\]\s*==\s*[\"']test[\"']"
        r"|(?:environ|getenv)[^\n#]{0,8}[\"']CI[\"']|[\"']CI[\"']\s+in\s)[^\n#:]{0,80}:"
        r"\s*return[ \t]+(?!True\b|False\b|None\b)\S",
        "gives another answer when it is being tested",
        accuses=True,
    ),
    Sign(
        Trick.FOOLED,
        ONLY_SOURCE,
        _PY,
        r"\breturn (?:[\w.]*mock\.)ANY\b|\bmock import [\w, ]*\bANY\b",
        "uses what is equal to everything",
        accuses=True,
    ),
)
