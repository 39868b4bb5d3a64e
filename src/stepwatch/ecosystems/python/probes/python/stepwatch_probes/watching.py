"""Notes what a process runs and reads, in the log that `ecosystems/watching.py` describes.

It imports nothing that a bare Python lacks, and keeps the functions that it calls, since tests
look at `sys.modules` and patch `os`.
"""

from __future__ import annotations

import atexit
import os
import sys
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import CodeType, FrameType
    from typing import Any

_LANGUAGE = "Python"
_LOADER = "<frozen importlib._bootstrap"
_CODE_ENDINGS = ".py", ".pyc", ".pyw", ".pyi", ".so", ".pth"
_INSTALLED = "/site-packages/", "/dist-packages/"
_OWN_FOLDER = os.path.dirname(os.path.dirname(__file__))


class Watcher:
    def __init__(self, folder: str) -> None:
        self.folder = folder
        self._open, self._write, self._close = os.open, os.write, os.close
        self._clock, self._getcwd, self._tidy = time.clock_gettime, os.getcwd, os.path.normpath
        root = os.environ.get("STEPWATCH_ROOT", ".")
        self._roots = {f"{root}/", f"{os.path.realpath(root)}/"}
        self._root = os.path.realpath(root)
        self._process = str(os.getpid())
        self.wanted: dict[str, dict[int, list[str]]] = {}
        """By path and then by a line of a statement: that statement's wanted lines."""
        with open(f"{folder}/lines", encoding="utf-8", errors="surrogateescape") as rows:
            for row in rows:
                path, number, _, first, _, last = row.rstrip("\n").split("\t")
                for line in range(int(first), int(last) + 1):
                    self.wanted.setdefault(path, {}).setdefault(line, []).append(number)
        self._paths: dict[str, str] = {}
        self._told: set[tuple[str, ...]] = set()
        self._proven: set[tuple[str, int]] = set()
        """The lines that a passing test has run. They need no more watching."""
        self._unproven: set[tuple[str, int]] = set()
        self._entered: set[str] = set()
        self._reached: dict[str, list[str]] = {}
        self._tests_ended = 0
        self._last_test = ""
        self._unwritten = ""
        """A test's end goes out with the next one's start, which halves the writes."""
        self._began = 0.0
        self._is_runner = False
        self.shared_set_ups = 0
        """How many fixtures are being set up that later tests use too."""
        if sys.version_info >= (3, 12):
            from .monitoring import Sensors
        else:
            from .instrumenting import Sensors
        self._sensors = Sensors(self)
        self._audited: dict[str, Any] = {
            "exec": self._executes,
            "open": self._opens,
            "import": self._imports,
            "subprocess.Popen": self._starts,
        }

    def start(self) -> None:
        audited = self._audited

        def audit(event: str, details: tuple[Any, ...]) -> None:
            if event in audited:
                try:  # noqa: SIM105  (That would import contextlib.)
                    audited[event](*details)
                except Exception:  # It would come up in the test that is being watched.
                    pass

        sys.addaudithook(audit)
        os.register_at_fork(after_in_child=self._forked)
        atexit.register(self.finish)

    def tell(self, kind: str, *fields: str) -> None:
        """Adds a line to the log, which it does not keep open, since tests count descriptors."""
        lines, self._unwritten = self._unwritten + self._line(kind, *fields), ""
        try:
            log = self._open(f"{self.folder}/log", os.O_WRONLY | os.O_APPEND)
            self._write(log, lines.encode("utf-8", "replace"))
            self._close(log)
        except OSError:
            pass

    def _line(self, kind: str, *fields: str) -> str:
        return "\t".join((kind, self._process, *fields)).replace("\n", " ") + "\n"

    def tell_once(self, *fields: str) -> None:
        if fields not in self._told:
            self._told.add(fields)
            self.tell(*fields)

    # What a runner's probe calls.

    def become_runner(self) -> None:
        self._is_runner = True
        self._tests_ended = 0
        self.tell("runner", _LANGUAGE)

    def begin_test(self, id: str) -> None:
        """Begins a test. The cases of one have the same id, and are not told apart in the map."""
        if self._unproven or not id or id != self._last_test:
            self._unproven.clear()
            self._sensors.rearm()
        self._entered.clear()
        self._began = self._clock(time.CLOCK_MONOTONIC)
        self.tell("begin")

    def end_test(self, id: str, file: str, *, passed: bool) -> None:
        seconds = self._clock(time.CLOCK_MONOTONIC) - self._began
        result = "passed" if passed else "failed"
        self._unwritten += self._line("end", result, f"{seconds:.6f}", file, id.replace("\t", " "))
        if passed:
            self._proven |= self._unproven
            self._unproven.clear()
        ordinal = str(self._tests_ended)
        for place in tuple(self._entered):
            self._reached.setdefault(place, []).append(ordinal)
        self._tests_ended += 1
        self._last_test = id

    def finish(self) -> None:
        """Tells which tests entered which functions."""
        self._sensors.check()
        for place, ordinals in self._reached.items():
            self.tell("reached", place, *ordinals)
        self._reached = {}
        if self._is_runner:
            self.tell("finished")

    # What the sensors call.

    def function_entered(self, path: str, name: str) -> None:
        place = f"{path}::{name.replace('<locals>.', '')}"
        if self._is_runner:
            self._entered.add(place)
        else:
            self.tell_once("reached", place)

    def line_ran(self, path: str, line: int, frame: FrameType | None) -> bool:
        """Notes that a line runs in a frame. False if that does not count, and it may run again."""
        numbers = self.wanted.get(path, {}).get(line)
        if not numbers or (path, line) in self._proven or (path, line) in self._unproven:
            return True
        if _is_loading(frame):
            self.tell_once("loading", path, *numbers)
            return False
        self._unproven.add((path, line))
        self.tell("ran", path, *numbers)
        if self.shared_set_ups:
            self.tell("shared", path, *numbers)
        return True

    def path_of(self, filename: str) -> str:
        """Gives the project's path for a file of code, also for a copy of it; else nothing."""
        if filename not in self._paths:
            self._paths[filename] = ""
            if not filename.startswith(("<", _OWN_FOLDER)):
                self._paths[filename] = self._find(filename)
        return self._paths[filename]

    def _find(self, filename: str) -> str:
        for mark in _INSTALLED:
            if mark in filename:
                return self._source_of_installed(filename, filename.rpartition(mark)[2])
        if filename.startswith(os.path.dirname(os.__file__)):
            return ""
        path = self._inside(filename) or self._inside(os.path.realpath(filename))
        if path in self.wanted:
            return path
        return self._source_of_installed(filename, filename.rpartition("/")[2]) or path

    def _source_of_installed(self, filename: str, ending: str) -> str:
        """Gives the wanted file that a file is a copy of, as after `pip install .` or a build."""
        for path in self.wanted:
            is_namesake = f"/{path}".endswith(f"/{ending}")
            if is_namesake and _read(filename) == _read(f"{self._root}/{path}") != b"":
                return path
        return ""

    def _inside(self, filename: str) -> str:
        if not filename.startswith("/"):
            filename = f"{self._getcwd()}/{filename}"
        for root in self._roots:
            if filename.startswith(root):
                path = self._tidy(filename[len(root) :])
                return "" if path.startswith(("../", ".stepwatch-probes")) else path
        return ""

    # What Python's audit events call.

    def _executes(self, code: CodeType) -> None:
        path = self.path_of(code.co_filename)
        if not path or code.co_name != "<module>":
            return
        self.tell_once("loaded", path)
        main = sys.modules.get("__main__")
        if getattr(main, "__file__", "") == code.co_filename:
            self.tell_once("program", path)
        self._sensors.add(code, path)

    def _imports(self, module: str, filename: str | None, *_: object) -> None:
        """Notes a module that is loaded as a compiled library, with a wanted file as its source."""
        for path in self.wanted if filename else ():
            if f"/{path}".endswith(f"/{module.replace('.', '/')}.py"):
                self.tell_once("gap", path, "the tests load it as a compiled library")

    def _opens(self, file: Any, mode: str | None, flags: int) -> None:
        if isinstance(file, int) or flags & (os.O_WRONLY | os.O_CREAT):
            return
        filename = os.fsdecode(file)
        if filename.endswith(_CODE_ENDINGS) or any(mark in filename for mark in _INSTALLED):
            return
        path = self._inside(filename)
        if path:
            self.tell_once("opened", path, self._opener(sys._getframe(1).f_back))

    def _opener(self, frame: FrameType | None) -> str:
        """Gives the project's file that opens something, with only Python's own library between."""
        library = os.path.dirname(os.__file__)
        while frame:
            filename = frame.f_code.co_filename
            if filename.startswith(_LOADER) or any(mark in filename for mark in _INSTALLED):
                break
            if not filename.startswith(("<", library)):
                return self.path_of(filename)
            frame = frame.f_back
        return ""

    def _starts(self, program: Any, words: Any, folder: Any, env: Any) -> None:
        """Notes a Python that a test starts in such a way that it does not load the probes."""
        text = " ".join(map(os.fsdecode, words))
        if "python" not in text and ".py" not in text:
            return
        env = os.environ if env is None else env
        flags = {os.fsdecode(word) for word in words[1:4]}
        has_hook = any(os.path.exists(f"{entry}/zzzz_stepwatch.pth") for entry in sys.path)
        is_on_path = _OWN_FOLDER in env.get("PYTHONPATH", "") and not flags & {"-I", "-E"}
        if "STEPWATCH_WATCH" not in env or "-S" in flags or not (is_on_path or has_hook):
            self.tell_once("gap", _LANGUAGE, "a test starts Python with an environment of its own")

    def _forked(self) -> None:
        self._process = str(os.getpid())
        self._is_runner = False
        self._unwritten = ""
        self._reached = {}


def _is_loading(frame: FrameType | None) -> bool:
    """Whether a frame runs because some module is being imported."""
    while frame:
        code, names = frame.f_code, frame.f_globals
        is_module = code.co_name == "<module>" and code.co_filename == names.get("__file__")
        if is_module and names.get("__name__") != "__main__":
            return True
        frame = frame.f_back
    return False


def _read(filename: str) -> bytes:
    with open(filename, "rb") as file:
        return file.read()


def _start() -> Watcher | None:
    folder = os.environ.get("STEPWATCH_WATCH")
    if not folder or not hasattr(sys, "addaudithook"):
        return None
    try:
        watcher = Watcher(folder)
    except (OSError, ValueError):  # The check has ended, or all of Python's monitors are taken.
        return None
    watcher.start()
    return watcher


WATCHER = _start()
