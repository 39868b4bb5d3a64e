"""What may be done with a detached run, and what a bundle's commands need before they run."""

import os
from collections.abc import Awaitable, Callable
from contextlib import closing, suppress
from pathlib import Path

import msgspec

from stepwatch.errors import StepwatchError
from stepwatch.model import events as ev
from stepwatch.model.contract import Contract
from stepwatch.model.text import inert, listed, path_text
from stepwatch.repo.git import ask_git
from stepwatch.runs import requests as rq
from stepwatch.store.bundle import Manifest
from stepwatch.store.detached import Detached
from stepwatch.store.journal import read_journal
from stepwatch.store.objects import Objects
from stepwatch.store.project import Project
from stepwatch.store.project_lookup import current_folder, find_project
from stepwatch.store.trees import read_tree, walk

Approve = Callable[[list[str]], Awaitable[bool]]
"""Shows these lines, and asks."""


def refuse_writes(kind: Detached, journal: Path, request: rq.Request) -> None:
    """Raises if a request needs a work tree, or would add to a bundle."""
    if kind == Detached.BUNDLE:
        cause, hint = "This run came in a bundle", "It can be replayed, diffed and verified"
    else:
        cause = "This attempt ran in a copy of its own"
        hint = f"`stepwatch trial --adopt {journal.stem}` brings its work here"
    if isinstance(request, rq.RollBack | rq.NameCheckpoint | rq.Accept):
        raise StepwatchError(f"{cause}, so it has no work tree", hint)
    if isinstance(request, rq.Tag) and kind == Detached.BUNDLE:
        raise StepwatchError(f"{cause}, which would not keep a tag", hint)


def with_users_dependencies(bundle: Project, journal: Path) -> Project:
    """Gives a bundle the dependencies of the current folder, if that is its project."""
    events = read_journal(journal)
    started = next(e for e in events if isinstance(e, ev.RunStarted))
    start = next((e.checkpoint for e in events if isinstance(e, ev.Checkpointed)), None)
    with suppress(StepwatchError, OSError), closing(Objects(bundle.store)) as objects:
        root = find_project(current_folder()).root
        if start is None or bundle.state.is_relative_to(root):
            return bundle
        theirs = set(read_tree(objects, start.tree))
        is_alike = len(theirs.intersection(os.listdir(os.fsencode(root)))) * 2 > len(theirs)
        has_commit = start.head and ask_git(root, "cat-file", "-e", start.head) is not None
        if is_alike and (has_commit or root.name == Path(started.project).name):
            return Project(root, bundle.state)
    return bundle


def redacted_files(bundle: Project, journal: Path) -> list[str]:
    """Names the files, of the run's first and last checkpoint, that redaction has changed."""
    manifest = msgspec.json.decode((bundle.state / Detached.BUNDLE).read_bytes(), type=Manifest)
    lists = [one["where"] for one in manifest.redacted if isinstance(one.get("where"), list)]
    places = {str(place) for where in lists for place in where}  # Steps are among them.
    trees = [e.checkpoint.tree for e in read_journal(journal) if isinstance(e, ev.Checkpointed)]
    with closing(Objects(bundle.store)) as objects:
        ends = {*trees[:1], *trees[-1:]}
        paths = {path_text(path) for tree in ends for path, _ in walk(objects, tree)}
    return sorted(places & paths)


class Consent:
    """The user's leave to run a bundle's commands. It lasts as long as the command that asked."""

    def __init__(self, project: Project, journal: Path | None, approve: Approve | None) -> None:
        self._project = project
        self._journal = journal
        self._approve = approve
        self._approved: set[str] = set()

    async def require(self, contract: Contract) -> None:
        """Asks about the contract's commands if that is still to do, and raises at a no."""
        commands = [*dict.fromkeys(one for check in contract.checks for one in check.commands)]
        if self._approved.issuperset(commands):
            return
        if self._approve is None or not await self._approve(self._question(commands)):
            raise StepwatchError("nothing was run", "a bundle is verified only after your yes")
        self._approved.update(commands)

    def _question(self, commands: list[str]) -> list[str]:
        root = self._project.root
        lines = [
            "Verifying this bundle runs its code, as you, with these commands:",
            *(f"  {inert(line)}" for command in commands for line in command.split("\n")),
        ]
        if root.is_relative_to(self._project.state):
            lines.append(
                "It brings no dependencies. From a checkout of its project, it would use yours."
            )
        else:
            lines.append(f"They run on a copy, with the dependencies that are installed in {root}.")
        changed = redacted_files(self._project, self._journal) if self._journal else []
        if changed:
            lines.append(
                f"Redaction changed {listed(changed, 10)}, so the verdict may differ from that of"
                " the original files."
            )
        return lines
