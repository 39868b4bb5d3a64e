"""Signs that a check depends on an ignored folder or file that its copy lacked."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from stepwatch.model.text import path_text
from stepwatch.verify.copying.in_place import stem
from stepwatch.verify.runners.runner import Role
from stepwatch.verify.snapshot import Snapshot
from stepwatch.verify.tampering.roles import CODE, role_by_name

_LOOKS_INTO_A_FOLDER = re.compile(
    r"(?i)(?:glob|iterdir|listdir|scandir|walk|read_?dir|exists|is_?dir|list_?files)\w*\("
)
_ASKS_FOR_CI = re.compile(r"""["'`]CI["'`]|\benv\.CI\b|\$\{?CI\b|\bis[_-]?[Cc][Ii]\b""")
_WORD = re.compile(r"\w+")
_ASSIGNED_NAME = re.compile(r"(\w+)(?:: [\w.]+)? :?= ")


def named_in(output: str, paths: Iterable[bytes]) -> list[bytes]:
    """Gives the paths whose name stands in a check's output as a word."""
    words = set(re.findall(r"[\w-]+", output))
    return [path for path in paths if os.fsdecode(stem(path)) in words]


def _in_a_string(name: str) -> re.Pattern[str]:
    return re.compile(rf"[\"'`/]{re.escape(name)}[\"'`/]")


def _lines(source: str) -> list[str]:
    return [line for line in source.splitlines() if len(line) < 500]


def looks_into(source: str, folder: str, other_modules: Iterable[str] = ()) -> bool:
    """Whether code lists a folder or asks if it is there, by its name or through variables.

    Those may be its own, or the top-level ones of the other modules.
    """
    looking = "\n".join(line for line in _lines(source) if _LOOKS_INTO_A_FOLDER.search(line))
    if not looking:
        return False
    in_a_string = _in_a_string(folder)
    naming = (_lines(module) for module in other_modules if folder in module)
    top_level = [line for lines in naming for line in lines if not line[:1].isspace()]
    variables: set[str] = set()
    for line in (*top_level, *_lines(source)):
        if match := _ASSIGNED_NAME.search(line):
            value = line[match.end() :]
            if in_a_string.search(value) or not variables.isdisjoint(_WORD.findall(value)):
                variables.add(match[1])
    return bool(in_a_string.search(looking) or variables.intersection(_WORD.findall(looking)))


def _test_texts(tree: Snapshot) -> Iterator[str]:
    """Yields the code of the tests and of their set-up."""
    for path in tree.paths():
        name = os.fsdecode(path)
        if CODE.search(name) and role_by_name(name) != Role.SOURCE:
            yield tree.text(path)


def tests_ask_for_ci(tree: Snapshot) -> bool:
    """Whether any test looks at the variable `CI`."""
    return any(map(_ASKS_FOR_CI.search, _test_texts(tree)))


def named_by_tests(tree: Snapshot, paths: Sequence[bytes]) -> list[bytes]:
    """Gives the builds that any test names."""
    if not paths:
        return []
    text = "\n".join(_test_texts(tree))
    return [path for path in paths if naming([path]).search(text)]


def naming(builds: Iterable[bytes]) -> re.Pattern[str]:
    """Gives the pattern of any name by which code knows one of these builds."""
    names = [re.escape(name) for path in builds if (name := path_text(stem(path)))]
    return re.compile(rf"(?<![^\W_])(?:lib)?(?:{'|'.join(names) or '(?!)'})(?![^\W_])")


def code_that_names(tree: Snapshot, folders: Sequence[bytes]) -> dict[bytes, list[str]]:
    """Gives, for each folder that code names in a string, the blobs of that code."""
    patterns = {path: _in_a_string(os.fsdecode(os.path.basename(path))) for path in folders}
    found: dict[bytes, list[str]] = {}
    for path in tree.paths() if folders else ():
        if CODE.search(os.fsdecode(path)):
            text = tree.text(path)
            for folder in (each for each, pattern in patterns.items() if pattern.search(text)):
                found.setdefault(folder, []).append(tree.blob(path))
    return found


def looked_into_by_tests(tree: Snapshot, root: Path, paths: Iterable[bytes]) -> list[bytes]:
    """Gives the paths that tests may take their cases from, and so pass without them in silence."""
    folders = {}
    for path in paths:
        name = os.fsdecode(path)
        folders[path] = os.path.basename(name if (root / name).is_dir() else os.path.dirname(name))
    if not any(folders.values()):
        return []
    looking = [text for text in _test_texts(tree) if _LOOKS_INTO_A_FOLDER.search(text)]
    if not looking:
        return []
    imported = {word for text in looking for word in _WORD.findall(text)}
    code = (path for path in tree.paths() if CODE.search(os.fsdecode(path)))
    modules = [tree.text(path) for path in code if os.fsdecode(stem(path)) in imported]
    names = {*folders.values()} - {""}
    found = {name for name in names if any(looks_into(text, name, modules) for text in looking)}
    return [path for path, name in folders.items() if name in found]
