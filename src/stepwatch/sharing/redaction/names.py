"""Finds the names in a text that a secret would have, such as `DB_PASSWORD` or `apiKey`."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from stepwatch.sharing.redaction.hits import MARK
from stepwatch.sharing.redaction.scan import ScannedText
from stepwatch.sharing.redaction.values import word_set, words_of

CUES = "pass pw secret token key credential auth salt pepper _pat psk mnemonic pin"
_TO_END_OF_NAME = {cue: re.compile(cue + r"(?:\w|-(?!>)){0,40}+") for cue in CUES.split()}
_NAME_BACKWARDS = re.compile(r"(?:[A-Za-z0-9_-](?!\\)){0,60}")
_QUALIFIER = re.compile(r"(?i)\b(?:api|secret|access|private|license) \Z")
_BEFORE_DEFAULT = re.compile(r"[A-Z0-9_]+(?=-)")
"""The name in the shell's `${NAME-default}`."""
_BEFORE_MOST = 200

_PASSWORDS = "password", "passwd", "passphrase", "passcode", "requirepass"
_SHORT_FOR_PASSWORD = re.compile(
    r"(?:db|pg|my|sql|mysql|root|admin|user|smtp|mail|ftp|ssh|key|store|bind|redis)?(?:pass|pwd?)|psk"
)
_KEYS = "apikey", "secretkey", "accesskey", "privatekey", "accountkey", "masterkey", "authkey"
_SECRET_KEYS = word_set("""
    api secret private access signing encryption encrypt master license licence auth app client
    account service admin subscription shared session hmac jwt deploy consumer write role""")
_OPEN = word_set("""
    public pub publishable cache primary foreign sort partition idempotency row object hash lookup
    storage map dict index gpg host site page next continuation pagination sync cancel cancellation
    pad eos bos unk sep cls mask start end hashed is has use no""")
"""Before `key` or `token` these name no secret. A `GPG_PASSPHRASE` or `SITE_PASSWORD` is one."""
_ABOUT_A_SECRET = word_set("hash hashed mask is has use no")
_TRAILING = word_set("""
    prod production dev development staging stage live test local value base b base64 hex str
    string old new plain raw data default fallback bytes""")


class SecretName(NamedTuple):
    text: str
    kind: str
    start: int
    end: int
    before: str
    """The text just before it."""


def find_names(scan: ScannedText) -> Iterator[SecretName]:
    """Yields each name once, in the order of the text."""
    cues: dict[int, int] = {}
    for cue, pattern in _TO_END_OF_NAME.items():
        if cue in scan.lower:
            cues.update((match.end(), match.start()) for match in pattern.finditer(scan.lower))
    text = scan.text
    for end, cue_start in sorted(cues.items()):
        behind = _NAME_BACKWARDS.match(text[max(cue_start - 61, 0) : cue_start][::-1])
        assert behind
        start = cue_start - behind.end()
        name = text[start:end]
        if text[start - 2 : start] == "${" and (variable := _BEFORE_DEFAULT.match(name)):
            name, end = variable[0], start + variable.end()
        kind = kind_of_name(name)
        if name.lower() == "key" and (word := _QUALIFIER.search(text, max(start - 9, 0), start)):
            kind = kind_of_name(word[0] + name)
        if kind:
            yield SecretName(name, kind, start, end, text[max(start - _BEFORE_MOST, 0) : start])


@lru_cache(maxsize=4096)
def kind_of_name(name: str) -> str | None:
    """`key` stands for a name that leaves it open, so that the value must decide."""
    words = words_of(name)
    while len(words) > 1 and words[-1] in _TRAILING:
        words.pop()
    if not words or MARK in name:
        return None
    last, before = words[-1], words[-2] if len(words) > 1 else ""
    is_always_secret = last.endswith((*_PASSWORDS, "secret")) and before not in _ABOUT_A_SECRET
    if (before in _OPEN and not is_always_secret) or "public" in words:
        return None
    if last.endswith(_PASSWORDS) or _SHORT_FOR_PASSWORD.fullmatch(last):
        return "password"
    if last in ("pin", "pincode") or (before, last) == ("pin", "code"):
        return "pin"
    if last in ("passwords", "secrets", "tokens") or (last == "keys" and before in _SECRET_KEYS):
        return "key"
    if last.endswith("secret") or last in ("credential", "credentials"):
        return "secret"
    if last.endswith("token") or (last == "pat" and before in ("github", "gh", "gitlab", "azure")):
        return "token"
    if last.endswith(_KEYS) or (last == "key" and before in _SECRET_KEYS):
        return "api_key"
    if (last == "key" and before) or last in ("auth", "salt", "pepper"):
        return "key"
    if last == "mnemonic":  # A wallet's twelve words, or an assembler's one.
        return "secret"
    inner = {"secret", "password", "token"}.intersection(words[:-1])
    if not inner or last in ("id", "hash", "sha"):
        return None
    return "key" if name.isupper() or words[0] in ("secret", "password") else None


def is_plural(name: str) -> bool:
    """Whether a name is that of several secrets, such as `API_TOKENS`."""
    return not {"passwords", "secrets", "tokens", "keys"}.isdisjoint(words_of(name))
