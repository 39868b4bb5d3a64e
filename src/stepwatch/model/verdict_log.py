"""A run's contract, its verifications, and which verdict stands for each tree."""

from msgspec.structs import replace

from stepwatch.model import events as ev
from stepwatch.model.bisection import Bisection, Symptom, symptom_of
from stepwatch.model.checkpoints import Checkpoint
from stepwatch.model.contract import Contract
from stepwatch.model.text import MAX_TEXT_LENGTH
from stepwatch.model.verdicts import NOT_IN_THE_COPY, CheckResult, Verdict, Verification


class VerdictLog:
    def __init__(self) -> None:
        self.contract = Contract()
        self.verifications: dict[str, Verification] = {}
        self.running: dict[str, Verification] = {}
        self.latest: Verification | None = None
        """The last verification that gave a verdict under the contract."""
        self.bisections: dict[str, Bisection] = {}
        self.probes: dict[object, dict[str, bool]] = {}
        """By a symptom's key and then by tree: whether a search found it red."""
        self._by_tree: dict[str, Verification] = {}
        self._passed_checks: set[str] = set()
        self._symptoms: dict[str, Symptom | None] = {}
        self._bisection_by_visit: dict[tuple[str, float], Bisection] = {}

    def judged(self, checkpoint: Checkpoint | None) -> Verification | None:
        """Gives the last verification that gave this tree a verdict under the present contract."""
        if checkpoint is None:
            return None
        return self._by_tree.get(checkpoint.state)

    def judged_in(self, stage: int, checkpoint: Checkpoint | None) -> Verification | None:
        """Gives the last verification of this tree under the checks of any one stage."""
        if stage == self.contract.stage or checkpoint is None:
            return self.judged(checkpoint)
        checks = self.contract.at_stage(stage).checks
        for verification in reversed(self.verifications.values()):
            fits = verification.tree == checkpoint.state and verification.checks == checks
            if fits and verification.verdict and not verification.aside:
                return verification
        return None

    def verdict(self, checkpoint: Checkpoint | None) -> Verdict | None:
        verification = self.judged(checkpoint)
        return verification.verdict if verification else None

    def is_good(self, checkpoint: Checkpoint | None) -> bool:
        """Whether this tree has a good verdict."""
        verdict = self.verdict(checkpoint)
        return verdict is not None and verdict.good

    def has_passed(self, check: str) -> bool:
        """Whether a check has been good on any tree, under the present contract."""
        return check in self._passed_checks

    def paths_to_review(self, checkpoint: Checkpoint) -> set[str] | None:
        """Gives the paths that a tree's last verdict wants reviewed; None if it wants no review."""
        for verification in reversed(self.verifications.values()):
            if verification.tree == checkpoint.state and verification.verdict:
                findings = [one for one in verification.findings if one.may_be_accepted]
                if verification.verdict == Verdict.REVIEW:
                    findings = list(verification.findings)
                if findings or verification.verdict == Verdict.REVIEW:
                    return {finding.path for finding in findings}
                return None
        return None

    def is_running(self, id: str) -> bool:
        """Whether the verification or the search with this id is under way."""
        return id in self.running or (id in self.bisections and self.bisections[id].running)

    def symptom(self, checkpoint: Checkpoint | None) -> Symptom | None:
        """Gives what this tree's verdict shows to be broken."""
        verification = self.judged(checkpoint)
        return self._symptoms[verification.id] if verification else None

    def bisection(self, checkpoint: Checkpoint, arrival: float) -> Bisection | None:
        """Gives the last search for what this tree's verdict shows to be broken."""
        found = self._bisection_by_visit.get((checkpoint.state, arrival))
        symptom = self.symptom(checkpoint)
        if found and symptom and found.symptom.key == symptom.key:
            return found
        return None

    def forget(self, checkpoint: Checkpoint) -> None:
        """Voids a tree's verdict, and any that is under way for it."""
        if self._by_tree.pop(checkpoint.state, None) is self.latest:
            self.latest = None
        for verification in self.running.values():
            if verification.tree == checkpoint.state:
                verification.aside = True

    def forget_if_outdated(
        self, before: Checkpoint, after: Checkpoint, baseline_moved_at: float
    ) -> None:
        """Voids the verdict on a tree that the run has just moved to, if it may be wrong now."""
        judged = self.judged(after)
        has_older_baseline = any(
            verification.tree == after.state and verification.started < baseline_moved_at
            for verification in filter(None, (judged, *self.running.values()))
        )
        # Findings say who made a change, and this time it may have been someone else.
        has_come_back = (
            judged is not None
            and any(one.may_be_accepted for one in judged.findings)
            and before.state != after.state
        )
        # The commit that ends a merge says whose tests they are.
        is_committed = before.head != after.head and before.tree == after.tree
        may_be_merged = is_committed and self.verdict(before) == Verdict.REVIEW
        if has_older_baseline or has_come_back or may_be_merged:
            self.forget(after)

    def set_contract(self, contract: Contract) -> None:
        before = self.contract.checks, self.contract.require_proof
        if (contract.checks, contract.require_proof) != before:  # What they said no longer counts.
            self._by_tree.clear()
            self._passed_checks.clear()
            self.latest = None
        self.contract = contract

    def apply(self, event: ev.VerifyEvent) -> None:
        """Takes in an event of a verification or of a search."""
        if isinstance(event, ev.VerifyStarted):
            self._start(event)
        elif isinstance(event, ev.BisectStarted):
            started = Bisection(event.id, event.tree, event.symptom, event.arrival)
            self.bisections[event.id] = started
            self._bisection_by_visit[event.tree, event.arrival] = started
        elif event.id in self.running:
            self._update_verification(self.running[event.id], event)
        elif event.id in self.bisections:
            self._update_bisection(self.bisections[event.id], event)

    def abandon_running(self) -> None:
        """Ends all that is under way, with the results that it has so far."""
        for bisection in self.bisections.values():
            bisection.running = False
        for verification in list(self.running.values()):
            self._end(verification)

    def _start(self, event: ev.VerifyStarted) -> None:
        self.verifications[event.id] = self.running[event.id] = Verification(
            event.id,
            event.tree,
            event.label,
            event.checks,
            event.automatic,
            event.at,
            event.baseline,
            event.aside,
            notes=event.notes,
        )

    def _update_verification(self, verification: Verification, event: ev.VerifyEvent) -> None:
        match event:
            case ev.RoomReady():
                if verification.isolation != "copy":  # Of several rooms, the weakest counts.
                    verification.isolation = event.isolation
                # A later room may have been given what an earlier one lacked.
                kept = (note for note in verification.notes if not note.startswith(NOT_IN_THE_COPY))
                verification.notes = tuple(dict.fromkeys((*kept, *event.notes)))
            case ev.PhaseReached():
                verification.phase = event.words
            case ev.FindingsMade():
                verification.findings += event.findings
                verification.to_accept = event.to_accept
            case ev.ProofWeighed():
                verification.proof = event.proof
            case ev.CheckEnded(result=result) if result.partial:
                self._add_early_red(verification, result, event.at)
            case ev.CheckPrinted():
                so_far = verification.output.get(event.name, "")
                verification.output[event.name] = (so_far + event.text)[-MAX_TEXT_LENGTH:]
            case ev.CheckEnded(result=result):
                verification.results[result.name] = result
                verification.output[result.name] = result.output
            case ev.VerifyEnded():
                verification.ended = event.at
                self._end(verification)

    def _update_bisection(self, bisection: Bisection, event: ev.VerifyEvent) -> None:
        match event:
            case ev.TreeProbed():
                bisection.runs += 1
                self.probes.setdefault(bisection.symptom.key, {})[event.tree] = event.red
            case ev.BisectEnded():
                bisection.running = False
                bisection.culprit = event.culprit
                bisection.cause = event.cause

    def _add_early_red(self, verification: Verification, result: CheckResult, at: float) -> None:
        """Lets a confirmed red stand as the tree's verdict until the whole checks give theirs."""
        verification.early_red = replace(
            verification,
            id=f"{verification.id}!",
            checks=tuple(check for check in verification.checks if check.name == result.name),
            running=False,
            ended=at,
            output={result.name: result.output},
            results={result.name: result},
        )
        standing = self._by_tree.get(verification.tree)
        has_whole_red = standing and standing.verdict == Verdict.FAIL and not standing.is_partial
        if self._is_under_contract(verification) and not has_whole_red:
            self.add(verification.early_red)

    def _end(self, verification: Verification) -> None:
        verification.running = False
        del self.running[verification.id]
        if verification.verdict and self._is_under_contract(verification):
            self.add(verification)

    def _is_under_contract(self, verification: Verification) -> bool:
        return verification.checks == self.contract.checks and not verification.aside

    def add(self, verification: Verification) -> None:
        """Makes a verification that has a verdict the one that stands for its tree."""
        self.verifications[verification.id] = verification
        self._by_tree[verification.tree] = self.latest = verification
        results = verification.results.values()
        self._passed_checks.update(result.name for result in results if result.verdict.good)
        self._symptoms[verification.id] = self._symptom_of(verification)

    def _symptom_of(self, verification: Verification) -> Symptom | None:
        """Gives a verification's symptom, which is proven if its check has passed on any tree."""
        symptom = symptom_of(verification)
        if symptom is None or not symptom.unproven:
            return symptom
        results = (earlier.results.get(symptom.check.name) for earlier in self._by_tree.values())
        has_passed = any(result and result.verdict == Verdict.PASS for result in results)
        return replace(symptom, unproven=not has_passed)
