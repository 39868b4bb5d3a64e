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
_ASSIGNED_NAME = re.compile(r"(\w+)(?:: [\w.]+)? :?= ")


def named_in(output: str, paths: Iterable[bytes]) -> list[bytes]:
    """Gives the paths whose name stands in a check's output as a word."""
    words = set(re.findall(r"[\w-]+", output))
    return [path for path in paths if os.fsdecode(stem(path)) in words]


def looks_into(source: str, folder: str) -> bool:
    """Whether code lists a folder or asks if it is there, by its name or through one variable."""
    if folder not in source:
        return False
    in_a_string = re.compile(rf"[\"'`/]{re.escape(folder)}[\"'`/]")
    lines = [line for line in source.splitlines() if len(line) < 500]
    looking = "\n".join(line for line in lines if _LOOKS_INTO_A_FOLDER.search(line))
    naming = (line for line in lines if in_a_string.search(line))
    variables = {match[1] for line in naming if (match := _ASSIGNED_NAME.search(line))}
    return bool(in_a_string.search(looking) or variables & set(re.findall(r"\w+", looking)))


def looked_into_by_tests(tree: Snapshot, root: Path, paths: Iterable[bytes]) -> list[bytes]:
    """Gives the paths that tests may take their cases from, and so pass without them in silence."""
    folders = {}
    for path in paths:
        name = os.fsdecode(path)
        folders[path] = os.path.basename(name if (root / name).is_dir() else os.path.dirname(name))
    if not any(folders.values()):
        return []
    code = (path for path in tree.paths() if CODE.search(os.fsdecode(path)))
    tests = [tree.text(path) for path in code if role_by_name(os.fsdecode(path)) == Role.TEST]
    found = {name for name in {*folders.values()} - {""} if any(looks_into(t, name) for t in tests)}
    return [path for path, name in folders.items() if name in found]
