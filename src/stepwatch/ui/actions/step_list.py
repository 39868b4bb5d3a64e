"""What the keys do that filter the step list, fold it to a failure, and tag a step."""

from stepwatch.errors import StepwatchError
from stepwatch.model.calls import Outcome
from stepwatch.model.checkpoints import Author
from stepwatch.model.rows import Step
from stepwatch.rules.culprit import culprit, culprit_at, is_culprit
from stepwatch.rules.failure_classes import for_step
from stepwatch.rules.related import related_to_step, related_to_verdict
from stepwatch.runs import requests as rq
from stepwatch.shell import runs_checks
from stepwatch.ui.dialogs.filter import PickActions
from stepwatch.ui.dialogs.tag import PickTag
from stepwatch.ui.jobs import Errands, errand
from stepwatch.ui.jump_targets import has_failed
from stepwatch.ui.keys.keymap import shown


class ListActions(Errands):
    @errand
    async def action_filter(self) -> None:
        if (actions := await self._dialog(PickActions(self.steps.sieve.actions))) is not None:
            self.steps.filter(actions)

    @errand
    async def action_fold(self) -> None:
        self.player.stop()
        if self.steps.sieve.folded_to:
            self.steps.fold("")
            return
        run, item, point = self.run, self.steps.selected, self.selected_point
        steps: set[int] = set()
        failure, n = "the verdict", self.steps.step_number
        if isinstance(item, Step) and (item.outcome == Outcome.UNKNOWN or has_failed(run, item)):
            failure, steps = f"step {n}", {*related_to_step(run, n)}
            found = culprit_at(run, item.after) or culprit(run)
            if (
                found
                and found.author == Author.STEP
                and found.step <= n
                and runs_checks(item.call.command or "")
            ):
                steps.update(related_to_step(run, found.step))
        is_about_now = self.steps.following or is_culprit(run, n)
        red = run.last_judged() if is_about_now else point and point.checkpoint
        if not steps and red and (verdict := run.ledger.verdict(red)) and not verdict.good:
            steps = {*related_to_verdict(run, red, run.tip if is_about_now else n)}
            if not steps:
                hint = f"{shown('bisect')} seeks it"
                raise StepwatchError("The failure names no file that a step wrote", hint)
        if not steps:
            hint = f"{shown('previous_failure')} and {shown('next_failure')} go to one"
            raise StepwatchError("Select a failed step, or one with a red verdict, first", hint)
        self.steps.fold(failure, sorted(steps))
        if len(steps) == 1 and failure != "the verdict":
            self.notice("No earlier step wrote a file that this one uses or names.")

    @errand
    async def action_tag(self) -> None:
        if not isinstance(step := self.steps.selected, Step):
            raise StepwatchError("Select the step to tag first")
        tag = await self._dialog(PickTag(step.n, step.tag, for_step(self.run, step)))
        if tag is not None:
            await self.link.ask(rq.Tag(step.n, tag), str)
            self.redraw()
