"""The probe for unittest, and for the runners that build on it, such as Django's."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from .report import ReportFile, relative
from .watching import WATCHER


def install(runner_module: Any) -> None:
    usual = runner_module.TextTestRunner.run

    def run(runner: Any, suite: Any) -> Any:
        report = ReportFile.open("unittest")
        if report is None:
            return usual(runner, suite)
        finished = False
        try:
            result = _run(usual, runner, suite, report)
            finished = report.should_stop or not result.shouldStop
            if finished and report.lets_go_on:
                result.failures, result.errors, result.unexpectedSuccesses = [], [], []
            return result
        finally:
            report.close(finished)

    runner_module.TextTestRunner.run = run


def _run(usual: Any, runner: Any, suite: Any, report: ReportFile) -> Any:
    import unittest

    if report.only is not None and type(suite) is unittest.TestSuite:
        wanted, turns = {test["id"] for test in report.only}, report.wanted_files()
        tests = [test for test in _each(suite) if _is_wanted(test, wanted)]
        tests.sort(key=lambda test: turns.get(_file_of_test(test), 0))
        suite = unittest.TestSuite(tests)
    make, runner.failfast = runner._makeResult, False
    runner._makeResult = lambda: _listen(make(), report)
    if WATCHER:
        WATCHER.become_runner()
        WATCHER.begin_test("")
    result = usual(runner, suite)
    if WATCHER:
        WATCHER.finish()
    if _canary_passes():
        report.add(canary_passed=True)
    return result


def _each(suite: Any) -> Iterator[Any]:
    for test in suite:
        yield from _each(test) if hasattr(test, "addTest") else (test,)


def _is_wanted(test: Any, wanted: set[str]) -> bool:
    words = test.id().split(".")
    above = (".".join(words[:n]) for n in range(1, len(words) + 1))
    if test.id().startswith("unittest.loader."):
        return True
    return not wanted.isdisjoint((*above, _file_of_test(test)))


def _listen(result: Any, report: ReportFile) -> Any:
    """Has a result object tell the report, and the watcher, of each test."""
    statuses: set[str] = set()
    usual_stop = result.stopTest

    def stop_test(test: Any) -> None:
        usual_stop(test)
        if report.should_stop:
            result.stop()
        if WATCHER:
            WATCHER.end_test(test.id(), _file_of_test(test), passed=statuses == {"passed"})
            WATCHER.begin_test("")  # At once, so that a class's set-up counts as its first test's.
        statuses.clear()

    def wrap(method: str, status: str) -> None:
        usual = getattr(result, method, None)

        def add(test: Any, *details: Any) -> Any:
            if method != "addSubTest" and not hasattr(test, "test_case"):
                statuses.add(status)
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

    result.stopTest = stop_test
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
        file, name = _file_of_test(test), test.id().rpartition(".")[2]
        report.test(test.id(), status, file, name, output, part)
    else:
        report.test(owner, status.replace("failed", "broken"), _file(owner), "", output)


def _stands_for(test: Any) -> str | None:
    """Gives the module or class, if this is no test but unittest's note that one did not start."""
    module = type(test).__module__
    if module == "unittest.loader":
        return str(test._testMethodName)
    fixture = re.fullmatch(r"\w+ \((.+)\)", test.id())
    return fixture[1] if fixture and module == "unittest.suite" else None


def _file_of_test(test: Any) -> str:
    return _file(type(test).__module__)


@lru_cache(maxsize=None)  # noqa: UP033  (`cache` needs Python 3.9.)
def _file(name: str) -> str:
    """Gives the file of a module or a class, also of one that did not import."""
    while name:
        known = getattr(sys.modules.get(name), "__file__", None)
        stems = (os.path.join(folder, *name.split(".")) for folder in sys.path)
        files = (stem + ending for stem in stems for ending in (".py", "/__init__.py"))
        file = known or next(filter(os.path.isfile, files), None)
        if file:
            return relative(file)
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
