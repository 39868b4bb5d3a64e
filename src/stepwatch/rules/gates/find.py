"""What `find` is going to come up with, as globs, and what it does with that."""

from collections.abc import Iterator, Sequence
from itertools import takewhile

from stepwatch.rules.gates.places import UNKNOWN

_RUNS = ("-exec", "-execdir", "-ok", "-okdir")
_NEUTRAL = ("-delete", "-print", "-print0", "-depth", "-xdev", "-o", "-or", "(", ")")


def found_by(arguments: Sequence[str]) -> list[str]:
    """Any test but one of the name leaves it unknown which of a folder's files they are."""
    rest = [word for word in arguments if word not in ("-H", "-L", "-P", "-E")]
    tops = [*takewhile(lambda word: not word.startswith(("-", "(", "!")), rest)]
    tests = takewhile(lambda word: word not in _RUNS, rest[len(tops) :])
    names, depth, is_narrowed = list[str](), "**/", False
    for test in tests:
        if test in ("-name", "-iname"):
            names.append(next(tests, UNKNOWN))
        elif test in ("-type", "-mindepth", "-maxdepth"):
            value = next(tests, "")
            depth = "" if (test, value) == ("-maxdepth", "1") else depth
            is_narrowed |= value == "l"
        elif test not in _NEUTRAL:
            is_narrowed = True
    if is_narrowed:
        names, depth = [f"{UNKNOWN}/{name}" for name in names] or [UNKNOWN], "**/"
    return [f"{top.rstrip('/')}/{depth}{name}" for top in tops or ["."] for name in names or ["*"]]


def run_by(arguments: Sequence[str]) -> Iterator[list[str]]:
    """The commands that it runs, with `-delete` as one."""
    words = iter(arguments)
    for word in words:
        if word == "-delete":
            yield ["rm", "-r", "--", *found_by(arguments)]
        elif word in _RUNS:
            command = [*takewhile(lambda each: each not in (";", "+"), words)]
            yield filled(command, "{}", found_by(arguments))


def filled(command: Sequence[str], mark: str, paths: Sequence[str]) -> list[str]:
    return [
        word.replace(mark, path) for word in command for path in (paths if mark in word else [""])
    ]
