"""Records what a hook reports, and saves the files, before the hold decides on its answer."""

import time

from stepwatch.agents.hooks import Hook, Moment
from stepwatch.model import events as ev
from stepwatch.model.calls import MAIN
from stepwatch.model.words import PREFIX
from stepwatch.runs.recorder import Recorder
from stepwatch.supervisor.briefing import Briefing
from stepwatch.supervisor.checkpointer import Checkpointer
from stepwatch.supervisor.hold.events import PromptSubmitted
from stepwatch.supervisor.hold.owner import Hold
from stepwatch.supervisor.open_steps import OpenSteps
from stepwatch.supervisor.process.draft import Draft
from stepwatch.supervisor.session.pairs import PromptPairs


class HookReports:
    """Its callers have the coordinator's lock."""

    def __init__(
        self,
        recorder: Recorder,
        hold: Hold,
        open_steps: OpenSteps,
        checkpointer: Checkpointer,
        briefing: Briefing,
        prompts: PromptPairs,
        draft: Draft,
    ) -> None:
        self._record = recorder.record
        self._hold = hold
        self._open_steps = open_steps
        self._checkpointer = checkpointer
        self._briefing = briefing
        self._prompts = prompts
        self._draft = draft

    async def take(self, hook: Hook) -> None:
        checkpointer = self._checkpointer
        checkpointer.makes_steps_of_bursts = False
        match hook.moment:
            case Moment.PROMPT:
                await self._take_prompt(hook)
            case Moment.BEFORE_CALL:
                await checkpointer.end_steps(hook.results)
                await checkpointer.try_save()
                if hook.call:  # The session may have shown it before there were hooks.
                    self._open_steps.writing.pop(hook.call.id, None)
            case Moment.AFTER_CALL:
                await checkpointer.catch_ignored_refusals(hook.results, logged=False)
                await checkpointer.end_steps(hook.results)
            case Moment.AFTER_BATCH | Moment.BEFORE_REQUEST:  # They list refused calls too.
                await checkpointer.end_steps(hook.results)
            case Moment.TURN_END:
                await checkpointer.end_steps(hook.results)
                await checkpointer.try_save()
                await checkpointer.end_all_steps(None if hook.alone else MAIN)

    async def _take_prompt(self, hook: Hook) -> None:
        await self._checkpointer.try_save()
        is_users = bool(hook.text) and not hook.text.startswith(PREFIX)
        if is_users:
            self._draft.clear()
            if self._prompts.is_new(hook.text, logged=False):
                self._record(ev.Prompted(time.time(), hook.text, hook.prompt_id))
        self._hold.send(PromptSubmitted(is_users))
        if self._briefing.has_rollback or self._hold.state.pause:
            await self._briefing.gather()
        else:  # To edit between two turns is usual, and no news.
            self._briefing.forget()
