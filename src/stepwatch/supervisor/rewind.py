"""Takes the agent's conversation back with the files. The caller has the supervisor's turn."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from stepwatch.errors import StepwatchError
from stepwatch.model import events as ev
from stepwatch.model.checkpoints import Preview
from stepwatch.model.rows import Kind, Step, is_request
from stepwatch.model.run import Run
from stepwatch.model.states import Mode
from stepwatch.model.text import clip
from stepwatch.runs.requests import RollBack
from stepwatch.runs.rollbacks.cuts import Rewind, describe_cut, plan_cut
from stepwatch.runs.taking_up import plan_take_up
from stepwatch.supervisor.supervisor import Supervisor

_LAG = 3.0
"""Seconds for which a session may still lack a step that has ended."""
_STAYS = "The conversation stays as it is"


async def plan(
    it: Supervisor, request: RollBack, preview: Preview
) -> tuple[Preview, Rewind | None]:
    """The preview, with what becomes of the conversation."""
    run, conversation, n = it.run, it.agent.conversation, preview.target.step
    is_undo = request.where is None
    whole = run.rollbacks[-1].left_session if is_undo else None

    def stays(why: str = "") -> tuple[Preview, None]:
        is_told = it.barrier.hooked and not why and bool(preview.restored or preview.removed)
        told = ", and the agent is told of the rollback" * is_told
        return replace(preview, conversation=f"{_STAYS}{why and ': '}{why}{told}."), None

    if request.files_only or (is_undo and not whole) or preview.paths or preview.target.reverts:
        return stays()
    if conversation is None:
        return stays(f"that of {it.agent.title} cannot be rewound")
    if run.info.mode == Mode.WATCH:
        return stays("the agent runs in a terminal of its own")
    if run.lost_control:
        return stays("the agent's hooks are silent, so it may not take its arguments either")
    if n is None:
        return stays("that point is no step of this run")
    is_a_step = n > 0 and preview.target.label == f"step {n}" and request.where != "now"
    if n == run.heard and not whole and not (is_a_step and _was_prompted_since(run)):
        return stays()
    try:
        conversation.resume(it.launcher.argv, Path("copy"), "Go on.")
        rewind = await _once_logged(it, partial(plan_cut, run, n, conversation, whole))
    except StepwatchError as error:
        preview = replace(preview, warnings=(*preview.warnings, f"{_STAYS}: {error.message}."))
        return preview, None
    words, warnings = describe_cut(run, rewind)
    if whole:
        words = "The conversation returns to where it was: the agent restarts on a copy."
    if it.control.draft.may_exist:
        warnings.append("Text that you have left in the agent's prompt is lost.")
    warnings = [*warnings, *preview.warnings]
    return replace(preview, rewinds=True, conversation=words, warnings=tuple(warnings)), rewind


def _was_prompted_since(run: Run) -> bool:
    """Since its last step and the last rollback."""
    for row in reversed(run.rows):
        if isinstance(row, Step) or row.kind == Kind.ROLLBACK:
            break
        if is_request(row):
            return True
    return False


async def let_session_catch_up(it: Supervisor) -> None:
    """With the last step, which an undo would need. The caller does not have the turn."""
    if conversation := it.agent.conversation:
        with suppress(StepwatchError):
            await _once_logged(it, partial(plan_cut, it.run, it.run.heard, conversation))
        await it.lookout.look()


async def _once_logged(it: Supervisor, cut: Callable[[], Rewind]) -> Rewind:
    while True:
        rewind = await asyncio.to_thread(cut)
        if not rewind.forgotten or time.time() > it.steps.last_end + _LAG:
            return rewind
        await asyncio.sleep(0.2)


async def copy_session(it: Supervisor, rewind: Rewind) -> Path:
    conversation, setup = it.agent.conversation, it.launcher.setup
    assert conversation and setup
    arguments = rewind.session, rewind.cut, it.launcher.argv, setup.folder
    try:
        return await asyncio.to_thread(conversation.copy, *arguments)
    except OSError as error:
        cause = f"the agent's session could not be copied: {error.strerror}"
        raise StepwatchError(cause, "--files-only keeps the conversation") from None


async def switch_to(it: Supervisor, rewind: Rewind, copy: Path, *, with_rollback: bool) -> None:
    """The agent is ended. It starts again when it is handed back, or by `wait_in_pane`."""
    await it.end_agent()
    session = clip(str(copy))
    is_whole = rewind.cut.onward and rewind.step > 0 and not rewind.forgotten
    at_rest = is_whole and any(turn.step == rewind.step for turn in it.run.turns)
    about = rewind.step, session, rewind.forgotten, with_rollback, at_rest
    it.space.record(ev.Rewound(time.time(), *about))
    it.lookout.follow(copy)
    it.control.restart = partial(_start, it, copy)


async def wait_in_pane(it: Supervisor) -> None:
    """Shows the conversation as it now stands, to which the user may also type."""
    if it.control.restart and it.lookout.session and it.has_own_ui:
        await _start(it, it.lookout.session, None)


async def _start(it: Supervisor, copy: Path, prompt: str | None) -> None:
    assert it.agent.conversation
    await it.end_agent()
    try:
        await it.launcher.prepare(it.agent.conversation.resume(it.launcher.argv, copy, prompt))
        it.start_agent(prompted=prompt is not None)
    except StepwatchError:
        it.control.restart = partial(_start, it, copy)
        it.barrier.pause("the agent could not be started again")
        raise


async def take_up(it: Supervisor, *, whole: bool) -> None:
    """Readies a run that had ended. Its agent starts with the hand-back."""
    run = it.run
    is_cut = not whole and run.heard != run.tip
    rewind = await asyncio.to_thread(plan_take_up, run, run.tip, it.launcher.argv, whole=whole)
    copy = await copy_session(it, rewind)
    it.space.record(ev.RunResumed(time.time()))
    await switch_to(it, rewind, copy, with_rollback=is_cut)
    it.stages.take_up(signs_off=not (it.orders.take_up and it.orders.take_up.then.note))
    if whole:
        it.control.outbox.briefing.recall_rollback()
