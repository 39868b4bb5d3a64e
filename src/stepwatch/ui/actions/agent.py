"""The actions that hold and steer the agent."""

import os
from pathlib import Path

from stepwatch.errors import StepwatchError
from stepwatch.model.calls import Call
from stepwatch.model.findings import SIGN_OFF
from stepwatch.model.states import Mode
from stepwatch.model.text import one_line
from stepwatch.runs import requests as rq
from stepwatch.ui.actions.action import (
    ENDED,
    HELD,
    IN_DIFF,
    IN_VERIFY,
    LIVE,
    REPLAY,
    action,
)
from stepwatch.ui.actions.requirements import (
    needs_agent,
    needs_checkpoints,
    needs_terminal,
    refuse_if_hasty,
)
from stepwatch.ui.actions.rolling_back import take_run_up
from stepwatch.ui.actions.under_cursor import file_to_edit, project_root
from stepwatch.ui.cockpit import Cockpit
from stepwatch.ui.dialogs.questions import AskDialog
from stepwatch.ui.external_programs import editor_command, require_program, run_in_terminal
from stepwatch.ui.panes.area import Pane
from stepwatch.ui.sentences import capitalised

GROUP = "The agent"


def _needs_agent_or_replay(cockpit: Cockpit) -> str | None:
    if cockpit.connection.is_replay:
        return None
    return needs_agent(cockpit)


def _pause_label(cockpit: Cockpit) -> str:
    status = cockpit.run.status
    if cockpit.connection.is_replay:
        return "stop" if cockpit.player.is_playing else "play"
    if not status.in_control:
        return ""
    if not status.paused:
        return "pause"
    if status.question:
        return "allow once"
    return "sign off" if status.rule == SIGN_OFF else "go on"


@action(
    "pause",
    "space",
    "hold the agent, or let it go on",
    disabled=_needs_agent_or_replay,
    bar={LIVE: 10, HELD: 10, REPLAY: 10, IN_DIFF: 10, IN_VERIFY: 10},
    label=_pause_label,
)
async def pause(cockpit: Cockpit) -> None:
    if cockpit.connection.is_replay:
        cockpit.player.toggle()
    elif cockpit.run.status.paused:
        refuse_if_hasty(cockpit)
        await _resume(cockpit, "")
    else:
        await cockpit.connection.ask(rq.PauseAgent(), str)


async def _resume(cockpit: Cockpit, note: str) -> None:
    message = await cockpit.connection.ask(rq.Resume(note), str)
    cockpit.selection.follow_run()
    if message != "handed back":
        cockpit.notices.show(capitalised(message))


@action(
    "step",
    "n",
    "let exactly one call through",
    disabled=_needs_agent_or_replay,
    bar={LIVE: 30, HELD: 20},
    label=lambda cockpit: "step" if cockpit.run.status.in_control else "",
)
async def step(cockpit: Cockpit) -> None:
    if cockpit.connection.is_replay:
        cockpit.player.hop(1)
        return
    refuse_if_hasty(cockpit)
    item = cockpit.selection.item
    call_id = item.id if isinstance(item, Call) else None
    await cockpit.connection.ask(rq.StepOnce(call_id), str)


def _needs_hooks(cockpit: Cockpit) -> str | None:
    if cockpit.connection.is_live and cockpit.run.status.approximate:
        return "This agent has no hooks, so no call of its can be denied"
    return needs_agent(cockpit)


@action("deny", "d", "refuse the pending call", disabled=_needs_hooks, bar={HELD: 30})
async def deny(cockpit: Cockpit) -> None:
    call = _call_to_deny(cockpit)
    question = f"{one_line(call.tool)} {call.summary}\n\nWhy? The agent reads this."
    reason = await cockpit.app.push_screen_wait(AskDialog("Deny", question, "deny"))
    if reason is not None:
        await cockpit.connection.ask(rq.Deny(call.id, reason), str)


def _call_to_deny(cockpit: Cockpit) -> Call:
    """The selected call, else the one that a gate asks about, else the first that is pending."""
    status = cockpit.run.status
    if not status.pending:
        hint = f"{cockpit.keymap.shown('pause')} holds the agent at its next one"
        raise StepwatchError("No call is pending", hint)
    if isinstance(cockpit.selection.item, Call):
        return cockpit.selection.item
    for call in status.pending:
        if call.id == status.question:
            return call
    return status.pending[0]


def _hand_back_label(cockpit: Cockpit) -> str:
    run = cockpit.run
    if run.status.approximate:
        return ""
    if cockpit.connection.is_live:
        return "hand back" if run.status.in_control else ""
    return "take up" if run.info.rewinds else ""


@action(
    "hand_back",
    "h",
    "hand back, or take an ended run up",
    disabled=needs_checkpoints,
    bar={LIVE: 90, HELD: 40, ENDED: 30},
    label=_hand_back_label,
)
async def hand_back(cockpit: Cockpit) -> None:
    status = cockpit.run.status
    if not cockpit.connection.is_live:
        await take_run_up(cockpit)
        return
    if status.approximate:  # No note would reach it.
        await _resume(cockpit, "")
        return
    if status.question or status.rule == SIGN_OFF:
        question = "With a note, nothing is approved: the agent reads it, and goes on from there."
    else:
        question = "A note for the agent, if you like. It also hears what you changed."
    note = await cockpit.app.push_screen_wait(AskDialog("Hand back", question, "go on"))
    if note is not None:
        await _resume(cockpit, note)


@action("agent", "a", "type in the agent's pane", disabled=needs_terminal, bar={LIVE: 100})
def enter_agent(cockpit: Cockpit) -> None:
    cockpit.panes.activate(Pane.AGENT)


@action("leave_agent", "ctrl+]", "leave the agent's pane")
def leave_agent(cockpit: Cockpit) -> None:
    cockpit.panes.back_to_steps()


@action(
    "editor",
    "e",
    "hold, and open the line in $EDITOR",
    bar={HELD: 60, IN_DIFF: 20, IN_VERIFY: 40},
    label="edit",
)
async def open_editor(cockpit: Cockpit) -> None:
    argv = editor_command(*await file_to_edit(cockpit))
    exit_code = await _hold_and_run(cockpit, argv, "$EDITOR")
    if exit_code:
        name = one_line(os.path.basename(argv[0]), 40)
        problem = f"The editor {name} ended with exit code {exit_code}"
        raise StepwatchError(problem, "What it printed shows after a quit")


@action("shell", "s", "hold, and open a shell", disabled=needs_checkpoints, bar={HELD: 70})
async def open_shell(cockpit: Cockpit) -> None:
    shell = os.environ.get("SHELL") or "/bin/sh"
    await _hold_and_run(cockpit, [shell], "$SHELL", "stepwatch: `exit` goes back.")


async def _hold_and_run(
    cockpit: Cockpit, argv: list[str], variable: str, greeting: str = ""
) -> int:
    """Holds the agent, and runs the program that `variable` names. Returns its exit code."""
    root = project_root(cockpit.connection)
    assert root
    require_program(argv[0], variable)  # Before the agent is held for nothing.
    if cockpit.connection.can_pause:
        await cockpit.connection.ask(rq.PauseAgent(), str)
    return run_in_terminal(cockpit.app.terminal, argv, root, greeting)


def _needs_watched_agent(cockpit: Cockpit) -> str | None:
    if cockpit.run.info.mode == Mode.WATCH and cockpit.connection.is_live:
        return None
    return "Hooks need installing only for an agent that is being watched"


def _install_hooks_label(cockpit: Cockpit) -> str:
    status = cockpit.run.status
    if status.in_control or status.awaits_restart or status.approximate:
        return ""
    return "install hooks"


@action(
    "install_hooks",
    "i",
    "take control of a watched agent",
    disabled=_needs_watched_agent,
    bar={LIVE: 9},
    label=_install_hooks_label,
)
async def install_hooks(cockpit: Cockpit) -> None:
    info = cockpit.run.info
    file = Path(await cockpit.connection.ask(rq.SwitchHooks(True), str))
    words = "Hooks installed."
    if file.is_relative_to(info.project):
        words += f" Keep {one_line(file.name)} out of your commits."
    cockpit.notices.show(f"{words} `stepwatch hooks remove {one_line(info.agent)}` takes them out.")
