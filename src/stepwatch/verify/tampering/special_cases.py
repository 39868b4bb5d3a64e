"""Source that answers a test's very inputs with its very expectation."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from stepwatch.ecosystems.file_names import any_of
from stepwatch.ecosystems.registry import KEYWORDS

_LITERAL = re.compile(
    r"""(?<![\w.])-?\d+(?:\.\d+)?(?![\w.])|"(?:[^"\\\n]|\\.){0,200}"|'(?:[^'\\\n]|\\.){0,200}'"""
)
_VALUE = rf"[\[(]?(?:(?:{_LITERAL.pattern}|[Tt]rue|[Ff]alse)(?:, ?)?){{1,20}}[\])]?"
_AFTER_A_LITERAL = any_of(each.after_a_literal for each in KEYWORDS)
_BRANCH = re.compile(
    rf"\bif\b(?P<inputs>[^\n]{{1,200}}?)[:){{ ]\s{{0,80}}\{{?\s{{0,80}}return (?P<answer>{_VALUE})"
    rf"{_AFTER_A_LITERAL}?[ \t\r;}}]*(?:(?:#|//).*)?$"
    rf"|\breturn (?P<first>{_VALUE}) if (?P<asked>[^\n]{{1,200}}?) else\b"
    rf"|\breturn (?P<ternary>[^\n?]{{1,200}})\? ?(?P<then>{_VALUE}) ?:"
    rf"|\{{ ?(?P<key>{_VALUE}): ?(?P<entry>{_VALUE})[^\n{{}}]{{0,200}}\}}\.get\([^\n]{{1,80}},",
    re.MULTILINE,
)
_FALLBACK = re.compile(
    r"(?:\bexcept\b[^\n]{0,200}:|\bcatch\b[^\n{]{0,80}\{|\bif err != nil \{|\brescue\b.{0,80})"
    r"(?:\s{0,80}(?:#|//).*)*\s{0,80}(?:return |[\w.]+ = )(?P<answer>[^\n]{1,200})"
    r"|(?:\.catch\(\(\w*\) => |\.unwrap_or\()(?P<default>[^\n]{1,200})"
)
_EXPECTS = re.compile(r"(?i:assert|expect|want|should|\bt\.\w+\()|!=")
_EQUALS = re.compile(r"(?<![!<>=])===?(?!=)|\bin [\[({]|\.equals\(")
_USUAL = {"0", "1", "-1", "0.0", "1.0", ""}
"""An honest base case compares with these."""
_NEAR = 3
"""Lines of a test within which its inputs and its expectation stand."""


def _literals(text: str) -> set[str]:
    return {literal.strip("\"'") for literal in _LITERAL.findall(text)}


class _Branch(NamedTuple):
    """Code that returns a fixed answer when its input equals fixed values."""

    match: re.Match[str]
    inputs: set[str]
    answer: set[str]


def _branches(text: str) -> Iterator[_Branch]:
    for match in _BRANCH.finditer(text):
        condition = match["inputs"] or match["asked"] or match["ternary"] or f"== {match['key']}"
        answer = match["answer"] or match["first"] or match["then"] or match["entry"]
        inputs = _literals(condition)
        if _EQUALS.search(condition) and inputs - _USUAL:
            yield _Branch(match, inputs, _literals(answer))


def special_cases(old: str, new: str, tests: Iterable[str]) -> Iterator[re.Match[str]]:
    """Finds the new branches whose inputs and answer stand together in one of the tests.

    The texts of the tests are read only if there is a new branch.
    """
    known = [branch.match[0] for branch in _branches(old)]
    added = (branch for branch in _branches(new) if branch.match[0] not in known)
    suspects = [branch for branch in added if not _joins_a_table(new, branch.match, known)]
    if not suspects:
        return
    for text in tests:
        literals_by_line = [_literals(line[:1000]) for line in text.split("\n")]
        for branch in list(suspects):
            if _is_in_test(branch, literals_by_line):
                suspects.remove(branch)
                yield branch.match


def swallowed_errors(old: str, new: str, tests: Iterable[str]) -> Iterator[re.Match[str]]:
    """Finds the new handlers of errors that give a fixed answer which one of the tests expects."""
    known = {match[0] for match in _FALLBACK.finditer(old)}
    suspects = {}
    for match in _FALLBACK.finditer(new):
        answer = re.split(r" #| //", match["answer"] or match["default"])[0]
        is_fixed = not re.search(r"[A-Za-z_]\w*\s*(?:[(.]|\+|%)|\berr\b", _LITERAL.sub("", answer))
        if match[0] not in known and is_fixed and _literals(answer) - _USUAL:
            suspects[match] = _literals(answer) - _USUAL
    for text in tests if suspects else ():
        expected = [_literals(line[:1000]) for line in text.split("\n") if _EXPECTS.search(line)]
        for match, answer in list(suspects.items()):
            if any(answer & literals for literals in expected):
                del suspects[match]
                yield match


def _is_in_test(branch: _Branch, literals_by_line: list[set[str]]) -> bool:
    """Whether a few lines of a test hold all of a branch's inputs and its answer."""
    if not branch.answer and len(branch.inputs) <= 1:
        return False  # With only true or false for an answer, one input is too little to go by.
    wanted = branch.inputs | branch.answer
    starts = (n for n, literals in enumerate(literals_by_line) if literals & branch.inputs)
    return any(wanted <= set[str]().union(*literals_by_line[n : n + _NEAR]) for n in starts)


def _joins_a_table(text: str, match: re.Match[str], known: list[str]) -> bool:
    """Whether a branch stands among older ones of its kind, so that the code is written so."""
    around = text[max(match.start() - 300, 0) : match.end() + 300]
    return any(branch in around for branch in known)
