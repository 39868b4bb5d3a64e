"""What the user pressed, recovered from the names that Textual gives to keys."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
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
    """The keystrokes in one key event: none for a lone Shift, several for composed text.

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
    typed = character if modifiers <= {"shift"} else None
    for key in typed or key_to_character(REPLACED_KEYS.get(base, base)) or "":
        if stroke := _character_key(key, modifiers):
            yield stroke


def _character_key(key: str, modifiers: frozenset[str]) -> Keystroke | None:
    if key in _ALIASES:
        return Keystroke(_ALIASES[key], modifiers)
    if key < " ":
        key, modifiers = chr(ord(key) + 0x40).lower(), modifiers | {"ctrl"}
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


def recognise_alt_enter() -> None:
    """Textual reads ESC CR as a plain Enter, which would submit a half-written message.

    Terminals without the kitty protocol send it for Alt+Enter, and agents tell their users to
    bind Shift+Enter to it. Textual has no public way to add a sequence.
    """
    sequences = cast("dict[str, Any]", ANSI_SEQUENCES_KEYS)
    sequences.setdefault("\x1b\r", (SimpleNamespace(value="alt+enter"),))
