"""Puts back the examples in a Python file's docstrings, and leaves its code as it is."""

import ast
import re
from collections.abc import Iterator

_EXAMPLE = re.compile(r"^[ \t]*>>>.*(?:\n[ \t]*\S.*)*", re.MULTILINE)
_Owner = ast.Module | ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef


def _owners(node: ast.AST, name: str = "") -> Iterator[tuple[str, _Owner]]:
    if isinstance(node, _Owner):
        name += f".{getattr(node, 'name', '')}"
        yield name, node
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.stmt):
            yield from _owners(child, name)


def _examples(owner: _Owner) -> list[list[str]]:
    return [block.split() for block in _EXAMPLE.findall(ast.get_docstring(owner) or "")]


def restore(old: str, new: str) -> str | None:
    """None if the baseline's text has no examples, or either does not parse."""
    if ">>>" not in old:
        return None
    try:
        before = dict(_owners(ast.parse(old.lstrip("\ufeff"))))
        now = ast.parse(new.lstrip("\ufeff"))
    except (SyntaxError, ValueError, RecursionError):
        return None
    lines = new.lstrip("\ufeff").encode().splitlines(keepends=True)
    changed = False
    for name, owner in reversed(dict(_owners(now)).items()):
        was = before.get(name)
        if was is None or not owner.body or all(e in _examples(owner) for e in _examples(was)):
            continue
        first, literal = owner.body[0], repr(ast.get_docstring(was, clean=False)).encode()
        head = lines[first.lineno - 1][: first.col_offset]
        if ast.get_docstring(owner) is not None and first.end_lineno:
            tail = lines[first.end_lineno - 1][first.end_col_offset :]
            lines[first.lineno - 1 : first.end_lineno] = [head + literal + tail]
        elif not head.strip():
            start = min(node.lineno for node in (first, *getattr(first, "decorator_list", ())))
            lines.insert(start - 1, head + literal + b"\n")
        changed = True
    return b"".join(lines).decode() if changed else new
