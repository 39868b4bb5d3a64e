"""Lists where the user, or a rule on their behalf, stepped in."""

from collections.abc import Iterator
from typing import NamedTuple

from stepwatch.model import events as ev
from stepwatch.model.calls import Outcome
from stepwatch.model.checkpoints import Author
from stepwatch.model.findings import SIGN_OFF
from stepwatch.model.rows import Remark, RemarkKind, Step
from stepwatch.model.run import Run
from stepwatch.model.states import Status
from stepwatch.model.text import listed
from stepwatch.model.words import (
    DENIED_BY_GATE,
    DENIED_BY_USER,
    INTERRUPTED,
    NOT_APPROVED,
    NOT_RUN,
    PAUSED_FOR_ROLLBACK,
    STOPPED_BY_USER,
)
from stepwatch.runs.recordings import Recording
from stepwatch.sharing.report.facts import Intervention
from stepwatch.store.journal import read_journal


class _Description(NamedTuple):
    """An `Intervention` without its step."""

    kind: str
    words: str
    text: str = ""


def interventions(recording: Recording, summaries: dict[str, str]) -> list[Intervention]:
    """Lists a run's interventions in order. `summaries` has each call's, redacted, by its id."""
    if recording.journal is None:
        return [*_in_a_session(recording.run, summaries)]
    # The fold keeps no pause and no approval, so the journal is gone through again.
    run, found = Run(), list[Intervention]()
    for event in read_journal(recording.journal):
        status_before = run.status
        run.apply(event)
        if isinstance(event, ev.CallEnded) and not _stayed_denied(recording.run, event.id):
            continue
        description = _describe_control(event, run, status_before, summaries)
        description = description or _describe_change(event, run)
        if description is None:
            continue
        intervention = Intervention(len(run.steps), *description)
        is_repeated = found[-1:] == [intervention]
        if not is_repeated or intervention.kind == "rollback":
            found.append(intervention)
    return found


def _stayed_denied(run: Run, id: str) -> bool:
    """Whether a call was refused, and did not run all the same."""
    return id in run.by_call and run.by_call[id].outcome == Outcome.DENIED


def _describe_control(
    event: ev.Event, run: Run, before: Status, summaries: dict[str, str]
) -> _Description | None:
    """Describes an event that holds the agent, answers it, or tells it something."""
    match event:
        case ev.StatusChanged() if _is_users_pause(before, event.status):
            return _Description("hold", "Paused the agent")
        case ev.Alarmed(holds=True):
            return _Description("hold", "A rule held the agent", event.finding.message)
        case ev.HandedBack() if event.note:
            return _Description("note", "Handed back with a note", event.note)
        case ev.SentBack(attempt=0):
            return _Description("evidence", "Sent the agent the evidence")
        case ev.SentBack():
            return _Description("retry", "stepwatch sent the turn back", f"retry {event.attempt}")
        case ev.CallEnded(outcome=Outcome.DENIED) if event.id in run.by_call:
            return _denial(event.output, summaries.get(event.id, ""))
        case ev.Overruled():
            return _approval(event.kind, before)
        case ev.TurnEnded(interrupted=True):
            return _Description("interruption", "Interrupted the turn")
        case ev.RunEnded() if event.reason == STOPPED_BY_USER:
            return _Description("stop", "Stopped the run")
    return None


def _describe_change(event: ev.Event, run: Run) -> _Description | None:
    """Describes an event in which the user changed the files, the rules or the record."""
    match event:
        case ev.Muted():
            return _Description("mute", "Muted a rule", event.kind)
        case ev.Accepted():
            return _Description("accept", "Accepted the changed tests and set-up")
        case ev.Checkpointed(author=Author.USER) if event.files and run.start != event.checkpoint:
            return _Description("edit", "Edited files", listed(event.files, 8))
        case ev.RollbackEnded():
            row = run.rows[-1]
            if isinstance(row, Remark) and row.kind == RemarkKind.ROLLBACK:
                return _Description("rollback", "Rollback", row.text)
        case ev.Tagged() if event.tag:
            return _Description("tag", f"Tagged step {event.step}", event.tag)
    return None


def _is_users_pause(before: Status, now: Status) -> bool:
    """Whether the agent has just been paused, and not by a rule or for a rollback."""
    if before.paused or not now.paused:
        return False
    return not now.rule and now.reason != PAUSED_FOR_ROLLBACK


def _denial(output: str, summary: str) -> _Description | None:
    """Describes who denied a call, by the answer that the agent got."""
    if output.startswith(NOT_RUN):  # It was overtaken, and nobody objected to it.
        return None
    if output.startswith((DENIED_BY_USER, NOT_APPROVED)):
        reason = output.partition(": ")[2]
        text = f"{summary} ({reason})" if reason else summary
        return _Description("denial", "Denied a call", text)
    if output.startswith(DENIED_BY_GATE):
        return _Description("denial", "A gate denied a call", summary)
    return _Description("denial", "A call was denied", summary)


def _approval(rule: str, before: Status) -> _Description:
    """Describes what the user allowed by going on past a rule's hold."""
    if rule == SIGN_OFF:
        return _Description("approval", "Signed off a stage")
    for call in before.pending:
        if call.id == before.question:
            return _Description("approval", "Approved a call", call.summary)
    return _Description("override", "Went on past a rule's hold", rule)


def _in_a_session(run: Run, summaries: dict[str, str]) -> Iterator[Intervention]:
    """Yields the interventions that an agent's own log shows: denials and interruptions."""
    for row in run.rows:
        if isinstance(row, Step):
            if row.outcome == Outcome.DENIED:
                yield Intervention(row.n, "denial", "A call was denied", summaries[row.call.id])
        elif (row.kind, row.text) == (RemarkKind.NOTICE, INTERRUPTED):
            yield Intervention(row.step, "interruption", "Interrupted the turn")
