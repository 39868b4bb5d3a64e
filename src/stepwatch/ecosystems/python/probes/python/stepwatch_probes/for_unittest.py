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
    def hear(method: str, status: str) -> None:
        usual = getattr(result, method, None)

        def heard(test: Any, *details: Any) -> Any:
            if status != "failed" or details[-1:] != (None,):
                error = details[-1] if details and isinstance(details[-1], tuple) else None
                shown = error and status == "failed"
                text = result._exc_info_to_string(error, test) if shown else ""
                _add(report, details[0] if method == "addSubTest" else test, status, text)
            return usual(test, *details) if usual else None

        setattr(result, method, heard)

    hear("addSuccess", "passed")
    for method in ("addFailure", "addError", "addSubTest", "addUnexpectedSuccess"):
        hear(method, "failed")
    for method in ("addSkip", "addExpectedFailure"):
        hear(method, "skipped")
    return result


def _add(report: ReportFile, test: Any, status: str, output: str) -> None:
    part = test.id().partition(" ")[2] if hasattr(test, "test_case") else ""
    test = getattr(test, "test_case", test)  # A subtest counts as its test.
    id, module, name = test.id(), type(test).__module__, test.id().rpartition(".")[2]
    fixture = re.fullmatch(r"\w+ \((.+)\)", id) if module == "unittest.suite" else None
    if module == "unittest.loader" or fixture:
        id = module = fixture[1] if fixture else test._testMethodName
        status, name = "broken" if status == "failed" else status, ""
    report.test(id, status, _file(report, module), name, output, part if status == "failed" else "")


def _file(report: ReportFile, name: str) -> str:
    """Also of a module that did not import, and of a class."""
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
    """After the real tests, so that whatever they imported has had its chance."""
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
