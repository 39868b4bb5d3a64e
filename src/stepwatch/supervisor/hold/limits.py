"""Applies the profile at each step boundary: goes on, waits for the checks, or holds."""

import time
from collections import deque

from msgspec.structs import replace

from stepwatch.model import events as ev
from stepwatch.model.findings import PROTECTED_EDITED, Finding, Level
from stepwatch.model.meter import Mark
from stepwatch.model.points import now_point
from stepwatch.model.verdicts import Verdict
from stepwatch.rules import limits as budget
from stepwatch.rules.alarms import alarms
from stepwatch.rules.headline import what_fails
from stepwatch.runs.check_scheduler import CheckScheduler
from stepwatch.runs.workspace import Workspace
from stepwatch.supervisor.hold.state import Barrier

_WAITS = "it waits for the checks"


class Warden:
    def __init__(self, space: Workspace, barrier: Barrier, verifier: CheckScheduler) -> None:
        self._space, self._run, self._barrier, self._verifier = space, space.run, barrier, verifier
        self._began = Mark()
        self._heard = 0
        """How many of the alarms."""
        self._due: deque[Finding] = deque()
        self._said: set[object] = set()
        self._checked = 0
        """The step after which the agent last waited for a verdict."""
        self._tried: tuple[str, set[str]] = "", set()
        self._known_failures: set[tuple[str, str]] = set()

    def begin(self) -> None:
        """What happened before stepwatch came, or before the run was taken up, holds nothing."""
        run = self._run
        self._began = Mark(len(run.steps), time.time(), run.tokens.total)
        self._heard, self._checked = len(alarms(run)), len(run.steps)

    def note(self, finding: Finding) -> None:
        """Its repeats are only marks."""
        if not self._run.ledger.contract.manner.holds:
            finding = replace(finding, level=Level.WARN)
        if (key := (finding.kind, finding.message)) not in self._said:
            self._said.add(key)
        else:
            finding = replace(finding, level=Level.HINT)
        self._space.record(ev.Alarmed(time.time(), finding))

    def hold_next(self, finding: Finding) -> None:
        self._due.append(finding)

    def hold(self, finding: Finding) -> bool:
        """False if the rule is muted, or if the profile or the agent allows only a warning."""
        run, barrier = self._run, self._barrier
        if finding.kind in run.meter.muted:
            return False
        if run.ledger.contract.manner.holds and barrier.in_control:
            self._space.record(ev.Alarmed(time.time(), finding, holds=True))
            barrier.pause(finding.message, finding.kind)
            return True
        if (key := (finding.kind, self._since if finding.is_limit else finding)) not in self._said:
            self._said.add(key)
            level = Level.HOLD if run.ledger.contract.manner.holds else Level.WARN
            self._space.record(ev.Alarmed(time.time(), replace(finding, level=level)))
        return False

    @property
    def _since(self) -> Mark:
        return max(self._began, self._run.meter.handed, key=lambda mark: mark.at)

    def lets_pass(self) -> bool:
        """Before a step. If not, the barrier says whether it is held or waits."""
        run, since = self._run, self._since
        if self._is_alarmed() or not self._passes_checks() or not self._is_within_budget():
            return False
        limits = (
            budget.past_steps(run, since),
            budget.past_tokens(run, since),
            budget.past_minutes(run, since, time.time()),
        )
        return not any(self.hold(finding) for finding in limits if finding)

    def look(self) -> None:
        """After anything has happened: what needs no step boundary."""
        run, barrier = self._run, self._barrier
        key = "unverified", max(run.meter.verified, run.meter.refilled)
        if key not in self._said and (finding := budget.unchecked(run)):
            self._said.add(key)
            self._space.record(ev.Alarmed(time.time(), finding))
        if barrier.paused or barrier.closed:
            return
        if (
            not barrier.in_turn and not barrier.parked
        ):  # The user has control, and needs only telling.
            self._take_alarms()
            self.holds_for_protected()
            while self._due:
                self._space.record(
                    ev.Alarmed(time.time(), replace(self._due.popleft(), level=Level.WARN))
                )
        elif not barrier.hooked:
            barrier.judging = ""
            self.lets_pass()
        elif not barrier.asking and (finding := budget.past_minutes(run, self._since, time.time())):
            self.hold(finding)

    def holds_for_protected(self) -> bool:
        """Unlike a loop, such a change matters as much when no call follows it."""
        caught = [finding for finding in self._due if finding.kind == PROTECTED_EDITED]
        for finding in caught:
            self._due.remove(finding)
        return sum(map(self.hold, caught)) > 0

    def _take_alarms(self) -> None:
        found = alarms(self._run)
        self._due += (finding for finding in found[self._heard :] if finding.level == Level.HOLD)
        self._heard = len(found)

    def _is_alarmed(self) -> bool:
        self._take_alarms()
        while self._due:
            finding = self._due.popleft()
            is_undone = finding.step and self._run.steps[finding.step - 1].undone
            if not is_undone and self.hold(finding):
                return True
        return False

    def _has_verdict(self) -> bool:
        """On the present files, or else no prospect of one. Until then the agent waits."""
        point, contract = now_point(self._run), self._run.ledger.contract
        if point is None or not (contract.manner.holds and self._barrier.in_control):
            return True
        if self._tried[0] != point.checkpoint.state:
            self._tried = point.checkpoint.state, set()
        if self._verifier.settle(self._run, point.checkpoint, point.label, self._tried[1]):
            return True
        self._wait()
        return False

    def _wait(self) -> None:
        self._barrier.judging = _WAITS
        self._verifier.hurry()

    def _passes_checks(self) -> bool:
        run, contract = self._run, self._run.ledger.contract
        every = contract.manner.check_every
        if not every or len(run.steps) - self._checked < every:
            return True
        has_changed = run.meter.changes_since(self._checked)
        if has_changed and contract.when is not None and not self._has_verdict():
            return False
        self._checked = len(run.steps)
        verification = run.ledger.judged(run.checkpoint)
        if not (contract.manner.is_strict and verification):
            return True
        known, self._known_failures = self._known_failures, set(verification.confirmed)
        if known >= self._known_failures:
            return True
        failed = any(r.verdict == Verdict.FAIL for r in verification.results.values())
        message = f"a new failure: {what_fails(verification) if failed else verification.verdict}"
        return not self.hold(Finding("new_failure", Level.HOLD, len(run.steps), message))

    def _is_within_budget(self) -> bool:
        run, contract = self._run, self._run.ledger.contract
        finding = budget.spent(run)
        if finding is None or finding.kind in run.meter.muted or budget.failures_are_falling(run):
            return True
        if run.ledger.running and contract.manner.holds and self._barrier.in_control:
            self._wait()
            return False
        if contract.runs_unasked and not self._has_verdict():
            return False
        return not self.hold(finding)
