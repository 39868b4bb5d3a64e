"""The row of tabs. Each says the one thing about its pane that cannot wait."""

from rich.text import Text

from stepwatch.model.states import State
from stepwatch.model.verdicts import Verification
from stepwatch.model.words import VERDICT_SIGNS
from stepwatch.ui.bars.bar import clicks
from stepwatch.ui.keys.keymap import shown
from stepwatch.ui.panes.area import AGENT, DIFF, STEPS, VERIFY
from stepwatch.ui.themes.theme import Palette, verdict_colour

_ACTIONS = {STEPS: "steps_pane", DIFF: "diff_pane", VERIFY: "verify_pane", AGENT: "agent"}


def tabs(
    names: tuple[str, ...],
    front: str,
    verification: Verification | None,
    state: State,
    palette: Palette,
) -> Text:
    """`verification` is that of the selected row's own files."""
    signs = {AGENT: ("? asks", "bad")} if state == State.WAITING else {}
    if verification and verification.verdict:
        signs[VERIFY] = VERDICT_SIGNS[verification.verdict], verdict_colour(verification.verdict)
    elif verification and verification.running:
        signs[VERIFY] = "…", "accent"
    text = Text(" ")
    for name in names:
        action, (sign, colour) = _ACTIONS[name], signs.get(name, ("", "text"))
        title, sign = f" {name.title()}", f" {sign}" if sign else ""
        if name == front:  # The brackets are for a terminal with no colours.
            tab = Text().append(f"[{shown(action)}{title}{sign}]", palette.chip("accent"))
        else:
            tab = Text(" ").append(shown(action), palette.ink("accent", bold=True))
            tab.append(title, palette.ink("text"))
            tab.append(f"{sign} ", palette.ink(colour, bold=True))
        tab.stylize(clicks(action))
        text += tab + Text(" ")
    return text
