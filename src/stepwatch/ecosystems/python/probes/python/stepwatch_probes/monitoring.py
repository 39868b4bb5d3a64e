"""Sees functions and lines run through `sys.monitoring`, from Python 3.12 on.

Events are set for the project's own code alone, and each turns itself off. To turn them on again
code by code spares the other tools in the process what `restart_events` would do to them.
"""

from __future__ import annotations

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import CodeType, FrameType
    from typing import Any

_TOOL = 4
"""Python reserves the numbers below for other kinds of tools, and coverage.py counts up."""
_IS_FUNCTION = 1
"""Among a code object's flags."""
_IDLE = "CACHE", "NOT_TAKEN"
"""Instructions that only fill a place."""
_MONITORING: Any = getattr(sys, "monitoring", None)


def _has_own_lines(inner: CodeType, outer: CodeType) -> bool:
    """Whether some code is a named function, or a lambda that lies in no function."""
    if inner.co_name == "<lambda>":
        return not outer.co_flags & _IS_FUNCTION
    return bool(inner.co_flags & _IS_FUNCTION) and not inner.co_name.startswith("<")


def _last_lines_of_inner_functions(code: CodeType) -> set[int]:
    inner = (one for one in code.co_consts if type(one) is type(code) and _has_own_lines(one, code))
    return {max(line or 0 for _, _, line in function.co_lines()) for function in inner}


class _Lines:
    """The places in one code object where Python tells of a line whose statement does not run."""

    def __init__(self, code: CodeType, wanted: Any) -> None:
        from opcode import opname

        self.code = code
        """It is kept, so that no other gets its id."""
        self.of_inner_functions = _last_lines_of_inner_functions(code)
        """Here such a line only defines a function, as `def one(): return 1` does."""
        self.entered_by_a_jump: dict[int, int] = {}
        """Where a line begins with jumps: that line, by the offset of what follows them."""
        jumps: dict[int, list[int]] = {}
        working = set()
        for start, end, line in code.co_lines():
            if line is None or line not in wanted:
                continue
            names = {at: opname[code.co_code[at]] for at in range(start, end, 2)}
            jumps.setdefault(line, []).extend(at for at in names if "JUMP" in names[at])
            others = [at for at in names if "JUMP" not in names[at] and names[at] not in _IDLE]
            if others:
                working.add(line)
            if others and names[start].startswith("POP_JUMP"):
                self.entered_by_a_jump[others[0]] = line
        self.stray_jumps = {at for line in working for at in jumps[line]}
        """The jumps on lines that do more. A comprehension's filter jumps on its element's line."""


class Sensors:
    def __init__(self, watcher: Any) -> None:
        self._watcher = watcher
        self._spent: list[CodeType] = []
        self._lines: dict[int, _Lines] = {}
        """By the id of a code object that has wanted lines."""
        _MONITORING.use_tool_id(_TOOL, "stepwatch")
        _MONITORING.register_callback(_TOOL, _MONITORING.events.PY_START, self._function_starts)
        _MONITORING.register_callback(_TOOL, _MONITORING.events.LINE, self._line_starts)
        _MONITORING.register_callback(_TOOL, _MONITORING.events.BRANCH, self._branches)

    def add(self, code: CodeType, path: str) -> None:
        """Watches some code, and all that it defines."""
        events = 0
        if code.co_flags & _IS_FUNCTION and not code.co_name.startswith("<"):
            events = _MONITORING.events.PY_START
        wanted = self._watcher.wanted.get(path)
        if wanted and any(line in wanted for _, _, line in code.co_lines()):
            events |= _MONITORING.events.LINE
            lines = self._lines[id(code)] = _Lines(code, wanted)
            if lines.entered_by_a_jump:
                events |= _MONITORING.events.BRANCH
            if code.co_name == "<lambda>":  # Python 3.13.0 does not tell of its first line.
                events |= _MONITORING.events.PY_START
        if events:
            _MONITORING.set_local_events(_TOOL, code, events)
        for constant in code.co_consts:
            if type(constant) is type(code):
                self.add(constant, path)

    def rearm(self) -> None:
        spent, self._spent = self._spent, []
        for code in spent:
            events = _MONITORING.get_local_events(_TOOL, code)
            _MONITORING.set_local_events(_TOOL, code, 0)
            _MONITORING.set_local_events(_TOOL, code, events)

    def check(self) -> None:
        """Tells if the watching has been cut off."""
        if _MONITORING.get_tool(_TOOL) != "stepwatch":
            self._watcher.tell_once("gap", "Python", "a test has switched the watching off")

    def _function_starts(self, code: CodeType, offset: int) -> object:
        if code.co_name == "<lambda>":
            return self._line_runs(sys._getframe(1), code.co_firstlineno)
        self._spent.append(code)
        self._watcher.function_entered(self._watcher.path_of(code.co_filename), code.co_qualname)
        return _MONITORING.DISABLE

    def _line_starts(self, code: CodeType, line: int) -> object:
        frame, lines = sys._getframe(1), self._lines[id(code)]
        if line in lines.of_inner_functions or frame.f_lasti in lines.stray_jumps:
            return _MONITORING.DISABLE
        return self._line_runs(frame, line)

    def _branches(self, code: CodeType, offset: int, target: int) -> object:
        lines = self._lines[id(code)]
        if offset not in lines.stray_jumps:
            return _MONITORING.DISABLE
        line = lines.entered_by_a_jump.get(target)
        return self._line_runs(sys._getframe(1), line) if line else None

    def _line_runs(self, frame: FrameType, line: int) -> object:
        code = frame.f_code
        if not self._watcher.line_ran(self._watcher.path_of(code.co_filename), line, frame):
            return None
        if not self._spent or self._spent[-1] is not code:
            self._spent.append(code)
        return _MONITORING.DISABLE
