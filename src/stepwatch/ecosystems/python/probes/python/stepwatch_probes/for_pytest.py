"""The probe for pytest: a plugin that no option or `conftest.py` has to ask for."""

from __future__ import annotations

import os
from typing import Any

from .report import ReportFile, relative
from .watching import WATCHER

_ONLY_ASKS = ("version", "help", "markers", "showfixtures", "collectonly")


def install(config_module: Any) -> None:
    usual = config_module.get_config

    def get_config(*args: Any, **options: Any) -> Any:
        config = usual(*args, **options)
        report = ReportFile.open("pytest")
        if report:
            config.pluginmanager.register(_Probe(report), "stepwatch")
        if WATCHER:
            config.pluginmanager.register(_Watch(is_reported=bool(report)), "stepwatch-watch")
        config.pluginmanager.register(_Canary(report), "stepwatch-canary")
        return config

    config_module.get_config = get_config


def _first(hook: Any) -> Any:
    hook.pytest_impl = {"tryfirst": True}
    return hook


def _last(hook: Any) -> Any:
    hook.pytest_impl = {"trylast": True}
    return hook


def _around(hook: Any) -> Any:
    hook.pytest_impl = {"hookwrapper": True}
    return hook


def _optional(hook: Any) -> Any:
    hook.pytest_impl = {"optionalhook": True}
    return hook


class _Places:
    """Gives a node's id and file from the project's root, since a `pytest.ini` moves pytest's."""

    def __init__(self, config: Any) -> None:
        self._root = str(getattr(config, "rootpath", None) or config.rootdir)
        self._files: dict[str, str] = {}

    def __call__(self, node_id: str) -> tuple[str, str]:
        path, mark, rest = node_id.partition("::")
        if path not in self._files:
            self._files[path] = relative(os.path.join(self._root, path))
        return self._files[path] + mark + rest, self._files[path]


class _Probe:
    def __init__(self, report: ReportFile) -> None:
        self._report = report
        self._finished = self._interrupted = False
        self._turns = report.wanted_files()

    @_first
    def pytest_cmdline_main(self, config: Any) -> None:
        if any(getattr(config.option, name, None) for name in _ONLY_ASKS):
            self._report.discard()
        if self._report.only is not None:  # Workers and coverage would only cost time.
            config.option.numprocesses = 0
            config.option.dist = "no"
            config.option.no_cov = True
            config.option.cov_fail_under = 0

    @_first
    def pytest_configure(self, config: Any) -> None:
        self._place = _Places(config)
        config.option.maxfail = 0
        config.option.continue_on_collection_errors = True

    def pytest_sessionstart(self, session: Any) -> None:
        self._session = session

    @_first
    def pytest_make_collect_report(self, collector: Any) -> Any:
        """Collects nothing from a file with no wanted test, so that it is not even imported."""
        import pytest
        from _pytest.reports import CollectReport

        if not self._turns or "" in self._turns or not isinstance(collector, pytest.File):
            return None
        is_package = isinstance(collector, getattr(pytest, "Package", ()))
        if is_package or self._place(collector.nodeid)[1] in self._turns:
            return None
        return CollectReport(collector.nodeid, "passed", None, [])

    @_last
    def pytest_collection_modifyitems(self, items: list[Any]) -> None:
        if self._report.only is None:
            return
        wanted = {test["id"] for test in self._report.only}

        def is_wanted(item: Any) -> bool:
            id, file = self._place(item.nodeid)
            return not wanted.isdisjoint((id, file, _without_case(id)))

        items[:] = filter(is_wanted, items)
        items.sort(key=lambda item: self._turns.get(self._place(item.nodeid)[1], 0))

    def pytest_collectreport(self, report: Any) -> None:
        id, file = self._place(report.nodeid)
        if report.failed:
            self._report.test(id or "(collection)", "broken", file, output=str(report.longrepr))
        elif report.skipped:
            self._report.test(id, "skipped", file)

    @_first
    def pytest_runtest_logreport(self, report: Any) -> None:
        if report.passed and report.when != "call":
            return
        id, file = self._place(report.nodeid)
        name = id.partition("[")[0].rpartition("::")[2] + "".join(id.partition("[")[1:])
        if report.failed:
            context = getattr(report, "context", None)
            part = ""
            if context and hasattr(context, "kwargs"):  # It is a subtest's.
                part = f"{context.msg} {context.kwargs}"
            printed = "".join(f"\n--- {title}\n{text}" for title, text in report.sections)
            self._report.test(id, "failed", file, name, f"{report.longrepr}{printed}", part)
        elif report.skipped or report.passed:
            self._report.test(id, report.outcome, file, name)
        if self._report.should_stop:
            self._session.shouldfail = "stopping at the first new failure"

    @_optional
    def pytest_testnodedown(self, node: Any) -> None:
        if getattr(node, "workeroutput", {}).get("stepwatch_canary_passed"):
            self._report.add(canary_passed=True)

    def pytest_keyboard_interrupt(self) -> None:
        self._interrupted = True  # `pytest.exit()` comes here too.

    @_last
    def pytest_sessionfinish(self, session: Any) -> None:
        self._finished = not self._interrupted
        if self._finished and self._report.lets_go_on:
            session.exitstatus = 0

    def pytest_unconfigure(self) -> None:
        self._report.close(self._finished)


def _without_case(id: str) -> str:
    file, mark, rest = id.partition("::")
    return file + mark + rest.partition("[")[0]


class _Watch:
    """Tells the watcher where each test begins and ends, in the process that runs it."""

    def __init__(self, *, is_reported: bool) -> None:
        self._is_reported = is_reported
        self._watcher: Any = None
        self._has_passed = self._has_failed = False

    def pytest_collection_finish(self, session: Any) -> None:
        """Starts to watch, unless a test has started this pytest. Under xdist, the workers do."""
        config = session.config
        if WATCHER is None or not (self._is_reported or hasattr(config, "workerinput")):
            return
        self._watcher, self._place = WATCHER, _Places(config)
        WATCHER.become_runner()
        plugins = (getattr(each, "__file__", None) for each in config.pluginmanager.get_plugins())
        paths = (WATCHER.path_of(file) for file in plugins if isinstance(file, str))
        WATCHER.tell("setup", *filter(None, paths))

    @_first
    def pytest_runtest_logstart(self, nodeid: str) -> None:
        if self._watcher:
            self._has_passed = self._has_failed = False
            self._watcher.begin_test(_without_case(self._place(nodeid)[0]))

    def pytest_runtest_logreport(self, report: Any) -> None:
        self._has_passed |= report.passed and report.when == "call"
        self._has_failed |= report.failed

    @_around
    def pytest_fixture_setup(self, fixturedef: Any) -> Any:
        watcher = self._watcher if fixturedef.scope != "function" else None
        if watcher:
            watcher.shared_set_ups += 1
        yield
        if watcher:
            watcher.shared_set_ups -= 1

    @_last
    def pytest_runtest_logfinish(self, nodeid: str) -> None:
        if self._watcher:
            id, file = self._place(nodeid)
            passed = self._has_passed and not self._has_failed
            self._watcher.end_test(_without_case(id), file, passed=passed)

    def pytest_sessionfinish(self) -> None:
        if self._watcher:
            self._watcher.finish()


def stepwatch_canary() -> None:
    raise AssertionError("this test must fail")


class _Canary:
    """Runs beside the last test, under all the same hooks, and is never logged or counted."""

    def __init__(self, report: ReportFile | None) -> None:
        self._report = report

    @_first
    def pytest_runtest_protocol(self, item: Any, nextitem: Any) -> None:
        if nextitem is not None or not (self._report or hasattr(item.config, "workerinput")):
            return
        import pytest
        from _pytest.runner import runtestprotocol

        try:
            module = item.getparent(pytest.Module)
            canary = pytest.Function.from_parent(module, name="canary", callobj=stepwatch_canary)
            reports = self._beside(item, canary, runtestprotocol)
        except Exception:  # Some plugin cannot take a test that it has not collected.
            return
        if any(report.when == "call" and report.passed for report in reports):
            if self._report:
                self._report.add(canary_passed=True)
            else:
                item.config.workeroutput["stepwatch_canary_passed"] = True

    @staticmethod
    def _beside(item: Any, canary: Any, run: Any) -> Any:
        """Runs the canary with no fixture, and leaves the last test's class set up."""
        canary.parent = item.parent
        canary.fixturenames = []
        return run(canary, log=False, nextitem=item)
