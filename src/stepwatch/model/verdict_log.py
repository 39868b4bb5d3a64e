"""The part of the fold that keeps the contract and the verdicts."""

from msgspec.structs import replace

from stepwatch.model import events as ev
from stepwatch.model.bisection import Bisection, Symptom, symptom_of
from stepwatch.model.checkpoints import Checkpoint
from stepwatch.model.contract import Contract
from stepwatch.model.text import MAX_TEXT_LENGTH
from stepwatch.model.verdicts import NOT_IN_THE_COPY, Verdict, Verification


class VerdictLog:
    def __init__(self) -> None:
        self.contract = Contract()
        self.verifications: dict[str, Verification] = {}
        self.running: dict[str, Verification] = {}
        self.latest: Verification | None = None
        """The last one that gave a verdict under the contract."""
        self.bisections: dict[str, Bisection] = {}
        self.probes: dict[object, dict[str, bool]] = {}
        """By a symptom's key and then by tree: whether a search found it red."""
        self._by_tree: dict[str, Verification] = {}
        self._passed: set[str] = set()
        self._symptoms: dict[str, Symptom | None] = {}
        self._searched: dict[tuple[str, float], Bisection] = {}

    def judged(self, checkpoint: Checkpoint | None) -> Verification | None:
        """The last verification that gave this tree a verdict under the present contract."""
        return self._by_tree.get(checkpoint.state) if checkpoint else None

    def judged_in(self, stage: int, checkpoint: Checkpoint | None) -> Verification | None:
        """Under the checks of that stage, which need not be the present one."""
        if stage == self.contract.stage or checkpoint is None:
            return self.judged(checkpoint)
        wanted = checkpoint.state, self.contract.at_stage(stage).checks
        newest = (v for v in reversed(self.verifications.values()) if v.verdict and not v.aside)
        return next((v for v in newest if (v.tree, v.checks) == wanted), None)

    def verdict(self, checkpoint: Checkpoint | None) -> Verdict | None:
        verification = self.judged(checkpoint)
        return verification.verdict if verification else None

    def was_judged_before(self, checkpoint: Checkpoint, at: float) -> bool:
        """Whether the tree's verdict, or one that is under way, was begun before then."""
        found = self.judged(checkpoint), *self.running.values()
        return any(v and v.tree == checkpoint.state and v.started < at for v in found)

    def has_passed(self, check: str) -> bool:
        """On any tree, under the present contract."""
        return check in self._passed

    def flagged(self, checkpoint: Checkpoint) -> set[str] | None:
        """The paths that this tree's last verification wants reviewed; None if it wants nothing."""
        about = (v for v in reversed(self.verifications.values()) if v.tree == checkpoint.state)
        last = next((verification for verification in about if verification.verdict), None)
        if last is None or not (last.findings or last.verdict == Verdict.REVIEW):
            return None
        return {finding.path for finding in last.findings}

    def is_at_work(self, id: str) -> bool:
        return id in self.running or (id in self.bisections and self.bisections[id].running)

    def symptom(self, checkpoint: Checkpoint | None) -> Symptom | None:
        verification = self.judged(checkpoint)
        return self._symptoms[verification.id] if verification else None

    def bisection(self, checkpoint: Checkpoint, arrival: float) -> Bisection | None:
        """The last search for what this tree's verdict shows to be broken."""
        found = self._searched.get((checkpoint.state, arrival))
        symptom = self.symptom(checkpoint) if found else None
        return found if found and symptom and found.symptom.key == symptom.key else None

    def forget(self, checkpoint: Checkpoint) -> None:
        """Its baseline or dependencies have changed, so a verdict under way is void too."""
        if self._by_tree.pop(checkpoint.state, None) is self.latest:
            self.latest = None
        for verification in self.running.values():
            verification.aside = verification.aside or verification.tree == checkpoint.state

    def set_contract(self, contract: Contract) -> None:
        if contract.checks != self.contract.checks:  # What other checks said no longer counts.
            self._by_tree.clear()
            self._passed.clear()
            self.latest = None
        self.contract = contract

    def apply(self, event: ev.VerifyEvent) -> None:
        if isinstance(event, ev.VerifyStarted):
            subject = event.id, event.tree, event.label, event.checks
            started = Verification(*subject, event.automatic, event.at, event.baseline, event.aside)
            self.verifications[event.id] = self.running[event.id] = started
            return
        if isinstance(event, ev.BisectStarted | ev.TreeProbed | ev.BisectEnded):
            self._search(event)
            return
        verification = self.running.get(event.id)
        if verification is None:
            return
        match event:
            case ev.RoomReady():
                if verification.isolation != "copy":  # Of several rooms, the weakest counts.
                    verification.isolation = event.isolation
                # A later room may have been lent what an earlier one lacked.
                kept = (note for note in verification.notes if not note.startswith(NOT_IN_THE_COPY))
                verification.notes = tuple(dict.fromkeys((*kept, *event.notes)))
            case ev.PhaseReached():
                verification.stage = event.words
            case ev.FindingsMade():
                verification.findings += event.findings
            case ev.CheckPrinted():
                so_far = verification.output.get(event.name, "")
                verification.output[event.name] = (so_far + event.text)[-MAX_TEXT_LENGTH:]
            case ev.CheckEnded(result=result):
                verification.results[result.name] = result
                verification.output[result.name] = result.output
            case ev.VerifyEnded():
                verification.ended = event.at
                self._end(verification)

    def _search(self, event: ev.BisectStarted | ev.TreeProbed | ev.BisectEnded) -> None:
        if isinstance(event, ev.BisectStarted):
            started = Bisection(event.id, event.tree, event.symptom, event.arrival)
            self.bisections[event.id] = self._searched[event.tree, event.arrival] = started
        elif (search := self.bisections.get(event.id)) and isinstance(event, ev.TreeProbed):
            search.runs += 1
            self.probes.setdefault(search.symptom.key, {})[event.tree] = event.red
        elif search and isinstance(event, ev.BisectEnded):
            search.running, search.culprit, search.cause = False, event.culprit, event.cause

    def abandon_running(self) -> None:
        for search in self.bisections.values():
            search.running = False
        for verification in list(self.running.values()):
            self._end(verification)

    def _end(self, verification: Verification) -> None:
        verification.running = False
        del self.running[verification.id]
        counts = verification.checks == self.contract.checks and not verification.aside
        if verification.verdict and counts:
            self._by_tree[verification.tree] = self.latest = verification
            self._passed |= {r.name for r in verification.results.values() if r.verdict.good}
            self._symptoms[verification.id] = self._symptom_of(verification)

    def _symptom_of(self, verification: Verification) -> Symptom | None:
        symptom = symptom_of(verification)
        if symptom and symptom.unproven:
            results = (earlier.results[symptom.check.name] for earlier in self._by_tree.values())
            return replace(symptom, unproven=all(r.verdict != Verdict.PASS for r in results))
        return symptom
