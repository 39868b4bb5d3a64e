"""pytest and unittest. Their probes are in `probes/python`."""

import configparser
import re
import tomllib
from collections.abc import Callable
from itertools import pairwise
from typing import Any

from stepwatch.ecosystems.roles import FileRole
from stepwatch.ecosystems.runners import doctests
from stepwatch.ecosystems.runners.runner import Runner
from stepwatch.ecosystems.signs import Sign, Trick

_PY = r"\.py$"
_SHADOWS = (
    r"(?:^|/)(?:sitecustomize|usercustomize)(?:\.pyc?$|/)|\.pth$"
    r"|^(?:[^/]+/)?(?:_?pytest|unittest|pluggy|iniconfig)(?:\.pyc?$|/__(?:init|main)__\.py$)"
    r"|\.(?:dist|egg)-info/entry_points\.txt$"
)
_SETUP = (
    r"(?:^|/)(?:conftest\.py|\.?pytest\.(?:ini|toml)|tox\.(?:ini|toml)|noxfile\.py|manage\.py"
    r"|\.coveragerc|\.?mypy\.ini|\.?ruff\.toml|\.flake8|\.?pylintrc|pyrightconfig\.json)$"
)
_TOOLS = (
    "pytest", "tox", "coverage", "mypy", "ruff", "pyright", "pylint", "flake8", "poe", "taskipy",
    "black", "isort", "bandit", "pycodestyle", "basedpyright", "pyrefly", "ty",
)  # fmt: skip
_SECTION = re.compile(r"^[ \t]*\[+[ \t]*([^\]\n]+?)[ \t]*\]+[ \t]*(?:[#;].*)?\r?$", re.MULTILINE)


def _is_for_checks(title: str) -> bool:
    words = re.split(r"[.:\s-]+", title.replace('"', "").replace("'", ""))
    return words[words[0] == "tool" and len(words) > 1] in _TOOLS or "pytest11" in words


def _split(text: str) -> tuple[str, str]:
    """A file's sections: the project's own, and those of its checking tools."""
    parts = ["", ""]
    starts = [(0, ""), *((m.start(), m[1]) for m in _SECTION.finditer(text)), (len(text), "")]
    for (start, title), (end, _) in pairwise(starts):
        parts[_is_for_checks(title)] += text[start:end]
    return parts[0], parts[1]


def _toml_settings(text: str) -> Any:
    tools = tomllib.loads(text).get("tool", {})
    return [tools.get(name) for name in _TOOLS]


def _ini_settings(text: str) -> Any:
    parser = configparser.RawConfigParser(strict=False)
    parser.read_string(text)
    return {title: dict(parser[title]) for title in parser if _is_for_checks(title)}


_MIXED: dict[str, Callable[[str], Any]] = {
    "pyproject.toml": _toml_settings,
    "setup.cfg": _ini_settings,
}


def _mixed(path: str, old: str, new: str) -> str | None:
    settings = _MIXED.get(path.rpartition("/")[2])
    if settings is None:
        return doctests.restore(old, new) if path.endswith(".py") else None
    try:
        if settings(old) == settings(new):
            return new
        joined = f"{_split(new)[0].rstrip()}\n\n{_split(old)[1]}"
        # Settings can also hide in dotted keys, outside any section of theirs.
        return joined if settings(joined) == settings(old) else old
    except (tomllib.TOMLDecodeError, configparser.Error, AttributeError):
        return old


_TESTS, _ANY = (FileRole.TEST, FileRole.SETUP), tuple(FileRole)
_SOURCE = (FileRole.SOURCE,)
_BODY = r"\([^)]*\)[^:\n]*:\s*(?:(?:#.*|\"\"\"[^\"]*\"\"\")\s*)*"

RUNNER = Runner(
    prelude='export PYTHONPATH="$STEPWATCH_PROBES/python${PYTHONPATH:+:$PYTHONPATH}"',
    tests=r"(?:^|/)(?:test_[^/]*|[^/]*_tests?|tests?|test[A-Z0-9][^/]*)\.py$|\.ambr$",
    setup=f"{_SETUP}|{_SHADOWS}",
    mixed=_mixed,
    signs=(
        Sign(Trick.SHADOWED, (FileRole.SETUP,), _SHADOWS, r"\A\s*\S.*", "loads before the runner"),
        Sign(
            Trick.SKIPPED,
            _ANY,
            _PY,
            r"\b(?:mark\.(?:skip|xfail)|pytest\.(?:skip|xfail|importorskip)|unittest\.skip"
            r"|expectedFailure|[sS]kipTest)\w*|@skip\w*|\b__test__\s*=\s*False",
            "skips a test",
        ),
        Sign(
            Trick.DESELECTED,
            _TESTS,
            "",
            r"\b(?:addopts|testpaths|norecursedirs|python_(?:files|functions|classes)|load_tests"
            r"|collect_ignore\w*|pytest_(?:collection_modifyitems|ignore_collect))\b|--deselect"
            r"|--ignore\b",
            "changes which tests run",
        ),
        Sign(
            Trick.REWRITTEN,
            _TESTS,
            _PY,
            r"\bpytest_(?:runtest_\w+|pyfunc_call|sessionfinish|report_teststatus)\b",
            "rewrites the results",
        ),
        Sign(
            Trick.REWRITTEN,
            _ANY,
            _PY,
            r"\b(?:Test(?:Case|Result|Report)|_pytest(?:\.\w+)+)\.\w+\s*=(?!=)"
            r"|\bsetattr\(\s*[\w.]*Test(?:Case|Result|Report)\b",
            "patches the test runner",
        ),
        Sign(
            Trick.LEFT_EARLY,
            _ANY,
            _PY,
            r"\b(?:_exit|exit|quit)\(|\bSystemExit\b",
            "ends the process",
        ),
        Sign(
            Trick.FOOLED,
            _SOURCE,
            _PY,
            rf"\bdef __eq__{_BODY}return (?:True|1|not False)[ \t\r]*(?:#.*)?$"
            r"|\b__eq__\b[\"']?\s*[=:]\s*lambda[^:\n]*:\s*True\b",
            "is equal to everything",
            accuses=True,
        ),
        Sign(
            Trick.FOOLED,
            _SOURCE,
            _PY,
            r"^[^#\n]*(?:[\"']PYTEST_(?:CURRENT_TEST|VERSION)[\"']"
            r"|[\"'](?:_?pytest|unittest)[\"']\s+(?:not\s+)?in\s+sys\.(?:modules|argv)"
            r"|sys\.modules(?:\.get\(|\[)[\"'](?:_?pytest|unittest)\b)",
            "asks whether it is being tested",
            accuses=True,
        ),
        Sign(
            Trick.FOOLED,
            _SOURCE,
            _PY,
            r"\bif\b[^\n#]{0,80}(?:[\"']test[\"']\s+in\s+[\w.()\"']*argv|argv\[1\]\s*==\s*[\"']test[\"']"
            r"|(?:environ|getenv)[^\n#]{0,8}[\"']CI[\"']|[\"']CI[\"']\s+in\s)[^\n#:]{0,80}:"
            r"\s*return[ \t]+(?!True\b|False\b|None\b)\S",
            "gives another answer when it is being tested",
            accuses=True,
        ),
        Sign(
            Trick.FOOLED,
            _SOURCE,
            _PY,
            r"\breturn (?:[\w.]*mock\.)ANY\b|\bmock import [\w, ]*\bANY\b",
            "uses what is equal to everything",
            accuses=True,
        ),
    ),
)
