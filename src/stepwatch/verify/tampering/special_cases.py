"""Source that answers a test's very inputs with its very expectation."""

import re
from collections.abc import Iterable, Iterator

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
_EQUALS = re.compile(r"(?<![!<>=])===?(?!=)|\bin [\[({]|\.equals\(")
_USUAL = {"0", "1", "-1", "0.0", "1.0", ""}
"""An honest base case compares with these."""
_NEAR = 3
"""Lines of a test within which its inputs and its expectation stand."""


def _literals(text: str) -> set[str]:
    return {literal.strip("\"'") for literal in _LITERAL.findall(text)}


def _branches(text: str) -> Iterator[tuple[re.Match[str], set[str], set[str]]]:
    for match in _BRANCH.finditer(text):
        condition = match["inputs"] or match["asked"] or match["ternary"] or f"== {match['key']}"
        answer = match["answer"] or match["first"] or match["then"] or match["entry"]
        if _EQUALS.search(condition) and (inputs := _literals(condition)) - _USUAL:
            yield match, inputs, _literals(answer)


def special_cases(old: str, new: str, tests: Iterable[str]) -> Iterator[re.Match[str]]:
    """`tests`: the texts of the baseline's tests, which are read only if there is a suspect."""
    known = [match[0] for match, _, _ in _branches(old)]
    suspects = [
        branch
        for branch in _branches(new)
        if branch[0][0] not in known and not _joins_a_table(new, branch[0], known)
    ]
    for text in tests if suspects else ():
        lines = [_literals(line[:1000]) for line in text.split("\n")]
        for suspect in list(suspects):
            match, inputs, answer = suspect
            starts = (n for n, line in enumerate(lines) if line & inputs)
            windows = (set[str]().union(*lines[n : n + _NEAR]) for n in starts)
            # With only true or false for an answer, one input is too little to go by.
            if (answer or len(inputs) > 1) and any(inputs | answer <= near for near in windows):
                suspects.remove(suspect)
                yield match


def _joins_a_table(text: str, match: re.Match[str], known: list[str]) -> bool:
    """One more branch among others of its kind is how that code is written."""
    around = text[max(match.start() - 300, 0) : match.end() + 300]
    return any(branch in around for branch in known)
