"""Why a key can do nothing in this kind of run. The key bar leaves such keys out."""

from stepwatch.model.states import Mode
from stepwatch.ui.connection import Link
from stepwatch.ui.keys.keymap import shown

_NEED_AN_AGENT = {"deny", "limits", "mute", "send_evidence", "pause", "step"}
_NEED_CHECKPOINTS = {
    *("checkpoint", "roll_back", "roll_back_to_green", "revert", "undo", "restore", "hand_back"),
    *("verify", "stop_checks", "edit_checks", "add_check", "bisect", "accept", "shell"),
}
_OF_A_RECORD = {"widen", "verify_pane", "open_failure"}
_NEED_A_TERMINAL = {"agent", "zoom_agent"}
_NEED_A_REPLAY = {"faster", "slower"}
_PLAY = {"pause", "step"}
"""In a replay these move through the recording."""


def obstacle(link: Link, action: str) -> str | None:
    run = link.run
    if action in _NEED_AN_AGENT and not (link.is_live or (link.is_replay and action in _PLAY)):
        why = "this is a replay" if link.is_replay else "this run has ended"
        can_go_on = link.project and run.info.rewinds
        onward = f"{shown('hand_back')} takes it up" if can_go_on else "`stepwatch run` starts one"
        return f"That needs a live agent, and {why}. {onward}"
    is_raw = run.info.mode == Mode.SESSION and not link.is_live
    lacks_checkpoints = action in _NEED_CHECKPOINTS and link.project is None
    if lacks_checkpoints or (is_raw and action in _OF_A_RECORD):
        what = "A raw session" if is_raw else "This recording"
        return f"{what} has no checkpoints. A run under `stepwatch run` has them"
    if action in _NEED_CHECKPOINTS and link.loading is not None:
        return "The run is still being read. Try again in a moment"
    if action in _NEED_A_TERMINAL and not link.has_terminal:
        return "There is an agent pane only under `stepwatch run`"
    if action in _NEED_A_REPLAY and not link.is_replay:
        return "Only a replay has a speed. `stepwatch replay` plays this run"
    if action == "deny" and run.status.approximate:
        return "This agent has no hooks, so no call of its can be denied"
    if action == "tag" and link.project is None:
        return "Tags are kept only in a run that stepwatch recorded"
    if action == "install_hooks" and not (run.info.mode == Mode.WATCH and link.is_live):
        return "Hooks need installing only for an agent that is being watched"
    return None
