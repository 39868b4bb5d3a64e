"""The keys in force: those of the table, with the user's `[keys]` laid over them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from textual.binding import Binding, BindingType

from stepwatch.errors import StepwatchError
from stepwatch.store.settings import config_table
from stepwatch.store.toml_file import Table
from stepwatch.ui.keys.names import KeyName
from stepwatch.ui.keys.table import TABLE

LEAVE_AGENT = "leave_agent"
"""The one action that works in the agent's pane, and only there."""
_NEED_A_KEY = LEAVE_AGENT, "palette"
_MOVE_IN_PANES = "up", "down", "pageup", "pagedown", "home", "end"


@dataclass(frozen=True)
class Key:
    action: str
    pressed: tuple[KeyName, ...]
    """Empty if the user has taken them all away."""
    help: str

    @property
    def names(self) -> list[str]:
        """Textual's."""
        return [name for key in self.pressed for name in key.names]

    @property
    def shown(self) -> str:
        return self.pressed[0].shown if self.pressed else ""


USUAL = {
    action: Key(action, tuple(map(KeyName.parse, written.split())), help)
    for group in TABLE.values()
    for action, (written, help) in group.items()
}
KEYS = dict(USUAL)
"""Those in force, once `put_in_force` has run."""


def bindings() -> list[BindingType]:
    """With priority, since a scrolling pane would otherwise take the arrows and Tab."""
    keys = (key for key in USUAL.values() if key.action != LEAVE_AGENT)
    return [Binding(",".join(k.names), k.action, id=k.action, priority=True) for k in keys]


def keymap() -> dict[str, str]:
    """What Textual lays over `bindings`. It has no way to say "no key" but to name none that is."""
    return {a: ",".join(key.names) or "unbound" for a, key in KEYS.items() if key != USUAL[a]}


def shown(action: str) -> str:
    """The key that text on screen must name. For an action with none, it is the palette's."""
    return KEYS[action].shown or KEYS["palette"].shown


def put_in_force() -> None:
    """Reads the config, and raises if its keys cannot be used."""
    table = config_table("keys", tuple(USUAL))
    keys = USUAL | {action: _remapped(USUAL[action], table) for action in table.data}
    _refuse_clashes(table, keys)
    KEYS.update(keys)


def _remapped(usual: Key, table: Table) -> Key:
    action, pressed = usual.action, []
    value = table.data[action]
    for text in [str(value)] if type(value) is int else filter(None, table.texts(action)):
        try:
            pressed.append(key := KeyName.parse(text))
        except StepwatchError as error:
            raise table.error(action, error.message, error.hint, text) from None
        if action == LEAVE_AGENT and key.is_for_typing:
            problem = f'the agent needs "{key.shown}", so it cannot leave its pane'
            raise table.error(action, problem, 'try "ctrl+g" or "f12"', text)
        if key.names[0] in _MOVE_IN_PANES:
            problem = f'"{key.shown}" already moves in every pane'
            raise table.error(action, problem, "choose another key", text)
    if not pressed and action in _NEED_A_KEY:
        raise table.error(action, f'"{action}" needs a key', f'its usual one is "{usual.shown}"')
    return replace(usual, pressed=tuple(dict.fromkeys(pressed)))


def _refuse_clashes(table: Table, keys: Mapping[str, Key]) -> None:
    outside = {action: key for action, key in keys.items() if action != LEAVE_AGENT}
    for action in reversed(table.data):
        for other in outside if action in outside else ():
            shared = [key for key in keys[action].pressed if key in keys[other].pressed]
            if shared and other != action:
                problem = f'"{shared[0].shown}" is the key of both {action} and {other}'
                way_out = f", or none with: {other} = []" * (other not in _NEED_A_KEY)
                raise table.error(action, problem, f"give {other} another key{way_out}")
