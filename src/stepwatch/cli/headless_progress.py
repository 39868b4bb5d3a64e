"""What a headless run prints on standard error as it goes."""

import sys
from contextlib import suppress

from stepwatch.alerts import notification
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


class HeadlessProgress:
    """Prints each step of a run as it ends, and each warning and notice."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._alarms_shown = len(alarms(run))
        self._waiting_step: Step | None = None
        """Its line waits for the session to tell how it went."""

    def on_event(self, event: ev.Event, _line: bytes) -> None:
        with suppress(OSError):  # Nobody reads it any more, which is no reason to end the run.
            self._show(event)

    def _show(self, event: ev.Event) -> None:
        notice = _notice(self._run, event)
        comes_after_step = isinstance(event, ev.StepSaved | ev.StepUnsaved | ev.RunEnded)
        self._show_waiting_step(even_if_unknown=comes_after_step or bool(notice))
        if isinstance(event, ev.StepSaved | ev.StepUnsaved):
            self._waiting_step = self._run.by_call[event.id]
            self._show_waiting_step(even_if_unknown=False)
            self._show_new_warnings()
        if notice:
            say(notice, "cyan" if isinstance(event, ev.StageChanged) else "yellow", sys.stderr)
        if isinstance(event, ev.Alarmed) and event.finding.level == Level.HOLD:
            self._call_user(event.finding.message)

    def _show_waiting_step(self, *, even_if_unknown: bool) -> None:
        step = self._waiting_step
        if step and (even_if_unknown or step.outcome != Outcome.UNKNOWN):
            self._waiting_step = None
            timeline.show_row(self._run, step, sys.stderr)

    def _show_new_warnings(self) -> None:
        found = alarms(self._run)
        for finding in found[self._alarms_shown :]:
            if finding.level == Level.WARN:
                say(f"! {finding.message_with_step}", "yellow", sys.stderr)
        self._alarms_shown = len(found)

    def _call_user(self, message: str) -> None:
        if sys.stderr.isatty():
            sys.stderr.write(notification(self._run.info.project, message))


def _notice(run: Run, event: ev.Event) -> str:
    """Gives the line for an event other than a step, or an empty text."""
    match event:
        case ev.Alarmed():
            return f"! {event.finding.message_with_step}"
        case ev.StageChanged() if event.state != StageState.WAITING:
            return stage_words(run.contract, event)
        case ev.Noticed() | ev.ControlLost():
            return event.text
        case ev.RollbackEnded() if event.files and isinstance(run.rows[-1], Remark):
            saved = next(reversed(run.names))
            files = listed(event.files, 8)
            return f'{run.rows[-1].text}: {files}. The files before are kept as "{saved}"'
        case ev.SentBack():
            return f"sent back with the evidence (retry {event.attempt})"
        case ev.StatusChanged(status=status) if status.state == State.HELD:
            if not status.rule and status.reason != PAUSED_FOR_ROLLBACK:
                return f"held: {status.reason}; `stepwatch resume` hands back"
    return ""
