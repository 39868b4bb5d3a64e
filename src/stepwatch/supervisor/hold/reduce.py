"""The one function that changes the hold."""

from collections.abc import Callable
from typing import Any

from stepwatch.model import events as ev
from stepwatch.model.calls import MAIN
from stepwatch.model.findings import FOLDER_GONE, PROTECTED_EDITED
from stepwatch.model.run import Run
from stepwatch.model.text import clip
from stepwatch.model.words import NOT_RUN, PAUSED_FOR_ROLLBACK
from stepwatch.supervisor.hold import agent_messages as messages
from stepwatch.supervisor.hold import answers, events, limits, stages, user
from stepwatch.supervisor.hold.calls import STOPPED
from stepwatch.supervisor.hold.effects import Effect
from stepwatch.supervisor.hold.state import HoldState, News
from stepwatch.supervisor.hold.transition import Transition


def reduce(state: HoldState, event: events.HoldEvent, run: Run) -> tuple[HoldState, list[Effect]]:
    """Gives the state after an event, and what has to be done because of it.

    It reads the run, and neither the clock nor the disk. Only a tick lets a call start.
    """
    change = Transition(state, run, event.at)
    _HANDLERS[type(event)](change, event)
    answers.drop_withdrawn_question(change)
    return change.state, change.effects


def _hook_heard(change: Transition, _event: events.HookHeard) -> None:
    state = change.state
    if state.traits.owns_agent and not state.last_hook_at:
        # Until now it was only a guess whether the agent is at work.
        is_at_work = state.started_with_prompt or not state.traits.has_own_ui
        change.update(in_turn=is_at_work, asking=None)
    change.update(
        hooks_work=True, last_hook_at=change.now, hooks_ready_at=0.0, awaits_restart=False
    )


def _prompt_submitted(change: Transition, event: events.PromptSubmitted) -> None:
    """Takes a prompt of the user's own as a hand-back after a rollback or a rule's hold."""
    change.update(restart_from=None)
    state = change.state
    if not event.is_users or state.pause is None:
        return
    if state.pause.reason == PAUSED_FOR_ROLLBACK or (state.rule and not state.pending_calls):
        change.update(pause=None)


def _hook_arrived(change: Transition, event: events.HookArrived) -> None:
    answers.take_hook(change, event.pending)


def _hook_abandoned(change: Transition, event: events.HookAbandoned) -> None:
    pending = change.state.pending_hook(event.id)
    if pending:
        change.withdraw(pending, answers.INTERRUPTED)


def _hook_expired(change: Transition, event: events.HookExpired) -> None:
    pending = change.state.pending_hook(event.id)
    if pending is None:
        return
    if pending.hook.call:
        change.record_refusal(pending.hook.call, f"{NOT_RUN}the hold outlasted its hook.")
    change.withdraw(pending, answers.STILL_HELD)


def _breakpoints_changed(change: Transition, event: events.BreakpointsChanged) -> None:
    for id, breakpoints in event.matching.items():
        change.update_hook(id, breakpoints=breakpoints)


def _hooks_looked_up(change: Transition, event: events.HooksLookedUp) -> None:
    change.update(
        hooks_work=event.are_installed and not event.awaits_restart,
        awaits_restart=event.awaits_restart,
        hooks_ready_at=event.ready_at,
    )


def _hooks_went_silent(change: Transition, event: events.HooksWentSilent) -> None:
    """Gives up a pause that can no longer be kept. The calls that it held do not run."""
    if not change.state.hooks_work:
        return
    for pending in change.state.pending:
        change.withdraw(pending, answers.STILL_HELD)
    change.update(hooks_work=False, in_turn=True, asking=None, pause=None)
    text = f"not in control: the agent {event.evidence}, and its hooks were silent"
    change.record(ev.ControlLost(change.now, text))


def _pause_asked(change: Transition, event: events.PauseAsked) -> None:
    change.pause(event.reason)


def _pause_lifted(change: Transition, _event: events.PauseLifted) -> None:
    change.update(pause=None)


def _news_gathered(change: Transition, event: events.NewsGathered) -> None:
    messages.add_news(change, event.news)


def _call_seen(change: Transition, event: events.CallSeen) -> None:
    change.start_call(event.call)


def _steps_saved(change: Transition, event: events.StepsSaved) -> None:
    state = change.state
    change.update(running=tuple(call for call in state.running if call.id not in event.call_ids))
    if state.traits.stops_processes:  # With no hooks, a single step is over only when it is saved.
        change.use_permit()


def _turn_began(change: Transition, _event: events.TurnBegan) -> None:
    change.update(in_turn=True)


def _turn_over(change: Transition, _event: events.TurnOver) -> None:
    change.end_turn()


def _turn_interrupted(change: Transition, _event: events.TurnInterrupted) -> None:
    for pending in change.state.pending:
        if pending.hook.agent == MAIN:
            change.withdraw(pending, answers.INTERRUPTED)


def _agent_asks(change: Transition, event: events.AgentAsks) -> None:
    change.update(asking=change.state.asking or event.question)


def _agent_answered(change: Transition, _event: events.AgentAnswered) -> None:
    change.update(asking=None)


def _compaction_logged(change: Transition, _event: events.CompactionLogged) -> None:
    if not change.state.reports_compactions:
        answers.restate_task(change)


def _session_changed(change: Transition, event: events.SessionChanged) -> None:
    change.update(session=event.session)
    change.record(ev.SessionFound(change.now, clip(str(event.session))))


def _finding_due(change: Transition, event: events.FindingDue) -> None:
    change.update(due=(*change.state.due, event.finding))


def _finding_urgent(change: Transition, event: events.FindingUrgent) -> None:
    limits.hold_for(change, event.finding)


def _warning_found(change: Transition, event: events.WarningFound) -> None:
    limits.warn(change, event.finding)


def _folder_gone(change: Transition, _event: events.FolderGone) -> None:
    """Turns a headless run's pause into one that ends it, since nothing can be saved any more."""
    if change.state.traits.is_headless:
        change.update_pause(rule=FOLDER_GONE, permits=0)


def _supervision_began(change: Transition, _event: events.SupervisionBegan) -> None:
    limits.start_counting(change)


def _point_reached(change: Transition, event: events.PointReached) -> None:
    stages.find_stage(change, is_task_forgotten=event.is_task_forgotten)


def _run_taken_up(change: Transition, event: events.RunTakenUp) -> None:
    stages.take_up_stage(change, has_note=event.has_note)


def _agent_started(change: Transition, event: events.AgentStarted) -> None:
    state = change.state
    waits_for_prompt = state.traits.is_silent_until_prompted or state.restart_from is not None
    change.update(
        in_turn=event.with_prompt or not waits_for_prompt,
        started_with_prompt=event.with_prompt,
        last_hook_at=0.0,
        # The loops and stalls of an earlier process are over. What it did to the files is not.
        due=tuple(finding for finding in state.due if finding.kind == PROTECTED_EDITED),
    )
    limits.start_counting(change)


def _agent_killed(change: Transition, _event: events.AgentKilled) -> None:
    for pending in change.state.pending:
        change.withdraw(pending, STOPPED)
    change.update_pause(question=None)
    change.update(last_hook_at=0.0)
    change.end_turn()


def _conversation_rewound(change: Transition, event: events.ConversationRewound) -> None:
    messages.drop_news(change)
    change.update(restart_from=event.copy)


def _restart_failed(change: Transition, event: events.RestartFailed) -> None:
    """Keeps the session and the news for the next attempt."""
    messages.drop_news(change)
    if event.text:
        messages.add_news(change, News(event.text))
    change.update(restart_from=event.copy)
    change.pause("the agent could not be started again")


def _processes_stopped(change: Transition, _event: events.ProcessesStopped) -> None:
    change.update(are_processes_stopped=True)


def _processes_continued(change: Transition, _event: events.ProcessesContinued) -> None:
    change.update(are_processes_stopped=False)


def _run_ending(change: Transition, event: events.RunEnding) -> None:
    state = change.state
    change.update(is_ending=True)
    if event.how == events.EndKind.RELEASE:
        change.update(is_released=True)
        if state.pending:  # What its calls change from here on is not the user's doing.
            change.update(pause=None)
    elif event.how == events.EndKind.AGENT_EXITED:
        for pending in state.pending:
            change.withdraw(pending, STOPPED)


def _agent_finished(change: Transition, _event: events.AgentFinished) -> None:
    limits.hold_for_protected_edits(change)


def _tick(change: Transition, _event: events.Tick) -> None:
    answers.tick(change)


def _checks_done(change: Transition, event: events.ChecksDone) -> None:
    change.finished_wait = event.wait
    answers.tick(change)


_HANDLERS: dict[type[events.HoldEvent], Callable[[Transition, Any], None]] = {
    events.HookHeard: _hook_heard,
    events.PromptSubmitted: _prompt_submitted,
    events.HookArrived: _hook_arrived,
    events.HookAbandoned: _hook_abandoned,
    events.HookExpired: _hook_expired,
    events.BreakpointsChanged: _breakpoints_changed,
    events.HooksLookedUp: _hooks_looked_up,
    events.HooksWentSilent: _hooks_went_silent,
    events.PauseAsked: _pause_asked,
    events.PauseLifted: _pause_lifted,
    events.StepAsked: user.step,
    events.HandBackAsked: user.hand_back,
    events.DenialAsked: user.deny,
    events.NewsGathered: _news_gathered,
    events.CallSeen: _call_seen,
    events.StepsSaved: _steps_saved,
    events.TurnBegan: _turn_began,
    events.TurnOver: _turn_over,
    events.TurnInterrupted: _turn_interrupted,
    events.AgentAsks: _agent_asks,
    events.AgentAnswered: _agent_answered,
    events.CompactionLogged: _compaction_logged,
    events.SessionChanged: _session_changed,
    events.FindingDue: _finding_due,
    events.FindingUrgent: _finding_urgent,
    events.WarningFound: _warning_found,
    events.FolderGone: _folder_gone,
    events.SupervisionBegan: _supervision_began,
    events.PointReached: _point_reached,
    events.RunTakenUp: _run_taken_up,
    events.AgentStarted: _agent_started,
    events.AgentKilled: _agent_killed,
    events.ConversationRewound: _conversation_rewound,
    events.RestartFailed: _restart_failed,
    events.ProcessesStopped: _processes_stopped,
    events.ProcessesContinued: _processes_continued,
    events.RunEnding: _run_ending,
    events.AgentFinished: _agent_finished,
    events.Tick: _tick,
    events.ChecksDone: _checks_done,
}
