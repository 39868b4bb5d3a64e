"""What the hold says of the agent, as hooks and other signs of it come in."""

from pathlib import Path

import pytest

from stepwatch.agents.hooks import Moment
from stepwatch.model.calls import Action, Call
from stepwatch.model.findings import FOLDER_GONE, Finding, Level
from stepwatch.model.states import State
from stepwatch.model.words import PAUSED_BY_USER
from stepwatch.supervisor.hold import events
from stepwatch.supervisor.hold.state import RunTraits
from tests.supervisor.scene import ASK, HEADLESS, IN_A_PANE, Scene

PAUSE, STEP, OVER = events.PauseAsked(), events.StepAsked(), events.TurnOver()
ASKS, STOPPED = events.AgentAsks("May I?"), events.ProcessesStopped()
SEEN = events.CallSeen(Call("seen", "Bash", Action.COMMAND, "make"))
LOOP = Finding("loop", Level.HOLD, None, "it goes round in circles")
WATCHED, NO_HOOKS = RunTraits(owns_agent=False), RunTraits(has_hooks=False)
SILENT = RunTraits(has_own_ui=True, is_silent_until_prompted=True)
CALL = Moment.BEFORE_CALL


def after(traits, *happenings):
    """Gives a scene after these events, and hooks at these moments."""
    scene = Scene(traits)
    for each in happenings:
        if each == CALL:
            scene.call()
        elif isinstance(each, Moment):
            scene.hook(each, text="Sure?")
        else:
            scene.send(each)
    return scene


def looked_up(are_installed=True, **fields):
    return events.HooksLookedUp(are_installed, **fields)


@pytest.mark.parametrize(
    ("traits", "happenings", "state", "reason"),
    [
        (IN_A_PANE, [], State.RUNNING, ""),
        (IN_A_PANE, [OVER], State.IDLE, ""),
        (IN_A_PANE, [OVER, events.TurnBegan()], State.RUNNING, ""),
        (IN_A_PANE, [OVER, SEEN], State.RUNNING, ""),
        (IN_A_PANE, [Moment.TURN_FAILED], State.IDLE, ""),
        (IN_A_PANE, [Moment.TURN_END, Moment.PROMPT], State.RUNNING, ""),
        (IN_A_PANE, [Moment.TURN_END, Moment.AFTER_CALL], State.IDLE, ""),
        (IN_A_PANE, [Moment.TURN_END, CALL, events.StepsSaved(("call-2",))], State.RUNNING, ""),
        (IN_A_PANE, [Moment.BEFORE_REQUEST], State.RUNNING, ""),
        (IN_A_PANE, [events.AgentKilled()], State.IDLE, ""),
        # Until its first hook, whether a new process is at work is a guess.
        (IN_A_PANE, [OVER, events.AgentStarted()], State.RUNNING, ""),
        (IN_A_PANE, [events.AgentStarted(), events.HookHeard()], State.IDLE, ""),
        (HEADLESS, [events.AgentStarted(), events.HookHeard()], State.RUNNING, ""),
        (WATCHED, [OVER, events.HookHeard()], State.IDLE, ""),
        (SILENT, [events.AgentStarted()], State.IDLE, ""),
        (SILENT, [events.AgentStarted(with_prompt=True)], State.RUNNING, ""),
        (IN_A_PANE, [events.ConversationRewound(Path("x")), events.AgentStarted()], State.IDLE, ""),
        # Its own questions.
        (IN_A_PANE, [ASKS], State.WAITING, "May I?"),
        (IN_A_PANE, [Moment.ASKING], State.WAITING, "Sure?"),
        (IN_A_PANE, [Moment.ASKING, ASKS], State.WAITING, "Sure?"),
        (IN_A_PANE, [CALL, ASKS, Moment.ASKING], State.WAITING, "May I?"),
        (IN_A_PANE, [ASKS, events.AgentAnswered()], State.RUNNING, ""),
        (IN_A_PANE, [Moment.ASKING, Moment.ANSWERED], State.RUNNING, ""),
        (IN_A_PANE, [Moment.ASKING, Moment.AFTER_CALL], State.RUNNING, ""),
        (IN_A_PANE, [Moment.ASKING, Moment.AFTER_BATCH], State.RUNNING, ""),
        (IN_A_PANE, [Moment.ASKING, Moment.BEFORE_REQUEST], State.RUNNING, ""),
        (IN_A_PANE, [CALL, Moment.ASKING, Moment.BEFORE_REQUEST], State.WAITING, "Sure?"),
        # Pauses.
        (IN_A_PANE, [OVER, PAUSE], State.HELD, PAUSED_BY_USER),
        (IN_A_PANE, [PAUSE, STEP], State.PAUSING, "the next call may run"),
        (IN_A_PANE, [OVER, STEP], State.IDLE, "the next call may run"),
        (IN_A_PANE, [PAUSE, events.PauseLifted()], State.RUNNING, ""),
        (IN_A_PANE, [events.FindingUrgent(LOOP), CALL], State.HELD, LOOP.message),
        (IN_A_PANE, [events.WarningFound(LOOP)], State.RUNNING, ""),
        (NO_HOOKS, [PAUSE], State.PAUSING, "it is stopped again"),
        (NO_HOOKS, [PAUSE, STOPPED], State.HELD, PAUSED_BY_USER),
        (NO_HOOKS, [PAUSE, STOPPED, events.ProcessesContinued()], State.PAUSING, "it is stopped"),
        # Whether a watched agent can be held.
        (WATCHED, [looked_up(False), OVER, PAUSE], State.IDLE, "no hooks reach"),
        (WATCHED, [looked_up(awaits_restart=True)], State.RUNNING, "the hooks are installed"),
        (WATCHED, [looked_up(False), PAUSE, CALL], State.HELD, PAUSED_BY_USER),
        (WATCHED, [looked_up(ready_at=2000), OVER, PAUSE], State.PAUSING, "the agent is still"),
        (WATCHED, [looked_up(ready_at=500), OVER, PAUSE], State.HELD, PAUSED_BY_USER),
    ],
)
def test_the_state_and_its_reason(traits, happenings, state, reason):
    status = after(traits, *happenings).status
    assert status.state == state
    assert status.reason.startswith(reason) if reason else status.reason == ""


@pytest.mark.parametrize(
    ("traits", "happenings", "is_users_turn"),
    [
        (IN_A_PANE, [], False),
        (IN_A_PANE, [OVER], True),
        (IN_A_PANE, [PAUSE], True),
        (IN_A_PANE, [STEP], False),
        (IN_A_PANE, [CALL, PAUSE], False),
        (RunTraits(starts_calls_together=True), [CALL, PAUSE, CALL], True),
        (NO_HOOKS, [PAUSE], False),
        (NO_HOOKS, [SEEN, PAUSE, STOPPED], True),
    ],
)
def test_edits_are_the_users_only_while_the_agent_cannot_make_them(
    traits, happenings, is_users_turn
):
    assert after(traits, *happenings).state.is_users_turn == is_users_turn


@pytest.mark.parametrize(
    ("traits", "happenings", "needs_stopping"),
    [
        (NO_HOOKS, [], False),
        (NO_HOOKS, [PAUSE], True),
        (NO_HOOKS, [PAUSE, events.RunEnding(events.EndKind.HALT)], False),
        (IN_A_PANE, [PAUSE], False),
        (RunTraits(owns_agent=False, has_hooks=False), [PAUSE], False),
    ],
)
def test_only_the_processes_of_an_own_agent_with_no_hooks_are_stopped(
    traits, happenings, needs_stopping
):
    assert after(traits, *happenings).state.needs_processes_stopped == needs_stopping


@pytest.mark.parametrize(("traits", "rule"), [(HEADLESS, FOLDER_GONE), (IN_A_PANE, "")])
def test_a_headless_run_ends_when_its_folder_has_gone(traits, rule):
    state = after(traits, CALL, PAUSE, events.FolderGone()).state
    assert (state.rule, state.is_held_for_good) == (rule, bool(rule))


def test_a_rule_does_not_end_a_run_that_somebody_can_hand_back():
    assert not after(IN_A_PANE, events.FindingUrgent(LOOP)).state.is_held_for_good


def test_a_pause_keeps_the_reason_of_the_rule_that_holds():
    status = after(IN_A_PANE, events.FindingUrgent(LOOP), PAUSE, CALL).status
    assert (status.rule, status.reason) == ("loop", LOOP.message)


def test_the_status_names_the_call_that_a_gate_asks_about():
    scene = Scene()
    asked = scene.hooks[scene.call(ruling=ASK)].call
    assert scene.status.question == asked.id


def test_a_call_that_is_seen_again_is_one_step():
    scene = after(IN_A_PANE, SEEN, SEEN)
    assert len(scene.state.running) == 1
    scene.end_calls()
    scene.send(SEEN)
    assert (scene.state.running, len(scene.run.steps)) == ((), 1)


def test_the_session_is_kept_for_a_rewind():
    scene = after(IN_A_PANE, events.SessionChanged(Path("session.jsonl")))
    assert scene.state.session == Path("session.jsonl")
