"""What the keys for checks, culprits and reviews do."""

import asyncio

from msgspec.structs import replace

from stepwatch.errors import StepwatchError
from stepwatch.model.bisection import Culprit
from stepwatch.model.checkpoints import Author
from stepwatch.model.contract import free_name
from stepwatch.rules.claims.agent_checks import lacking
from stepwatch.rules.culprit import culprit_at, culprit_words
from stepwatch.runs import requests as rq
from stepwatch.ui.dialogs.review import Review
from stepwatch.ui.jobs import Errands, errand
from stepwatch.ui.sentences import capitalised
from stepwatch.ui.text.diff_lines import diff_lines
from stepwatch.ui.text.lines import joined, prose


class CheckActions(Errands):
    @errand
    async def action_verify(self) -> None:
        where = "now" if self.steps.following else self._point()
        if not self.run.ledger.contract.checks and not await self._edit_checks():
            return
        await self.link.ask(rq.Verify(rq.Frame(where)), str)

    @errand
    async def action_stop_checks(self) -> None:
        asked = any(not running.automatic for running in self.run.ledger.running.values())
        again = self.run.status.checks_stopped and not asked
        await self.link.ask(rq.SwitchChecks(again), str)
        self.notice("Automatic checks run again." if again else "Checks stopped.")

    @errand
    async def action_edit_checks(self) -> None:
        await self._edit_checks()

    async def _edit_checks(self) -> bool:
        from stepwatch.ui.dialogs.checks import EditChecks  # Its editor is slow to load.

        assert self.link.project
        contract = self.run.ledger.contract
        if not contract.checks:  # The agent may have made the project since the run began.
            from stepwatch.verify.choices import starting_contract  # Slow to load.

            found = await asyncio.to_thread(starting_contract, self.link.project, contract.wishes)
            found = found.at_stage(contract.stage)
            contract = replace(contract, checks=found.checks, deferred=found.deferred)
        if chosen := await self._dialog(EditChecks(contract)):
            await self.link.ask(rq.SetContract(chosen), str)
        return chosen is not None

    @errand
    async def action_bisect(self) -> None:
        if not self.run.ledger.symptom(self.run.last_judged()) and not self.run.verdict:
            await self._verify_now()
        if (found := await self._culprit()) is None:
            search = self.run.search(self.run.last_judged())
            why = search.cause or "the search was stopped" if search else "nothing new is broken"
            raise StepwatchError(f"No culprit: {why}")
        if found.author == Author.STEP:
            self.steps.select_step(found.step)
        self.notice(f"It broke {culprit_words(self.run, found)}.")

    async def _verify_now(self) -> None:
        self.notice("Verifying…")
        await self._wait_for(await self.link.ask(rq.Verify(rq.Frame(in_run=True)), str))
        self.clear_notice()

    async def _culprit(self) -> Culprit | None:
        """Of the last verdict, after a search if that is needed."""
        red = self.run.last_judged()
        if self.run.ledger.symptom(red) and not culprit_at(self.run, red):
            self.notice("Seeking the step that broke it…")
            id = await self.link.ask(rq.Bisect(stale=True), str)
            await self._wait_for(id)
            self.clear_notice()
            return self.run.ledger.bisections[id].culprit if id else None
        return culprit_at(self.run, red)

    async def _wait_for(self, work: str) -> None:
        self.run_on()
        while self.run.ledger.is_at_work(work):
            await asyncio.sleep(0.05)

    @errand
    async def action_send_evidence(self) -> None:
        message = await self.link.ask(rq.SendEvidence(), str)
        self.steps.action_last()
        sent = "The agent has been sent the evidence."
        self.notice(sent if message == "handed back" else capitalised(message))

    @errand
    async def action_accept(self) -> None:
        from stepwatch.verify.orders import Subject  # Slow to load.
        from stepwatch.verify.reviewing import to_review

        subject = await self.link.ask(rq.Frame(), Subject)
        assert self.link.project
        ledger = self.run.ledger
        flagged, judged = ledger.flagged(subject.checkpoint), ledger.judged(subject.checkpoint)
        files = await asyncio.to_thread(to_review, self.link.project, subject, flagged or set())
        if not files and flagged is None:
            raise StepwatchError("Nothing to accept", "The tests and the contract are as they were")
        muted = self.palette.ink("muted")
        lines = prose("From now on, the agent is judged by these files as they are here.\n ", muted)
        for finding in judged.findings if judged else ():
            lines += prose(f"! {finding.told}", self.palette.ink("warn"))
        diff = await asyncio.to_thread(diff_lines, files, self.palette)
        keys = "enter accept · esc cancel"
        if await self._dialog(Review("Accept into the contract", keys, joined(lines, diff))):
            await self.link.ask(rq.Accept(subject.checkpoint), str)
            self.notice("Accepted.")
            if self.run.ledger.contract.checks:
                await self.link.ask(rq.Verify(), str)

    @errand
    async def action_add_check(self) -> None:
        contract, found = self.run.ledger.contract, lacking(self.run)
        if not found:
            raise StepwatchError("The agent has run no check that the contract lacks")
        check = max(found, key=lambda one: (one.failed, one.step)).check
        like = next((other for other in contract.checks if not other.hidden), check)
        name = free_name(check.name, contract.checks)
        check = replace(check, name=name, wrap=like.wrap)
        await self.link.ask(
            rq.SetContract(replace(contract, checks=(*contract.checks, check))), str
        )
        self.notice(f"Added {name}: {check.run}")
        await self.link.ask(rq.Verify(), str)
