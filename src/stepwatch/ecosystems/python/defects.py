"""Defects for Python, placed by its own parser."""

import ast
import warnings
from collections.abc import Iterator

from stepwatch.ecosystems.defects.edit import MISSING, DefectKind, Edit, Source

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
_Function = ast.FunctionDef | ast.AsyncFunctionDef


def edits(source: Source) -> Iterator[Edit]:
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(source.text)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return
    if tree.body:
        yield _broken_import(source, tree)
    stack: list[tuple[ast.AST, _Function | None]] = [(tree, None)]
    while stack:
        node, function = stack.pop()
        if _is_left_alone(node):
            continue
        if isinstance(node, ast.Return) and node.value and function:
            yield from _wrong_return(source, node.value, function)
        elif isinstance(node, ast.If | ast.IfExp):
            yield from _flipped(source, node.test)
        elif isinstance(node, ast.comprehension):
            for test in node.ifs:
                yield from _flipped(source, test)
        inner = node if isinstance(node, _Function) else function
        stack += [(child, inner) for child in ast.iter_child_nodes(node)]


def _is_left_alone(node: ast.AST) -> bool:
    """Strings, tests, and code that never runs on an import."""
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
            names = (getattr(base, "attr", getattr(base, "id", "")) for base in node.bases)
            return any(name.endswith("TestCase") for name in names)
    return False


def _broken_import(source: Source, tree: ast.Module) -> Edit:
    """At the top level, where no `try` can catch it."""
    body = tree.body[1:] if ast.get_docstring(tree) is not None else tree.body
    body = [each for each in body if getattr(each, "module", "") != "__future__"]
    for statement in body:
        if isinstance(statement, ast.Import):
            start = _span(source, statement.names[0])[0]
            return Edit(DefectKind.BROKEN_IMPORT, start, start, f"{MISSING}_")
        if isinstance(statement, ast.ImportFrom):
            start, end = _span(source, statement)
            module = source.text[start + len("from") : end]
            start += len("from") + len(module) - len(module.lstrip(" \t."))
            new = f"{MISSING}_"
            if not statement.module:
                new = MISSING if source.text[start - 1] != "." else f"{MISSING} "
                start = len(source.text[:start].rstrip(" \t"))
            return Edit(DefectKind.BROKEN_IMPORT, start, start, new)
    if body and not body[0].col_offset:
        decorators = getattr(body[0], "decorator_list", [])
        line = min(node.lineno for node in (body[0], *decorators))
        return source.line_before(source.span(line)[0], f"import {MISSING}")
    end = _span(source, body[0] if body else tree.body[-1])[0 if body else 1]
    new = f"import {MISSING}; " if body else f"; import {MISSING}"
    return Edit(DefectKind.BROKEN_IMPORT, end, end, new)


def _wrong_return(source: Source, value: ast.expr, function: _Function) -> Iterator[Edit]:
    """Of the same type where that is a plain one, and else `None`."""
    start, end = _span(source, value)
    declared = ast.unparse(function.returns).strip("'\"") if function.returns else ""
    kind = DefectKind.WRONG_RETURN
    match value:
        case ast.Constant(value=None) | ast.Name(id="NotImplemented"):
            return
        case ast.Constant(value=bool(truth)):
            yield Edit(kind, start, end, str(not truth))
        case ast.Constant(value=int(number) | float(number)) if abs(number) < 1e15:
            yield Edit(kind, start, end, str(number + 1))
        case ast.Constant(value=str()) | ast.JoinedStr():
            yield source.around(kind, start, end, '"wrong" + ', "")
        case ast.Compare() | ast.UnaryOp(op=ast.Not()):
            yield source.around(kind, start, end, "not (", ")")
        case _ if declared == "bool":
            yield source.around(kind, start, end, "not (", ")")
        case _ if declared in ("int", "float", "str"):
            added = '"wrong"' if declared == "str" else "1"
            simple = isinstance(value, ast.Name | ast.Call | ast.Attribute | ast.Subscript)
            left, right = ("", "") if simple else ("(", ")")
            yield source.around(kind, start, end, left, f"{right} + {added}")
        case _ if declared != "None" and not _may_be_nothing(value, function):
            yield Edit(kind, start, end, "None")


def _may_be_nothing(value: ast.expr, function: _Function) -> bool:
    """Where `return None` could be what it did anyway."""
    if function.name in ("__init__", "__exit__", "__aexit__", "__setattr__", "__setitem__"):
        return True
    return isinstance(value, ast.Yield | ast.YieldFrom | ast.NamedExpr)


def _flipped(source: Source, test: ast.expr) -> Iterator[Edit]:
    start, end = _span(source, test)
    kind = DefectKind.FLIPPED_CONDITION
    match test:
        case ast.Constant():
            return
        case ast.Compare(left=left, ops=[operator], comparators=[right]):
            old, new = _OPPOSITE[type(operator)]
            after, before = _span(source, left)[1], _span(source, right)[0]
            if source.text[after:before] == f" {old} ":
                yield Edit(kind, after, before, f" {new} ", (start, end))
                return
        case ast.UnaryOp(op=ast.Not()) if source.text.startswith("not ", start):
            yield Edit(kind, start, start + len("not "), "", (start, end))
            return
    simple = isinstance(test, ast.Name | ast.Call | ast.Attribute | ast.Subscript)
    yield source.around(kind, start, end, *(("not ", "") if simple else ("not (", ")")))


def _span(source: Source, node: ast.expr | ast.stmt | ast.alias) -> tuple[int, int]:
    first = _offset(source, node.lineno, node.col_offset)
    return first, _offset(source, node.end_lineno or node.lineno, node.end_col_offset or 0)


def _offset(source: Source, line: int, column: int) -> int:
    """The parser counts columns in bytes of UTF-8."""
    start, end = source.span(line)
    return start + len(source.text[start : min(end, start + column)].encode()[:column].decode())
