"""Finds tests and their settings inside Python's files, and puts earlier ones back."""

import ast
import configparser
import re
import tomllib
from collections.abc import Callable, Iterator

_TOOLS = (
    "pytest", "tox", "coverage", "mypy", "ruff", "pyright", "pylint", "flake8", "poe", "taskipy",
    "black", "isort", "bandit", "pycodestyle", "basedpyright", "pyrefly", "ty",
)  # fmt: skip
_SECTION = re.compile(r"^[ \t]*\[+[ \t]*([^\]\n]+?)[ \t]*\]+[ \t]*(?:[#;].*)?\r?$", re.MULTILINE)
_EXAMPLE = re.compile(r"^[ \t]*>>>.*(?:\n[ \t]*\S.*)*", re.MULTILINE)
_Owner = ast.Module | ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef


def declared_tests(path: str, data: bytes) -> list[str]:
    """Gives the names of a module's test functions and methods."""
    if not path.endswith(".py"):
        return []
    try:
        return list(_tests_among(ast.parse(data).body))
    except (SyntaxError, ValueError, RecursionError):  # Such as a newer Python's.
        return []


def _tests_among(body: list[ast.stmt]) -> Iterator[str]:
    for node in body:
        if isinstance(node, ast.ClassDef):
            if any("Test" in name for name in (node.name, *map(ast.unparse, node.bases))):
                yield from _tests_among(node.body)
        elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            is_fixture = any("fixture" in ast.unparse(one) for one in node.decorator_list)
            if node.name.startswith("test") and not is_fixture:
                yield node.name


def restore(path: str, old: str, new: str) -> str | None:
    """Gives a file with its doctests or its tools' settings as they were, if it has any."""
    name = path.rpartition("/")[2]
    if name == "pyproject.toml":
        return _with_settings_of(old, new, _toml_settings)
    if name == "setup.cfg":
        return _with_settings_of(old, new, _ini_settings)
    if name.endswith(".py") and ">>>" in old:
        return _with_doctests_of(old, new)
    return None


def _with_settings_of(old: str, new: str, settings: Callable[[str], object]) -> str:
    try:
        if settings(old) == settings(new):
            return new
        own = "".join(text for title, text in _sections(new) if not _is_for_checks(title))
        tools = "".join(text for title, text in _sections(old) if _is_for_checks(title))
        joined = f"{own.rstrip()}\n\n{tools}"
        # Settings can also hide in dotted keys, outside any section of theirs.
        return joined if settings(joined) == settings(old) else old
    except (tomllib.TOMLDecodeError, configparser.Error, AttributeError):
        return old


def _is_for_checks(title: str) -> bool:
    """Whether a section is that of a tool which checks the code."""
    words = re.split(r"[.:\s-]+", title.replace('"', "").replace("'", ""))
    if words[0] == "tool" and len(words) > 1:
        del words[0]
    return words[0] in _TOOLS or "pytest11" in words


def _sections(text: str) -> Iterator[tuple[str, str]]:
    """Yields the title and the text of each section of a TOML or INI file."""
    title, start = "", 0
    for heading in _SECTION.finditer(text):
        yield title, text[start : heading.start()]
        title, start = heading[1], heading.start()
    yield title, text[start:]


def _toml_settings(text: str) -> object:
    tools = tomllib.loads(text).get("tool", {})
    return [tools.get(name) for name in _TOOLS]


def _ini_settings(text: str) -> object:
    parser = configparser.RawConfigParser(strict=False)
    parser.read_string(text)
    return {title: dict(parser[title]) for title in parser if _is_for_checks(title)}


def _owners(node: ast.AST, name: str = "") -> Iterator[tuple[str, _Owner]]:
    """Yields all that can have a docstring, by its dotted name."""
    if isinstance(node, _Owner):
        name += f".{getattr(node, 'name', '')}"
        yield name, node
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.stmt):
            yield from _owners(child, name)


def _examples(owner: _Owner) -> list[list[str]]:
    return [block.split() for block in _EXAMPLE.findall(ast.get_docstring(owner) or "")]


def _with_doctests_of(old: str, new: str) -> str | None:
    """Puts back each docstring that has lost an example. None if either text does not parse."""
    try:
        before = dict(_owners(ast.parse(old.lstrip("\ufeff"))))
        now = dict(_owners(ast.parse(new.lstrip("\ufeff"))))
    except (SyntaxError, ValueError, RecursionError):
        return None
    altered = [
        name
        for name, owner in now.items()
        if name in before and owner.body
        if any(example not in _examples(owner) for example in _examples(before[name]))
    ]
    if not altered:
        return new
    lines = new.lstrip("\ufeff").encode().splitlines(keepends=True)
    for name in reversed(altered):
        _set_docstring(lines, now[name], ast.get_docstring(before[name], clean=False))
    return b"".join(lines).decode()


def _set_docstring(lines: list[bytes], owner: _Owner, docstring: str | None) -> None:
    first = owner.body[0]
    literal = repr(docstring).encode()
    head = lines[first.lineno - 1][: first.col_offset]
    if ast.get_docstring(owner) is not None and first.end_lineno:
        tail = lines[first.end_lineno - 1][first.end_col_offset :]
        lines[first.lineno - 1 : first.end_lineno] = [head + literal + tail]
    elif not head.strip():
        start = min(node.lineno for node in (first, *getattr(first, "decorator_list", ())))
        lines.insert(start - 1, head + literal + b"\n")
