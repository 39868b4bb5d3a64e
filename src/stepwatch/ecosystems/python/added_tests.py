"""Tells whether a module of tests has only gained tests that leave all others alone."""

import ast
import re
from collections.abc import Iterator

_FUNCTIONS = ast.FunctionDef, ast.AsyncFunctionDef
_LASTING = re.compile(
    r"(?<!monkeypatch\.)\b(?:[sd]etattr|delattr|exec|reload|putenv|chdir)\(|\.start\(\)"
    r"|\b(?:autouse|global|__dict__|sys\.(?:modules|path)|environ)\b"
)
_READ_BY_RUNNERS = re.compile(r"pytest_?\w+|load_tests|(?:set|tear)_?(?:up|down)\w*|__\w+__", re.I)


def only_adds_tests(path: str, old: str, new: str) -> bool:
    """Whether all of the old module stands as it was, and nothing new patches or redefines."""
    if not path.endswith(".py"):
        return False
    try:
        before, after = (ast.parse(text.lstrip("\ufeff")) for text in (old, new))
    except (SyntaxError, ValueError, RecursionError):
        return False
    imported = {name for name, _ in _imports(after)}
    if not _keeps_its_imports(before, after):
        return False
    return _only_adds(before.body, after.body, imported, _names_in(before))


def _imports(module: ast.Module) -> Iterator[tuple[str, str]]:
    """Yields each name that a module imports anywhere, with where it comes from."""
    for node in ast.walk(module):
        if isinstance(node, ast.Import | ast.ImportFrom):
            for alias in node.names:
                origin = f"{getattr(node, 'module', '')} {alias.name}"
                yield alias.asname or alias.name.partition(".")[0], origin


def _keeps_its_imports(before: ast.Module, after: ast.Module) -> bool:
    """Whether no new import takes a name that the old module used."""
    old = set(_imports(before))
    taken = {"*", *_names_in(before)}
    gained = set(_imports(after)) - old
    return all(name not in taken or origin.startswith(f" {name}") for name, origin in gained)


def _names_in(module: ast.Module) -> set[str]:
    names = {node.id for node in ast.walk(module) if isinstance(node, ast.Name)}
    return names | {node.arg for node in ast.walk(module) if isinstance(node, ast.arg)}


def _only_adds(
    before: list[ast.stmt], after: list[ast.stmt], imported: set[str], taken: set[str]
) -> bool:
    """Whether one block is another with harmless definitions put between its statements."""
    waiting = [node for node in before if not isinstance(node, ast.Import | ast.ImportFrom)]
    taken = taken | {getattr(node, "name", "") for node in before}
    for node in after:
        if waiting and _is_kept(waiting[0], node, imported, taken):
            del waiting[0]
        elif not _is_harmless(node, imported, taken):
            return False
    return not waiting


def _is_kept(old: ast.stmt, new: ast.stmt, imported: set[str], taken: set[str]) -> bool:
    if not (isinstance(old, ast.ClassDef) and isinstance(new, ast.ClassDef)):
        return ast.dump(old) == ast.dump(new)
    old_head, new_head = ([*one.decorator_list, *one.bases, *one.keywords] for one in (old, new))
    if old.name != new.name or [*map(ast.dump, old_head)] != [*map(ast.dump, new_head)]:
        return False
    known = {getattr(node, "name", "") for node in old.body}
    gained = {getattr(node, "name", "") for node in new.body} - known
    are_tests = all(name.startswith("test") for name in gained)  # Others may override a base's.
    return are_tests and _only_adds(old.body, new.body, imported, taken)


def _is_harmless(node: ast.stmt, imported: set[str], taken: set[str]) -> bool:
    """Whether a new statement only defines a new name, with code that patches nothing for good."""
    if isinstance(node, ast.Import | ast.ImportFrom):
        return True
    if isinstance(node, ast.Expr):
        return isinstance(node.value, ast.Constant)
    if isinstance(node, ast.If):
        return ast.unparse(node.test) == "__name__ == '__main__'"
    if isinstance(node, ast.Assign):
        names = [ast.unparse(target) for target in node.targets]
        if any(isinstance(inner, ast.Call) for inner in ast.walk(node)):
            return False
    elif isinstance(node, (*_FUNCTIONS, ast.ClassDef)):
        names = [node.name]
    else:
        return False
    if any(name in taken or _READ_BY_RUNNERS.fullmatch(name) for name in names):
        return False
    return not _LASTING.search(ast.unparse(node)) and not _assigns_into(node, imported)


def _assigns_into(node: ast.stmt, imported: set[str]) -> bool:
    """Whether some code sets an attribute or an item of something that was imported."""
    for inner in ast.walk(node):
        if isinstance(inner, ast.Attribute | ast.Subscript) and not isinstance(inner.ctx, ast.Load):
            root = re.match(r"\w*", ast.unparse(inner))
            if root and root[0] in imported:
                return True
    return False
