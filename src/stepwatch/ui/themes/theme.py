"""A theme's colours: as Textual's variables, and as styles for the panes' own lines."""

from dataclasses import dataclass

from rich.style import Style
from textual.theme import Theme as TextualTheme

from stepwatch.model.states import State
from stepwatch.model.verdicts import Verdict

STATE_CHIPS = {
    State.RUNNING: ("▶ RUNNING", "accent"),
    State.PAUSING: ("◐ PAUSING", "warn"),
    State.HELD: ("‖ HELD", "warn"),
    State.WAITING: ("? WAITING", "bad"),
    State.IDLE: ("● IDLE", "muted"),
    State.NONE: ("■ ENDED", "muted"),
}
"""The words for each state, and the name of their colour."""
_MARKED = Style(underline=True, bold=True)
_WITHOUT_COLOUR = {
    "muted": Style(dim=True),
    "selection": Style(reverse=True),
    "match": Style(reverse=True, underline=True),
    "added_word": _MARKED,
    "removed_word": _MARKED,
}


@dataclass(frozen=True)
class Theme:
    name: str
    dark: bool
    colours: dict[str, str]
    no_colour: bool = False
    """Under `NO_COLOR`. What a colour alone would tell is then told by the type."""

    def fg(self, name: str, *, bold: bool = False) -> Style:
        """The style for text in a colour."""
        return Style(color=self.colours[name], bold=bold or None) + self._substitute(name)

    def bg(self, name: str) -> Style:
        """The style for text on a colour."""
        return Style(bgcolor=self.colours[name]) + self._substitute(name)

    def chip(self, name: str) -> Style:
        """The style for a word that stands out on a patch of colour."""
        if self.no_colour:
            return Style(reverse=True, bold=True)
        return Style(color=self.colours["background"], bgcolor=self.colours[name], bold=True)

    def _substitute(self, name: str) -> Style | None:
        return _WITHOUT_COLOUR.get(name) if self.no_colour else None

    def for_textual(self) -> TextualTheme:
        colours = self.colours
        return TextualTheme(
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
    """The name of a verdict's colour, which is its own."""
    return verdict.value
