"""git's ignore rules, for a scan that goes from the top down.

pathspec's patterns also match all that lies below a match, which parts ways with git once a rule
is negated.
"""

import re
from collections.abc import Iterable
from contextlib import suppress

from stepwatch.ecosystems.file_names import IGNORED_FOLDERS

ALWAYS_IGNORED = (*(f"{name}/".encode() for name in IGNORED_FOLDERS), b".DS_Store")
"""Ignored in every project, unless git tracks them or a rule says otherwise."""

_CLASSES = {
    b"alnum": b"a-zA-Z0-9",
    b"alpha": b"a-zA-Z",
    b"blank": b" \t",
    b"digit": b"0-9",
    b"lower": b"a-z",
    b"space": rb"\s",
    b"upper": b"A-Z",
    b"xdigit": b"0-9a-fA-F",
}
_TOKEN = re.compile(
    rb"(?P<folders>(?<![^/])\*\*+/)|(?P<rest>(?<![^/])\*\*+\Z)|(?P<star>\*+)|(?P<one>\?)"
    rb"|\[(?P<not>[!^]?)(?P<set>\]?(?:\[:\w+:\]|\\.|[^\]])*)\]|\\?(?P<plain>.)",
    re.DOTALL,
)
_WILD = {"folders": b"(?:[^/]+/)*", "rest": b".+", "star": b"[^/]*", "one": b"[^/]"}
_MEMBER = re.compile(rb"\[:(\w+):\]|(?<=.)(-)(?=.)|\\?(.)", re.DOTALL)


def _translate_member(member: re.Match[bytes]) -> bytes:
    """Gives the regular expression for one part of a `[...]` set."""
    class_name, range_dash, plain = member.groups()
    if class_name:
        return _CLASSES.get(class_name, b"")
    return range_dash or re.escape(plain)


def _translate(token: re.Match[bytes]) -> bytes:
    """Gives the regular expression for one token of a pattern."""
    if token.lastgroup in _WILD:
        return _WILD[token.lastgroup]
    if token["set"] is None:
        return re.escape(token["plain"])
    members = _MEMBER.sub(_translate_member, token["set"])
    return b"(?!/)[%s%s]" % (b"^" if token["not"] else b"", members)


class _Patterns:
    """Many patterns as one expression. Its groups tell which was the last to match."""

    def __init__(self, patterns: list[tuple[int, bytes]], folds_case: bool) -> None:
        patterns = patterns[::-1]
        self._numbers = [number for number, _ in patterns]
        either = b"|".join(b"%s\\Z()" % regex for _, regex in patterns) or b"(?!)"
        self._match = re.compile(either, re.DOTALL | (re.IGNORECASE if folds_case else 0)).match

    def last(self, text: bytes) -> int:
        """Gives the number of the last pattern that matches, or -1."""
        match = self._match(text)
        if match and match.lastindex:
            return self._numbers[match.lastindex - 1]
        return -1


class IgnoreRules:
    """The rules of one file, over those of the folders above it."""

    def __init__(
        self,
        lines: Iterable[bytes],
        base: bytes = b"",
        outer: "IgnoreRules | None" = None,
        *,
        folds_case: bool = False,
    ) -> None:
        """`base` is the rule file's folder, as a prefix of the paths that are asked about.

        `folds_case` is git's `core.ignoreCase`. Inner rules take it over from `outer`.
        """
        self.folds_case: bool = outer.folds_case if outer else folds_case
        self._base, self._outer = len(base), outer
        self._ignores: list[bool] = []
        # By (is a folder, matches the whole path rather than the name).
        found: dict[tuple[bool, bool], list[tuple[int, bytes]]] = {
            (folder, whole): [] for folder in (False, True) for whole in (False, True)
        }
        for line in lines:
            line = re.sub(rb"(?<!\\) +\Z", b"", line)
            pattern = line.removeprefix(b"!").removesuffix(b"/")
            if not pattern or line.startswith(b"#"):
                continue
            regex = _TOKEN.sub(_translate, pattern.removeprefix(b"/"))
            with suppress(re.error):  # A pattern such as `[z-a]` matches nothing.
                if b"[" in pattern:
                    re.compile(regex)
                numbered, is_whole_path = (len(self._ignores), regex), b"/" in pattern
                found[True, is_whole_path].append(numbered)
                if not line.endswith(b"/"):
                    found[False, is_whole_path].append(numbered)
                self._ignores.append(not line.startswith(b"!"))
        self._patterns = {
            folder: [_Patterns(found[folder, whole], self.folds_case) for whole in (False, True)]
            for folder in (False, True)
        }

    def ignores(self, path: bytes, name: bytes, folder: bool) -> bool:
        """Whether the rules ignore a path itself, whatever they say of the folders above it."""
        by_name, by_path = self._patterns[folder]
        number = max(by_name.last(name), by_path.last(path[self._base :]))
        if number >= 0:
            return self._ignores[number]
        return self._outer is not None and self._outer.ignores(path, name, folder)

    def covers(self, path: bytes, folder: bool = False) -> bool:
        """Whether the rules ignore a path, or a folder above it."""
        while path:
            above, _, name = path.rpartition(b"/")
            if self.ignores(path, name, folder):
                return True
            path, folder = above, True
        return False


def rule_lines(data: bytes) -> list[bytes]:
    """Splits a file of rules as git does. They stay bytes, since they are matched to paths."""
    lines = data.removeprefix(b"\xef\xbb\xbf").split(b"\n")
    return [line.removesuffix(b"\r") for line in lines]
