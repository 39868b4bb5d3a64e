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
from stepwatch.ui.themes.theme import Theme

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
_MAIN_COLOURS = SECTIONS["colours"]


@dataclass(frozen=True)
class _ThemeFile:
    """A theme as written: a colour may name a main one, and so follow a change to that."""

    dark: bool = True
    colours: dict[str, str] = field(default_factory=dict)

    def resolve(self, name: str) -> Theme:
        colours = {key: self.colours.get(value, value) for key, value in self.colours.items()}
        return Theme(name, self.dark, colours, no_colour=bool(os.environ.get("NO_COLOR")))


@dataclass(frozen=True)
class ThemeFiles:
    themes: dict[str, Theme]
    broken: dict[str, StepwatchError]

    @classmethod
    def read(cls) -> Self:
        """Reads all themes. The user's file takes the place of a shipped one of its name."""
        bases = {name: _read_file(shipped("themes") / f"{name}.toml", {}) for name in SHIPPED}
        written = dict(bases)
        broken = {}
        for path in _own_files():
            name = one_line(path.stem, 60)
            try:
                written[name] = _read_file(path, bases)
            except StepwatchError as error:
                broken[name] = error
        return cls({name: one.resolve(name) for name, one in written.items()}, broken)

    def chosen(self) -> str:
        """The name of the last choice on screen, unless the config has named another since."""
        names = [*self.themes, *self.broken]
        ui = config_table("ui")
        configured = _configured_name(ui, names)
        kept = _kept_choice()
        if kept.get("configured") == ui.text("theme").strip() and kept.get("chosen") in names:
            return str(kept["chosen"])
        return configured


def _configured_name(ui: Table, names: list[str]) -> str:
    """The theme that the config names, or else the usual one. Raises if there is no such."""
    written = ui.text("theme").strip()
    if not written:
        return SHIPPED[0]
    for name in (written, written.lower()):
        if name in names:
            return name
    near = get_close_matches(written.lower(), names, 1)
    hint = f'did you mean "{near[0]}"?' if near else f"the themes are {', '.join(names)}"
    raise ui.error("theme", f'unknown theme "{one_line(written, 60)}"', hint)


def own_folder() -> Path:
    return config_path().parent / "themes"


def keep_choice(name: str) -> None:
    choice = {"chosen": name, "configured": config_table("ui").text("theme").strip()}
    state_home().mkdir(0o700, parents=True, exist_ok=True)
    _choice_file().write_text(json.dumps(choice))


def _choice_file() -> Path:
    return state_home() / "theme.json"


def _kept_choice() -> dict[str, Any]:
    with suppress(StepwatchError, ValueError, RecursionError):  # Damage costs only the choice.
        kept = json.loads(read_bytes(_choice_file()) or b"{}")
        if isinstance(kept, dict):
            return kept
    return {}


def _own_files() -> list[Path]:
    """Lists the user's themes, but no hidden file: editors and macOS put theirs beside them."""
    with suppress(OSError):
        files = sorted(own_folder().iterdir())
        return [f for f in files if f.suffix.lower() == ".toml" and not f.name.startswith(".")]
    return []


def _read_file(path: Path, bases: dict[str, _ThemeFile]) -> _ThemeFile:
    file = TomlFile.read(path)
    if file is None:
        raise StepwatchError(f"{path} leads to no file", "mend the link, or remove it")
    top = file.top(("base", "dark", *SECTIONS))
    if path.stem in bases:
        usual_base = path.stem
    elif top.flag("dark", True):
        usual_base = "dark"
    else:
        usual_base = "light"
    base = bases.get(top.choice("base", SHIPPED) or usual_base, _ThemeFile())
    tables = [top.table(section, keys) for section, keys in SECTIONS.items()]
    colours = {key: _parse_colour(table, key) for table in tables for key in table.data}
    return _ThemeFile(top.flag("dark", base.dark), base.colours | colours)


def _parse_colour(table: Table, key: str) -> str:
    text = table.text(key).strip().lower()
    if text in _MAIN_COLOURS and key not in _MAIN_COLOURS:
        return text
    with suppress(ColorParseError, ValueError, OverflowError):
        colour = Color.parse(text)
        if colour.a == 1 and colour.ansi is None:
            return colour.clamped.hex6.lower()
    hint = 'write it as "#rrggbb", or as a CSS name such as "teal"'
    raise table.error(key, f'"{one_line(text, 40)}" is not a solid colour', hint)
