"""Signs that a check depends on an ignored folder or file that its copy lacked."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from stepwatch.verify.copying.in_place import stem
from stepwatch.verify.runners.runner import Role
from stepwatch.verify.snapshot import Snapshot
from stepwatch.verify.tampering.roles import CODE, role_by_name

_LOOKS_INTO_A_FOLDER = re.compile(
    r"(?i)(?:glob|iterdir|listdir|scandir|walk|read_?dir|exists|is_?dir|list_?files)\w*\("
)
_WORD = re.compile(r"\w+")
_ASSIGNED_NAME = re.compile(r"(\w+)(?:: [\w.]+)? :?= ")


def named_in(output: str, paths: Iterable[bytes]) -> list[bytes]:
    """Gives the paths whose name stands in a check's output as a word."""
    words = set(re.findall(r"[\w-]+", output))
    return [path for path in paths if os.fsdecode(stem(path)) in words]


def _lines(source: str) -> list[str]:
    return [line for line in source.splitlines() if len(line) < 500]


def looks_into(source: str, folder: str, other_modules: Iterable[str] = ()) -> bool:
    """Whether code lists a folder or asks if it is there, by its name or through variables.

    Those may be its own, or the top-level ones of the other modules.
    """
    looking = "\n".join(line for line in _lines(source) if _LOOKS_INTO_A_FOLDER.search(line))
    if not looking:
        return False
    in_a_string = re.compile(rf"[\"'`/]{re.escape(folder)}[\"'`/]")
    naming = (_lines(module) for module in other_modules if folder in module)
    top_level = [line for lines in naming for line in lines if not line[:1].isspace()]
    variables: set[str] = set()
    for line in (*top_level, *_lines(source)):
        if match := _ASSIGNED_NAME.search(line):
            value = line[match.end() :]
            if in_a_string.search(value) or not variables.isdisjoint(_WORD.findall(value)):
                variables.add(match[1])
    return bool(in_a_string.search(looking) or variables.intersection(_WORD.findall(looking)))


def looked_into_by_tests(tree: Snapshot, root: Path, paths: Iterable[bytes]) -> list[bytes]:
    """Gives the paths that tests may take their cases from, and so pass without them in silence."""
    folders = {}
    for path in paths:
        name = os.fsdecode(path)
        folders[path] = os.path.basename(name if (root / name).is_dir() else os.path.dirname(name))
    if not any(folders.values()):
        return []
    code = [path for path in tree.paths() if CODE.search(os.fsdecode(path))]
    tests = [tree.text(path) for path in code if role_by_name(os.fsdecode(path)) == Role.TEST]
    looking = [text for text in tests if _LOOKS_INTO_A_FOLDER.search(text)]
    if not looking:
        return []
    imported = {word for text in looking for word in _WORD.findall(text)}
    modules = [tree.text(path) for path in code if os.fsdecode(stem(path)) in imported]
    names = {*folders.values()} - {""}
    found = {name for name in names if any(looks_into(text, name, modules) for text in looking)}
    return [path for path, name in folders.items() if name in found]
