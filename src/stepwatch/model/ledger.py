"""The part of the fold that keeps the contract and the verdicts."""

from stepwatch.model import events as ev
from stepwatch.model.checkpoints import Checkpoint
from stepwatch.model.contract import Contract
from stepwatch.model.text import LIMIT
from stepwatch.model.verdicts import Verdict, Verification


class Ledger:
    def __init__(self) -> None:
        self.contract = Contract()
        self.verifications: dict[str, Verification] = {}
        self.running: dict[str, Verification] = {}
        self.latest: Verification | None = None
        """The last one that gave a verdict under the contract."""
        self._by_tree: dict[str, Verification] = {}

    def judged(self, checkpoint: Checkpoint | None) -> Verification | None:
        """The last verification that gave this tree a verdict under the present contract."""
        return self._by_tree.get(checkpoint.tree) if checkpoint else None

    def verdict(self, checkpoint: Checkpoint | None) -> Verdict | None:
        verification = self.judged(checkpoint)
        return verification.verdict if verification else None

    def set_contract(self, contract: Contract) -> None:
        if contract.checks != self.contract.checks:  # What other checks said no longer counts.
            self._by_tree.clear()
            self.latest = None
        self.contract = contract

    def apply(self, event: ev.VerifyEvent) -> None:
        if isinstance(event, ev.VerifyStarted):
            self.verifications[event.id] = self.running[event.id] = Verification(
                event.id, event.tree, event.label, event.checks, event.automatic, event.at
            )
            return
        verification = self.running.get(event.id)
        if verification is None:
            return
        match event:
            case ev.RoomReady():
                verification.isolation, verification.notes = event.isolation, event.notes
            case ev.CheckPrinted():
                so_far = verification.output.get(event.name, "")
                verification.output[event.name] = (so_far + event.text)[-LIMIT:]
            case ev.CheckEnded(result=result):
                verification.results[result.name] = result
                verification.output[result.name] = result.output
            case ev.VerifyEnded():
                self._end(verification)

    def abandon_running(self) -> None:
        for verification in list(self.running.values()):
            self._end(verification)

    def _end(self, verification: Verification) -> None:
        verification.running = False
        del self.running[verification.id]
        if verification.verdict and verification.checks == self.contract.checks:
            self._by_tree[verification.tree] = self.latest = verification
