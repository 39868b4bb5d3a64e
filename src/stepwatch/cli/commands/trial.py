"""`stepwatch trial`"""

import asyncio
import os
import shlex
import sys
from argparse import Namespace
from pathlib import Path

import msgspec

from stepwatch.cli import trial_planning
from stepwatch.cli.commands.rollback import go_back, show_preview
from stepwatch.cli.current_project import this_project
from stepwatch.cli.output import has_terminal, print_json, say, say_all, width
from stepwatch.cli.run_requests import ask
from stepwatch.cli.trial_progress import Progress
from stepwatch.errors import INTERRUPTED, StepwatchError
from stepwatch.model.checkpoints import Point, Preview
from stepwatch.model.contract import Wishes
from stepwatch.model.previews import outcome
from stepwatch.model.text import counted, listed
from stepwatch.runs.documents import rollback_document
from stepwatch.runs.history import open_latest, open_source
from stepwatch.runs.requests import Resolve, RollBack
from stepwatch.stats.text.trial import trial_lines
from stepwatch.stats.trial import adopting
from stepwatch.stats.trial.plan import Trial, find_trial
from stepwatch.stats.trial.results import digest_of, results
from stepwatch.stats.trial.runner import Runner
from stepwatch.stats.trial.saved import as_task
from stepwatch.stats.trial.tasks import add_task
from stepwatch.store.project import Project


def main(args: Namespace) -> int:
    project = this_project()
    mode = next((n for n in ("resume", "adopt", "save") if getattr(args, n) is not None), None)
    if mode and (args.agent or args.n is not None):
        raise StepwatchError(f"--{mode} takes no -n and no agent", "see `stepwatch trial --help`")
    if args.dry_run and mode != "adopt":
        raise StepwatchError("--dry-run is only for --adopt", "leave it out")
    if args.jobs == 0:
        raise StepwatchError("--jobs must be at least 1", "1 runs them one after another")
    if mode == "adopt":
        return _adopt(project, args)
    if mode == "save":
        return _save(project, args)
    if mode == "resume":
        return _run(find_trial(project, args.resume)[0], args, [])
    trial, warnings = trial_planning.trial_for(project, args)
    return _run(trial, args, warnings)


def _run(trial: Trial, args: Namespace, warnings: list[str]) -> int:
    if trial.left():
        jobs = min(args.jobs or trial.plan.jobs or min(os.cpu_count() or 1, 4), len(trial.left()))
        with Progress(trial, jobs) as progress:
            asyncio.run(Runner(trial, jobs, progress).run())
        if has_terminal():
            say()
    found = results(trial)
    if args.json:
        print_json(msgspec.to_builtins(found) | {"warnings": warnings})
    else:
        say_all(trial_lines(found, width()))
        sys.stdout.flush()
    if found.left:
        say(
            "interrupted: the same command, or `stepwatch trial --resume`, goes on",
            None,
            sys.stderr,
        )
    return INTERRUPTED if found.left else 0


def _adopt(project: Project, args: Namespace) -> int:
    trial, attempt = adopting.chosen(project, args.adopt)
    run, now = digest_of(trial, attempt), ask(project, Resolve("now"), Point).checkpoint
    files, behind = adopting.merged(project, trial, attempt, now)
    command = _verify_command(trial.plan.tasks[attempt.task].contract.wishes)
    if behind:
        words = f"Its changes to {listed(behind)} stay behind, as they are ignored or very large."
        say(f"{words} Its verdict may rest on them, so verify: {command}", "yellow", sys.stderr)
    target = Point(f"the work of {run.id}", files, None, adopts=run.id)
    if files.tree == now.tree:
        if args.json:
            print_json(
                rollback_document(Preview(target, now, (), (), (), (), ())) | {"run": run.id}
            )
        else:
            say(f"Nothing to bring in: your files have all that {run.id} can bring.")
        return 0
    if not args.json:
        say(f"{run.id}: {run.verdict or 'no verdict'}, {counted(run.steps, 'step')}", "bold")
        sys.stdout.flush()
    warnings = [f"{run.id} did not pass: its verdict is {run.verdict or 'unknown'}."] * (
        not run.solved
    )
    if now.tree != run.start:
        warnings.append(f"Your files have changed since it ran, so verify both together: {command}")
    say_all(((warning, "yellow") for warning in warnings), sys.stderr)
    options = Namespace(**vars(args), force=False, files_only=True)
    if (done := go_back(project, RollBack(target, seen=now), options)) is None:
        return 0
    if args.json:
        print_json(rollback_document(done) | {"run": run.id})
    else:
        if args.yes:
            show_preview(project, done, with_diff=False)
        say(outcome(done, undo=False, undo_key="`stepwatch undo`"), "bold")
    return 2 if done.failed else 0


def _verify_command(wishes: Wishes) -> str:
    """The trial's own checks are not the project's, so `verify` has to be given them."""
    given = {"--check": wishes.checks, "--done": wishes.done}
    flags = (word for flag, checks in given.items() for one in checks for word in (flag, one.run))
    return shlex.join(["stepwatch", "verify", *flags])


def _save(project: Project, args: Namespace) -> int:
    if args.tasks is None:
        raise StepwatchError("--save needs --tasks FILE", "for example: --save --tasks tasks.toml")
    recording = open_source(args.save) if args.save else open_latest(project)
    task = as_task(project, recording, trial_planning.checked_prompts(args.prompt))
    name = add_task(Path(args.tasks), task)
    if args.json:
        print_json({"file": args.tasks, "task": name, "run": recording.run.info.id})
    else:
        say(f'Run {recording.run.info.id} is the task "{name}" in {args.tasks}.', "bold")
        say("`stepwatch trial -n N --tasks FILE -- AGENT…` runs it from that run's start.")
    return 0
