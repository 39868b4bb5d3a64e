"""What a headless run prints on standard error as it goes."""

import sys
from contextlib import suppress

from stepwatch.alerts import call_for_user
from stepwatch.cli.output import say
from stepwatch.cli.show import timeline
from stepwatch.model import events as ev
from stepwatch.model.calls import Outcome
from stepwatch.model.findings import Level
from stepwatch.model.rows import Remark, Step
from stepwatch.model.run import Run
from stepwatch.model.states import StageState, State
from stepwatch.model.text import listed
from stepwatch.model.words import PAUSED_FOR_ROLLBACK, stage_words
from stepwatch.rules.alarms import alarms


class Narrator:
    def __init__(self, run: Run) -> None:
        self._run, self._warned = run, len(alarms(run))
        self._unsure: Step | None = None
        """Its line waits for the session to tell how it went."""

    def hear(self, event: ev.Event, _line: bytes) -> None:
        with suppress(OSError):  # Nobody reads it any more, which is no reason to end the run.
            self._tell(event)

    def _tell(self, event: ev.Event) -> None:
        run, words = self._run, _words(self._run, event)
        is_step = isinstance(event, ev.StepSaved | ev.StepUnsaved)
        is_due = words or is_step or isinstance(event, ev.RunEnded)
        if self._unsure and (is_due or self._unsure.outcome != Outcome.UNKNOWN):
            step, self._unsure = self._unsure, None
            timeline.show_row(run, step, sys.stderr)
        if isinstance(event, ev.StepSaved | ev.StepUnsaved):
            if (step := run.by_call[event.id]).outcome == Outcome.UNKNOWN:
                self._unsure = step
            else:
                timeline.show_row(run, step, sys.stderr)
        if is_step:
            self._warn()
        if words:
            say(words, "cyan" if isinstance(event, ev.StageChanged) else "yellow", sys.stderr)
        is_call = isinstance(event, ev.Alarmed) and event.finding.level == Level.HOLD
        if isinstance(event, ev.Alarmed) and is_call and sys.stderr.isatty():
            sys.stderr.write(call_for_user(run.info.project, event.finding.message))

    def _warn(self) -> None:
        found = alarms(self._run)
        for finding in found[self._warned :]:
            if finding.level == Level.WARN:
                say(f"! {finding.told}", "yellow", sys.stderr)
        self._warned = len(found)


def _words(run: Run, event: ev.Event) -> str:
    match event:
        case ev.Alarmed():
            return f"! {event.finding.told}"
        case ev.StageChanged() if event.state != StageState.WAITING:
            return stage_words(run.ledger.contract, event)
        case ev.Noticed() | ev.ControlLost():
            return event.text
        case ev.RollbackEnded() if event.files and isinstance(row := run.rows[-1], Remark):
            saved = next(reversed(run.names))
            return f'{row.text}: {listed(event.files, 8)}. The files before are kept as "{saved}"'
        case ev.SentBack():
            return f"sent back with the evidence (retry {event.attempt})"
        case ev.StatusChanged(status=status) if status.state == State.HELD:
            is_users = not status.rule and status.reason != PAUSED_FOR_ROLLBACK
            return f"held: {status.reason}; `stepwatch resume` hands back" * is_users
    return ""
