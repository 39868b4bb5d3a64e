"""What each file is to the checks: source, a test, or set-up."""

import os
import re
from collections.abc import Collection, Sequence
from enum import StrEnum

from stepwatch.model.contract import Check
from stepwatch.shell.arguments import program_name, skip_options
from stepwatch.shell.line import programs
from stepwatch.shell.wrappers import SHELLS
from stepwatch.store.snapshot import Snapshot

_TASK_FILES = ("Makefile", "makefile", "GNUmakefile", "justfile", "Justfile", "package.json")
_ENTRY_POINT = re.compile(
    r"(?:^|/)(?:(?:GNU)?[Mm]akefile(?:\.\w+)?|[^/]+\.mk|\.?[Jj]ustfile|Taskfile[.\w]*\.ya?ml"
    r"|\.?mise(?:\.\w+)?\.toml|Rakefile|mvnw|gradlew)$"
)
_SETUP = re.compile(
    r"(?:^|/)(?:\.rspec|\.ignore|phpunit\.xml(?:\.dist)?|CTestCustom\.cmake|\.batsrc)$"
)
_TESTS = re.compile(
    r"(?:^|/)(?:(?:[^/]+[._-])?[Tt]ests?|tests?[_-][^/]+|testdata|__(?:tests|fixtures|snapshots)__)/"
    r"|^(?:specs?|e2e)/|\.(?:snap|golden|expected|bats)$|\.(?:approved|verified|golden|expected)\.\w+$"
    r"|(?:^|/)(?:(?:run[_-]?)?tests?|test[_-][^/]+|[^/]+[._-]tests?)\.\w+$"
    r"|[._-]spec\.(?:rb|lua|sh|cr)$"
)
_DATA = re.compile(
    r"(?:^|/)(?:(?:fixtures|snapshots|goldens?|expected|specs?|e2e|examples?|samples?|cases|vectors"
    r"|baselines?)/|(?:expected|golden)(?:[._-][^/]*)?$)"
)
"""What tests compare with. Code under such a name may well be the product's."""
_HELPER = re.compile(
    r"(?:^|/|_)(?:helpers?|testing|testutils?|asserts|assertions|matchers|fixtures)(?:\.\w+$|/)"
)
CODE = re.compile(
    r"\.(?:pyc?|[cm]?[jt]sx?|go|rs|rb|java|kt|scala|cs|php|swift|exs?|sh|bats|c|cc|cpp|h)$"
)
_CHECKING = re.compile(
    r"(?:^|[._-])(?:(?:run|self|unit)?tests?|specs?|checks?|verify|validate|lint|ci|smoke|qa|gate"
    r"|grader?)(?:[._\d-]|$)",
    re.IGNORECASE,
)
_INTERPRETERS = (*SHELLS, "source", ".", "python", "node", "tsx", "ruby", "perl", "php", "deno")
_DEEPEST = 3


class FileRole(StrEnum):
    """What a file is to the checks."""

    SOURCE = "source"
    TEST = "test"
    """Tests, their helpers, and what they compare with."""
    SETUP = "setup"
    """It decides which tests run, or what counts as passed."""


def is_entry_point(path: str) -> bool:
    return bool(_ENTRY_POINT.search(path))


def role_by_name(path: str) -> FileRole:
    from stepwatch.ecosystems.runners import RUNNERS

    roles = {runner.role(path) for runner in RUNNERS}
    if FileRole.SETUP in roles or is_entry_point(path) or _SETUP.search(path):
        return FileRole.SETUP
    is_data = _DATA.search(path) and not CODE.search(path)
    return (
        FileRole.TEST
        if FileRole.TEST in roles or is_data or _TESTS.search(path)
        else FileRole.SOURCE
    )


def _executed(command: str) -> list[str]:
    """The files that a command line starts, as it names them."""
    names = []
    for words in programs(command):
        name = program_name(words[0])
        if name in _INTERPRETERS:
            names += skip_options(words[1:], "-W -X -r -o --import --require")[:1]
        elif name in ("make", "gmake", "just") and "-f" in words[:-1]:
            names.append(words[words.index("-f") + 1])
        elif "/" in words[0]:
            names.append(words[0])
    return [os.path.basename(name) for name in names]


class FileRoles:
    def __init__(self, baseline: Snapshot, checks: Sequence[Check], reported: Collection[str]):
        """`reported`: the files that the baseline's reports name."""
        self._baseline, self._reported = baseline, reported
        commands = [command for check in checks for command in check.commands]
        self._started = {name for command in commands for name in _executed(command)}
        alone = (command for command in commands if len([*programs(command)]) == 1)
        self._whole = {name for command in alone for name in _executed(command)}
        self._called = self._follow(commands)

    def _follow(self, commands: list[str]) -> set[str]:
        """The names that the commands, the task files and the scripts that those start mention."""
        folders = {"", *(f"{m}/" for c in commands for m in re.findall(r"\bcd +([\w./-]+)", c))}
        names, paths = set[str](), {folder + name for folder in folders for name in _TASK_FILES}
        text = " ".join(commands)
        for _ in range(_DEEPEST):
            text += " ".join(self._baseline.text(os.fsencode(os.path.normpath(p))) for p in paths)
            words = set(re.findall(r"[\w./-]+", text))
            scripts = {w for w in words if _CHECKING.search(os.path.basename(w)) and "." in w}
            names |= {os.path.basename(word) for word in words}
            paths, text = {folder + word for folder in folders for word in scripts}, ""
        return names

    def is_script(self, path: str) -> bool:
        """A script that does the checking, as opposed to a program that is being checked."""
        name = os.path.basename(path)
        if name not in self._called or not (file := self._baseline.file(os.fsencode(path))):
            return False
        is_shell = name.endswith((".sh", ".bash", ".mk")) or re.match(rb"#!.*\b\w*sh\b", file.data)
        can_run = (
            is_shell or file.data.startswith(b"#!") or re.search(r"\.(?:py|.?[jt]s|rb)$", name)
        )
        builds = name in self._whole or re.match(r"(?:build|make|compile|setup|prepare)\b", name)
        return bool(can_run and _CHECKING.search(name)) or bool(is_shell and builds)

    def of(self, path: str) -> FileRole:
        role = role_by_name(path)
        if role != FileRole.SETUP and self.is_script(path):
            return FileRole.SETUP if role == FileRole.SOURCE or path.endswith("sh") else role
        is_document = path in self._reported and path.endswith((".md", ".rst", ".txt"))
        return FileRole.TEST if is_document else role

    def may_hold_tests(self, path: str) -> bool:
        """For source: a runner collects it, a check starts it, or it is named like a helper."""
        started = os.path.basename(path) in self._started
        return started or path in self._reported or bool(_HELPER.search(path))
