"""Themes: small TOML files, as Textual's variables and as styles for the panes' own lines."""

import tomllib
from dataclasses import dataclass

from rich.style import Style
from textual.theme import Theme

from stepwatch.model.verdicts import Verdict
from stepwatch.shipped import shipped


@dataclass(frozen=True)
class Palette:
    name: str
    dark: bool
    colours: dict[str, str]

    def ink(self, name: str, *, bold: bool = False) -> Style:
        return Style(color=self.colours[name], bold=bold or None)

    def paper(self, name: str) -> Style:
        return Style(bgcolor=self.colours[name])

    def chip(self, name: str) -> Style:
        return Style(color=self.colours["background"], bgcolor=self.colours[name], bold=True)

    def for_textual(self) -> Theme:
        colours = self.colours
        return Theme(
            f"stepwatch-{self.name}",
            primary=colours["accent"],
            foreground=colours["text"],
            background=colours["background"],
            surface=colours["panel"],
            panel=colours["panel"],
            success=colours["good"],
            warning=colours["warn"],
            error=colours["bad"],
            dark=self.dark,
            variables={
                "border-blurred": colours["border"],
                "text-muted": colours["muted"],
                "scrollbar": colours["border"],
                "scrollbar-background": colours["background"],
            },
        )


def verdict_colour(verdict: Verdict) -> str:
    return {Verdict.PASS: "good", Verdict.FAIL: "bad"}.get(verdict, "warn")


def load_palettes() -> list[Palette]:
    palettes = []
    for file in sorted(shipped("themes").glob("*.toml")):
        data = tomllib.loads(file.read_text(encoding="utf-8"))
        colours = data["colours"] | data["diff"] | data["syntax"]
        palettes.append(Palette(file.stem, data["dark"], colours))
    return palettes
