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

_MAY_NOT_RUN: dict[type, tuple[str, ...]] = {
    _ast.IfExp: ("body", "orelse"),
    _ast.Assert: ("msg",),
    _ast.BoolOp: ("values",),
    _ast.Lambda: ("body",),
    _ast.DictComp: ("key",),
    **dict.fromkeys((_ast.ListComp, _ast.SetComp, _ast.GeneratorExp), ("elt",)),
}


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

        self._sensors.watcher.tell_once("gap", self._path, "it is sent elsewhere as bytecode")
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
            wanted = self.watcher.wanted.get(path, ())
            if wanted:
                _mark_branches(tree, wanted)
            _mark(tree, wanted)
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


def _mark_branches(node: Any, wanted: Any) -> None:
    """Puts `mark or` before each wanted part of an expression that may not run."""
    if _is_compiled_further(node):
        return
    has_lines = getattr(node, "end_lineno", 0) != getattr(node, "lineno", 0)
    may_not_run = _MAY_NOT_RUN.get(type(node), ()) if has_lines or type(node) is _ast.Lambda else ()
    for field in {*node._fields} - {"annotation", "returns"}:  # Those may be kept as text.
        value = getattr(node, field, None)
        children = value if isinstance(value, list) else [value]
        for place, child in enumerate(children):
            if not isinstance(child, _ast.AST):
                continue
            _mark_branches(child, wanted)
            if field in may_not_run and getattr(child, "lineno", 0) in wanted:
                children[place] = _after_a_mark(child)
        if isinstance(value, _ast.AST):
            setattr(node, field, children[0])


def _after_a_mark(expression: Any) -> Any:
    mark = _mark_before(expression, 2 * expression.lineno).value
    at = {name: getattr(expression, name) for name in expression._attributes}
    return _ast.BoolOp(_ast.Or(), [mark, expression], **at)


def _is_compiled_further(node: Any) -> bool:
    decorators = node.decorator_list if isinstance(node, _FUNCTIONS) else ()
    return any(_last_name(each) in _COMPILING for each in decorators)


def _mark(node: Any, wanted: Any) -> None:
    """Puts a mark at the start of each function below a node, and before each wanted statement."""
    is_function = isinstance(node, _FUNCTIONS)
    if _is_compiled_further(node):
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
                if statement.lineno in wanted and not _only_defines(statement, node):
                    marked.append(_mark_before(statement, 2 * statement.lineno))
            marked.append(statement)
        if marked:
            setattr(node, field, marked)


def _only_defines(statement: Any, parent: Any) -> bool:
    """Whether what counts on a statement's first line is the body of a function or a lambda."""
    if isinstance(statement, _FUNCTIONS) and statement.body[0].lineno == statement.lineno:
        return True
    is_outermost = isinstance(parent, (_ast.Module, _ast.ClassDef))
    return is_outermost and _has_lambda_on(statement.lineno, statement)


def _has_lambda_on(line: int, node: Any) -> bool:
    if isinstance(node, list):
        return any(_has_lambda_on(line, each) for each in node)
    if isinstance(node, _ast.Lambda):
        return node.body.lineno == line
    fields = node._fields if isinstance(node, _ast.AST) else ()
    return any(_has_lambda_on(line, getattr(node, field, None)) for field in fields)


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
