"""What the keys for limits and for a rule's hold do."""

import os

from stepwatch.errors import StepwatchError
from stepwatch.model.checkpoints import Point
from stepwatch.model.findings import PROTECTED_EDITED
from stepwatch.runs import requests as rq
from stepwatch.ui.actions.rollback import RollbackActions
from stepwatch.ui.dialogs.limits import EditLimits
from stepwatch.ui.jobs import errand
from stepwatch.ui.keys.keymap import shown


class RuleActions(RollbackActions):
    @errand
    async def action_limits(self) -> None:
        if request := await self._dialog(EditLimits(self.run.ledger.contract)):
            await self.link.ask(request, str)
            hold = self.run.meter.hold if self.run.status.rule else None
            waits = f" The agent is still held: {shown('pause')} goes on."
            self.notice(f"The limits are set for this run.{waits * bool(hold and hold.is_limit)}")

    @errand
    async def action_mute(self) -> None:
        if not (rule := self.run.status.rule):
            raise StepwatchError("No rule holds the agent, so there is none to mute")
        self._refuse_if_hasty()
        await self.link.ask(rq.Resume(mute=True), str)
        self.steps.action_last()
        self.notice(f"The rule {rule} is muted for this run.")

    def _refuse_if_hasty(self) -> None:
        """A key that was on its way when a gate asked must not approve the call."""
        if self.run.status.question and self.link.question_age() < 0.8:
            raise StepwatchError(
                "A gate has just asked about this call", "Read it, and press again"
            )

    @errand
    async def action_restore(self) -> None:
        alarms = reversed(self.run.meter.alarms)
        finding = next((one for one in alarms if one.kind == PROTECTED_EDITED), None)
        step = self.run.steps[finding.step - 1] if finding and finding.step else None
        if not (finding and step and step.before):
            raise StepwatchError("No protected file has been changed")
        point = Point(f"before step {step.n}", step.before, step.previous)
        paths = tuple(map(os.fsencode, (finding.path, *finding.others)))
        await self._go_back(rq.RollBack(point, paths))
