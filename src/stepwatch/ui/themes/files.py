"""Reads the shipped themes and the user's own, and keeps the user's choice."""

import json
import os
from contextlib import suppress
from dataclasses import dataclass, field
from difflib import get_close_matches
from pathlib import Path
from typing import Any, Self

from textual.color import Color, ColorParseError

from stepwatch.errors import StepwatchError
from stepwatch.model.text import one_line
from stepwatch.model.verdicts import Verdict
from stepwatch.shipped import shipped
from stepwatch.store.project import state_home
from stepwatch.store.settings import config_path, config_table
from stepwatch.store.toml_file import Table, TomlFile, read_bytes
from stepwatch.ui.themes.theme import Palette

SHIPPED = "dark", "light", "high-contrast", "colour-blind"
SECTIONS = {
    "colours": (
        *("background", "panel", "selection", "match", "border"),
        *("text", "muted", "accent", "good", "warn", "bad"),
    ),
    "verdicts": tuple(verdict.value for verdict in Verdict),
    "diff": ("added", "added_word", "removed", "removed_word"),
    "syntax": ("keyword", "string", "number", "comment", "definition", "builtin"),
}
_MAIN = SECTIONS["colours"]


@dataclass(frozen=True)
class _Written:
    """A colour may still be the name of a main one, so that it follows a change to that."""

    dark: bool = True
    colours: dict[str, str] = field(default_factory=dict)

    def palette(self, name: str) -> Palette:
        colours = {key: self.colours.get(value, value) for key, value in self.colours.items()}
        return Palette(name, self.dark, colours, plain=bool(os.environ.get("NO_COLOR")))


@dataclass(frozen=True)
class Themes:
    palettes: dict[str, Palette]
    broken: dict[str, StepwatchError]

    @classmethod
    def read(cls) -> Self:
        """A file of the user's takes the place of a shipped one with the same name."""
        bases = {name: _read(shipped("themes") / f"{name}.toml", {}) for name in SHIPPED}
        written, broken = dict(bases), {}
        for path in _own_files():
            name = one_line(path.stem, 60)
            try:
                written[name] = _read(path, bases)
            except StepwatchError as error:
                broken[name] = error
        return cls({name: one.palette(name) for name, one in written.items()}, broken)

    def chosen(self) -> str:
        """The last choice on screen, unless the config has named another theme since."""
        ui, names = config_table("ui"), [*self.palettes, *self.broken]
        configured = ui.text("theme").strip()
        name = next((one for one in (configured, configured.lower()) if one in names), "")
        if configured and not name:
            near = get_close_matches(configured.lower(), names, 1)
            hint = f'did you mean "{near[0]}"?' if near else f"the themes are {', '.join(names)}"
            raise ui.error("theme", f'unknown theme "{one_line(configured, 60)}"', hint)
        kept = _kept()
        if kept.get("configured") == configured and kept.get("chosen") in names:
            return str(kept["chosen"])
        return name or SHIPPED[0]


def own_folder() -> Path:
    return config_path().parent / "themes"


def keep_choice(name: str) -> None:
    choice = {"chosen": name, "configured": config_table("ui").text("theme").strip()}
    state_home().mkdir(0o700, parents=True, exist_ok=True)
    _choice_file().write_text(json.dumps(choice))


def _choice_file() -> Path:
    return state_home() / "theme.json"


def _kept() -> dict[str, Any]:
    with suppress(StepwatchError, ValueError, RecursionError):  # Damage costs only the choice.
        if isinstance(kept := json.loads(read_bytes(_choice_file()) or b"{}"), dict):
            return kept
    return {}


def _own_files() -> list[Path]:
    """Hidden files are left out: editors and macOS put their own beside a theme."""
    with suppress(OSError):
        files = sorted(own_folder().iterdir())
        return [f for f in files if f.suffix.lower() == ".toml" and not f.name.startswith(".")]
    return []


def _read(path: Path, bases: dict[str, _Written]) -> _Written:
    if (file := TomlFile.read(path)) is None:
        raise StepwatchError(f"{path} leads to no file", "mend the link, or remove it")
    top = file.top(("base", "dark", *SECTIONS))
    usual = path.stem if path.stem in bases else "dark" if top.flag("dark", True) else "light"
    base = bases.get(top.choice("base", SHIPPED) or usual, _Written())
    tables = [top.table(section, keys) for section, keys in SECTIONS.items()]
    colours = {key: _colour(table, key) for table in tables for key in table.data}
    return _Written(top.flag("dark", base.dark), base.colours | colours)


def _colour(table: Table, key: str) -> str:
    text = table.text(key).strip().lower()
    if text in _MAIN and key not in _MAIN:
        return text
    with suppress(ColorParseError, ValueError, OverflowError):
        colour = Color.parse(text)
        if colour.a == 1 and colour.ansi is None:
            return colour.clamped.hex6.lower()
    hint = 'write it as "#rrggbb", or as a CSS name such as "teal"'
    raise table.error(key, f'"{one_line(text, 40)}" is not a solid colour', hint)
