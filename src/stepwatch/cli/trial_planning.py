"""From the command line to a trial: a new one, or the same one that was interrupted."""

import asyncio
import os
import sys
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from msgspec.structs import replace

from stepwatch.agents.names import EXAMPLE_AGENT
from stepwatch.agents.plain import PlainCommand
from stepwatch.agents.registry import agent_for, agents
from stepwatch.cli.headless import show_unseen
from stepwatch.cli.output import say
from stepwatch.cli.run_flags import RunFlags, with_policy
from stepwatch.cli.run_requests import ask
from stepwatch.errors import StepwatchError
from stepwatch.model.checkpoints import Checkpoint, Point
from stepwatch.model.contract import CONTRACT_FILE, Contract
from stepwatch.model.text import clip, one_line
from stepwatch.model.verdicts import Verdict
from stepwatch.runs.check_scheduler import no_checks
from stepwatch.runs.requests import Resolve
from stepwatch.stats.trial import saved_runs
from stepwatch.stats.trial.plan import PLACEHOLDER, Task, Trial, TrialPlan, takes_prompt
from stepwatch.stats.trial.runner import verify_start
from stepwatch.stats.trial.tasks import TaskEntry, flaw_in, read_tasks
from stepwatch.store.detached import trials_of
from stepwatch.store.objects import Objects
from stepwatch.store.project import Project
from stepwatch.store.project_lookup import current_folder
from stepwatch.store.snapshot import Snapshot
from stepwatch.verify.contract.assembly import overrides_of, starting_contract

_MAX_ATTEMPTS = 10_000


@dataclass(frozen=True)
class TrialFlags(RunFlags):
    """The flags that describe a trial."""

    attempts: int | None
    jobs: int | None
    prompt: list[str]
    tasks: str | None
    start: str


def checked_prompts(prompts: list[str]) -> tuple[str, ...]:
    for prompt in prompts:
        if flaw := flaw_in(prompt):
            raise StepwatchError(flaw, "check --prompt")
    return tuple(map(clip, prompts))


def trial_for(project: Project, args: TrialFlags) -> tuple[Trial, list[str]]:
    """Gives the trial that the flags describe, and warnings about trusting its results."""
    plan = _plan(project, args)
    for task in plan.tasks:
        show_unseen(project, task.contract)
    for earlier in trials_of(project):
        try:
            trial = Trial.open(earlier)
        except StepwatchError:  # It must not stand in the way of a new one.
            continue
        if trial.plan.is_same(plan) and trial.left():
            return trial, []
        if (trial.plan.argv, trial.plan.n) == (plan.argv, plan.n) and trial.left():
            words = f"trial {trial.id} is unfinished, but has other files or options"
            say(f"{words}: `stepwatch trial --resume {trial.id}` goes on", "yellow", sys.stderr)
    say("running the checks on the starting files", "dim", sys.stderr)
    warnings = [*_warnings(project, plan)]
    for warning in warnings:
        say(f"! {warning}", "yellow", sys.stderr)
    return Trial.create(project, plan), warnings


def _warnings(project: Project, plan: TrialPlan) -> Iterator[str]:
    """Runs the checks on each task's starting files, and yields what speaks against them."""
    distinct = {(task.start, task.contract.checks): task for task in reversed(plan.tasks)}
    for task in distinct.values():
        found = asyncio.run(verify_start(project, task))
        of_task = f' of "{task.name}"' if len(plan.tasks) > 1 else ""
        if found.verdict == Verdict.PASS:
            yield (
                f"The checks{of_task} pass already, so an attempt that does nothing passes too. "
                "--done adds one that only the finished task passes."
            )
        for result in found.results.values():
            if result.verdict == Verdict.ERROR:
                yield f'At the start{of_task}, the check "{result.name}" cannot run: {result.cause}'


def _plan(project: Project, args: TrialFlags) -> TrialPlan:
    if not args.attempts:
        raise StepwatchError("-n must give the number of attempts, from 1", "for example: -n 5")
    argv = args.agent_argv
    if not argv:
        example = f'for example: -n 5 -- {EXAMPLE_AGENT} -p "Fix the login"'
        raise StepwatchError("no agent was given", example)
    agent = agent_for(argv)
    written = _written_tasks(args, argv)
    if args.attempts * sum(len(one.prompts) for one in written) > _MAX_ATTEMPTS:
        raise StepwatchError(f"that is over {_MAX_ATTEMPTS:,} attempts", "lower -n")
    contracts = [_contract(project, args, one) for one in written]

    @cache
    def start(where: str) -> Checkpoint:
        if where.startswith(saved_runs.PREFIX):
            project.prepare()
            return saved_runs.start_of(project, where.removeprefix(saved_runs.PREFIX))
        return ask(project, Resolve(clip(where)), Point).checkpoint

    tasks = []
    with closing(Objects(project.store)) as objects:
        for one, contract in zip(written, contracts, strict=True):
            files = start(one.start or args.start)
            blob = Snapshot(objects, files).blob(CONTRACT_FILE.encode())
            tasks.append(Task(one.name, one.prompts, files, replace(contract, file=blob)))
    cwd = os.fsencode(current_folder().resolve().relative_to(project.root))
    words = tuple(map(os.fsencode, argv))
    plan = TrialPlan(words, cwd, args.attempts, clip(args.label), tuple(tasks), args.jobs or 0)
    first_command = plan.command(plan.attempts()[0])
    if not isinstance(agent, PlainCommand) and agent.is_interactive(first_command):
        *others, last = (f"{known.name} {known.headless_words}" for known in agents())
        raise StepwatchError(
            f"that starts {agent.title}'s own UI, and a trial is headless",
            f"use {', '.join(others)} or {last}",
        )
    return plan


def _written_tasks(args: TrialFlags, argv: list[str]) -> list[TaskEntry]:
    """Gives the tasks of --tasks, or the one that --prompt makes."""
    if args.tasks is not None and args.prompt:
        raise StepwatchError(
            "--tasks and --prompt exclude each other", "a task has its own prompts"
        )
    if any(PLACEHOLDER in word and not takes_prompt(word) for word in argv):
        raise StepwatchError(
            f"{PLACEHOLDER} must be an argument of its own, so that no shell reads the prompt",
            'in a script, use "$STEPWATCH_PROMPT"',
        )
    if args.tasks is not None:
        return read_tasks(Path(args.tasks))
    if not args.prompt and any(map(takes_prompt, argv)):
        raise StepwatchError(f"nothing was given for {PLACEHOLDER}", "add --prompt or --tasks")
    prompts = checked_prompts(args.prompt) or ("",)
    return [TaskEntry(one_line(clip(args.label or prompts[0]), 40) or "task", prompts)]


def _contract(project: Project, args: TrialFlags, task: TaskEntry) -> Contract:
    overrides = overrides_of(
        task.checks or args.check,
        [*args.done, *task.done],
        retries=args.retries,
        require_proof=args.require_proof,
    )
    overrides = with_policy(overrides, args)
    contract = starting_contract(
        project, replace(overrides, protect=overrides.protect + task.protect)
    )
    if not contract.profile.verifies:
        cause = f"the profile {contract.profile} runs no checks, so no attempt could pass"
        raise StepwatchError(cause, "choose another, such as --profile observe")
    if not contract.checks:
        raise no_checks()
    return contract
