"""`stepwatch trial` runs one task several times, each in a copy of its own."""

import asyncio
import os
import shlex
import sys
from dataclasses import dataclass
from pathlib import Path

import msgspec

from stepwatch.agents.names import EXAMPLE_AGENT
from stepwatch.cli.current_project import this_project
from stepwatch.cli.output import has_terminal, print_json, say, say_all, width
from stepwatch.cli.parser import CommandParser, whole_number
from stepwatch.cli.previewed_rollback import RollbackFlags, roll_back, show_preview
from stepwatch.cli.run_flags import add_run_flags
from stepwatch.cli.run_requests import ask
from stepwatch.cli.trial_planning import TrialFlags, checked_prompts, trial_for
from stepwatch.cli.trial_progress import TrialProgress
from stepwatch.errors import INTERRUPTED, StepwatchError
from stepwatch.model.checkpoints import Point, Preview
from stepwatch.model.contract import Overrides
from stepwatch.model.previews import outcome
from stepwatch.model.text import counted, listed
from stepwatch.runs.documents import rollback_document
from stepwatch.runs.recordings import open_latest, open_source
from stepwatch.runs.requests import Resolve, RollBack
from stepwatch.stats.digests.digest import Digest
from stepwatch.stats.text.trial import trial_lines
from stepwatch.stats.trial import adopting
from stepwatch.stats.trial.plan import Trial, find_trial
from stepwatch.stats.trial.results import digest_of, trial_results
from stepwatch.stats.trial.runner import TrialRunner
from stepwatch.stats.trial.saved_runs import as_task
from stepwatch.stats.trial.tasks import add_task
from stepwatch.store.project import Project


@dataclass(frozen=True)
class TrialArguments(TrialFlags):
    json: bool
    resume: str | None
    adopt: str | None
    save: str | None
    dry_run: bool
    yes: bool


def add_arguments(parser: CommandParser) -> None:
    parser.add_json_flag()
    parser.epilog = (
        f'Example: stepwatch trial -n 5 --done "make e2e" -- {EXAMPLE_AGENT} -p "Fix the login"'
    )
    text = "attempts for each task and wording"
    parser.add_argument("-n", type=whole_number, dest="attempts", metavar="N", help=text)
    text = "attempts at a time (default: one for each core, up to 4)"
    parser.add_argument("-j", "--jobs", type=whole_number, metavar="N", help=text)
    text = "replaces the agent's argument {prompt}, or is added last; repeat it for other wordings"
    parser.add_argument("--prompt", action="append", default=[], metavar="TEXT", help=text)
    parser.add_argument("--tasks", metavar="FILE", help="a file of tasks, in place of --prompt")
    text = "the files that every attempt starts from (default: now)"
    parser.add_argument("--from", default="now", dest="start", metavar="POINT", help=text)
    add_run_flags(parser)
    modes = parser.add_mutually_exclusive_group()
    for flag, metavar, text in (
        ("--resume", "TRIAL", "finish a trial, or show its results again (default: the latest)"),
        ("--adopt", "ID", "bring an attempt, or a trial's best, into the work tree"),
        ("--save", "RUN", "add a run to the file of --tasks (default: the latest)"),
    ):
        modes.add_argument(flag, nargs="?", const="", metavar=metavar, help=text)
    parser.add_argument("--dry-run", action="store_true", help="with --adopt: only the preview")
    parser.add_argument("-y", "--yes", action="store_true", help="with --adopt: do not ask")
    parser.set_body(run, TrialArguments)


def run(args: TrialArguments) -> int:
    project = this_project()
    _check_flags(args)
    if args.adopt is not None:
        return _adopt(project, args.adopt, args)
    if args.save is not None:
        return _save(project, args)
    if args.resume is not None:
        trial, _ = find_trial(project, args.resume)
        return _run_attempts(trial, args, [])
    trial, warnings = trial_for(project, args)
    return _run_attempts(trial, args, warnings)


def _check_flags(args: TrialArguments) -> None:
    """Raises for flags that do not go together."""
    plans_a_trial = bool(args.agent_argv) or args.attempts is not None
    for flag, value in ("--resume", args.resume), ("--adopt", args.adopt), ("--save", args.save):
        if value is not None and plans_a_trial:
            raise StepwatchError(f"{flag} takes no -n and no agent", "see `stepwatch trial --help`")
    if args.dry_run and args.adopt is None:
        raise StepwatchError("--dry-run is only for --adopt", "leave it out")
    if args.jobs == 0:
        raise StepwatchError("--jobs must be at least 1", "1 runs them one after another")


def _run_attempts(trial: Trial, args: TrialArguments, warnings: list[str]) -> int:
    """Runs the attempts that are left, and prints the trial's results."""
    if trial.left():
        default_jobs = trial.plan.jobs or min(os.cpu_count() or 1, 4)
        jobs = min(args.jobs or default_jobs, len(trial.left()))
        with TrialProgress(trial, jobs) as progress:
            asyncio.run(TrialRunner(trial, jobs, progress).run())
        if has_terminal():
            say()
    found = trial_results(trial)
    if args.json:
        print_json(msgspec.to_builtins(found) | {"warnings": warnings})
    else:
        say_all(trial_lines(found, width()))
        sys.stdout.flush()
    if not found.left:
        return 0
    say("interrupted: the same command, or `stepwatch trial --resume`, goes on", None, sys.stderr)
    return INTERRUPTED


def _adopt(project: Project, name: str, args: TrialArguments) -> int:
    """Brings an attempt's work into the work tree, as a rollback that can be undone."""
    trial, attempt = adopting.attempt_to_adopt(project, name)
    digest = digest_of(trial, attempt)
    now = ask(project, Resolve("now"), Point).checkpoint
    files, behind = adopting.merge_attempt(project, trial, attempt, now)
    command = _verify_command(trial.plan.tasks[attempt.task].contract.overrides)
    if behind:
        words = f"Its changes to {listed(behind)} stay behind, as they are ignored or very large."
        say(f"{words} Its verdict may rest on them, so verify: {command}", "yellow", sys.stderr)
    target = Point(f"the work of {digest.id}", files, None, adopts=digest.id)
    if files.tree == now.tree:
        if args.json:
            nothing = Preview(target, now, (), (), (), (), ())
            print_json(rollback_document(nothing) | {"run": digest.id})
        else:
            say(f"Nothing to bring in: your files have all that {digest.id} can bring.")
        return 0
    _show_attempt(digest, as_json=args.json)
    if now.tree != digest.start:
        warning = f"Your files have changed since it ran, so verify both together: {command}"
        say(warning, "yellow", sys.stderr)
    flags = RollbackFlags(
        json=args.json, files_only=True, dry_run=args.dry_run, yes=args.yes, force=False
    )
    done = roll_back(project, RollBack(target, seen=now), flags)
    if done is None:
        return 0
    if args.json:
        print_json(rollback_document(done) | {"run": digest.id})
    else:
        if args.yes:
            show_preview(done)
        say(outcome(done, undo=False, undo_key="`stepwatch undo`"), "bold")
    return 2 if done.failed else 0


def _show_attempt(digest: Digest, *, as_json: bool) -> None:
    """Says how an attempt went, with a warning if it did not pass."""
    if not as_json:
        steps = counted(digest.steps, "step")
        say(f"{digest.id}: {digest.verdict or 'no verdict'}, {steps}", "bold")
        sys.stdout.flush()
    if not digest.solved:
        verdict = digest.verdict or "unknown"
        say(f"{digest.id} did not pass: its verdict is {verdict}.", "yellow", sys.stderr)


def _verify_command(overrides: Overrides) -> str:
    """Gives the `verify` command with the trial's own checks, which are not the project's."""
    given = {"--check": overrides.checks, "--done": overrides.done}
    flags = (word for flag, checks in given.items() for one in checks for word in (flag, one.run))
    return shlex.join(["stepwatch", "verify", *flags])


def _save(project: Project, args: TrialArguments) -> int:
    """Adds a run to a file of tasks."""
    if args.tasks is None:
        raise StepwatchError("--save needs --tasks FILE", "for example: --save --tasks tasks.toml")
    recording = open_source(args.save) if args.save else open_latest(project)
    task = as_task(project, recording, checked_prompts(args.prompt))
    name = add_task(Path(args.tasks), task)
    if args.json:
        print_json({"file": args.tasks, "task": name, "run": recording.run.info.id})
    else:
        say(f'Run {recording.run.info.id} is the task "{name}" in {args.tasks}.', "bold")
        say("`stepwatch trial -n N --tasks FILE -- AGENT…` runs it from that run's start.")
    return 0
