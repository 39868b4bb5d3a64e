"""Keys as text that can be clicked, and which of them the key bar offers."""

from collections.abc import Iterable

from rich.cells import cell_len
from rich.text import Text

from stepwatch.model.findings import SIGN_OFF
from stepwatch.model.states import State
from stepwatch.ui.bars.bar import clicks
from stepwatch.ui.connection import Link
from stepwatch.ui.keys.keymap import KEYS, shown
from stepwatch.ui.obstacles import obstacle
from stepwatch.ui.panes.area import DIFF, VERIFY
from stepwatch.ui.themes.theme import Palette

Keys = tuple[tuple[str, str], ...]
"""Actions, each with its words."""

_LOOKING = "palette next_change next_failure copy filter widen zoom"
_LIVE = (
    "install_hooks pause step verify roll_back search checkpoint undo hand_back agent"
    f" {_LOOKING} limits"
)
_HELD = f"pause step deny hand_back roll_back editor shell verify search checkpoint undo {_LOOKING}"
_ENDED = f"verify roll_back hand_back search undo checkpoint {_LOOKING} jump"
_REPLAY = (
    "pause back forth search next_change next_failure next_finding jump filter faster"
    " slower verify copy widen zoom palette tag"
)
_IN_PANES = {
    DIFF: "pause editor next_change next_file copy split search widen zoom next_pane palette",
    VERIFY: "pause verify open_failure editor copy bisect edit_checks search zoom palette",
}

_LABELS = {
    "editor": "edit",
    "open_failure": "output",
    "bisect": "culprit",
    "edit_checks": "checks",
    "palette": "commands",
    "help": "keys",
}


def key_text(keys: Keys, palette: Palette) -> Text:
    text = Text()
    for action, words in keys:
        text.append(f" {shown(action)} ", palette.ink("accent", bold=True) + clicks(action))
        text.append(f"{words} ", palette.ink("text") + clicks(action))
    return text


def labelled(actions: Iterable[str]) -> Keys:
    """Most go by their name."""
    return tuple(
        (action, _LABELS.get(action) or action.removeprefix("next_").replace("_", " "))
        for action in actions
    )


def offered(link: Link, pane: str, *, playing: bool) -> Keys:
    """The most useful first."""
    status = link.run.status
    live = _HELD if status.state == State.HELD else _LIVE
    order = _IN_PANES.get(pane, _REPLAY if link.is_replay else live if link.is_live else _ENDED)
    go_on = "allow once" if status.question else "sign off" if status.rule == SIGN_OFF else "go on"
    words = {"pause": go_on} if status.paused else {}
    if not link.is_live:
        words = {"pause": "stop" if playing else "play", "hand_back": "take up"}
    actions = (action for action in order.split() if _is_of_use(link, action))
    return tuple((action, words.get(action, label)) for action, label in labelled(actions))


def _is_of_use(link: Link, action: str) -> bool:
    run = link.run
    if obstacle(link, action) or not KEYS[action].pressed:
        return False
    if link.is_live and not run.status.in_control and action in ("pause", "step", "hand_back"):
        return False
    if action == "install_hooks":
        return not (run.status.in_control or run.status.awaits_restart or run.status.approximate)
    if action == "hand_back":
        return not run.status.approximate and (link.is_live or run.info.rewinds)
    return action != "undo" or bool(run.rollbacks)


def as_many_as_fit(keys: Keys, width: int) -> Keys:
    fitting: Keys = ()
    for action, words in keys:
        if (length := cell_len(f" {shown(action)} {words} ")) <= width:
            fitting, width = (*fitting, (action, words)), width - length
    return fitting
