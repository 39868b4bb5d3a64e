"""Finds the runs that the user means, and counts each of them once."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from difflib import get_close_matches
from pathlib import Path

from msgspec.structs import replace

from stepwatch.ecosystems.file_names import IGNORED_FOLDERS
from stepwatch.errors import StepwatchError
from stepwatch.model.text import one_line
from stepwatch.stats.digests.cache import DigestCache
from stepwatch.stats.digests.digest import Digest
from stepwatch.store.detached import trials_of
from stepwatch.store.project import Project, known_projects

_PASSED_OVER = frozenset({".git", ".DS_Store", *IGNORED_FOLDERS})
_NAME_PARTS = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|(?<=agent-)[\w-]+")
_EVENT_FILE = re.compile(r"(?:event-)?\d+(?:-[\w-]+)?\.json(?:\.gz)?")
"""A session may be a folder with a file for each event."""


@dataclass
class FoundRuns:
    digests: list[Digest] = field(default_factory=list)
    skipped: dict[str, str] = field(default_factory=dict)
    """By path: why it could not be read."""
    live: int = 0
    """Runs that are left out, since they have not ended."""


def _digest_file(path: Path) -> list[Digest]:
    """Digests the runs in a session, a journal or a bundle."""
    # These are slow to load, and not needed while the cache knows every file.
    from stepwatch.runs.sources import find_source
    from stepwatch.stats.digests.digesting import digest_journal, digest_session

    try:
        source = find_source(os.path.abspath(path))
        if isinstance(source, Path):
            return [digest_journal(source, path)]
        return digest_session(source, path)
    except OSError as error:
        raise StepwatchError(f"cannot read {path}: {error.strerror}") from None


class RunFinder:
    """Finds runs and digests them. `progress` is told how many files have had to be read."""

    def __init__(self, project: Project | None, progress: Callable[[int], None]) -> None:
        self._project, self._progress = project, progress
        self._cache, self._read_so_far = DigestCache(), 0
        self.passed_over: set[str] = set()
        """Files that are known to be no sessions."""

    def close(self) -> None:
        self._cache.save()

    def recorded(self, projects: Iterable[Project]) -> FoundRuns:
        """Finds the ended runs of these projects, and the attempts of their trials."""
        found = FoundRuns()
        for project in projects:
            try:
                live = _live_run(project)
                found.live += bool(live)
                for holder in (project, *trials_of(project)):
                    trial = "" if holder is project else holder.state.name
                    for journal in holder.journals():
                        if journal.stem != live:
                            self._add(found, str(journal), trial)
            except StepwatchError as error:
                found.skipped[str(project.state)] = error.message
        return _without_repeats(found)

    def named(self, words: Iterable[str]) -> FoundRuns:
        """Finds the runs that words name: folders, files, ids, trials and labels."""
        found = FoundRuns()
        for word in words:
            if os.path.isdir(word):
                self._add_folder(found, os.path.realpath(word))
            elif os.path.lexists(word) or os.path.isfile(os.path.dirname(word)):
                path = os.path.realpath(word)
                self._add(found, path)
                if path in found.skipped:
                    found.skipped[path] = found.skipped[path].replace(path, word)
            else:
                found.digests += self._by_name(word)
        if not found.digests and len(found.skipped) == 1 and os.path.isfile(word):
            raise StepwatchError(
                next(iter(found.skipped.values())),
                "give a session, a bundle, a run's id or a folder",
            )
        return _without_repeats(found)

    def _by_name(self, word: str) -> list[Digest]:
        """Finds runs by id, trial or label: in this project, else in all."""
        names = set[str]()
        for projects in ([self._project] if self._project else [], known_projects()):
            digests = self.recorded(projects).digests
            found = [d for d in digests if word in (d.id, d.trial, d.label)]
            if word and found:
                return found
            names.update(name for d in digests for name in (d.trial, d.label) if name)
        begun = sorted(name for name in names if name.startswith(f"{word}-"))
        near = begun or get_close_matches(word, names, 1)
        raise StepwatchError(
            f'"{one_line(word, 200)}" is no file, and no run that has ended, trial or label',
            f'did you mean "{near[0]}"?' if near else "`stepwatch stats` lists the labels",
        )

    def _add_folder(self, found: FoundRuns, top: str) -> None:
        for path in _walk(top, found.skipped):
            if path not in self.passed_over:
                self._add(found, path)

    def _add(self, found: FoundRuns, path: str, trial: str = "") -> None:
        read = self._cache.get(path, self._read)
        if isinstance(read, str):
            found.skipped[path] = read
            return
        for digest in read:
            if not digest.is_manual:
                found.digests.append(replace(digest, trial=trial) if trial else digest)

    def _read(self, path: Path) -> list[Digest]:
        self._read_so_far += 1
        self._progress(self._read_so_far)
        return _digest_file(path)


def _live_run(project: Project) -> str:
    """Returns the id of the project's live run, or "" if it has none."""
    if not project.socket.is_symlink():
        return ""
    from stepwatch.runs.client import live_status

    status = live_status(project)
    return str(status["run"]) if status else ""


def _walk(top: str, skipped: dict[str, str]) -> Iterator[str]:
    """Yields each file, or folder, under `top` that may be a session."""

    def refused(error: OSError) -> None:
        skipped[error.filename] = f"cannot read {error.filename}: {error.strerror}"

    for folder, inner, names in os.walk(top, onerror=refused):
        is_numbered = names and all(map(_EVENT_FILE.fullmatch, names))
        if ("events" in inner or is_numbered) and _is_one_session(folder):
            inner.clear()
            yield folder
            continue
        own = {name.removesuffix(".jsonl") for name in names}  # A session's subagents and outputs.
        inner[:] = sorted(name for name in inner if name not in _PASSED_OVER and name not in own)
        for name in sorted(names):
            if name in _PASSED_OVER or name.endswith((".db-wal", ".db-shm")):
                continue
            path = os.path.join(folder, name)
            is_link_to_file = os.path.islink(path) and os.path.isfile(path)
            yield os.path.realpath(path) if is_link_to_file else path


def _is_one_session(folder: str) -> bool:
    from stepwatch.formats.registry import formats

    with suppress(StepwatchError):
        return any(format.recognises_folder(Path(folder)) for format in formats())
    return False


def _without_repeats(found: FoundRuns) -> FoundRuns:
    """Keeps each run once, and sorts them by their start.

    A run may also be there as its session, as a bundle, or as the copy that took it up.
    """
    runs: dict[object, Digest] = {}
    for digest in sorted(found.digests, key=lambda d: (not d.is_bundled, d.steps, d.id)):
        key = (digest.began, digest.agent) if digest.id else (digest.path, digest.part)
        runs[key] = digest  # The last one wins: the original, with the most steps.
    covered = {session for digest in runs.values() if digest.id for session in digest.sessions}
    subagents = {agent for digest in runs.values() for agent in digest.subagents}

    def is_part_of_another(digest: Digest) -> bool:
        names = _NAME_PARTS.findall(os.path.basename(digest.path)) if subagents else ()
        is_subagent = any(name in subagents and name not in digest.subagents for name in names)
        return is_subagent or not covered.isdisjoint((digest.path, *digest.sessions))

    kept = (d for d in runs.values() if d.id or not is_part_of_another(d))
    found.digests = sorted(kept, key=lambda digest: (digest.began, digest.path, digest.part))
    return found
