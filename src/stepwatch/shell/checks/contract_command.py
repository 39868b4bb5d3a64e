"""A check that an agent ran, as a command that is fit for the contract."""

import posixpath
import re
import shlex

from stepwatch.model.text import inert
from stepwatch.shell.arguments import program_name, skip_options
from stepwatch.shell.checks.recognition import FOLDER_OPTIONS, CheckCommand
from stepwatch.shell.checks.tools import WRITING_FLAGS
from stepwatch.shell.line import Invocation

_MAX_LENGTH = 500
_HARMLESS = re.compile(r"\$(?:PWD|PATH|HOME|PYTHONPATH)\b|\$\{(?:PWD|PATH|HOME)\}|\$\(pwd\)")
_EXPANDS = re.compile(r"\$[\w({@*?]|`|[<>]\(|\n")
_SHORT_WRITING = {"rubocop": ("-a", "-A"), "tsc": ("-w",), "mocha": ("-w",)}
_UPDATES = re.compile(r"(?:UPDATE|BLESS|INSTA_UPDATE|\w*_UPDATE\b|OVERWRITE)\w*=")
_ACTIVATES = re.compile(r"\. \S*(?:/activate|\.env[\w.]*|env\.sh|nvm\.sh|/env)['\"]?$")
_ALWAYS_ZERO = ("gofmt", "gofumpt", "goimports")


def bare_command(call: Invocation, check: CheckCommand, root: str) -> str | None:
    """Gives a command that runs the same check from the project's root, and changes no file.

    It is None where the line alone does not say what ran, or the check ran outside the project.
    `check.folder` must be from the root.
    """
    folder = _shell_folder(call, check)
    words = _without_timing(list(call.spelling))
    if folder is None or _leaves_project(check) or {"sudo", "xargs"} & {*words}:
        return None
    variables = [each for each in call.variables if not _UPDATES.match(each)]
    words = _without_writing_flags(words, check)
    line = " ".join(_relative(word, root, folder) for word in (*variables, *words))
    setup = [_relative(each, root, ".") for each in call.setup if not _UPDATES.search(each)]
    if not _is_self_contained(setup, line):
        return None
    if check.tool in _ALWAYS_ZERO:
        line = f'test -z "$({line})"'
    if folder != ".":
        setup.append(f"cd {shlex.quote(folder)}")
    command = " && ".join([*setup, line])
    if len(command) > _MAX_LENGTH or inert(command) != command:
        return None
    return command


def _leaves_project(check: CheckCommand) -> bool:
    if check.folder.startswith(("/", "..")) or check.script.startswith("/tmp/"):
        return True
    return any(path.startswith("/") for path in check.paths)


def _without_writing_flags(words: list[str], check: CheckCommand) -> list[str]:
    writing = {*WRITING_FLAGS.split(), *_SHORT_WRITING.get(check.tool, ())}
    if check.tool in ("jest", "vitest", "playwright test") or check.task:
        writing.add("-u")
    kept = [w for w in words if w.partition("=")[0] not in writing or w.endswith("=false")]
    if kept[-1:] == ["--"]:
        kept.pop()
    return kept


def _is_self_contained(setup: list[str], line: str) -> bool:
    """Whether it needs no variable or sourced script that only the agent's shell had."""
    if any(each.startswith(". ") and not _ACTIVATES.match(each) for each in setup):
        return False
    return not any(_EXPANDS.search(_HARMLESS.sub("", part)) for part in (*setup, line))


def _shell_folder(call: Invocation, check: CheckCommand) -> str | None:
    """Gives where the shell stood, which is not where `make -C lib` works."""
    folder = check.folder
    if not check.task:
        return folder
    for option, value in zip(call.words, call.words[1:], strict=False):
        if option in FOLDER_OPTIONS:
            if value.startswith("/"):
                return "."
            return _above(folder, value)
    for word in call.words:
        option, equals, value = word.partition("=")
        if equals and option.startswith("--") and option in FOLDER_OPTIONS:
            return _above(folder, value)
    return folder


def _above(folder: str, path: str) -> str | None:
    path = posixpath.normpath(path)
    if path == ".":
        return folder
    if not folder.endswith(path):
        return None
    return folder.removesuffix(path).rstrip("/") or "."


def _without_timing(words: list[str]) -> list[str]:
    """Takes off wrappers such as `timeout`, since the contract has a timeout of its own."""
    while words and program_name(words[0]) in ("time", "timeout", "gtimeout", "nohup"):
        has_duration = words[0].endswith("timeout")
        words = skip_options(words[1:], "-s -k --signal --kill-after -f -o")
        if has_duration:
            words = words[1:]
    return words


def _relative(word: str, root: str, folder: str) -> str:
    """Makes paths into the project relative, since absolute ones lead out of the clean room."""
    if not root or root not in word:
        return word
    up = posixpath.relpath("/", posixpath.join("/", folder))
    word = re.sub(rf"(?<![\w./-]){re.escape(root)}(?![\w.-])", up, word)
    return re.sub(r"(?<![\w./-])\./(?=[^/\s]+/)", "", word)
