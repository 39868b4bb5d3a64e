"""A theme's colours: as Textual's variables, and as styles for the panes' own lines."""

from dataclasses import dataclass

from rich.style import Style
from textual.theme import Theme

from stepwatch.model.verdicts import Verdict

_MARKED = Style(underline=True, bold=True)
_WITHOUT_COLOUR = {
    "muted": Style(dim=True),
    "selection": Style(reverse=True),
    "match": Style(reverse=True, underline=True),
    "added_word": _MARKED,
    "removed_word": _MARKED,
}


@dataclass(frozen=True)
class Palette:
    name: str
    dark: bool
    colours: dict[str, str]
    plain: bool = False
    """Under `NO_COLOR`. What a background alone would tell is then told by the type."""

    def ink(self, name: str, *, bold: bool = False) -> Style:
        return Style(color=self.colours[name], bold=bold or None) + self._instead(name)

    def paper(self, name: str) -> Style:
        return Style(bgcolor=self.colours[name]) + self._instead(name)

    def chip(self, name: str) -> Style:
        if self.plain:
            return Style(reverse=True, bold=True)
        return Style(color=self.colours["background"], bgcolor=self.colours[name], bold=True)

    def _instead(self, name: str) -> Style | None:
        return _WITHOUT_COLOUR.get(name) if self.plain else None

    def for_textual(self) -> Theme:
        colours = self.colours
        return Theme(
            "stepwatch",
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
                "selection": colours["selection"],
                "input-selection-background": colours["selection"],
                "scrollbar": colours["border"],
                "scrollbar-hover": colours["muted"],
                "scrollbar-active": colours["accent"],
                "scrollbar-background": colours["background"],
                "scrollbar-background-hover": colours["background"],
                "scrollbar-background-active": colours["background"],
            },
        )


def verdict_colour(verdict: Verdict) -> str:
    """Each has a colour of its own name."""
    return verdict.value
