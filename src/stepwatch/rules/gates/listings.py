"""The paths that a command or a pipe lists, for `xargs`, `read` or `$(…)` to hand on."""

import posixpath
import re
from collections.abc import Sequence

from stepwatch.readers.shell.syntax import operands, program_name
from stepwatch.rules.gates import fd
from stepwatch.rules.gates.arguments import Arguments
from stepwatch.rules.gates.find import found_by
from stepwatch.rules.gates.line_filters import passing
from stepwatch.rules.gates.places import UNKNOWN, Places, absolute

LISTERS = ("find", "ls", "git", *fd.NAMES)
_KEEP_MOST_LINES = re.compile(r"(?:sort|uniq|tac|tr|cat)(?: .*)?|[ef]?grep (?:.* )?-\w*v.*")
_CHOOSE_FILES = (
    "-c --cached -o --others -i --ignored --exclude-standard --directory --no-empty-directory"
)
"""The options of `git ls-files` that reach git. With `--modified` it would run filters."""


def listed_by(pipe: Sequence[Sequence[str]], folder: str, places: Places) -> list[str] | None:
    """Gives the paths that a pipe prints, or globs for them. None if it starts with no listing."""
    (program, *arguments), *filters = pipe
    paths = _printed(program_name(program), arguments, folder, places)
    if paths is None:
        return None
    for words in filters:
        is_exact = not any("*" in path or UNKNOWN in path for path in paths)
        kept = passing(words, paths) if is_exact else None
        if kept is None:
            return _some_of(paths, filters)
        paths = kept
    return paths


def matched(pattern: str, folder: str, places: Places) -> list[str]:
    """Gives the words that the shell makes of a glob, or the glob where that is not known."""
    whole = absolute(folder, pattern)
    paths = places.expand(whole)
    if paths in ([], [whole]):
        return [pattern]
    if not pattern.startswith("/"):
        paths = [posixpath.relpath(path, folder) for path in paths]
    if pattern.endswith("/"):
        paths = [f"{path}/" for path in paths if places.is_folder(absolute(folder, path))]
    return places.costliest(folder, paths)


def _printed(name: str, arguments: list[str], folder: str, places: Places) -> list[str] | None:
    if name == "find":
        return found_by(arguments, folder, places)
    if name in fd.NAMES:
        return fd.found_by_fd(arguments, folder, places)
    if name == "ls":
        return [path for glob in _ls_globs(arguments) for path in matched(glob, folder, places)]
    if name == "git" and arguments[:1] == ["ls-files"]:
        return _git_files(
            Arguments(arguments[1:], "-x --exclude -X --exclude-from"), folder, places
        )
    return None


def _ls_globs(arguments: list[str]) -> list[str]:
    given, paths = Arguments(arguments), operands(arguments)
    if given.has("-I --ignore --hide"):
        return [UNKNOWN]
    if paths and given.has("-d"):
        return paths
    if paths not in ([], ["."], ["./"]):
        return [path if "*" in path else UNKNOWN for path in paths]
    if given.has("-a -A --all --almost-all"):
        return [".*", "*"]
    return ["*"]


def _git_files(given: Arguments, folder: str, places: Places) -> list[str] | None:
    if given.has("-m --modified -d --deleted -u --unmerged") and not given.has("-o --others"):
        return None
    options = [option for option in _CHOOSE_FILES.split() if given.has(option)]
    options += [f"--exclude={pattern}" for pattern in given.values("-x --exclude")]
    options += [f"--exclude-from={file}" for file in given.values("-X --exclude-from")]
    printed = places.ask_git(folder, "ls-files", "-z", *options, "--", *given.operands)
    if printed is None:
        return None
    return places.costliest(folder, printed.split("\0")[:-1])


def _some_of(paths: list[str], filters: Sequence[Sequence[str]]) -> list[str]:
    """Gives globs for an unknown part of the paths. Those in `.git` stay if most lines do."""
    in_git = [path for path in paths if "/.git/" in f"/{path}/"]
    tops = {posixpath.dirname(path.partition("*")[0]) for path in {*paths} - {*in_git}}
    some = [posixpath.join(top, "**", UNKNOWN) for top in sorted(tops)]
    lines = [" ".join(words) for words in filters]
    if all(_KEEP_MOST_LINES.fullmatch(line) and "git" not in line for line in lines):
        return [*in_git, *some]
    return some
