"""Sees functions and lines run before Python 3.12, by a mark that is compiled into each.

`sys.settrace` would collide with coverage.py and debuggers, and double the time of a suite. A mark
looks a number up in a constant, so it needs no name, and calls nothing once that number is there.
"""

from __future__ import annotations

import _ast
import marshal
import os
import sys
from importlib.machinery import SourceFileLoader

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import CodeType, FrameType
    from typing import Any

_PLACEHOLDER = "\U0010fffd"
"""It stands for the constant until the code is compiled. No mark's number is an index of it."""
_FUNCTIONS = _ast.FunctionDef, _ast.AsyncFunctionDef
_COMPILING = {"jit", "njit", "vectorize", "guvectorize", "cfunc", "kernel", "script"}
"""Decorators that read a function's bytecode, and would not understand a mark."""


class _Marks(dict):  # type: ignore[type-arg]
    """The marks of one function that have run since they were last cleared.

    A line's mark has twice the line's number. That of a function's start is odd.
    """

    __hash__ = object.__hash__  # type: ignore[assignment]
    __eq__ = object.__eq__

    def __init__(self, sensors: Sensors, path: str, name: str) -> None:
        self._sensors, self._path, self._name = sensors, path, name

    def __missing__(self, number: int) -> None:
        watcher = self._sensors.watcher
        if number % 2:
            watcher.function_entered(self._path, self._name)
        elif not watcher.line_ran(self._path, number // 2, sys._getframe(1)):
            return
        self[number] = None
        self._sensors.spent.append(self)

    def __reduce__(self) -> Any:
        """Lets a function be sent to another process as bytecode, with marks that do nothing."""
        from collections import defaultdict

        return defaultdict, (int,)


class Sensors:
    def __init__(self, watcher: Any) -> None:
        self.watcher = watcher
        self.spent: list[_Marks] = []
        self._marked: set[str] = set()
        self._traced: set[str] = set()
        usual = SourceFileLoader.get_code

        def get_code(loader: SourceFileLoader, fullname: str) -> Any:
            # Another kind of loader may change the code in a way of its own.
            path = watcher.path_of(loader.path) if type(loader) is SourceFileLoader else ""
            try:
                if path:
                    return self._marked_code(loader, path)
            except (SyntaxError, ValueError, RecursionError):
                pass  # The usual way gives the usual error.
            return usual(loader, fullname)

        SourceFileLoader.get_code = get_code  # type: ignore[assignment]

    def add(self, code: CodeType, path: str) -> None:
        """Traces wanted code that was compiled elsewhere, as a script is."""
        if path in self._marked:
            self._marked.remove(path)
        elif path in self.watcher.wanted:
            self._traced.add(path)
            if sys.gettrace() is None:
                import threading

                threading.settrace(self._trace_call)
                sys.settrace(self._trace_call)
            self.check()

    def rearm(self) -> None:
        spent, self.spent = self.spent, []
        for marks in spent:
            marks.clear()

    def check(self) -> None:
        """Tells if another tracer has taken the place of this one."""
        for path in self._traced if sys.gettrace() != self._trace_call else ():
            self.watcher.tell_once("gap", path, "another tool traces it, which takes Python 3.12")

    def _trace_call(self, frame: FrameType, event: str, value: object) -> Any:
        is_traced = self.watcher.path_of(frame.f_code.co_filename) in self._traced
        return self._trace_line if is_traced else None

    def _trace_line(self, frame: FrameType, event: str, value: object) -> Any:
        if event == "line":
            path = self.watcher.path_of(frame.f_code.co_filename)
            self.watcher.line_ran(path, frame.f_lineno, frame)
        return self._trace_line

    def _marked_code(self, loader: SourceFileLoader, path: str) -> CodeType:
        """Compiles a file with marks, once for all processes of the check."""
        source = loader.get_data(loader.path)
        facts = loader.path, sys.hexversion, sys.flags.optimize, source
        name = f"{path.replace('/', '-')[-150:]}.{sys.hexversion}"
        saved = os.path.join(self.watcher.folder, name)
        try:
            saved_facts, code = marshal.loads(loader.get_data(saved))
        except (OSError, EOFError, ValueError, TypeError):
            saved_facts = code = None
        if saved_facts != facts:
            tree: Any = compile(source, loader.path, "exec", _ast.PyCF_ONLY_AST, dont_inherit=True)
            _mark(tree, self.watcher.wanted.get(path, ()))
            code = compile(tree, loader.path, "exec", dont_inherit=True)
            loader.set_data(saved, marshal.dumps((facts, code)))
        self._marked.add(path)
        return self._with_marks(code, path, "")

    def _with_marks(self, code: CodeType, path: str, name: str) -> CodeType:
        constants = list(code.co_consts)
        for place, constant in enumerate(constants):
            if isinstance(constant, str) and constant == _PLACEHOLDER:
                constants[place] = _Marks(self, path, name)
            elif type(constant) is type(code):
                inner = f"{name}.{constant.co_name}" if name else constant.co_name
                constants[place] = self._with_marks(constant, path, inner)
        return code.replace(co_consts=tuple(constants))


def _mark(node: Any, wanted: Any) -> None:
    """Puts a mark at the start of each function below a node, and before each wanted statement."""
    is_function = isinstance(node, _FUNCTIONS)
    if is_function and any(_last_name(each) in _COMPILING for each in node.decorator_list):
        return
    for clause in (*getattr(node, "handlers", ()), *getattr(node, "cases", ())):
        _mark(clause, wanted)
    for field in ("body", "orelse", "finalbody"):
        marked = []
        needs_entry = is_function
        for statement in getattr(node, field, ()):
            _mark(statement, wanted)
            if not _does_nothing(statement):
                if needs_entry:
                    marked.append(_mark_before(statement, 2 * statement.lineno + 1))
                    needs_entry = False
                if statement.lineno in wanted:
                    marked.append(_mark_before(statement, 2 * statement.lineno))
            marked.append(statement)
        if marked:
            setattr(node, field, marked)


def _last_name(decorator: Any) -> str:
    called = getattr(decorator, "func", decorator)
    return str(getattr(called, "attr", None) or getattr(called, "id", ""))


def _does_nothing(statement: Any) -> bool:
    """Whether a statement is a docstring or a declaration, before which no mark may stand."""
    is_constant = isinstance(statement, _ast.Expr) and isinstance(statement.value, _ast.Constant)
    return is_constant or isinstance(statement, (_ast.Global, _ast.Nonlocal))


def _mark_before(statement: Any, number: int) -> Any:
    """Makes a mark on the line where a statement begins, so that no tracer sees a new line."""
    line = min(each.lineno for each in (statement, *getattr(statement, "decorator_list", ())))
    at: Any = {"lineno": line, "end_lineno": line, "col_offset": 0, "end_col_offset": 0}
    index: Any = _ast.Constant(number, **at)
    if hasattr(_ast, "Index"):  # Python 3.8
        index = _ast.Index(index)
    return _ast.Expr(
        _ast.Subscript(_ast.Constant(_PLACEHOLDER, **at), index, _ast.Load(), **at), **at
    )
