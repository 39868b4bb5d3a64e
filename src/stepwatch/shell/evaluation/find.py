"""What `find` is going to come up with, and what it does with that.

In a live run `find` itself is asked, with its actions taken out. Otherwise its tests become globs.
"""

import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from itertools import pairwise, takewhile

from stepwatch.shell.evaluation.unknown_programs import READERS
from stepwatch.shell.places import UNKNOWN, Places, absolute, within
from stepwatch.shell.wrappers import inline_script

_MAX_SCRIPTS = 100
_RUNS = ("-exec", "-execdir", "-ok", "-okdir")
_PRINTS = ("-print", "-print0")
_OPTIONS = ("-H", "-L", "-P", "-E")
_NEUTRAL = ("-depth", "-xdev", "-o", "-or", "-a", "-and", "(", ")", *_PRINTS, "-delete", *_RUNS)
_NOT_NARROWING = (*_NEUTRAL, "-type", "-mindepth", "-maxdepth")
_NEGATIONS = ("!", "-not")
_PLAIN_TESTS = re.compile(
    r"[()!]|-(?:o|or|a|and|not|true|false|empty|prune|depth|xdev|mount|daystart|nouser|nogroup"
    r"|readable|writable|executable)"
)
_VALUED_TESTS = re.compile(
    r"-(?:i?(?:name|path|wholename|regex|lname)|regextype|x?type|m(?:in|ax)depth|[acmB](?:time|min)"
    r"|[ac]?newer|newer[aBcm][aBcmt]|size|perm|user|group|[ug]id|links|inum|samefile)"
)
"""Only these two kinds reach the real `find`. None of them writes or runs anything."""
_NAME_TESTS = ("-name", "-iname")
_PATH_TESTS = ("-path", "-ipath", "-wholename", "-regex", "-iregex")
_IN_EVERY_REPO = {
    # With the `-type` of each.
    ".git/objects/pack/pack-0.pack": "f",
    ".git/objects/pack/pack-0.idx": "f",
    ".git/HEAD": "f",
    ".git/index": "f",
    ".git/config": "f",
    ".git/objects": "d",
    ".git": "d",
}


@dataclass(frozen=True)
class _Search:
    options: list[str]
    tops: list[str]
    terms: list[list[str]]
    """Its tests, operators and actions, each with its values."""


def found_by(arguments: Sequence[str], folder: str, places: Places) -> list[str]:
    """Gives the paths that it prints, or globs for them."""
    search = _read(arguments)
    printing = [term for term in search.terms if term[0] in _PRINTS]
    return _reaching(printing, search, folder, places)


def run_by(arguments: Sequence[str], folder: str, places: Places) -> Iterator[list[str]]:
    """Gives the commands that it runs, with `-delete` as one."""
    search = _read(arguments)
    for term in search.terms:
        if term[0] == "-delete":
            paths = _reaching([term], search, folder, places)
            yield ["rm", "-r", "--", *_without_folders(paths, arguments, folder, places)]
        elif term[0] in _RUNS and READERS.intersection(term[1:2]):
            yield term[1:]  # It harms no file, so `find` need not be asked.
        elif term[0] in _RUNS:
            yield filled(term[1:], "{}", _reaching([term], search, folder, places))


def filled(command: Sequence[str], mark: str, paths: Sequence[str]) -> list[str]:
    """Puts the paths in the place of a mark. A shell's script is repeated for each."""
    script = inline_script(list(command)) if command else None
    words = []
    for word in command:
        if mark not in word:
            words.append(word)
        elif word == script:
            words.append("\n".join(word.replace(mark, path) for path in paths[:_MAX_SCRIPTS]))
        else:
            words += [word.replace(mark, path) for path in paths]
    return words


def _without_folders(
    paths: list[str], arguments: Sequence[str], folder: str, places: Places
) -> list[str]:
    """Leaves out the folders, since `-delete` takes none with files in it.

    One that it aims at by name counts anyway. So does one among git's refs, which a repo needs.
    """
    return [
        path
        for path in paths
        if posixpath.basename(path) in arguments
        or not places.is_folder(absolute(folder, path))
        or "/.git/refs/" in absolute(folder, path)
    ]


def _read(arguments: Sequence[str]) -> _Search:
    options = list(takewhile(_OPTIONS.__contains__, arguments))
    rest = arguments[len(options) :]
    tops = list(takewhile(lambda word: not word.startswith(("-", "(", "!")), rest))
    terms = []
    words = iter(rest[len(tops) :])
    for word in words:
        if word in _RUNS:
            terms.append([word, *takewhile(lambda each: each not in (";", "+"), words)])
        elif _VALUED_TESTS.fullmatch(word):
            terms.append([word, next(words, UNKNOWN)])
        else:
            terms.append([word])
    return _Search(options, tops or ["."], terms)


def _reaching(actions: list[list[str]], search: _Search, folder: str, places: Places) -> list[str]:
    """Gives the paths that reach those actions, or with none given, the end of the expression."""
    argv = _dry_run(actions, search, folder, places)
    if argv:
        paths = places.ask_find(folder, argv)
        if paths is not None:
            return paths
    tests = list(takewhile(lambda term: term[0] not in _RUNS, search.terms))
    return [*_in_git_folder(search.tops, tests, folder, places), *_globs(search.tops, tests)]


def _dry_run(
    actions: list[list[str]], search: _Search, folder: str, places: Places
) -> list[str] | None:
    """Gives arguments with which `find` only prints. None if it cannot be asked."""
    tops = []
    for top in search.tops:
        whole = absolute(folder, top)
        if not places.is_ours(places.resolve(whole)):
            return None
        if "*" in top:
            tops += [
                posixpath.join(".", posixpath.relpath(p, folder)) for p in places.expand(whole)
            ]
        else:
            tops.append(top)
    expression = []
    for term in search.terms:
        if any(term is action for action in actions):
            expression.append("-print0")
        elif term[0] in (*_RUNS, *_PRINTS, "-delete", "-ls"):
            expression.append("-true")
        elif _PLAIN_TESTS.fullmatch(term[0]) or _VALUED_TESTS.fullmatch(term[0]):
            expression += term
        else:
            return None
    if not actions:
        expression = ["(", *(expression or ["-true"]), ")", "-print0"]
    if ["-delete"] in search.terms:  # It implies `-depth`, under which `-prune` spares nothing.
        expression.insert(0, "-depth")
    argv = [*search.options, *tops, *expression]
    if not tops or any(UNKNOWN in word for word in argv):
        return None
    return argv


def _globs(tops: list[str], tests: list[list[str]]) -> list[str]:
    """Gives globs for what passes the tests. Any but one of the name adds an unknown part."""
    names: list[str] = []
    depth, is_narrowed = "**/", False
    for before, test in pairwise([[""], *tests]):
        if test[0] in _NAME_TESTS and before[0] not in _NEGATIONS:
            names.append(test[1])
        elif test == ["-maxdepth", "1"]:
            depth = ""
        elif test == ["-type", "l"] or test[0] not in _NOT_NARROWING:
            is_narrowed = True
    if is_narrowed:
        names = [f"{UNKNOWN}/{name}" for name in names] or [UNKNOWN]
        depth = "**/"
    return [f"{top.rstrip('/')}/{depth}{name}" for top in tops for name in names or ["*"]]


def _in_git_folder(
    tops: list[str], tests: list[list[str]], folder: str, places: Places
) -> list[str]:
    """Gives the paths in the project's `.git` that the tests do not plainly leave out."""
    if (["-prune"], ["-o"]) in pairwise(tests):
        end = tests.index(["-prune"])
        if any(fnmatchcase("./.git", t[-1]) or fnmatchcase(".git", t[-1]) for t in tests[:end]):
            return []
        tests = tests[end + 1 :]
    found = []
    for top in tops:
        start = places.resolve(absolute(folder, top))
        for name, kind in _IN_EVERY_REPO.items():
            path = posixpath.join(places.root, name)
            if within(start, places.root) and within(path, start):
                below = path.removeprefix(start)
                if _may_pass(tests, top.rstrip("/") + below, below.count("/"), kind):
                    found.append(path)
    return found


def _may_pass(tests: list[list[str]], path: str, depth: int, kind: str) -> bool:
    """Whether a path may pass the tests. Those of its name and path count as alternatives."""
    alternatives = []
    for before, test in pairwise([[""], *tests]):
        is_negated = before[0] in _NEGATIONS
        if test[0] in (*_NAME_TESTS, *_PATH_TESTS):
            fits = _fits(test, path)
            if fits and is_negated:
                return False
            if not is_negated:
                alternatives.append(fits)
        elif _rules_out(test, is_negated, depth, kind):
            return False
    return not alternatives or any(alternatives)


def _rules_out(test: list[str], is_negated: bool, depth: int, kind: str) -> bool:
    match test:
        case ["-maxdepth", most] if re.fullmatch(r"[0-9]{1,3}", most):
            return depth > int(most)
        case ["-type", kinds]:
            return (kind in kinds) == is_negated
    return test == ["-empty"] and not is_negated


def _fits(test: list[str], path: str) -> bool:
    name, pattern = test
    if name in _NAME_TESTS:
        return fnmatchcase(posixpath.basename(path), pattern)
    if name.endswith("regex"):
        return "git" in pattern
    # What spares all in a folder is meant to spare the folder.
    return fnmatchcase(path, pattern) or fnmatchcase(f"{path}/", pattern)
