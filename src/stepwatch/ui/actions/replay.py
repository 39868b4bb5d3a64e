"""The actions that set a replay's speed."""

from stepwatch.ui.actions.action import REPLAY, action
from stepwatch.ui.cockpit import Cockpit

GROUP = "Replay"


def _needs_replay(cockpit: Cockpit) -> str | None:
    if cockpit.connection.is_replay:
        return None
    return "Only a replay has a speed. `stepwatch replay` plays this run"


@action("faster", "+ =", "play faster", disabled=_needs_replay, bar={REPLAY: 100})
def faster(cockpit: Cockpit) -> None:
    cockpit.player.multiply_speed(2)


@action("slower", "-", "play more slowly", disabled=_needs_replay, bar={REPLAY: 110})
def slower(cockpit: Cockpit) -> None:
    cockpit.player.multiply_speed(0.5)
