"""Where the user, or a rule on their behalf, stepped in."""

from collections.abc import Iterator

from stepwatch.model import events as ev
from stepwatch.model.calls import Call, Outcome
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

_Told = tuple[str, str, str]


def interventions(recording: Recording, summaries: dict[str, str]) -> list[Intervention]:
    """`summaries` are those of the calls, by their id, as they may be shown."""
    if recording.journal is None:
        return [*_in_a_session(recording.run, summaries)]
    # The fold keeps no pause and no approval, so the journal is gone through again.
    run, found = Run(), list[Intervention]()
    for event in read_journal(recording.journal):
        status = run.status
        run.apply(event)
        if isinstance(event, ev.CallEnded) and not _stayed_denied(recording.run, event.id):
            continue
        if told := _told(event, run, status, summaries):
            one = Intervention(len(run.steps), *told)
            if found[-1:] != [one] or one.kind == "rollback":
                found.append(one)
    return found


def _stayed_denied(run: Run, id: str) -> bool:
    """Whether a call was refused, and did not run all the same."""
    return id in run.by_call and run.by_call[id].outcome == Outcome.DENIED


def _told(event: ev.Event, run: Run, was: Status, summaries: dict[str, str]) -> _Told | None:
    match event:
        case ev.StatusChanged(status=now) if now.paused and not was.paused:
            is_users = not now.rule and now.reason != PAUSED_FOR_ROLLBACK
            return ("hold", "Paused the agent", "") if is_users else None
        case ev.Alarmed(holds=True):
            return "hold", "A rule held the agent", event.finding.message
        case ev.HandedBack() if event.note:
            return "note", "Handed back with a note", event.note
        case ev.SentBack(attempt=0):
            return "evidence", "Sent the agent the evidence", ""
        case ev.SentBack():
            return "retry", "stepwatch sent the turn back", f"retry {event.attempt}"
        case ev.CallEnded(outcome=Outcome.DENIED) if event.id in run.by_call:
            return _denial(event.output, summaries.get(event.id, ""))
        case ev.Overruled():
            return _approval(
                event.kind, next((c for c in was.pending if c.id == was.question), None)
            )
        case ev.Muted():
            return "mute", "Muted a rule", event.kind
        case ev.Accepted():
            return "accept", "Accepted the changed tests and set-up", ""
        case ev.Checkpointed(author=Author.USER) if event.files and run.start != event.checkpoint:
            return "edit", "Edited files", listed(event.files, 8)
        case ev.RollbackEnded() if isinstance(row := run.rows[-1], Remark):
            return ("rollback", "Rollback", row.text) if row.kind == RemarkKind.ROLLBACK else None
        case ev.TurnEnded(interrupted=True):
            return "interruption", "Interrupted the turn", ""
        case ev.Tagged() if event.tag:
            return "tag", f"Tagged step {event.step}", event.tag
        case ev.RunEnded() if event.reason == STOPPED_BY_USER:
            return "stop", "Stopped the run", ""
    return None


def _denial(output: str, summary: str) -> _Told | None:
    if output.startswith(NOT_RUN):  # It was overtaken, and nobody objected to it.
        return None
    if output.startswith((DENIED_BY_USER, NOT_APPROVED)):
        reason = output.partition(": ")[2]
        return "denial", "Denied a call", f"{summary} ({reason})" if reason else summary
    by_gate = output.startswith(DENIED_BY_GATE)
    return "denial", "A gate denied a call" if by_gate else "A call was denied", summary


def _approval(rule: str, asked: Call | None) -> _Told:
    if rule == SIGN_OFF:
        return "approval", "Signed off a stage", ""
    if asked:
        return "approval", "Approved a call", asked.summary
    return "override", "Went on past a rule's hold", rule


def _in_a_session(run: Run, summaries: dict[str, str]) -> Iterator[Intervention]:
    for row in run.rows:
        if isinstance(row, Step):
            if row.outcome == Outcome.DENIED and (told := _denial("", summaries[row.call.id])):
                yield Intervention(row.n, *told)
        elif (row.kind, row.text) == (RemarkKind.NOTICE, INTERRUPTED):
            yield Intervention(row.step, "interruption", "Interrupted the turn")
