"""Which keys run which action: the usual ones, with the user's `[keys]` laid over them."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from textual.binding import Binding, BindingType

from stepwatch.errors import StepwatchError
from stepwatch.store.settings import config_table
from stepwatch.store.toml_file import Table
from stepwatch.ui.keys.names import KeyName

_LEAVE_AGENT = "leave_agent"
"""The one action whose key works in the agent's pane, and only there."""
_NEED_A_KEY = _LEAVE_AGENT, "palette"
_MOVE_IN_PANES = "up", "down", "pageup", "pagedown", "home", "end"


@dataclass(frozen=True)
class KeyBinding:
    """An action's keys, and how lists of keys present it."""

    action: str
    keys: tuple[KeyName, ...]
    """Empty if the user has taken them all away."""
    help: str
    group: str

    @property
    def textual_names(self) -> list[str]:
        return [name for key in self.keys for name in key.textual_names]

    @property
    def shown(self) -> str:
        """Its first key, as the screen writes it."""
        return self.keys[0].shown if self.keys else ""


class Keymap:
    def __init__(self, bindings: Iterable[KeyBinding]) -> None:
        self._bindings = {binding.action: binding for binding in bindings}

    def __getitem__(self, action: str) -> KeyBinding:
        return self._bindings[action]

    def __iter__(self) -> Iterator[KeyBinding]:
        return iter(self._bindings.values())

    def shown(self, action: str) -> str:
        """The key that text on screen must name. For an action with none, it is the palette's."""
        return self[action].shown or self["palette"].shown

    def by_group(self) -> dict[str, list[KeyBinding]]:
        groups: dict[str, list[KeyBinding]] = {}
        for binding in self:
            groups.setdefault(binding.group, []).append(binding)
        return groups

    def textual_bindings(self, handler: str) -> list[BindingType]:
        """Bindings that call Textual's action `handler` with the name of ours.

        They have priority, since a scrolling pane would otherwise take the arrows and Tab.
        """
        return [
            Binding(keys, f"{handler}({action!r})", id=action, priority=True)
            for action, keys in self._textual_keys().items()
        ]

    def textual_keymap(self, usual: "Keymap") -> dict[str, str]:
        """What Textual must lay over the bindings of `usual`, to arrive at these keys."""
        changed = self._textual_keys().items() - usual._textual_keys().items()
        return dict(changed)

    def _textual_keys(self) -> dict[str, str]:
        """Each action's keys. Textual cannot say "no key", except by naming one that is none."""
        return {
            binding.action: ",".join(binding.textual_names) or "unbound"
            for binding in self
            if binding.action != _LEAVE_AGENT
        }

    def with_config(self) -> "Keymap":
        """This keymap with the user's keys laid over it. Raises if they cannot be used."""
        table = config_table("keys", tuple(self._bindings))
        remapped = [_remapped(self[action], table) for action in table.data]
        keymap = Keymap([*self, *remapped])
        for binding in reversed(remapped):
            _refuse_clash(binding, keymap, table)
        return keymap


def _remapped(usual: KeyBinding, table: Table) -> KeyBinding:
    action = usual.action
    value = table.data[action]
    texts = [str(value)] if type(value) is int else table.texts(action)
    keys = [_parse_key(text, action, table) for text in texts if text]
    if not keys and action in _NEED_A_KEY:
        raise table.error(action, f'"{action}" needs a key', f'its usual one is "{usual.shown}"')
    return replace(usual, keys=tuple(dict.fromkeys(keys)))


def _parse_key(text: str, action: str, table: Table) -> KeyName:
    try:
        key = KeyName.parse(text)
    except StepwatchError as error:
        raise table.error(action, error.message, error.hint, text) from None
    if action == _LEAVE_AGENT and key.is_for_typing:
        problem = f'the agent needs "{key.shown}", so it cannot leave its pane'
        raise table.error(action, problem, 'try "ctrl+g" or "f12"', text)
    if key.textual_names[0] in _MOVE_IN_PANES:
        problem = f'"{key.shown}" already moves in every pane'
        raise table.error(action, problem, "choose another key", text)
    return key


def _refuse_clash(binding: KeyBinding, keymap: Keymap, table: Table) -> None:
    """Raises if another action has one of these keys. The agent's pane has keys of its own."""
    for other in keymap:
        if other.action == binding.action or _LEAVE_AGENT in (other.action, binding.action):
            continue
        shared = [key for key in binding.keys if key in other.keys]
        if not shared:
            continue
        problem = f'"{shared[0].shown}" is the key of both {binding.action} and {other.action}'
        hint = f"give {other.action} another key"
        if other.action not in _NEED_A_KEY:
            hint += f", or none with: {other.action} = []"
        raise table.error(binding.action, problem, hint)
