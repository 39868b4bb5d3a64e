"""What the keys do that hold and steer the agent."""

from pathlib import Path

from stepwatch.errors import StepwatchError
from stepwatch.model.calls import Call
from stepwatch.model.findings import SIGN_OFF
from stepwatch.model.text import one_line
from stepwatch.runs import requests as rq
from stepwatch.ui.actions.rules import RuleActions
from stepwatch.ui.dialogs.questions import Ask
from stepwatch.ui.jobs import errand
from stepwatch.ui.keys.keymap import shown
from stepwatch.ui.sentences import capitalised


class AgentActions(RuleActions):
    @errand
    async def action_pause(self) -> None:
        if self.link.is_replay:
            self.player.toggle()
            return
        if self.run.status.paused:
            self._refuse_if_hasty()
            await self._hand_back("")
        else:
            await self.link.ask(rq.Pause(), str)

    @errand
    async def action_step(self) -> None:
        if self.link.is_replay:
            self.player.hop(1)
            return
        self._refuse_if_hasty()
        item = self.steps.selected
        await self.link.ask(rq.StepOnce(item.id if isinstance(item, Call) else None), str)

    @errand
    async def action_deny(self) -> None:
        item, pending = self.steps.selected, self.run.status.pending
        if not pending:
            hint = f"{shown('pause')} holds the agent at its next one"
            raise StepwatchError("No call is pending", hint)
        asked = next((one for one in pending if one.id == self.run.status.question), pending[0])
        call = item if isinstance(item, Call) else asked
        question = f"{one_line(call.tool)} {call.summary}\n\nWhy? The agent reads this."
        if (reason := await self._dialog(Ask("Deny", question, "deny"))) is not None:
            await self.link.ask(rq.Deny(call.id, reason), str)

    @errand
    async def action_hand_back(self) -> None:
        if not self.link.is_live:
            await self._take_up()
            return
        if self.run.status.approximate:  # No note would reach it.
            await self._hand_back("")
            return
        question = "A note for the agent, if you like. It also hears what you changed."
        if self.run.status.question or self.run.status.rule == SIGN_OFF:
            question = (
                "With a note, nothing is approved: the agent reads it, and goes on from there."
            )
        if (note := await self._dialog(Ask("Hand back", question, "go on"))) is not None:
            await self._hand_back(note)

    async def _hand_back(self, note: str) -> None:
        message = await self.link.ask(rq.Resume(note), str)
        self.steps.action_last()
        if message != "handed back":
            self.notice(capitalised(message))

    @errand
    async def action_install_hooks(self) -> None:
        file = Path(await self.link.ask(rq.SwitchHooks(True), str))
        name, is_inside = one_line(self.run.info.agent), file.is_relative_to(self.run.info.project)
        warning = f" Keep {one_line(file.name)} out of your commits." * is_inside
        self.notice(f"Hooks installed.{warning} `stepwatch hooks remove {name}` takes them out.")
