"""What each file is to the checks: source, a test, or set-up. Nothing else guesses at that."""

import os
import re
from collections.abc import Collection, Sequence
from enum import StrEnum
from typing import Protocol

from stepwatch.ecosystems.file_names import ALL_NAMES, TASK_FILES, all_of, any_of
from stepwatch.model.contract import Check
from stepwatch.shell.arguments import program_name, skip_options
from stepwatch.shell.line import programs
from stepwatch.shell.wrappers import SHELLS

CODE = re.compile(any_of(names.code for names in ALL_NAMES))
SCRIPT_NAME = re.compile(any_of(names.scripts for names in ALL_NAMES))

_ENTRY_POINT = re.compile(any_of(names.entry_points for names in ALL_NAMES))
_SETUP = re.compile(any_of([r"(?:^|/)\.ignore$", *(names.setup_files for names in ALL_NAMES)]))
_TEST_FILE = re.compile(any_of(names.test_files for names in ALL_NAMES))
_AMONG_TESTS = (
    r"(?:^|/)(?:(?:[^/]+[._-])?[Tt]ests?|tests?[_-][^/]+|testdata|__(?:tests|fixtures|snapshots)__)/"
    r"|^(?:specs?|e2e)/|\.(?:snap|golden|expected)$|\.(?:approved|verified|golden|expected)\.\w+$"
)
_TEST_SUPPORT = re.compile(any_of([_AMONG_TESTS, *(names.test_support for names in ALL_NAMES)]))
_HAS_TEST_IN_NAME = re.compile(
    r"(?:^|/)(?:(?:run[_-]?)?tests?|test[_-][^/]+|[^/]+[._-]tests?)\.\w+$"
)
_DATA = re.compile(
    r"(?:^|/)(?:(?:fixtures|snapshots|goldens?|expected|specs?|e2e|examples?|samples?|cases|vectors"
    r"|baselines?)/|(?:expected|golden)(?:[._-][^/]*)?$)"
)
"""What tests compare with. Code under such a name may well be the product's."""
_ONLY_FOR_TESTS = re.compile(r"^tests?/$|(?:^|/)(?:testdata|snapshots|goldens?|expected|__\w+__)/$")
_HELPER = re.compile(
    r"(?:^|/|_)(?:helpers?|testing|testutils?|asserts|assertions|matchers|fixtures)(?:\.\w+$|/)"
)
_SUPPORTS_TESTS = re.compile(
    r"(?:^|/)(?:_*(?:(?:test_?)?data|fixtures?|samples?|inputs?|helpers?|support|lib)_*/"
    r"|(?:test[_-])?(?:util|helper|common|lib|setup)\w*\.\w+$)"
)
_NAMES_WHAT_IT_TESTS = re.compile(r"(?:test_(.+)|(.+?)(?:[._](?:test|spec)|Tests?))\.\w+")
_NAMED_FOR_CHECKING = re.compile(
    r"(?:^|[._-])(?:(?:run|self|unit)?tests?|specs?|checks?|verify|validate|lint|ci|smoke|qa|gate"
    r"|grader?)(?:[._\d-]|$)",
    re.IGNORECASE,
)
_NAMED_FOR_BUILDING = re.compile(r"(?:build|make|compile|setup|prepare)\b")
_INTERPRETERS = (*SHELLS, "source", ".", *all_of(names.interpreters for names in ALL_NAMES))
_OPTIONS_WITH_A_VALUE = "-W -X -r -o --import --require"
_TAKE_A_TASK_FILE = all_of(names.task_programs for names in ALL_NAMES)
_MAX_SCRIPT_DEPTH = 3


class FileRole(StrEnum):
    """What a file is to the checks."""

    SOURCE = "source"
    TEST = "test"
    """Tests, their helpers, and what they compare with."""
    SETUP = "setup"
    """It decides which tests run, or what counts as passed."""


class StoredFiles(Protocol):
    """The files of one checkpoint. Both methods give an empty string for one that it lacks."""

    def blob(self, path: bytes) -> str: ...

    def text(self, path: bytes) -> str: ...


def is_entry_point(path: str) -> bool:
    """Whether a file is one that checks start from, such as a task runner's."""
    return bool(_ENTRY_POINT.search(path))


def is_named_as_test(path: str) -> bool:
    """Whether a file's name says that it holds tests, and does not merely belong to them."""
    return bool(_TEST_FILE.search(path))


def is_named_as_support(path: str) -> bool:
    """Whether a file among the tests is named as their data or helper, which no runner runs."""
    return bool(_SUPPORTS_TESTS.search(path))


def stem_under_test(path: str) -> str | None:
    """Gives the name of what a test file tests, where its own name tells: `cart` for `CartTest`."""
    found = _NAMES_WHAT_IT_TESTS.fullmatch(os.path.basename(path))
    return found[found.lastindex or 0] if found else None


def role_by_name(path: str) -> FileRole:
    """Tells a file's role from its path alone. `FileRoles` also knows how the checks use it."""
    if _SETUP.search(path) or is_entry_point(path):
        return FileRole.SETUP
    if _TEST_SUPPORT.search(path) or is_test_by_name_alone(path):
        return FileRole.TEST
    return FileRole.SOURCE


def is_test_by_name_alone(path: str) -> bool:
    """Whether a file is named like a test or its data, and lies in no folder of tests."""
    if _TEST_SUPPORT.search(path):
        return False
    if is_named_as_test(path) or _HAS_TEST_IN_NAME.search(path):
        return True
    return bool(_DATA.search(path)) and not CODE.search(path)


def doubtful_folder_of_tests(path: str) -> str:
    """Gives the folder whose name alone gives a file to the tests, if it may be the product's."""
    names = path.split("/")[:-1]
    folders = ("/".join(names[:depth]) + "/" for depth in range(1, len(names) + 1))
    folder = next((one for one in folders if role_by_name(f"{one}a") == FileRole.TEST), "")
    is_named_so = role_by_name(os.path.basename(path)) != FileRole.SOURCE
    return "" if is_named_so or _ONLY_FOR_TESTS.search(folder) else folder


def belongs_to_tests(path: bytes) -> bool:
    """Whether a stored path has the role of a test, by its name."""
    return role_by_name(os.fsdecode(path)) == FileRole.TEST


def _started_files(command: str) -> list[str]:
    """Gives the names of the files that a command line starts."""
    paths = []
    for words in programs(command):
        name = program_name(words[0])
        if name in _INTERPRETERS:
            paths += skip_options(words[1:], _OPTIONS_WITH_A_VALUE)[:1]
        elif name in _TAKE_A_TASK_FILE and "-f" in words[:-1]:
            paths.append(words[words.index("-f") + 1])
        elif "/" in words[0]:
            paths.append(words[0])
    return [os.path.basename(path) for path in paths]


def _mentioned_names(commands: list[str], baseline: StoredFiles) -> set[str]:
    """Gives the names in the commands, the task files and the scripts that those start."""
    text = " ".join(commands)
    folders = {"", *(f"{folder}/" for folder in re.findall(r"\bcd +([\w./-]+)", text))}
    names: set[str] = set()
    unread: Collection[str] = TASK_FILES
    for _ in range(_MAX_SCRIPT_DEPTH):
        paths = {os.path.normpath(folder + name) for folder in folders for name in unread}
        text += " ".join(baseline.text(os.fsencode(path)) for path in paths)
        words = set(re.findall(r"[\w./-]+", text))
        names.update(map(os.path.basename, words))
        files = (word for word in words if "." in word)
        unread = [file for file in files if _NAMED_FOR_CHECKING.search(os.path.basename(file))]
        text = ""
    return names


class FileRoles:
    """The roles of a project's files, by their names and by how its checks use them."""

    def __init__(
        self, baseline: StoredFiles, checks: Sequence[Check], reported: Collection[str]
    ) -> None:
        """`reported` holds the files that the baseline's reports name."""
        self._baseline = baseline
        self._reported = reported
        commands = [command for check in checks for command in check.commands]
        self._started = {name for command in commands for name in _started_files(command)}
        simple = (command for command in commands if len([*programs(command)]) == 1)
        self._started_alone = {name for command in simple for name in _started_files(command)}
        self._mentioned = _mentioned_names(commands, baseline)

    def is_script(self, path: str) -> bool:
        """Whether a file does the checking, as opposed to a program that is being checked."""
        name = os.path.basename(path)
        if name not in self._mentioned or not self._baseline.blob(os.fsencode(path)):
            return False
        text = self._baseline.text(os.fsencode(path))
        is_for_checking = bool(_NAMED_FOR_CHECKING.search(name))
        if name.endswith((".sh", ".bash", ".mk")) or re.match(r"#!.*\b\w*sh\b", text):
            builds = name in self._started_alone or bool(_NAMED_FOR_BUILDING.match(name))
            return is_for_checking or builds
        can_run = text.startswith("#!") or bool(SCRIPT_NAME.search(name))
        return can_run and is_for_checking

    def of(self, path: str) -> FileRole:
        """Gives a file's role."""
        role = role_by_name(path)
        if role != FileRole.SETUP and self.is_script(path):
            if role == FileRole.SOURCE or path.endswith("sh"):
                return FileRole.SETUP
            return role
        if path in self._reported and path.endswith((".md", ".rst", ".txt")):
            return FileRole.TEST
        return role

    def may_hold_tests(self, path: str) -> bool:
        """Whether a runner collects a source file, a check starts it, or it is a helper by name."""
        is_started = os.path.basename(path) in self._started
        return is_started or path in self._reported or bool(_HELPER.search(path))
