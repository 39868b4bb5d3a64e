"""Decides whether a literal that belongs to a secret's name is a secret, or only a label."""

import re
from enum import IntEnum

from stepwatch.insight.redaction.hits import Hit, is_cut
from stepwatch.insight.redaction.names import Name
from stepwatch.insight.redaction.scan import Scan, Value
from stepwatch.insight.redaction.values import (
    Grade,
    grade,
    is_generated,
    is_made_up,
    kind_of_name,
    words_of,
)

_HASH = re.compile("[0-9a-f-]+")
_CONSTANT = re.compile(r"[A-Z][A-Z0-9]*+(?:_[A-Z0-9]*+)+")
_NO_DATA = re.compile(r"\A[,;.>)\]]|\[(?:A-Z|a-z|0-9)|\\[xuU][0-9a-f]{2}|\$\{|\(\?:|\|\w+\|")
"""A pattern, a template, a relative import, or the code between two strings."""
_DISTINCT_IN_A_SALT = 45
_ONE_WORD = re.compile(r"[a-z]{6,}|\d{6,}|(?:[A-Z][a-z]+){2,}")
_AMBIGUOUS_NAMES = "token", "pass", "pw", "pwd", "credential", "credentials", "mnemonic"
"""Parsers have tokens, tests pass, and `pwd` is a folder."""


class Role(IntEnum):
    """How a literal belongs to a name. The surer that is, the plainer a secret may look."""

    NEARBY = 0
    """It is only part of the value, such as an argument of the call that computes it."""
    VALUE = 1
    DEFAULT = 2
    """It stands in for a setting that is missing."""


def judge_literal(scan: Scan, name: Name, value: Value, role: Role) -> Hit | None:
    text = scan.text[value.start : value.end]
    if name.kind == "pin":
        if role == Role.NEARBY or not text.isdigit():
            return None
        return scan.hit(value.start, value.end, name.kind, Grade.STAND_IN)
    if name.kind != "password" and len(text) < 8 and not is_cut(scan.text, value.end):
        return None
    if _NO_DATA.search(text) and len(set(text)) < _DISTINCT_IN_A_SALT:
        return None
    if _CONSTANT.fullmatch(text) and grade(text) < Grade.RANDOM:
        return None  # The name of a variable to look up.
    if role == Role.NEARBY and text.isidentifier() and _shares_a_word(name, text):
        return None

    if name.kind == "key":
        is_doubtful = _HASH.fullmatch(text) or (role == Role.NEARBY and not is_generated(text))
        if is_doubtful and not name.text.isupper():
            return None
        least = Grade.RANDOM
    elif role == Role.NEARBY or name.text.lower() in _AMBIGUOUS_NAMES:
        if not is_made_up(text):
            return None
        least = Grade.MIXED
    elif _is_plain_secret(name, text, role):
        least = Grade.WORDS
    else:
        least = Grade.MIXED
    return scan.hit(value.start, value.end, name.kind, least)


def _is_plain_secret(name: Name, text: str, role: Role) -> bool:
    """Whether mere words are the secret itself, and not a label or the name of a field."""
    if role == Role.DEFAULT:
        return name.text.isupper() or not (" " in text or "_" in text)
    if name.kind == "token" or kind_of_name(text) or not _ONE_WORD.fullmatch(text):
        return False
    return not _shares_a_word(name, text)


def _shares_a_word(name: Name, text: str) -> bool:
    shared = set(words_of(name.text)).intersection(words_of(text))
    return any(len(word) > 2 for word in shared)
