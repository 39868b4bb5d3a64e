"""Keeps ignored files and secret files out of what leaves the machine."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from pathlib import Path

from msgspec.structs import replace

from stepwatch.formats.registry import Session
from stepwatch.model import events as ev
from stepwatch.model.calls import Action
from stepwatch.model.checkpoints import Checkpoint
from stepwatch.model.contract import Check
from stepwatch.model.diffs import FileDiff
from stepwatch.model.rows import Step
from stepwatch.model.run import Run
from stepwatch.model.text import path_text
from stepwatch.runs.recordings import Recording, open_journal
from stepwatch.sharing.redaction import is_secret_file, secret_files
from stepwatch.sharing.redaction.archives import may_hold_private_file
from stepwatch.shell.named_paths import read_paths
from stepwatch.store.diff import is_ignored_entry
from stepwatch.store.journal import read_journal
from stepwatch.store.objects import Objects
from stepwatch.store.sweep import object_sizes
from stepwatch.store.transfer import structs_in
from stepwatch.store.trees import EMPTY, differences, find, parents


@dataclass(frozen=True)
class ShareableRun:
    """A run whose events hold nothing of private files, and the paths of those files."""

    recording: Recording
    """The fold of `events`."""
    events: list[ev.Event]
    checkpoints: list[Checkpoint]
    """In order, and only those that the store still has."""
    hidden: set[str]
    """The trees of its hidden tests."""
    ignored: set[bytes]
    secret: set[bytes]
    """The project's own files that hold secrets, such as an `.env` that no rule ignores."""

    @cached_property
    def private(self) -> set[bytes]:
        """The ignored files, the secret files, and the archives that may have one inside."""
        paths = self.ignored | self.secret
        if not self.recording.project:
            return paths
        with closing(Objects(self.recording.project.store)) as objects:
            own = file_versions(
                objects, [*(point.tree for point in self.checkpoints), *self.hidden]
            )
            ignored = file_versions(objects, (point.ignored for point in self.checkpoints))
            private_ids = {id for path, id in own | ignored if path in paths}
            private_ids -= {id for path, id in own if path not in paths}
            for path, id in own:
                if path in paths:
                    continue
                if may_hold_private_file(objects.read(id), path_text(path), private_ids):
                    paths.add(path)
        return paths


def file_versions(objects: Objects, trees: Iterable[str]) -> set[tuple[bytes, str]]:
    """Returns the path and the id of each version of each file in these trees."""
    return {
        (path, entry.id)
        for earlier, tree in pairwise([EMPTY, *trees])
        for path, _, entry in differences(objects, earlier, tree)
        if entry and not (entry.is_folder or entry.gap)
    }


def open_shareable(source: Path | Session) -> ShareableRun:
    """Reads a journal or a session for sharing. A live run is taken as far as it has come."""
    if isinstance(source, Session):
        events = list(_without_secret_diffs(source.events(), set()))
        return ShareableRun(Recording(Run.of(events)), events, [], set(), set(), set())
    events, recording = list(read_journal(source)), open_journal(source)
    end = recording.run.ended
    if end and end not in events and Run.of(events).end_by_death() == end:
        events.append(end)  # The supervisor died, so the journal lacks it.
    structs = [s for e in events for s in structs_in(e) if isinstance(s, Checkpoint | Check)]
    checkpoints = [*dict.fromkeys(s for s in structs if isinstance(s, Checkpoint))]
    hidden = {s.hidden for s in structs if isinstance(s, Check) and s.hidden}
    ignored, secret = set[bytes](), set[bytes]()
    if recording.project:
        with closing(Objects(recording.project.store)) as objects:
            if recording.run.pruned:
                stored = {EMPTY, *object_sizes(objects)}
                checkpoints = [c for c in checkpoints if {c.tree, c.ignored} <= stored]
                hidden &= stored
            ignored = ignored_from_the_first(objects, checkpoints)
            secret.update(secret_files(objects, checkpoints))
            for tree in hidden:
                secret.update(secret_files(objects, [Checkpoint(tree, EMPTY)]))
    events = list(_without_ignored(events, recording.run, ignored | secret))
    events = list(_without_secret_diffs(events, secret))
    recording = Recording(Run.of(events), recording.project, source)
    return ShareableRun(recording, events, checkpoints, hidden, ignored, secret - ignored)


def is_secret_diff(file: FileDiff, secret: set[bytes]) -> bool:
    """Whether a diff is of a secret file: by its name, or as one of the run's `secret` files."""
    paths = filter(None, (file.path, file.old_path))
    return any(is_secret_file(path) or os.fsencode(path) in secret for path in paths)


def without_secret_lines(file: FileDiff) -> FileDiff:
    return replace(file, hunks=(), modes=None, note="holds secrets, so it is not shown")


def _without_secret_diffs(events: Iterable[ev.Event], secret: set[bytes]) -> Iterator[ev.Event]:
    """Takes the lines of secret files out of the diffs that the agent logged."""
    for event in events:
        if isinstance(event, ev.CallEnded) and event.logged:
            logged = tuple(
                without_secret_lines(file) if is_secret_diff(file, secret) else file
                for file in event.logged
            )
            event = replace(event, logged=logged)
        yield event


def ignored_from_the_first(objects: Objects, checkpoints: Iterable[Checkpoint]) -> set[bytes]:
    """Returns the paths that were ignored before they were ever the project's.

    They stay out even if a later step removes the rule, as an agent may do to `.env`.
    """
    found, own = set[bytes](), set[bytes]()
    last = Checkpoint(EMPTY, EMPTY)
    for checkpoint in checkpoints:
        for path, _, entry in differences(objects, last.ignored, checkpoint.ignored):
            if not entry or not is_ignored_entry(entry) or path in found:
                continue
            if path in own or find(objects, last.tree, path) is not None:
                own.add(path)
            else:
                found.add(path)
        last = checkpoint
    return found


def _without_ignored(
    events: Sequence[ev.Event], run: Run, ignored: set[bytes]
) -> Iterator[ev.Event]:
    """Takes out ignored files' diffs, and the text of calls that only read or wrote such files."""
    if not ignored:
        yield from events
        return

    def is_ignored(path: str) -> bool:
        name = os.fsencode(path.removeprefix(f"{run.info.project}/"))
        return name in ignored or not ignored.isdisjoint(parents(name))

    texts: dict[str, str] = {}

    def stand_in(text: str) -> str:
        """Returns a stand-in that differs as the texts do, or the rules would see false loops."""
        return texts.setdefault(text, f"(text {len(texts) + 1} of an ignored file, left out)")

    private = {step.call.id for step in run.steps if _uses_only(step, is_ignored)}
    for event in events:
        match event:
            case ev.CallStarted(call=call) if call.id in private:
                if call.action == Action.WRITE and call.command is None:
                    event = replace(event, call=replace(call, input=stand_in(call.input)))
            case ev.StatusChanged(status=status) if status.pending:
                pending = tuple(replace(call, input="") for call in status.pending)
                event = replace(event, status=replace(status, pending=pending))
            case ev.CallEnded():
                logged = tuple(diff for diff in event.logged if not is_ignored(diff.path))
                event = replace(event, logged=logged)
                if event.output and event.id in private:
                    event = replace(event, output=stand_in(event.output))
        yield event


def _uses_only(step: Step, is_ignored: Callable[[str], bool]) -> bool:
    """Whether a step names files, and only ignored ones."""
    paths = read_paths(step) or step.call.paths
    return bool(paths) and all(map(is_ignored, paths))
