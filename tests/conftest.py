import compileall
import os
import re
import signal
import sys
from collections import Counter, defaultdict
from pathlib import Path

import psutil
import pytest

import stepwatch
from tests import toolchains  # noqa: F401  (It notes the real home before a test replaces it.)
from tests.bench import Bench
from tests.forking import fork_own_programs
from tests.tricks.table import table

NOT_IMPORTED = re.compile("/probes/")


def pytest_configure(config):
    """Keeps a background job's ignored signals from the processes that tests start and signal.

    A child inherits an ignored signal, but not a handler.
    """
    for number in (signal.SIGINT, signal.SIGQUIT, signal.SIGHUP):
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, lambda number, frame: None)


def pytest_xdist_auto_num_workers():
    """Gives one worker more than there are cores, since tests often wait for other processes."""
    return psutil.cpu_count() + 1


def pytest_sessionstart(session):
    """Compiles the source once, as an install does. Else each process that a test starts might."""
    if not hasattr(session.config, "workerinput"):
        compileall.compile_dir(Path(stepwatch.__file__).parent, quiet=1, rx=NOT_IMPORTED)


@pytest.fixture(autouse=True)
def _own_home(tmp_path_factory, monkeypatch):
    """No test sees the machine's own agents, git config or stepwatch state."""
    for name in list(os.environ):
        if name.startswith(
            (
                "CLAUDE",
                "ANTHROPIC",
                "CODEX",
                "GEMINI",
                "OPENCODE",
                "MSWEA",
                "AIDER",
                "STEPWATCH",
                "XDG_",
                "GIT_",
                "TMUX",
                "VIRTUAL_ENV",
            )
        ):
            monkeypatch.delenv(name)
    home = tmp_path_factory.mktemp("home")
    (home / ".gitconfig").write_text("[user]\nname = Tester\nemail = tester@example.com\n")
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")


@pytest.fixture
def bench(tmp_path, request, monkeypatch):
    if not request.node.get_closest_marker("unforked"):
        fork_own_programs(monkeypatch)
    with Bench(tmp_path) as bench:
        yield bench


def pytest_terminal_summary(terminalreporter):
    """Adds up what the seeded tests and the tricks did, for docs/figures.md."""
    totals, plays = defaultdict(Counter), []
    for report in (
        *terminalreporter.stats.get("passed", ()),
        *terminalreporter.stats.get("failed", ()),
    ):
        for name, value in getattr(report, "user_properties", ()):
            if name == "trick":
                plays.append(value)
            else:
                totals[name].update(value)
    for name, counts in totals.items():
        terminalreporter.write_line(f"{name}: {dict(counts)}")
    for line in table(plays) if plays else ():
        terminalreporter.write_line(line)
