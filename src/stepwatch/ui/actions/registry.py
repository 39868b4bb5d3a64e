"""Finds every action. The help and the manual list them in this order."""

from types import MappingProxyType, ModuleType

from stepwatch.ui.actions import (
    agent,
    always,
    checkpoints,
    checks,
    moving,
    panes,
    replay,
    row,
    rules,
    searching,
)
from stepwatch.ui.actions.action import KeyAction
from stepwatch.ui.keys.keymap import KeyBinding, Keymap

GROUPS = agent, rules, checkpoints, checks, moving, searching, row, panes, replay, always


def _actions_in(module: ModuleType) -> list[KeyAction]:
    return [value for value in vars(module).values() if isinstance(value, KeyAction)]


ACTIONS = MappingProxyType(
    {action.name: action for module in GROUPS for action in _actions_in(module)}
)
USUAL_KEYMAP = Keymap(
    KeyBinding(action.name, action.keys, action.help, module.GROUP)
    for module in GROUPS
    for action in _actions_in(module)
)
