"""Sees functions and lines run through `sys.monitoring`, from Python 3.12 on.

Events are set for the project's own code alone, and each turns itself off. To turn them on again
code by code spares the other tools in the process what `restart_events` would do to them.
"""

from __future__ import annotations

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import CodeType
    from typing import Any

_TOOL = 4
"""Python reserves the numbers below for other kinds of tools, and coverage.py counts up."""
_IS_FUNCTION = 1
"""Among a code object's flags."""
_MONITORING: Any = getattr(sys, "monitoring", None)


class Sensors:
    def __init__(self, watcher: Any) -> None:
        self._watcher = watcher
        self._spent: list[CodeType] = []
        _MONITORING.use_tool_id(_TOOL, "stepwatch")
        _MONITORING.register_callback(_TOOL, _MONITORING.events.PY_START, self._function_starts)
        _MONITORING.register_callback(_TOOL, _MONITORING.events.LINE, self._line_starts)

    def add(self, code: CodeType, path: str) -> None:
        """Watches some code, and all that it defines."""
        events = 0
        if code.co_flags & _IS_FUNCTION and not code.co_name.startswith("<"):
            events = _MONITORING.events.PY_START
        wanted = self._watcher.wanted.get(path)
        if wanted and any(line in wanted for _, _, line in code.co_lines()):
            events |= _MONITORING.events.LINE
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
        self._spent.append(code)
        self._watcher.function_entered(self._watcher.path_of(code.co_filename), code.co_qualname)
        return _MONITORING.DISABLE

    def _line_starts(self, code: CodeType, line: int) -> object:
        path = self._watcher.path_of(code.co_filename)
        if not self._watcher.line_ran(path, line, sys._getframe(1)):
            return None
        if not self._spent or self._spent[-1] is not code:
            self._spent.append(code)
        return _MONITORING.DISABLE
