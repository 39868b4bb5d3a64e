"""Decides whether a literal that belongs to a secret's name is a secret, or only a label."""

import re
from enum import IntEnum

from stepwatch.sharing.redaction.hits import Hit, is_cut
from stepwatch.sharing.redaction.names import SecretName
from stepwatch.sharing.redaction.phrases import is_phrase_with_number, is_secret_phrase
from stepwatch.sharing.redaction.references import has_only_names, is_scrambled
from stepwatch.sharing.redaction.scan import ScannedText, ValueSpan
from stepwatch.sharing.redaction.values import (
    Grade,
    grade,
    is_generated,
    is_made_up,
    is_plural,
    kind_of_name,
    words_of,
)

_HASH = re.compile("[0-9a-f-]+")
_CONSTANT = re.compile(r"[A-Z][A-Z0-9]*+(?:_[A-Z0-9]*+)+")
_PATTERN_OR_BYTES = re.compile(r"\[(?:A-Z|a-z|0-9)|\\[xuU][0-9a-f]{2}")
_CODE = re.compile(r"\A[,;.>)\]]|\$\{|\(\?:|\|\w+\|")
"""A pattern, a template, a relative import, or the code between two strings."""
_SIGN_OF_PATTERN = re.compile(r"[\[(|\\]")
_AFTER_PUBLIC_LABEL = re.compile(
    r"(?:(?<![A-Za-z])(?i:id|name|date|time)|Id|ID|Name|Date|Time)[\"']? ?[:=]>? ?[\"']?\Z"
)
_AFTER_DOCSTRING_QUOTES = re.compile(r"\n[\s\d→|:+]*+[ru]?(?:\"{3}|'{3})[\s\d→|:+]*+\Z")
_ONE_WORD = re.compile(r"[a-z]{6,}|\d{6,}|(?:[A-Z][a-z]+){2,}")
_AMBIGUOUS_NAMES = "token", "pass", "pw", "pwd", "credential", "credentials", "mnemonic"
"""Parsers have tokens, tests pass, and `pwd` is a folder."""
_WALLET_WORDS_LEAST = 12


class LiteralRole(IntEnum):
    """How a literal belongs to a name. The surer that is, the plainer a secret may look."""

    NEARBY = 0
    """It is only part of the value, such as an argument of the call that computes it."""
    VALUE = 1
    DEFAULT = 2
    """It stands in for a setting that is missing."""
    MEMBER = 3
    """It is in a list or a table that is the value."""


def judge_literal(
    scan: ScannedText, name: SecretName, value: ValueSpan, role: LiteralRole
) -> Hit | None:
    text = scan.text[value.start : value.end]
    if name.kind == "pin":
        if role == LiteralRole.NEARBY or not text.isdigit():
            return None
        return scan.hit(value.start, value.end, name.kind, Grade.STAND_IN)
    if name.kind != "password" and len(text) < 8 and not is_cut(scan.text, value.end):
        return None
    if _PATTERN_OR_BYTES.search(text) or (_CODE.search(text) and has_only_names(text)):
        return None
    if _CONSTANT.fullmatch(text) and grade(text) < Grade.RANDOM:
        return None  # The name of a variable to look up.
    if role == LiteralRole.NEARBY and text.isidentifier() and _shares_a_word(name, text):
        return None

    if name.text.lower() == "tokens" and _SIGN_OF_PATTERN.search(text):
        return None  # A lexer's table.
    if role == LiteralRole.MEMBER:
        return _judge_member(scan, name, value)
    is_docstring = _AFTER_DOCSTRING_QUOTES.search(scan.text, max(value.start - 200, 0), value.start)
    if _is_phrase_for(name, text, role) and not is_docstring:
        least = Grade.STAND_IN
    elif name.kind == "key":
        is_doubtful = _HASH.fullmatch(text) or (
            role == LiteralRole.NEARBY and not is_generated(text)
        )
        if is_doubtful and not name.text.isupper():
            return None
        least = Grade.RANDOM
    elif role == LiteralRole.NEARBY or name.text.lower() in _AMBIGUOUS_NAMES:
        if not is_made_up(text):
            return None
        least = Grade.MIXED
    elif _is_plain_secret(name, text, role):
        least = Grade.WORDS
    else:
        least = Grade.MIXED
    return scan.hit(value.start, value.end, name.kind, least)


def _judge_member(scan: ScannedText, name: SecretName, value: ValueSpan) -> Hit | None:
    """Judges a member of a collection, which may also be a label or a setting about the secret."""
    text = scan.text[value.start : value.end]
    if _AFTER_PUBLIC_LABEL.search(scan.text, max(value.start - 30, 0), value.start):
        return None
    if "passwords" in words_of(name.text):
        is_words = _is_plain_secret(name, text, LiteralRole.VALUE) or is_secret_phrase(
            name.text, text
        )
        if is_scrambled(text) or is_made_up(text) or is_words:
            return scan.hit(value.start, value.end, "password", Grade.WORDS)
        return None
    if is_plural(name.text) and name.text != "tokens":
        least = Grade.MIXED if is_scrambled(text) else Grade.RANDOM
    elif is_generated(text) or (name.kind != "key" and name.text.isupper()):
        least = Grade.MIXED if is_scrambled(text) and name.kind != "key" else Grade.RANDOM
    else:
        return None
    return scan.hit(value.start, value.end, name.kind, least)


def _is_phrase_for(name: SecretName, text: str, role: LiteralRole) -> bool:
    """Whether several words are the secret that a name stands for."""
    if role == LiteralRole.NEARBY:
        return name.kind == "password" and is_phrase_with_number(text)
    if name.kind == "key" or name.text.lower() == "token":
        return False
    if name.text.lower() in _AMBIGUOUS_NAMES and _shares_a_word(name, text):
        return False
    if name.text.lower() == "mnemonic" and text.count(" ") < _WALLET_WORDS_LEAST - 1:
        return False
    return is_secret_phrase(name.text, text)


def _is_plain_secret(name: SecretName, text: str, role: LiteralRole) -> bool:
    """Whether mere words are the secret itself, and not a label or the name of a field."""
    if role == LiteralRole.DEFAULT:
        return name.text.isupper() or not (" " in text or "_" in text)
    if name.kind == "password" and text.isascii() and text.isalpha() and not has_only_names(text):
        return not _shares_a_word(name, text)
    if name.kind == "token" or kind_of_name(text) or not _ONE_WORD.fullmatch(text):
        return False
    return not _shares_a_word(name, text)


def _shares_a_word(name: SecretName, text: str) -> bool:
    shared = set(words_of(name.text)).intersection(words_of(text))
    return any(len(word) > 2 for word in shared)
