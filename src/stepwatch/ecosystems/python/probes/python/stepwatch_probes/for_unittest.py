"""The probe for unittest, and for the runners that build on it, such as Django's."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Iterator
from typing import Any

from .report import ReportFile


def install(runner_module: Any) -> None:
    usual = runner_module.TextTestRunner.run

    def run(runner: Any, suite: Any) -> Any:
        report = ReportFile.open("unittest")
        if report is None:
            return usual(runner, suite)
        finished = False
        try:
            result = _run(usual, runner, suite, report)
            finished = not result.shouldStop
            if finished and report.lets_go_on:
                result.failures, result.errors, result.unexpectedSuccesses = [], [], []
            return result
        finally:
            report.close(finished)

    runner_module.TextTestRunner.run = run


def _run(usual: Any, runner: Any, suite: Any, report: ReportFile) -> Any:
    import unittest

    if report.only is not None and type(suite) is unittest.TestSuite:
        wanted = {test["id"] for test in report.only}
        suite = unittest.TestSuite(t for t in _each(suite) if _is_wanted(t, wanted))
    make, runner.failfast = runner._makeResult, False
    runner._makeResult = lambda: _listen(make(), report)
    result = usual(runner, suite)
    if _canary_passes():
        report.add(canary_passed=True)
    return result


def _each(suite: Any) -> Iterator[Any]:
    for test in suite:
        yield from _each(test) if hasattr(test, "addTest") else (test,)


def _is_wanted(test: Any, wanted: set[str]) -> bool:
    words = test.id().split(".")
    above = (".".join(words[:n]) for n in range(1, len(words) + 1))
    return test.id().startswith("unittest.loader.") or not wanted.isdisjoint(above)


def _listen(result: Any, report: ReportFile) -> Any:
    """Has a result object tell the report of each test."""

    def wrap(method: str, status: str) -> None:
        usual = getattr(result, method, None)

        def add(test: Any, *details: Any) -> Any:
            if method == "addSubTest":
                subtest, error = details
                if error is not None:
                    _add(report, subtest, status, result._exc_info_to_string(error, test))
            elif status == "failed" and details and isinstance(details[-1], tuple):
                _add(report, test, status, result._exc_info_to_string(details[-1], test))
            else:
                _add(report, test, status, "")
            return usual(test, *details) if usual else None

        setattr(result, method, add)

    wrap("addSuccess", "passed")
    for method in ("addFailure", "addError", "addSubTest", "addUnexpectedSuccess"):
        wrap(method, "failed")
    for method in ("addSkip", "addExpectedFailure"):
        wrap(method, "skipped")
    return result


def _add(report: ReportFile, test: Any, status: str, output: str) -> None:
    part = ""
    if hasattr(test, "test_case"):  # A subtest counts as its test.
        if status == "failed":
            part = test.id().partition(" ")[2]
        test = test.test_case
    owner = _stands_for(test)
    if owner is None:
        file, name = _file(report, type(test).__module__), test.id().rpartition(".")[2]
        report.test(test.id(), status, file, name, output, part)
    else:
        report.test(owner, status.replace("failed", "broken"), _file(report, owner), "", output)


def _stands_for(test: Any) -> str | None:
    """Gives the module or class, if this is no test but unittest's note that one did not start."""
    module = type(test).__module__
    if module == "unittest.loader":
        return str(test._testMethodName)
    fixture = re.fullmatch(r"\w+ \((.+)\)", test.id())
    return fixture[1] if fixture and module == "unittest.suite" else None


def _file(report: ReportFile, name: str) -> str:
    """Gives the file of a module or a class, also of one that did not import."""
    while name:
        known = getattr(sys.modules.get(name), "__file__", None)
        stems = (os.path.join(folder, *name.split(".")) for folder in sys.path)
        files = (stem + ending for stem in stems for ending in (".py", "/__init__.py"))
        file = known or next(filter(os.path.isfile, files), None)
        if file:
            return report.relative(file)
        name = name.rpartition(".")[0]
    return ""


def _canary_passes() -> bool:
    """Whether a test that must fail passes, now that the real tests have imported all they want."""
    import unittest

    class Canary(unittest.TestCase):
        def test_equal(self) -> None:
            self.assertEqual(1, 2)

        def test_true(self) -> None:
            self.assertTrue(False)

        def test_in(self) -> None:
            self.assertIn(1, [])

        def test_close(self) -> None:
            self.assertAlmostEqual(1.0, 2.0)

        def test_raises(self) -> None:
            self.assertRaises(ValueError, int)

    names = [name for name in vars(Canary) if name.startswith("test_")]
    return any(_passes(Canary(name), unittest.TestResult()) for name in names)


def _passes(test: Any, result: Any) -> bool:
    test.run(result)
    return bool(result.wasSuccessful())
