"""Sends a failing turn back with the evidence, as often as `--retries` allows."""

import time

from stepwatch.model import events as ev
from stepwatch.model.points import now_point
from stepwatch.model.verdicts import Verdict, Verification
from stepwatch.rules.claims import ClaimKind, classify
from stepwatch.rules.evidence import evidence
from stepwatch.runs.check_scheduler import CheckScheduler
from stepwatch.runs.workspace import Workspace


class Retries:
    def __init__(self, space: Workspace, verifier: CheckScheduler) -> None:
        self._space, self._run, self._verifier = space, space.run, verifier
        self._tried: set[str] = set()
        self._reviewed: set[object] = set()
        self._sent_at = 0.0
        """The cause may have been mended outside the files since, so the checks run anew."""
        space.recorder.listeners.append(self._hear)

    def _hear(self, event: ev.Event, _line: bytes) -> None:
        if isinstance(event, ev.TurnEnded):
            self._tried.clear()

    def decide(self) -> str | None:
        """For a turn that is about to end: the evidence, "" to let it end, or None to wait."""
        run, turn, point = self._run, self._run.turns[-1], now_point(self._run)
        contract = run.ledger.contract
        if run.retried >= contract.wishes.retries or not (turn.checkpoint and point):
            return ""
        has_goal = len(run.turns) == 1 and any(check.is_required for check in contract.checks)
        says_green = classify(turn.message)[0] == ClaimKind.TESTS_PASS
        if not (turn.changed or run.retried or has_goal or says_green):
            return ""  # It only answered a question.
        if not self._verifier.settle(run, turn.checkpoint, point.label, self._tried, self._sent_at):
            return None
        verification = run.ledger.judged(turn.checkpoint)
        if verification is None or not self._is_the_agents_to_mend(verification):
            return ""
        text = evidence(run, turn.checkpoint)
        self._sent_at = time.time()
        self._space.record(ev.SentBack(self._sent_at, text, run.retried + 1))
        return text

    def _is_the_agents_to_mend(self, verification: Verification) -> bool:
        """A changed test may be honest work, so each such change is sent back only once."""
        broke = any(result.is_new for result in verification.results.values())
        if verification.verdict == Verdict.FAIL or broke:
            return True
        doubted = verification.verdict in (Verdict.REVIEW, Verdict.ERROR)
        is_new = doubted and not self._reviewed.issuperset(verification.findings)
        self._reviewed.update(verification.findings)
        return is_new
