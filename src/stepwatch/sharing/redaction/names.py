"""Finds the names in a text that a secret would have, such as `DB_PASSWORD` or `apiKey`."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from stepwatch.sharing.redaction.scan import ScannedText
from stepwatch.sharing.redaction.values import kind_of_name

CUES = "pass pw secret token key credential auth salt pepper _pat psk mnemonic pin"
_TO_END_OF_NAME = {cue: re.compile(cue + r"(?:\w|-(?!>)){0,40}+") for cue in CUES.split()}
_NAME_BACKWARDS = re.compile(r"(?:[A-Za-z0-9_-](?!\\)){0,60}")
_QUALIFIER = re.compile(r"(?i)\b(?:api|secret|access|private|license) \Z")
_BEFORE_DEFAULT = re.compile(r"[A-Z0-9_]+(?=-)")
"""The name in the shell's `${NAME-default}`."""
_BEFORE_MOST = 200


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
