"""Takes the agent's conversation back with the files."""

import asyncio
import time
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from stepwatch.agents.agent import Agent
from stepwatch.errors import StepwatchError
from stepwatch.model import events as ev
from stepwatch.model.checkpoints import Preview
from stepwatch.model.rows import RemarkKind, Step, is_request
from stepwatch.model.run import Run
from stepwatch.model.text import clip
from stepwatch.runs.orders import TakeUp
from stepwatch.runs.recorder import Recorder
from stepwatch.runs.requests import RollBack
from stepwatch.runs.rollbacks.cuts import Rewind, describe_cut, plan_cut
from stepwatch.runs.taking_up import plan_take_up
from stepwatch.supervisor.agent_runner import AgentRunner
from stepwatch.supervisor.briefing import Briefing
from stepwatch.supervisor.checkpointer import Checkpointer
from stepwatch.supervisor.hold.events import ConversationRewound, RunTakenUp
from stepwatch.supervisor.hold.owner import Hold
from stepwatch.supervisor.process.draft import Draft
from stepwatch.supervisor.process.launcher import AgentLauncher
from stepwatch.supervisor.session.tail import SessionTail

_SESSION_LAG = 3.0
"""Seconds for which a session may still lack a step that has ended."""
_STAYS = "The conversation stays as it is"


class Rewinder:
    """Its callers have the coordinator's lock, but for that of `let_session_catch_up`."""

    def __init__(
        self,
        agent: Agent,
        recorder: Recorder,
        hold: Hold,
        checkpointer: Checkpointer,
        briefing: Briefing,
        tail: SessionTail,
        launcher: AgentLauncher,
        runner: AgentRunner,
        draft: Draft,
    ) -> None:
        self._agent = agent
        self._run = recorder.run
        self._record = recorder.record
        self._hold = hold
        self._checkpointer = checkpointer
        self._briefing = briefing
        self._tail = tail
        self._launcher = launcher
        self._runner = runner
        self._draft = draft

    async def plan(self, request: RollBack, preview: Preview) -> tuple[Preview, Rewind | None]:
        """Gives the preview with what becomes of the conversation, and the cut if there is one."""
        whole_session = None
        if request.where is None:  # An undo returns to the session that its rollback left.
            whole_session = self._run.rollbacks[-1].left_session
        if not _may_rewind(request, preview, whole_session):
            return self._with_conversation_kept(preview), None
        if obstacle := self._obstacle(preview):
            return replace(preview, conversation=f"{_STAYS}: {obstacle}."), None
        assert self._agent.conversation and preview.target.step is not None
        if not whole_session and _ends_there_already(self._run, request, preview):
            return self._with_conversation_kept(preview), None
        try:
            self._agent.conversation.resume(self._launcher.argv, Path("copy"), "Go on.")
            rewind = await self._cut_once_logged(preview.target.step, whole_session)
        except StepwatchError as error:
            warning = f"{_STAYS}: {error.message}."
            return replace(preview, warnings=(*preview.warnings, warning)), None
        words, warnings = describe_cut(self._run, rewind)
        if whole_session:
            words = "The conversation returns to where it was: the agent restarts on a copy."
        if self._draft.may_exist:
            warnings.append("Text that you have left in the agent's prompt is lost.")
        warnings += preview.warnings
        return replace(preview, rewinds=True, conversation=words, warnings=tuple(warnings)), rewind

    async def let_session_catch_up(self) -> None:
        """Waits until the session has the last step, which an undo would need."""
        if self._agent.conversation:
            with suppress(StepwatchError):
                await self._cut_once_logged(self._run.conversation_tip)
            await self._tail.read()

    async def copy_session(self, rewind: Rewind) -> Path:
        """Writes the cut copy of the session."""
        assert self._agent.conversation
        arguments = rewind.session, rewind.cut, self._launcher.argv, self._launcher.setup.folder
        try:
            return await asyncio.to_thread(self._agent.conversation.copy, *arguments)
        except OSError as error:
            cause = f"the agent's session could not be copied: {error.strerror}"
            raise StepwatchError(cause, "--files-only keeps the conversation") from None

    async def switch_to(self, rewind: Rewind, copy: Path, *, with_rollback: bool) -> None:
        """Kills the agent, and makes the copy the session on which it starts again."""
        await self._runner.kill()
        is_whole = rewind.cut.onward and rewind.step > 0 and not rewind.forgotten
        at_rest = is_whole and any(turn.step == rewind.step for turn in self._run.turns)
        session = clip(str(copy))
        self._record(
            ev.Rewound(time.time(), rewind.step, session, rewind.forgotten, with_rollback, at_rest)
        )
        self._tail.follow(copy)
        self._hold.send(ConversationRewound(copy))

    async def take_up(self, take_up: TakeUp) -> None:
        """Readies a run that had ended. Its agent starts with the hand-back."""
        run = self._run
        is_cut = not take_up.whole and run.conversation_tip != run.tip
        argv = self._launcher.argv
        rewind = await asyncio.to_thread(plan_take_up, run, run.tip, argv, whole=take_up.whole)
        copy = await self.copy_session(rewind)
        self._record(ev.RunResumed(time.time()))
        await self.switch_to(rewind, copy, with_rollback=is_cut)
        self._hold.send(RunTakenUp(has_note=bool(take_up.then.note)))
        if take_up.whole:
            self._briefing.recall_rollback()

    def _obstacle(self, preview: Preview) -> str | None:
        """Says why the conversation cannot go back to the preview's point, if it cannot."""
        if self._agent.conversation is None:
            return f"that of {self._agent.title} cannot be rewound"
        if not self._hold.state.traits.owns_agent:
            return "the agent runs in a terminal of its own"
        if self._run.lost_control:
            return "the agent's hooks are silent, so it may not take its arguments either"
        if preview.target.step is None:
            return "that point is no step of this run"
        return None

    def _with_conversation_kept(self, preview: Preview) -> Preview:
        words = f"{_STAYS}."
        if self._hold.state.hooks_work and (preview.restored or preview.removed):
            words = f"{_STAYS}, and the agent is told of the rollback."
        return replace(preview, conversation=words)

    async def _cut_once_logged(self, n: int, whole_session: str | None = None) -> Rewind:
        """Plans the cut after step `n`, and gives the session time to log the steps up to it."""
        conversation = self._agent.conversation
        assert conversation
        while True:
            rewind = await asyncio.to_thread(plan_cut, self._run, n, conversation, whole_session)
            deadline = self._checkpointer.last_step_ended_at + _SESSION_LAG
            if not rewind.forgotten or time.time() > deadline:
                return rewind
            await asyncio.sleep(0.2)


def _may_rewind(request: RollBack, preview: Preview, whole_session: str | None) -> bool:
    """Whether this kind of rollback takes the conversation along."""
    if request.files_only or preview.paths or preview.target.reverts:
        return False
    return request.where is not None or bool(whole_session)


def _ends_there_already(run: Run, request: RollBack, preview: Preview) -> bool:
    """Whether the conversation holds nothing that is later than the preview's point."""
    n = preview.target.step
    if n != run.conversation_tip:
        return False
    is_a_step = n > 0 and preview.target.label == f"step {n}" and request.where != "now"
    return not (is_a_step and _was_prompted_since_last_step(run))


def _was_prompted_since_last_step(run: Run) -> bool:
    """Whether the user has asked for something since the last step and the last rollback."""
    for row in reversed(run.rows):
        if isinstance(row, Step) or row.kind == RemarkKind.ROLLBACK:
            return False
        if is_request(row):
            return True
    return False
