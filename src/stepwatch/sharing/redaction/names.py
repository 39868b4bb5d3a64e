"""Finds the names in a text that a secret would have, such as `DB_PASSWORD` or `apiKey`."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from stepwatch.sharing.redaction.hits import PLACEHOLDER_START
from stepwatch.sharing.redaction.scan import ScannedText
from stepwatch.sharing.redaction.values import word_set, words_of

CUES = "pass pw secret token key credential auth salt pepper _pat psk mnemonic pin"
_TO_END_OF_NAME = {cue: re.compile(cue + r"(?:\w|-(?!>)){0,40}+") for cue in CUES.split()}
_NAME_BACKWARDS = re.compile(r"(?:[A-Za-z0-9_-](?!\\)){0,60}")
_QUALIFIER = re.compile(r"(?i)\b(?:api|secret|access|private|license) \Z")
_BEFORE_DEFAULT = re.compile(r"[A-Z0-9_]+(?=-)")
"""The name in the shell's `${NAME-default}`."""
MAX_TEXT_BEFORE = 200

_PASSWORDS = "password", "passwd", "passphrase", "passcode", "requirepass"
_SHORT_FOR_PASSWORD = (
    "(?:db|pg|my|sql|mysql|root|admin|user|smtp|mail|ftp|ssh|key|store|bind|redis)?"
    "(?:pass|pwd?)|psk"
)
_SECRET_BEFORE_KEY = (
    "api|secret|private|access|signing|encryption|encrypt|master|license|licence|auth|app|client"
    "|account|service|admin|subscription|shared|session|hmac|jwt|deploy|consumer|write|role"
)
_KINDS_BY_ENDING = [
    (kind, re.compile(rf"(?:{ending})\Z"))
    for kind, ending in (
        ("password", "|".join(_PASSWORDS)),
        ("password", rf"\b(?:{_SHORT_FOR_PASSWORD})"),
        ("pin", r"\bpin(?: ?code)?"),
        ("key", rf"\b(?:passwords|secrets|tokens|(?:{_SECRET_BEFORE_KEY}) keys)"),
        ("secret", r"secret|\bcredentials?"),
        ("token", r"token|\b(?:github|gh|gitlab|azure) pat"),
        ("api_key", "(?:api|secret|access|private|account|master|auth)key"),
        ("api_key", rf"\b(?:{_SECRET_BEFORE_KEY}) key"),
        ("key", r" key|\b(?:auth|salt|pepper)"),
        ("secret", r"\bmnemonic"),  # A wallet's twelve words, or an assembler's one.
    )
]
"""Searched for in a name's last two words, with a space between them. The first match counts."""
_NOT_SECRET = word_set("""
    public pub publishable cache primary foreign sort partition idempotency row object hash lookup
    storage map dict index gpg host site page next continuation pagination sync cancel cancellation
    pad eos bos unk sep cls mask start end hashed is has use no""")
"""Before `key` or `token` these name no secret. A `GPG_PASSPHRASE` or `SITE_PASSWORD` is one."""
_ABOUT_A_SECRET = word_set("hash hashed mask is has use no")
_TRAILING_WORDS = word_set("""
    prod production dev development staging stage live test local value base b base64 hex str
    string old new plain raw data default fallback bytes""")


class SecretName(NamedTuple):
    """A name that a secret would have, and its place in a text."""

    text: str
    kind: str
    start: int
    end: int
    before: str
    """The text just before it."""

    @property
    def is_flag(self) -> bool:
        return self.text.startswith("--")


def find_names(scan: ScannedText) -> Iterator[SecretName]:
    """Yields each name once, in the order of the text."""
    cues: dict[int, int] = {}
    for cue, pattern in _TO_END_OF_NAME.items():
        if cue in scan.lower:
            cues.update((match.end(), match.start()) for match in pattern.finditer(scan.lower))
    for end, cue_start in sorted(cues.items()):
        name = _name_around(scan.text, cue_start, end)
        if name:
            yield name


def _name_around(text: str, cue_start: int, end: int) -> SecretName | None:
    """Returns the whole name that a cue such as `pass` stands in, if it is a secret's."""
    behind = _NAME_BACKWARDS.match(text[max(cue_start - 61, 0) : cue_start][::-1])
    assert behind
    start = cue_start - behind.end()
    name = text[start:end]
    if text[start - 2 : start] == "${":
        variable = _BEFORE_DEFAULT.match(name)
        if variable:
            name, end = variable[0], start + variable.end()
    kind = kind_of_name(name)
    if name.lower() == "key":
        qualifier = _QUALIFIER.search(text, max(start - 9, 0), start)
        if qualifier:
            kind = kind_of_name(qualifier[0] + name)
    if not kind:
        return None
    return SecretName(name, kind, start, end, text[max(start - MAX_TEXT_BEFORE, 0) : start])


@lru_cache(maxsize=4096)
def kind_of_name(name: str) -> str | None:
    """Returns the kind of secret that a name stands for, or None for any other name.

    The kind `key` is for a name that leaves it open, so that the value must decide.
    """
    words = words_of(name)
    while len(words) > 1 and words[-1] in _TRAILING_WORDS:
        words.pop()
    if not words or PLACEHOLDER_START in name or _says_not_secret(words):
        return None
    last_two = " ".join(words[-2:])
    for kind, ending in _KINDS_BY_ENDING:
        if ending.search(last_two):
            return kind
    if {"secret", "password", "token"}.isdisjoint(words[:-1]) or words[-1] in ("id", "hash", "sha"):
        return None
    if name.isupper() or words[0] in ("secret", "password"):
        return "key"
    return None


def _says_not_secret(words: list[str]) -> bool:
    """Whether a name's words tell that it is no secret, as in `public_key` or `has_password`."""
    if "public" in words:
        return True
    if len(words) < 2 or words[-2] not in _NOT_SECRET:
        return False
    return words[-2] in _ABOUT_A_SECRET or not words[-1].endswith((*_PASSWORDS, "secret"))


def is_plural(name: str) -> bool:
    """Whether a name is that of several secrets, such as `API_TOKENS`."""
    return not {"passwords", "secrets", "tokens", "keys"}.isdisjoint(words_of(name))
