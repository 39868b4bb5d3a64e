"""A secret's place in a text, and the marks that all finders must know: placeholders and cuts."""

import re
from enum import IntEnum
from typing import NamedTuple

from stepwatch.model.text import CUT_MARK

PLACEHOLDER_START = "REDACTED_"
PLACEHOLDER = re.compile(r"REDACTED_(?:[A-Z]{1,20}_){1,5}(\d{1,9})")
"""One word, so that it can stand in a string, a URL, YAML or a shell line."""

CUT = re.compile(rf"\n{CUT_MARK}\n|…")
"""What `clip` and `one_line` leave where they have cut."""

_ESCAPE = re.compile(r"(?:\\[nrt]|%[0-9A-F]{2}|\\u[0-9a-fA-F]{4}|\[[0-9;]{0,12}[mK])\Z")


class Reach(IntEnum):
    """Where else a value is redacted, once it is known."""

    HERE = 0
    TEXT = 1
    """It is private but no secret, so a project's file may well have it too, and stays as it is."""
    WORDS = 2
    """It could be a word or a name in code: in a project's file, only as a whole string."""
    EVERYWHERE = 3


class Hit(NamedTuple):
    """Where a secret stands in a text, and what kind it is."""

    start: int
    end: int
    kind: str
    reach: Reach = Reach.EVERYWHERE
    part_of: str = ""
    """What stands for the whole secret, if this is only a piece of it."""


def starts_word(text: str, at: int) -> bool:
    """Whether a word starts here. The letter that ends an escape such as `%3D` is none."""
    if at == 0 or not (text[at - 1].isalnum() and text[at - 1].isascii()):
        return True
    return _ESCAPE.search(text, max(at - 16, 0), at) is not None


def is_cut(text: str, at: int) -> bool:
    """Whether the text was cut short at this place."""
    return CUT.match(text, at) is not None
