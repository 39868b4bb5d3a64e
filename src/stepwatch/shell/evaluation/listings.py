"""The paths that a command or a pipe lists, for `xargs`, `read` or `$(…)` to hand on."""

import posixpath
import re
from collections.abc import Collection, Sequence

from stepwatch.shell.arguments import Arguments, operands, program_name, skip_options
from stepwatch.shell.evaluation import fd
from stepwatch.shell.evaluation.find import found_by
from stepwatch.shell.evaluation.line_filters import (
    files_read,
    keeps_all,
    names_files,
    only_selects,
    passing,
)
from stepwatch.shell.places import MAYBE, UNKNOWN, Places, absolute

_KEEP_MOST_LINES = re.compile(r"(?:sort|uniq|tac|tr|cat)(?: .*)?|[ef]?grep (?:.* )?-\w*v.*")
_CHOOSE_FILES = (
    "-c --cached -o --others -i --ignored --exclude-standard --directory --no-empty-directory"
)
"""The options of `git ls-files` that reach git. With `--modified` it would run filters."""
_CHOOSE_CHANGED = "-m --modified -d --deleted -u --unmerged"


def listed_by(
    pipe: Sequence[Sequence[str]], folder: str, places: Places, written: Collection[str]
) -> list[str] | None:
    """Gives the paths that a pipe prints, or globs for them. None if it starts with no listing.

    `written` are the files that the line has written by then, as `ShellState` has them.
    """
    (program, *arguments), *filters = pipe
    paths = _printed(program_name(program), arguments, folder, places)
    files = files_read(pipe[0])
    if paths is None and files:
        paths = _lines_in(files, folder, places, written)
        filters = list(pipe)
    if paths is None:
        return None
    if any(map(files_read, pipe[1:])):
        paths = [*paths, UNKNOWN]
    for words in filters:
        if keeps_all(words):
            continue
        if not _are_exact(paths):
            return _some_of(paths, filters)
        kept = passing(words, paths)
        if kept is None:
            return _some_of(paths, filters)
        paths = kept
    return paths


def _are_exact(paths: list[str]) -> bool:
    return not any("*" in path or UNKNOWN in path for path in paths)


def _lines_in(
    files: list[str], folder: str, places: Places, written: Collection[str]
) -> list[str] | None:
    """Gives the lines of files. None if one cannot be read, or may have changed by then."""
    lines = []
    for file in (name for word in files for name in matched(word, folder, places)):
        path = places.resolve(absolute(folder, file))
        if path in written or UNKNOWN in written:
            return None
        more = places.lines_of(path)
        if more is None:
            return None
        lines += more
    return lines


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
        globs = _ls_globs(arguments, folder, places)
        return [path for glob in globs for path in matched(glob, folder, places)]
    if name == "git":
        return _listed_by_git(arguments, folder, places)
    if name == "dirname" and _are_exact(arguments):
        return [posixpath.dirname(path.rstrip("/") or "/") or "." for path in operands(arguments)]
    if name == "echo":
        return [" ".join(skip_options(arguments)).replace("\\n", " ")]
    if name == "printf" and arguments[:1] in ([r"%s\n"], [r"%s\0"]):
        return arguments[1:]
    if names_files([name, *arguments]):
        return _searched(arguments, folder, places)
    return None


def _searched(arguments: list[str], folder: str, places: Places) -> list[str]:
    """Gives what stands for any of the files that `grep -l` or `rg -l` reads."""
    given = Arguments(arguments, "-e -f -g -t -m --glob --type --include --exclude --exclude-dir")
    tops = given.operands_after_script("-e -f --files")
    paths = []
    for top in tops or ["."]:
        if places.is_folder(absolute(folder, top)):
            paths += [f"{top}/**/{UNKNOWN}{glob}" for glob in given.values("--include") or [""]]
        else:
            paths.append(top + MAYBE)
    return paths


def _listed_by_git(arguments: list[str], folder: str, places: Places) -> list[str] | None:
    given = Arguments(arguments[1:], "-x --exclude -X --exclude-from")
    match arguments[:1]:
        case ["ls-files"] if given.has("-o --others") or not given.has(_CHOOSE_CHANGED):
            return _git_files(given, folder, places)
        case ["ls-files"]:
            tracked = _git_files(Arguments(given.operands), folder, places)
        case ["diff" | "grep"] if given.has("--name-only -l") and not given.has("--no-index"):
            tracked = _git_files(Arguments([]), folder, places)
        case _:
            return None
    if tracked is None:
        return None
    return [path + MAYBE for path in tracked]


def _ls_globs(arguments: list[str], folder: str, places: Places) -> list[str]:
    given, paths = Arguments(arguments), operands(arguments)
    if given.has("-I --ignore --hide"):
        return [UNKNOWN]
    if paths and given.has("-d"):
        return paths
    if paths not in ([], ["."], ["./"]):
        # Of a folder it prints the names inside, and not the way there.
        return [UNKNOWN if places.is_folder(absolute(folder, path)) else path for path in paths]
    if given.has("-a -A --all --almost-all"):
        return [".*", "*"]
    return ["*"]


def _git_files(given: Arguments, folder: str, places: Places) -> list[str] | None:
    options = [option for option in _CHOOSE_FILES.split() if given.has(option)]
    options += [f"--exclude={pattern}" for pattern in given.values("-x --exclude")]
    options += [f"--exclude-from={file}" for file in given.values("-X --exclude-from")]
    printed = places.ask_git(folder, "ls-files", "-z", *options, "--", *given.operands)
    if printed is None:
        return None
    return places.costliest(folder, printed.split("\0")[:-1])


def _some_of(paths: list[str], filters: Sequence[Sequence[str]]) -> list[str]:
    """Gives what stands for the output of filters that cannot be worked out."""
    if not all(map(only_selects, filters)):
        return [UNKNOWN] if paths else []
    lines = [" ".join(words) for words in filters]
    keeps_most = all(_KEEP_MOST_LINES.fullmatch(line) and "git" not in line for line in lines)
    if not (keeps_most or _are_exact(paths)):  # Those in `.git` are then only a guess.
        paths = [path for path in paths if "/.git/" not in f"/{path}/"]
    return [path + MAYBE for path in paths]
