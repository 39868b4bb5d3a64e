"""A trial as it is stored: what is to be run, and the attempts that have ended."""

import os
import shutil
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from stepwatch.agents.names import EXAMPLE_AGENT
from stepwatch.errors import StepwatchError
from stepwatch.files import replace_file
from stepwatch.model.checkpoints import Checkpoint
from stepwatch.model.contract import Contract
from stepwatch.model.text import one_line
from stepwatch.store.detached import Detached, trials_folder, trials_of
from stepwatch.store.project import Project
from stepwatch.store.transfer import copy_trees, trees_in

PLACEHOLDER = "{prompt}"


class Task(msgspec.Struct, frozen=True):
    """One job for the agent: what it is told, where it starts, and what judges it."""

    name: str
    prompts: tuple[str, ...]
    """Its wordings. A single empty one if the agent's command line has the prompt."""
    start: Checkpoint
    contract: Contract


class Attempt(NamedTuple):
    """One run of a trial. It is numbered from 1, and its task and wording from 0."""

    number: int
    task: int
    wording: int


class TrialPlan(msgspec.Struct, frozen=True):
    """All that a trial is to run: `n` attempts of each wording of each task."""

    argv: tuple[bytes, ...]
    cwd: bytes
    """From the project's root."""
    n: int
    label: str
    tasks: tuple[Task, ...]
    jobs: int = 0
    """Attempts at a time, if the user has said: they may collide otherwise."""

    def attempts(self) -> list[Attempt]:
        """Lists them in rounds, so that a trial that is cut short has about as many of each."""
        each = [(t, w) for t, task in enumerate(self.tasks) for w in range(len(task.prompts))]
        return [Attempt(number, *pair) for number, pair in enumerate(each * self.n, 1)]

    def command(self, attempt: Attempt) -> list[str]:
        """Returns the agent's command line, with the prompt in its place or at the end.

        The prompt is only ever a whole argument, or a flag's value: never a part of a script.
        """
        argv = [*map(os.fsdecode, self.argv)]
        prompt = self.tasks[attempt.task].prompts[attempt.wording]
        if not prompt:
            return argv
        if not any(map(takes_prompt, argv)):
            argv.append(PLACEHOLDER)
        return [_with_prompt(word, prompt) for word in argv]

    def is_same(self, other: "TrialPlan") -> bool:
        """Whether two plans are one trial. Ignored files, such as logs, change all the time."""
        return self._comparable() == other._comparable()

    def _comparable(self) -> "TrialPlan":
        """Returns the plan without its ignored files, its jobs, and when its checks run."""
        tasks = []
        for task in self.tasks:
            start, contract = Checkpoint(task.start.tree, ""), replace(task.contract, when=None)
            tasks.append(replace(task, start=start, contract=contract))
        return replace(self, tasks=tuple(tasks), jobs=0)


def takes_prompt(word: str) -> bool:
    """Whether an argument is `{prompt}` or `--flag={prompt}`."""
    if word == PLACEHOLDER:
        return True
    flag, _, value = word.partition("=")
    return value == PLACEHOLDER and flag.startswith("--") and " " not in flag


def _with_prompt(word: str, prompt: str) -> str:
    if word == PLACEHOLDER and prompt.startswith("-"):
        return f" {prompt}"  # The agent would take it for a flag.
    return word.replace(PLACEHOLDER, prompt) if takes_prompt(word) else word


@dataclass(frozen=True)
class Trial:
    """A stored trial: its plan, and the files of its attempts."""

    project: Project
    """Its own detached state, with the user's project as its root."""
    plan: TrialPlan

    @classmethod
    def open(cls, project: Project) -> "Trial":
        project.check_format()
        file = project.state / Detached.TRIAL
        try:
            return cls(project, msgspec.json.decode(file.read_bytes(), type=TrialPlan))
        except msgspec.MsgspecError:
            cause = f"the plan of trial {project.state.name} is damaged: {file}"
            raise StepwatchError(cause, "its attempts still replay; start a new trial") from None

    @classmethod
    def create(cls, home: Project, plan: TrialPlan) -> "Trial":
        """Stores a new trial, with a copy of its starting trees, which `gc` may drop in `home`."""
        numbers = (trial.state.name[1:].partition("-")[0] for trial in trials_of(home))
        number = max(map(int, filter(str.isdecimal, numbers)), default=0) + 1
        project = Project(home.root, trials_folder(home) / f"t{number}-{os.urandom(2).hex()}")
        project.prepare()
        try:
            copy_trees(home.store, project.store, trees_in(plan))
            replace_file(project.state / Detached.TRIAL, msgspec.json.encode(plan))
        except BaseException:
            shutil.rmtree(project.state, ignore_errors=True)
            raise
        return cls(project, plan)

    @property
    def id(self) -> str:
        return self.project.state.name

    def journal(self, attempt: Attempt) -> Path:
        return self.project.runs / f"{self.id}-{attempt.number}.jsonl"

    def log(self, attempt: Attempt) -> Path:
        """Returns the file with what an attempt's agent printed."""
        return self.journal(attempt).with_suffix(".log")

    def ended(self) -> list[Attempt]:
        return [attempt for attempt in self.plan.attempts() if self.journal(attempt).exists()]

    def left(self) -> list[Attempt]:
        return [attempt for attempt in self.plan.attempts() if not self.journal(attempt).exists()]


def find_trial(home: Project, name: str) -> tuple[Trial, Attempt | None]:
    """Finds a trial by its id or label, or an attempt by its id. With no name, the latest trial."""
    names = []
    for project in trials_of(home):
        if not name or project.state.name in (name, name.rpartition("-")[0]):
            trial = Trial.open(project)
            found = [one for one in trial.ended() if trial.journal(one).stem == name]
            if found or name in ("", trial.id):
                return trial, next(iter(found), None)
            raise StepwatchError(
                f"trial {trial.id} has no attempt {one_line(name)} that has ended",
                f"`stepwatch trial --resume {trial.id}` finishes it, and lists them",
            )
        names.append(project.state.name)
    for trial in map(Trial.open, trials_of(home)):
        if trial.plan.label == name:
            return trial, None
    if not names:
        hint = f'start one, such as: stepwatch trial -n 5 -- {EXAMPLE_AGENT} -p "Fix the login"'
        raise StepwatchError(f"there has been no trial in {home.root}", hint)
    near = get_close_matches(name, names, 1) or names
    raise StepwatchError(f'there is no trial "{one_line(name)}" here', f"did you mean {near[0]}?")
