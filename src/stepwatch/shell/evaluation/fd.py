"""What `fd` is going to come up with, and what it runs. It is read as the `find` like it."""

import posixpath
import re
from collections.abc import Sequence
from itertools import takewhile

from stepwatch.shell.arguments import Arguments
from stepwatch.shell.evaluation.find import filled, found_by
from stepwatch.shell.evaluation.line_filters import regex
from stepwatch.shell.evaluation.unknown_programs import READERS
from stepwatch.shell.places import UNKNOWN, Places, absolute, within

NAMES = ("fd", "fdfind")
_RUNS = re.compile(r"(-[HIusiaLp0gF1]*)[xX]|--exec(?:-batch)?")
_PART_OF_PATH = re.compile(r"\{(?:/|//|\.|/\.)\}")
_VALUED = (
    "-t --type -e --extension -E --exclude -d --max-depth --min-depth --exact-depth -S --size"
    " -j --threads -c --color -o --owner --changed-within --changed-before --search-path"
    " --max-results --batch-size --ignore-file --and"
)
_TYPES = {"f": "f", "file": "f", "d": "d", "dir": "d", "directory": "d", "l": "l", "symlink": "l"}


def run_by_fd(arguments: Sequence[str], folder: str, places: Places) -> list[list[str]]:
    """Gives the commands that it runs."""
    own, commands = _split(arguments)
    if all(command[0] in READERS for command in commands):
        return commands
    paths = found_by_fd(own, folder, places)
    filled_in = []
    for command in commands:
        words = [_PART_OF_PATH.sub(UNKNOWN, word) for word in command]
        if words == command and not any("{}" in word for word in words):
            words.append("{}")
        filled_in.append(filled(words, "{}", paths))
    return filled_in


def found_by_fd(arguments: Sequence[str], folder: str, places: Places) -> list[str]:
    """Gives the paths that it prints, or globs for them. A test of size or age lets all pass."""
    own, commands = _split(arguments)
    if commands:
        return [UNKNOWN]
    given = Arguments([word or "." for word in own], _VALUED)
    pattern, *tops = given.operands or ["."]
    tops = [*tops, *given.values("--search-path")] or ["."]
    tests = _tests(given)
    if given.has("-g --glob"):
        tests += ["-iname", posixpath.basename(pattern)]
    paths = found_by([*tops, *tests, "-print"], folder, places)
    if pattern != "." and not given.has("-g --glob"):
        paths = _matching(pattern, given, paths, folder)
    if given.has("-I --no-ignore --no-ignore-vcs -u --unrestricted"):
        return paths
    return _without_ignored(paths, [absolute(folder, top) for top in tops], folder, places)


def _split(arguments: Sequence[str]) -> tuple[list[str], list[list[str]]]:
    """Gives its own arguments, and the commands among them."""
    own, commands = [], []
    words = iter(arguments)
    for word in words:
        if runs := _RUNS.fullmatch(word):
            commands.append(list(takewhile(lambda each: each != ";", words)))
            if runs[1] not in (None, "-"):
                own.append(runs[1])
        else:
            own.append(word)
    return own, [command for command in commands if command]


def _tests(given: Arguments) -> list[str]:
    tests = ["-mindepth", [*given.values("--min-depth --exact-depth"), "1"][0]]
    for depth in given.values("-d --max-depth --exact-depth"):
        tests += ["-maxdepth", depth]
    skipped = [name.strip("/") for name in given.values("-E --exclude")]
    if not given.has("-H --hidden -u --unrestricted"):
        skipped.append(".*")
    if skipped:
        tests += [*_any_of("-name", skipped), "-prune", "-o"]
    kinds = given.values("-t --type")
    tests += _any_of("-type", [_TYPES[kind] for kind in kinds if kind in _TYPES])
    if "e" in kinds or "empty" in kinds:
        tests.append("-empty")
    endings = [f"*.{ending.lstrip('.')}" for ending in given.values("-e --extension")]
    return [*tests, *_any_of("-iname", endings)]


def _any_of(test: str, values: list[str]) -> list[str]:
    if not values:
        return []
    alternatives = [word for value in values for word in ("-o", test, value)]
    return ["(", *alternatives[1:], ")"]


def _matching(pattern: str, given: Arguments, paths: list[str], folder: str) -> list[str]:
    if given.has("-F --fixed-strings"):
        pattern = re.escape(pattern)
    wanted = regex(pattern, ignores_case=given.has("-i --ignore-case") or pattern.islower())
    if wanted is None:
        return paths
    if given.has("-p --full-path"):
        return [path for path in paths if wanted.search(absolute(folder, path))]
    return [path for path in paths if wanted.search(posixpath.basename(path))]


def _without_ignored(paths: list[str], tops: list[str], folder: str, places: Places) -> list[str]:
    """Leaves out what git ignores, except in an ignored folder that the search starts in."""
    options = ("-z", "--others", "--ignored", "--exclude-standard", "--directory")
    names = (places.ask_git(places.root, "ls-files", *options) or "").split("\0")[:-1]
    ignored = [absolute(places.root, name) for name in names]
    skipped = tuple(f"{one}/" for one in ignored if not any(within(top, one) for top in tops))
    return [path for path in paths if not f"{absolute(folder, path)}/".startswith(skipped)]
