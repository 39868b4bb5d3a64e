"""A key as a person writes it, such as `Ctrl+]`, and as Textual names it."""

import re
from dataclasses import dataclass
from difflib import get_close_matches
from string import ascii_lowercase

from textual.keys import REPLACED_KEYS, _character_to_key, key_to_character

from stepwatch.errors import StepwatchError
from stepwatch.model.text import one_line

_MODIFIERS = {"ctrl": "ctrl", "control": "ctrl", "alt": "alt", "option": "alt", "shift": "shift"}
_MODIFIABLE = (
    *("left", "right", "up", "down", "home", "end", "pageup", "pagedown", "insert", "delete"),
    *(f"f{n}" for n in range(1, 13)),
)
_NAMED = (*_MODIFIABLE, "space", "enter", "tab", "escape", "backspace")
_SHOWN = {"left": "←", "right": "→", "up": "↑", "down": "↓", "escape": "esc"}
_OTHER_NAMES = {
    "return": "enter",
    "del": "delete",
    "pgup": "pageup",
    "pgdn": "pagedown",
    " ": "space",
}
_OTHER_NAMES |= {shown: name for name, shown in _SHOWN.items()}
_SENDABLE = {
    "ctrl": {*ascii_lowercase, *"]\\^_", "space"},
    "alt": set(ascii_lowercase),
    "shift": {"tab"},
}
_MISTAKEN_FOR = {
    "ctrl+h": "backspace",
    "ctrl+i": "tab",
    "ctrl+m": "enter",
    "ctrl+[": "esc",
    "alt+b": "ctrl+left",
    "alt+f": "ctrl+right",
}
_EXAMPLES = 'write one character, or a key such as "f5", "space", "ctrl+g" or "alt+x"'


@dataclass(frozen=True)
class KeyName:
    modifiers: tuple[str, ...]
    base: str
    """A character, or a name such as `enter`."""

    @classmethod
    def parse(cls, text: str) -> "KeyName":
        """Reads a key. It raises unless every terminal can send it, so that it will work."""
        written = one_line(text, 40)
        *words, base = re.split(r"(?<=\w)\s*[+-]\s*(?=.)", written or text[:1])
        modifiers = {_parse_modifier(word, written) for word in words}
        base = _parse_base(base, written)
        if modifiers == {"shift"} and len(base.upper()) == 1 and base.isalpha():
            return cls((), base.upper())
        key = cls(tuple(sorted(modifiers)), base.lower() if modifiers else base)
        if key.shown in _MISTAKEN_FOR:
            other = _MISTAKEN_FOR[key.shown]
            raise StepwatchError(f'terminals send "{written}" as {other}', "choose another key")
        is_sendable = key.base in _SENDABLE.get("+".join(key.modifiers), ())
        if modifiers and not (is_sendable or base in _MODIFIABLE):
            raise StepwatchError(f'not every terminal can send "{written}"', _EXAMPLES)
        return key

    @property
    def shown(self) -> str:
        return "+".join((*self.modifiers, _SHOWN.get(self.base, self.base)))

    @property
    def textual_names(self) -> tuple[str, ...]:
        """Textual's names for it, which may differ with the terminal's keyboard protocol."""
        base = _character_to_key(self.base) if len(self.base) == 1 else self.base
        name = "+".join((*self.modifiers, base))
        if name == "ctrl+space":
            return name, "ctrl+@"
        return (name,)

    @property
    def is_for_typing(self) -> bool:
        return not self.modifiers and not re.fullmatch(r"f\d+|insert", self.base)


def _parse_modifier(word: str, written: str) -> str:
    if word.lower() not in _MODIFIERS:
        near = get_close_matches(word.lower(), _MODIFIERS, 1, 0.4)
        hint = f'did you mean "{_MODIFIERS[near[0]]}"?' if near else _EXAMPLES
        raise StepwatchError(f'unknown modifier "{word}" in "{written}"', hint)
    return _MODIFIERS[word.lower()]


def _parse_base(word: str, written: str) -> str:
    name = _OTHER_NAMES.get(word.lower(), word.lower())
    if name in _NAMED:
        return name
    if len(word) == 1:
        return word
    if name.isascii():
        sign = key_to_character(REPLACED_KEYS.get(name, name))  # As in "comma".
        if sign and sign.isascii() and sign.isprintable():
            return sign
    near = get_close_matches(name, _NAMED, 1, 0.7)
    hint = f'did you mean "{near[0]}"?' if near else _EXAMPLES
    raise StepwatchError(f'unknown key "{written}"', hint)
