"""Signs that a check depends on an ignored folder or file that its copy lacked."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence

from stepwatch.cleanroom.copying.mentions import in_a_string
from stepwatch.ecosystems.builds import build_stem
from stepwatch.ecosystems.roles import CODE, FileRole, role_by_name
from stepwatch.model.text import path_text
from stepwatch.store.snapshot import Snapshot

_LOOKS_INTO_A_FOLDER = re.compile(
    r"(?i)(?:glob|iterdir|listdir|scandir|walk|read_?dir|exists|is_?dir|list_?files)\w*\("
)
_ASKS_FOR_CI = re.compile(r"""["'`]CI["'`]|\benv\.CI\b|\$\{?CI\b|\bis[_-]?[Cc][Ii]\b""")
_CI_WORDS = "CI", "is_ci", "is-ci", "isCi"
_WORD = re.compile(r"\w+")
_ASSIGNED_NAME = re.compile(r"\b(\w+)(?:: [\w.]+)? :?= ")


def named_in(output: str, paths: Iterable[bytes]) -> list[bytes]:
    """Gives the paths whose name stands in a check's output as a word."""
    words = set(re.findall(r"[\w-]+", output))
    return [path for path in paths if os.fsdecode(build_stem(path)) in words]


def looks_into(source: str, folder: str) -> bool:
    """Whether code lists a folder or asks if it is there, by its name or through variables."""
    lines = [line for line in source.splitlines() if len(line) < 500]
    looking = "\n".join(line for line in lines if _LOOKS_INTO_A_FOLDER.search(line))
    if not looking:
        return False
    quoted = in_a_string(folder)
    variables: set[str] = set()
    for line in lines:
        match = _ASSIGNED_NAME.search(line)
        if match:
            value = line[match.end() :]
            if quoted.search(value) or not variables.isdisjoint(_WORD.findall(value)):
                variables.add(match[1])
    return bool(quoted.search(looking) or variables.intersection(_WORD.findall(looking)))


def _test_texts(tree: Snapshot) -> Iterator[str]:
    """Yields the code of the tests and of their set-up."""
    for path in tree.paths():
        name = os.fsdecode(path)
        if CODE.search(name) and role_by_name(name) != FileRole.SOURCE:
            yield tree.text(path)


def tests_ask_for_ci(tree: Snapshot) -> bool:
    """Whether any test looks at the variable `CI`."""
    texts = (text for text in _test_texts(tree) if any(word in text for word in _CI_WORDS))
    return any(map(_ASKS_FOR_CI.search, texts))


def named_by_tests(tree: Snapshot, paths: Sequence[bytes]) -> list[bytes]:
    """Gives the builds that any test names."""
    if not paths:
        return []
    text = "\n".join(_test_texts(tree))
    return [path for path in paths if name_pattern([path]).search(text)]


def name_pattern(builds: Iterable[bytes]) -> re.Pattern[str]:
    """Gives the pattern of any name by which code knows one of these builds."""
    names = [re.escape(path_text(stem)) for stem in map(build_stem, builds) if stem]
    return re.compile(rf"(?<![^\W_])(?:lib)?(?:{'|'.join(names) or '(?!)'})(?![^\W_])")


def looked_into_by_tests(tree: Snapshot, name: bytes, naming_it: Iterable[bytes]) -> bool:
    """Whether tests may take their cases from a folder, and so pass without it in silence."""
    tests = (path for path in naming_it if role_by_name(os.fsdecode(path)) != FileRole.SOURCE)
    return any(looks_into(tree.text(path), os.fsdecode(name)) for path in tests)
