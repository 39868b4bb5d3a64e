"""Tells how much a value looks like a secret."""

import re
from enum import IntEnum

from stepwatch.sharing.redaction.hits import PLACEHOLDER_START, Reach
from stepwatch.sharing.redaction.references import is_pattern, is_reference


class Grade(IntEnum):
    """How much a value looks like a secret. The surer its context, the lower a grade will do."""

    NONE = 0
    """A reference, a path, a hash or a default that everybody knows."""
    STAND_IN = 1
    """As tests and manuals have them: `test-token`, `password123`."""
    WORDS = 2
    MIXED = 3
    """Letters with digits or signs, as people make passwords."""
    RANDOM = 4


def word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


_STAND_INS = word_set("""
    test testing tests example dummy fake sample mock placeholder changeme change your yours foo
    bar baz foobar todo redacted hidden masked invalid wrong bad insecure none null nil undefined
    here xxx xxxx""")
_COMMON = _STAND_INS | word_set("""
    password passwd pass pwd pw secret secrets token key api apikey user username admin root guest
    default my the a some new old true false yes no on off empty required optional string str
    bytes int uint array bool boolean number any value text utf base sha md oauth auth basic bearer
    postgres postgresql mysql mariadb redis mongo rabbitmq minio minioadmin elastic localhost local
    dev development prod production staging demo app db database abc abcd abcdef qwerty x y me not
    set unset include omit same origin read write env file access refresh id name testpass
    testpassword testuser testtoken testkey testsecret mypassword mypass mysecret mytoken""")
_PIECE = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")
_FILLER = re.compile(r"(?i)placeholder|your[_-]|x{8}|redacted")
_SEPARATED = re.compile(r"[A-Za-z]+(?:[-_. :/]+[A-Za-z]+)*[.:]?")
MAX_VALUE_LENGTH = 8192
_NAME_WITH_NUMBERS = re.compile(
    r"[-_./#@]*[A-Za-z]*\d{0,4}(?:[-_./:@=,+]++[A-Za-z]*+\d{0,4}+)+|[a-z]+\d"
)
_CAMEL_CASE_NAME = re.compile(r"(?:(?:[A-Z]{0,5}+[a-z]{2,}+|_)(?:\d|16|32|64|256|512)?){2,}+")
_TYPED_PASSWORD = re.compile(r"(?=.*\d)(?=.*[A-Za-z])[\w!#@$%^&*+=/?~.-]{8,}")
_PART_OF_NAME = re.compile(
    r"[A-Z]?[a-z]{2,14}\d{0,3}|(?:[A-Z][a-z]{2,14})+|[A-Z]{1,14}"  # Words.
    r"|[A-Za-z]\d{0,2}|\d{1,8}|(?:\dx)?\d{1,3}[A-Za-z]"  # Versions and sizes: v2, 4o, 8x7B.
)
_BETWEEN_PARTS = re.compile(r"[-_./, ]+|:(?=\d|latest)")
_UNPRONOUNCEABLE = re.compile(r"[b-df-hj-np-tv-xz]{6}")


def words_of(text: str) -> list[str]:
    """Splits a name or a text into its words, in lower case and without numbers."""
    return [word.lower() for word in _PIECE.findall(text) if not word.isdigit()]


def is_filler(body: str) -> bool:
    """Whether a token is written as manuals do, with `xxxxxxxx` or `your-key`."""
    return _FILLER.search(body) is not None


def is_wordy(body: str) -> bool:
    """Whether a token is made of words, like `sk-learn-is-a-library`."""
    pieces = _PIECE.findall(body)
    is_long = any(len(piece) >= (6 if piece.isdigit() else 16) for piece in pieces)
    return not is_long and not _is_random(body, pieces)


def _is_random(value: str, pieces: list[str]) -> bool:
    """Whether a value is random text, by how often it changes case or goes over to digits.

    Names do that once a word, and random text every other character.
    """
    letters = sum(map(len, pieces))
    if letters < 12 or " " in value:
        return False
    if re.fullmatch(r"[0-9a-f-]{20,}|[0-9A-F-]{20,}", value):
        return len(set(value)) > 6
    short = sum(len(piece) for piece in pieces if len(piece) < 3 or piece.isdigit())
    changes = len(pieces) - len(re.findall(r"[^\W_]+", value))
    return changes >= 4 and (short * 4 >= letters or changes * 4 >= letters)


def grade(value: str) -> Grade:
    """Tells how much a value looks like a secret, whatever its name."""
    if not 4 <= len(value) <= MAX_VALUE_LENGTH or PLACEHOLDER_START in value or is_filler(value):
        return Grade.NONE
    pieces = _PIECE.findall(value)
    if _is_salt(value, pieces):
        is_random = _is_random(value.replace(" ", ""), pieces)
    else:
        is_random = _is_random(value, pieces)
    if is_random and _has_many_signs(value):  # Then it only resembles a reference by chance.
        return Grade.NONE if "://" in value else Grade.RANDOM
    if is_reference(value):
        return Grade.NONE
    if is_random:
        return Grade.RANDOM
    if is_pattern(value) or value.lower() in _COMMON or len(set(value)) < 3:
        return Grade.NONE
    return _grade_of_typed(value, pieces)


def _is_salt(value: str, pieces: list[str]) -> bool:
    """Whether a value is so long and varied that it may have any character, even a space."""
    return len(value) >= 48 and len(set(value)) >= 40 and all(len(piece) < 7 for piece in pieces)


def _has_many_signs(value: str) -> bool:
    """Whether a long value has several of the signs that password generators use."""
    return len(value) >= 32 and len(set(value) & set("!#%&*@^")) > 1


def _grade_of_typed(value: str, pieces: list[str]) -> Grade:
    """Grades a value that a person has chosen."""
    words = [piece.lower() for piece in pieces if not piece.isdigit()]
    digits = "".join(piece for piece in pieces if piece.isdigit())
    if _is_stand_in(value, words, digits):
        return Grade.STAND_IN
    if not words or len(value) < 6:
        return Grade.WORDS
    if " " in value or value.isalpha() or _SEPARATED.fullmatch(value.strip("_-")):
        return Grade.WORDS
    return Grade.MIXED


def _is_stand_in(value: str, words: list[str], digits: str) -> bool:
    """Whether a value is common words, with at most a count such as 123 or a size such as 256."""
    if digits not in "01234567890" and digits not in ("8", "16", "32", "64", "256", "512"):
        return False
    if not value.isascii() or (digits and len(value) >= 20):
        return False
    return _COMMON.issuperset(words) or not _STAND_INS.isdisjoint(words)


def is_made_up(value: str) -> bool:
    """Whether it is random, or has letters and digits and is no name such as `utf-8`."""
    found = grade(value)
    if found != Grade.MIXED:
        return found == Grade.RANDOM
    return bool(_TYPED_PASSWORD.fullmatch(value)) and not _NAME_WITH_NUMBERS.fullmatch(value)


def is_generated(value: str) -> bool:
    """Whether it is made up and mixes cases or signs, unlike a hash or a name with a number."""
    if not is_made_up(value) or _CAMEL_CASE_NAME.fullmatch(value):
        return False
    return bool(re.search("[a-z]", value) and re.search("[A-Z!#@]", value))


def is_passphrase(value: str) -> bool:
    """Whether it is several words that say nothing about passwords, as a label would."""
    words = [piece.lower() for piece in _PIECE.findall(value)]
    is_joined = re.fullmatch(r"[a-z]+(?:[- ][a-z]+){3,}|[a-z]{20,}", value) is not None
    return is_joined and len(value) >= 16 and _COMMON.isdisjoint(words)


def is_plain_name(value: str) -> bool:
    """Whether it is words and version numbers, such as `invoice-service` or `gpt-4o-mini`."""
    parts = [part for part in _BETWEEN_PARTS.split(value) if part]
    if not all(map(_PART_OF_NAME.fullmatch, parts)) or _UNPRONOUNCEABLE.search(value):
        return False
    if is_passphrase(value) or (len(parts) == 1 and is_made_up(value)):
        return False
    return re.search("[a-z]{2}|[A-Z]{4}", value) is not None


def reach_of(value: str, *, is_private: bool = False) -> Reach:
    """Tells where else a secret can be redacted without taking ordinary words with it.

    `is_private`: it stood under a secret's name in an ignored file or in the environment.
    """
    found = grade(value)
    least = Grade.STAND_IN if is_private else Grade.WORDS
    if found < least or len(value) < 6:
        return Reach.HERE
    is_long = len(value) >= 16 and not value.isupper()
    if found > Grade.WORDS or is_long:
        return Reach.EVERYWHERE
    if found == Grade.STAND_IN:
        return Reach.TEXT
    return Reach.WORDS
