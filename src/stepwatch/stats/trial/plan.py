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
    name: str
    prompts: tuple[str, ...]
    """Its wordings. A single empty one if the agent's command line has the prompt."""
    start: Checkpoint
    contract: Contract


class Attempt(NamedTuple):
    number: int
    task: int
    wording: int


class TrialPlan(msgspec.Struct, frozen=True):
    argv: tuple[bytes, ...]
    cwd: bytes
    """From the project's root."""
    n: int
    label: str
    tasks: tuple[Task, ...]
    jobs: int = 0
    """Attempts at a time, if the user has said: they may collide otherwise."""

    def attempts(self) -> list[Attempt]:
        """In rounds, so that a trial that is cut short has about as many of each."""
        each = [(t, w) for t, task in enumerate(self.tasks) for w in range(len(task.prompts))]
        return [Attempt(number, *pair) for number, pair in enumerate(each * self.n, 1)]

    def command(self, attempt: Attempt) -> list[str]:
        """The prompt is only ever a whole argument, or a flag's value: never a part of a script."""
        argv = [*map(os.fsdecode, self.argv)]
        if not (prompt := self.tasks[attempt.task].prompts[attempt.wording]):
            return argv
        whole = f" {prompt}" if prompt.startswith("-") else prompt
        filled = {word: word.replace(PLACEHOLDER, prompt) for word in filter(takes_prompt, argv)}
        if not filled:
            return [*argv, whole]
        return [whole if word == PLACEHOLDER else filled.get(word, word) for word in argv]

    def is_same(self, other: "TrialPlan") -> bool:
        """Ignored files, such as logs, change all the time."""

        def essence(plan: TrialPlan) -> TrialPlan:
            tasks = (
                replace(
                    t, start=Checkpoint(t.start.tree, ""), contract=replace(t.contract, when=None)
                )
                for t in plan.tasks
            )
            return replace(plan, tasks=tuple(tasks), jobs=0)

        return essence(self) == essence(other)


def takes_prompt(word: str) -> bool:
    flag, _, value = word.partition("=")
    return word == PLACEHOLDER or (
        value == PLACEHOLDER and flag.startswith("--") and " " not in flag
    )


@dataclass(frozen=True)
class Trial:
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
        """The trees that it starts from are in `home`'s store, where `gc` may drop them."""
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
        """What its agent printed."""
        return self.journal(attempt).with_suffix(".log")

    def ended(self) -> list[Attempt]:
        return [attempt for attempt in self.plan.attempts() if self.journal(attempt).exists()]

    def left(self) -> list[Attempt]:
        return [attempt for attempt in self.plan.attempts() if not self.journal(attempt).exists()]


def find_trial(home: Project, name: str) -> tuple[Trial, Attempt | None]:
    """By its id or label, or by an attempt's id, with that attempt. With no name, the latest."""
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
