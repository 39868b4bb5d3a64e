"""Starts stepwatch's own programs as forks of the test process, which has imported them already.

They are real processes, with their own folder, variables and streams. Only the imports are saved,
and those are most of what a short command costs. Every test with a `bench` does so, unless it is
marked `unforked`.
"""

import gc
import logging
import os
import pkgutil
import signal
import subprocess
import sys
import tempfile
import traceback
from functools import cache, partial
from importlib import import_module

from stepwatch import processes

_PROGRAMS = {
    "stepwatch": "stepwatch.cli.main",
    "stepwatch.verify.worker": "stepwatch.verify.worker",
    "stepwatch.supervisor.process.guard": "stepwatch.supervisor.process.guard",
    "stepwatch.stats.trial.attempt": "stepwatch.stats.trial.attempt",
    "tests.cleanroom.in_room": "tests.cleanroom.in_room",
}
"""By what follows `python -m`, the module that has its `main`."""
_PACKAGES = ("cli", "runs", "supervisor", "verify")
_START = subprocess.Popen.__init__


def _read_at_start(env):
    """Gives the variables that Python reads only as it starts, which a fork would not heed."""
    return {name: env[name] for name in env if name.startswith(("PYTHON", "LC_", "LANG"))}


_AT_OUR_START = _read_at_start(os.environ)


def fork_own_programs(monkeypatch):
    """From now on `subprocess` forks these programs, also where one of them starts another."""
    _import_all()
    monkeypatch.setattr(subprocess.Popen, "__init__", _start)
    # At the lowest priority a check would starve on a busy machine.
    monkeypatch.setattr(processes, "lower_priority", lambda pid: None)
    # The plugins of these tests would take a third of the time of each pytest that a check runs.
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")


@cache
def _import_all():
    import_module("git")
    for name in _PACKAGES:
        package = import_module(f"stepwatch.{name}")
        for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
            import_module(module.name)


def _start(process, args, *more, **options):
    words = [str(word) for word in args] if isinstance(args, list | tuple) else []
    if words[:1] == [sys.executable] and "-m" in words[:-1]:
        module, *arguments = words[words.index("-m") + 1 :]
        env = dict(options.get("env") or os.environ)
        if module in _PROGRAMS and _read_at_start(env) == _AT_OUR_START:
            main = import_module(_PROGRAMS[module]).main
            before = options.get("preexec_fn")
            options["preexec_fn"] = partial(_run_and_exit, before, main, [module, *arguments], env)
    _START(process, args, *more, **options)


def _run_and_exit(before, main, argv, env):
    """Takes the place of the `exec` that `subprocess` is about to do."""
    code = 1
    try:
        _forget_the_parent(argv, env)
        if before:
            before()
        code = main() or 0
    except SystemExit as leaving:
        if isinstance(leaving.code, str):
            print(leaving.code, file=sys.stderr)
        else:
            code = leaving.code or 0
    except BaseException:
        traceback.print_exc()
    finally:
        try:
            sys.stdout.flush()
            sys.stderr.flush()
        finally:
            os._exit(code)


def _forget_the_parent(argv, env):
    gc.freeze()  # A collection would copy every page of the parent.
    signal.set_wakeup_fd(-1)
    for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT, signal.SIGCHLD, signal.SIGALRM):
        signal.signal(number, signal.SIG_DFL)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGPIPE, signal.SIG_IGN)
    # `subprocess` waits for one of these to close, as a sign that the program has started.
    os.closerange(3, max(map(int, os.listdir("/dev/fd"))) + 1)
    sys.stdin = os.fdopen(0, closefd=False)
    sys.stdout = os.fdopen(1, "w", closefd=False)
    sys.stderr = os.fdopen(2, "w", buffering=1, closefd=False)
    sys.argv = argv
    os.environ.clear()
    os.environ.update(env)
    tempfile.tempdir = None
    logging.root.handlers.clear()
