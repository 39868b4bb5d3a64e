"""What the user pressed, recovered from the names that Textual gives to keys."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from string import ascii_lowercase, ascii_uppercase, digits
from types import SimpleNamespace
from typing import Any, cast

from textual._ansi_sequences import ANSI_SEQUENCES_KEYS
from textual.keys import REPLACED_KEYS, key_to_character

CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff]")

_MODIFIERS = re.compile(r"(?:(?:shift|alt|ctrl|super|hyper|meta)\+)*")
_NAMED = re.compile(
    r"escape|enter|tab|backspace|insert|delete|up|down|left|right|home|end|pageup|pagedown|f\d\d?"
)
_ALIASES = {
    "\r": "enter",
    "\t": "tab",
    "\x1b": "escape",
    "\x08": "backspace",
    "\x7f": "backspace",
    "left_square_brace": "[",
    "right_square_brace": "]",
    "add": "+",
    "subtract": "-",
    "multiply": "*",
    "divide": "/",
    "decimal": ".",
    "equal": "=",
}
_ALT_KEYS = {
    f"\x1b{key}": (SimpleNamespace(value=f"alt+{name}"),)
    for key, name in {
        **{key: key for key in ascii_lowercase + digits + ".,/<>-="},
        **{key: f"shift+{key.lower()}" for key in ascii_uppercase if key != "O"},  # ESC O is SS3.
        "\r": "enter",
        "\x7f": "backspace",
    }.items()
}
_TEXTUALS_OWN = {raw: ANSI_SEQUENCES_KEYS[raw] for raw in _ALT_KEYS if raw in ANSI_SEQUENCES_KEYS}
_UNPASTABLE = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]")


@dataclass(frozen=True, slots=True)
class Keystroke:
    key: str
    """A character, or a name such as `enter` or `f5`."""
    modifiers: frozenset[str] = frozenset()

    @property
    def text(self) -> str | None:
        """The character that it types, unless it is a command."""
        return self.key if len(self.key) == 1 and not self.modifiers else None


def keystrokes(name: str, character: str | None = None) -> Iterator[Keystroke]:
    """Yields the keystrokes in one key event: none for a lone Shift, several for composed text.

    A key has one value here, whichever protocol the outer terminal used to report it.
    """
    prefix = _MODIFIERS.match(name)
    assert prefix
    modifiers = frozenset(prefix[0].split("+")[:-1])
    base = name[prefix.end() :]
    base = _ALIASES.get(base, base)
    if _NAMED.fullmatch(base):
        yield Keystroke(base, modifiers)
        return
    if not character or not modifiers <= {"shift"}:  # With Ctrl it would be a control character.
        character = key_to_character(REPLACED_KEYS.get(base, base))
    for key in character or "":
        stroke = _character_key(key, modifiers)
        if stroke:
            yield stroke


def _character_key(key: str, modifiers: frozenset[str]) -> Keystroke | None:
    if key in _ALIASES:
        return Keystroke(_ALIASES[key], modifiers)
    if key < " ":
        key = chr(ord(key) + 0x40).lower()
        modifiers |= {"ctrl"}
    if CONTROLS.match(key):
        return None
    if modifiers == {"shift"}:
        return Keystroke(key.upper() if len(key.upper()) == 1 else key)
    if key == "@" and modifiers == {"ctrl"}:  # NUL, which people type as Ctrl+Space.
        key = " "
    return Keystroke(key, modifiers)


def pastable(text: str) -> str:
    """Text as a terminal pastes it. With no ESC or CSI left, it cannot close the bracket."""
    return _UNPASTABLE.sub("", text).replace("\r\n", "\r").replace("\n", "\r")


def read_alt_keys_exactly(exactly: bool) -> None:
    """Changes how Textual reads Alt from a terminal that sends it as an ESC prefix.

    Left alone, it takes Alt+Enter for Enter, which submits a half-written message; renames
    Alt+B, Alt+F and Alt+digit; and types `^d` for an Alt+D that an arrow follows closely.
    It has no public way to add a sequence.
    """
    sequences = cast("dict[str, Any]", ANSI_SEQUENCES_KEYS)
    if exactly:
        sequences.update(_ALT_KEYS)
        return
    sequences.update(_TEXTUALS_OWN)
    for raw in _ALT_KEYS.keys() - _TEXTUALS_OWN.keys():
        sequences.pop(raw, None)
