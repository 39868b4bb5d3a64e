"""Which paths of a list get through `grep`, `sort` and the like."""

import re
from collections.abc import Sequence

from stepwatch.shell.arguments import Arguments, program_name
from stepwatch.shell.places import UNKNOWN

_KEEP_ALL = ("sort", "uniq", "tac", "cat")
_KEEP_SOME = ("head", "tail", "shuf", "where-object", "where", "select-object", "sort-object")
_GREPS = ("grep", "egrep", "fgrep")
_NOT_READ = re.compile(rf"{UNKNOWN}|\[\[|\)[*+{{]|\\[<>]|--|&&|\|\||~~")
"""What Python reads otherwise than these tools do, or may take very long to match."""
_GREP_OPTIONS = re.compile(r"-[viEFxwez]+|--(?:invert-match|ignore-case|extended-regexp)?")


def regex(pattern: str, *, ignores_case: bool) -> re.Pattern[str] | None:
    """Compiles an extended regular expression. None if Python cannot stand in for the tool."""
    if _NOT_READ.search(pattern):
        return None
    try:
        return re.compile(pattern, re.IGNORECASE if ignores_case else re.NOFLAG)
    except (re.error, OverflowError, RecursionError):
        return None


def files_read(words: Sequence[str]) -> list[str]:
    """Gives the files whose lines a filter reads in place of its input."""
    name = program_name(words[0])
    if name in _GREPS:
        given = Arguments(words[1:], "-e -f -m -A -B -C --include --exclude --exclude-dir")
        return given.operands_after_script("-e -f")
    if name in ("head", "tail"):
        return Arguments(words[1:], "-n -c").operands
    if name in _KEEP_ALL:
        return Arguments(words[1:], "-k -t" if name == "sort" else "").operands
    return []


def names_files(words: Sequence[str]) -> bool:
    """Whether it is a search that prints the names of the files that it reads, as `grep -l` is."""
    is_search = program_name(words[0]) in (*_GREPS, "rg")
    return is_search and Arguments(words[1:], "-e").has("-l -L --files-with-matches --files")


def keeps_all(words: Sequence[str]) -> bool:
    name = program_name(words[0])
    return name in _KEEP_ALL or (name == "tr" and {*words[1:]} <= {r"\n", r"\0", " "})


def only_selects(words: Sequence[str]) -> bool:
    """Whether each line that the command prints is one of those that it is fed."""
    name, given = program_name(words[0]), Arguments(words[1:], "-e -n")
    if name == "xargs":
        return names_files(words[1:])
    if name in _GREPS:
        return not given.has("-o --only-matching")
    return keeps_all(words) or (name.lower() in _KEEP_SOME and not given.has("-c -e"))


def passing(words: Sequence[str], lines: list[str]) -> list[str] | None:
    """Gives the lines that a `grep` prints of those it is fed. None if that is not known."""
    name = program_name(words[0])
    options = [word for word in words[1:] if word.startswith("-")]
    if name not in _GREPS or not all(map(_GREP_OPTIONS.fullmatch, options)):
        return None
    given = Arguments(words[1:], "-e")
    patterns = given.values("-e") or given.operands[:1]
    pattern = "|".join(_extended(each, name, given) for each in patterns)
    if given.has("-x"):
        pattern = f"^(?:{pattern})$"
    elif given.has("-w"):
        pattern = rf"(?<!\w)(?:{pattern})(?!\w)"
    wanted = regex(pattern, ignores_case=given.has("-i --ignore-case"))
    if wanted is None:
        return None
    is_inverted = given.has("-v --invert-match")
    return [line for line in lines if bool(wanted.search(line)) != is_inverted]


def _extended(pattern: str, name: str, given: Arguments) -> str:
    """Rewrites a pattern of `grep` as an extended regular expression."""
    if name == "fgrep" or given.has("-F"):
        return re.escape(pattern)
    if name == "egrep" or given.has("-E --extended-regexp"):
        return pattern
    # In a basic one, these signs are operators only after a backslash.
    return re.sub(r"\\([|(){}+?])|([|(){}+?])", lambda sign: sign[1] or f"\\{sign[2]}", pattern)
