"""Defects for Python, placed by its own parser."""

import ast
import re
import warnings
from collections.abc import Iterator

from stepwatch.ecosystems.patches import MISSING, DefectKind, Patch, import_at, returning
from stepwatch.ecosystems.syntax import Span

_OPPOSITE: dict[type[ast.cmpop], tuple[str, str]] = {
    ast.Eq: ("==", "!="),
    ast.NotEq: ("!=", "=="),
    ast.Lt: ("<", ">="),
    ast.LtE: ("<=", ">"),
    ast.Gt: (">", "<="),
    ast.GtE: (">=", "<"),
    ast.Is: ("is", "is not"),
    ast.IsNot: ("is not", "is"),
    ast.In: ("in", "not in"),
    ast.NotIn: ("not in", "in"),
}
_ADDENDS = {"int": "1", "float": "1", "str": '"wrong"'}
_RETURN_NOTHING = ("__init__", "__exit__", "__aexit__", "__setattr__", "__setitem__")
_Function = ast.FunctionDef | ast.AsyncFunctionDef
_Operand = ast.Name | ast.Call | ast.Attribute | ast.Subscript


class _Source:
    """A module's text, and where its nodes lie in it."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.line_starts = [0, *(ending.end() for ending in re.finditer(r"\r\n?|\n", text))]

    def span(self, node: ast.expr | ast.stmt | ast.alias) -> Span:
        end = self._offset(node.end_lineno or node.lineno, node.end_col_offset or 0)
        return self._offset(node.lineno, node.col_offset), end

    def _offset(self, line: int, column: int) -> int:
        """Gives an offset in characters. The parser counts columns in bytes of UTF-8."""
        start = self.line_starts[line - 1]
        before = self.text[start : start + column].encode(errors="replace")[:column]
        return start + len(before.decode())


def patches_for(text: str) -> Iterator[Patch]:
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(text)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return
    source = _Source(text)
    if tree.body:
        yield _broken_import(source, tree)
    for node, function in _nodes(tree):
        if isinstance(node, ast.Return) and node.value and function:
            patch = _wrong_return(source, node.value, function)
            if patch:
                yield patch
        for test in _conditions(node):
            if not isinstance(test, ast.Constant):
                yield _flipped(source, test)


def _nodes(tree: ast.Module) -> Iterator[tuple[ast.AST, _Function | None]]:
    """Yields each node that may get a defect, with the function that it lies in."""
    waiting: list[tuple[ast.AST, _Function | None]] = [(tree, None)]
    while waiting:
        node, function = waiting.pop()
        if not _is_left_alone(node):
            yield node, function
            if isinstance(node, _Function):
                function = node
            waiting += [(child, function) for child in ast.iter_child_nodes(node)]


def _is_left_alone(node: ast.AST) -> bool:
    """Whether a node is a string, a test, or code that never runs on an import."""
    match node:
        case ast.JoinedStr():
            return True
        case ast.If(test=ast.Compare(left=ast.Name(id="__name__"))):
            return True
        case ast.If(test=ast.Name(id="TYPE_CHECKING") | ast.Attribute(attr="TYPE_CHECKING")):
            return True
        case ast.FunctionDef() | ast.AsyncFunctionDef():
            return node.name.startswith("test_")
        case ast.ClassDef():
            return any(ast.unparse(base).endswith("TestCase") for base in node.bases)
    return False


def _conditions(node: ast.AST) -> list[ast.expr]:
    if isinstance(node, ast.If | ast.IfExp):
        return [node.test]
    return node.ifs if isinstance(node, ast.comprehension) else []


def _broken_import(source: _Source, tree: ast.Module) -> Patch:
    """Breaks or adds an import at the top level, where no `try` can catch it."""
    body = [each for each in tree.body if getattr(each, "module", "") != "__future__"]
    if ast.get_docstring(tree) is not None:
        del body[0]
    for statement in body:
        if isinstance(statement, ast.Import):
            return import_at(source.span(statement.names[0])[0], f"{MISSING}_")
        if isinstance(statement, ast.ImportFrom):
            return _broken_from(source, statement)
    if not body:
        return import_at(source.span(tree.body[-1])[1], f"; import {MISSING}")
    if body[0].col_offset:
        return import_at(source.span(body[0])[0], f"import {MISSING}; ")
    line = min(node.lineno for node in (body[0], *getattr(body[0], "decorator_list", ())))
    return import_at(source.line_starts[line - 1], f"import {MISSING}\n")


def _broken_from(source: _Source, statement: ast.ImportFrom) -> Patch:
    start, end = source.span(statement)
    start = end - len(source.text[start + len("from") : end].lstrip(" \t."))
    if statement.module:
        return import_at(start, f"{MISSING}_")
    if source.text[start - 1] == ".":  # As in `from .import a`.
        return import_at(start, f"{MISSING} ")
    return import_at(len(source.text[:start].rstrip(" \t")), MISSING)


def _wrong_return(source: _Source, value: ast.expr, function: _Function) -> Patch | None:
    """Gives a value of the same type where that is a plain one, and else `None`."""
    place = source.span(value)
    match value:
        case ast.Constant(value=None) | ast.Name(id="NotImplemented"):
            return None
        case ast.Constant(value=bool(truth)):
            return returning(place, str(not truth))
        case ast.Constant(value=int(number) | float(number)) if abs(number) < 1e15:
            return returning(place, str(number + 1))
        case ast.Constant(value=str()) | ast.JoinedStr():
            return returning(place, '"wrong" + ', "")
        case ast.Compare() | ast.UnaryOp(op=ast.Not()):
            return returning(place, "not (", ")")
    return _wrong_by_annotation(place, value, function)


def _wrong_by_annotation(place: Span, value: ast.expr, function: _Function) -> Patch | None:
    declared = ast.unparse(function.returns).strip("'\"") if function.returns else ""
    if declared == "bool":
        return returning(place, "not (", ")")
    if declared in _ADDENDS and isinstance(value, _Operand):
        return returning(place, "", f" + {_ADDENDS[declared]}")
    if declared in _ADDENDS:
        return returning(place, "(", f") + {_ADDENDS[declared]}")
    # In these, `return None` could be what it did anyway.
    if declared == "None" or function.name in _RETURN_NOTHING:
        return None
    if isinstance(value, ast.Yield | ast.YieldFrom | ast.NamedExpr):
        return None
    return returning(place, "None")


def _flipped(source: _Source, test: ast.expr) -> Patch:
    kind, place = DefectKind.FLIPPED_CONDITION, source.span(test)
    match test:
        case ast.Compare(left=left, ops=[operator], comparators=[right]):
            old, new = _OPPOSITE[type(operator)]
            between = source.span(left)[1], source.span(right)[0]
            if source.text[slice(*between)] == f" {old} ":
                return Patch(kind, between, f" {new} ", about=place)
        case ast.UnaryOp(op=ast.Not()) if source.text.startswith("not ", place[0]):
            return Patch(kind, (place[0], place[0] + len("not ")), "", about=place)
    if isinstance(test, _Operand):
        return Patch(kind, place, "not ", "")
    return Patch(kind, place, "not (", ")")
