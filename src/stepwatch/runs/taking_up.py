"""What it takes to go on with a run that has ended."""

import os
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from stepwatch.errors import StepwatchError
from stepwatch.model.checkpoints import Preview
from stepwatch.model.run import Run
from stepwatch.model.states import Mode
from stepwatch.model.text import clip
from stepwatch.runs.agent_command import AgentCommand, saved_command
from stepwatch.runs.orders import Orders, TakeUp
from stepwatch.runs.requests import Resume
from stepwatch.runs.rollbacks.cuts import Rewind, describe_cut, plan_cut
from stepwatch.store.journal import read_journal
from stepwatch.store.project import Project


def plan_take_up(run: Run, n: int, argv: Sequence[str], *, whole: bool) -> Rewind:
    """Plans the conversation to go on with: up to step `n`, or all of it if `whole`."""
    from stepwatch.agents.registry import agent_named

    conversation = agent_named(run.info.agent).conversation
    assert conversation
    try:
        if run.session and (whole or run.conversation_tip == n):
            rewind = plan_cut(run, run.conversation_tip, conversation, run.session)
        else:
            rewind = plan_cut(run, n, conversation, None)
        conversation.resume(argv, rewind.session, "Go on.")
    except StepwatchError as error:
        cause = f"the run cannot be taken up: {error.message}"
        raise StepwatchError(cause, "start anew with `stepwatch run`") from None
    return rewind


def with_take_up_words(run: Run, preview: Preview, *, whole: bool) -> Preview:
    """Says what becomes of the conversation of a run that is taken up after this rollback."""
    n = preview.target.step
    if n is None or preview.paths:
        n = run.tip
    rewind = plan_take_up(run, n, [run.info.agent], whole=whole)
    words, warnings = describe_cut(run, rewind)
    is_whole = whole or n == run.conversation_tip
    if is_whole:
        words = "The agent starts on a copy of its whole conversation."
    warnings = [*warnings, *preview.warnings]
    words = f"The run is taken up again. {words}"
    return replace(preview, rewinds=not is_whole, conversation=words, warnings=tuple(warnings))


def orders_to_take_up(
    project: Project, journal: Path | None, then: Resume, *, whole: bool = False
) -> Orders:
    """Gives the orders that go on with a run. Raises, touching nothing, if that cannot be done."""
    from stepwatch.agents.registry import agent_for, agent_named

    run = Run.of(read_journal(journal)) if journal else None
    if journal is None or run is None or run.info.mode == Mode.MANUAL:
        raise StepwatchError("no agent's run has been recorded here to take up", "leave out -m")
    command = saved_command(journal) or AgentCommand((os.fsencode(run.info.agent),), b"")
    agent = agent_named(run.info.agent)
    if agent.conversation is None or run.session is None or run.lost_control:
        why = "ran no hooks" if agent.conversation else "cannot go on from a copy of a session"
        raise StepwatchError(
            f"the run has ended and cannot be taken up, since {agent.title} {why}",
            "roll back with no note, and start it anew with `stepwatch run`",
        )
    cwd = Path(os.fsdecode(command.cwd))
    was_at = run.info.project
    has_moved = was_at != clip(str(project.root)) and not cwd.is_relative_to(project.root)
    if has_moved:
        if not agent.resumes_elsewhere:
            raise StepwatchError(
                f"the run cannot be taken up, since {agent.title} ties its session to {was_at}",
                "roll back with no note, and start it anew with `stepwatch run`",
            )
        inside = cwd.relative_to(was_at) if cwd.is_relative_to(was_at) else ""
        command = replace(command, cwd=os.fsencode(project.root / inside))
        if then.note:
            moved = f"The project has moved from {was_at} to {project.root}."
            then = replace(then, note=f"{then.note}\n\n{moved}")
    program, *flags = map(os.fsdecode, command.argv)
    if "/" in program:
        program = os.path.join(os.fsdecode(command.cwd), program)
    agent_for([program, *flags])  # It raises if the program is gone.
    take_up = TakeUp(os.fsencode(journal), then, whole, command.cwd)
    root = os.fsencode(project.root)
    return Orders(Mode.RUN, root, argv=command.argv, headless=command.headless, take_up=take_up)
