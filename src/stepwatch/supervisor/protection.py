"""Which paths are protected, and the catch for a change to one that no gate saw."""

import os
import shlex
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress

from msgspec.structs import replace

from stepwatch import system
from stepwatch.model import events as ev
from stepwatch.model.checkpoints import Checkpoint
from stepwatch.model.contract import FILE, Contract
from stepwatch.model.findings import PROTECTED_EDITED, UNPROTECTED, Finding, Level
from stepwatch.model.text import listed, path_text
from stepwatch.rules.gates.misspelt_globs import meant, plain_start
from stepwatch.runs.workspace import Workspace
from stepwatch.store.ignore import CACHES, Rules
from stepwatch.store.plan import differing_paths, look_up
from stepwatch.store.trees import walk

_PATHS_MOST = 200


class Protection:
    def __init__(self, space: Workspace, caught: Callable[[Finding], None]) -> None:
        self._space, self._run, self._caught = space, space.run, caught
        self._contract: Contract | None = None
        self._patterns, self._scripts = Rules(()), set[bytes]()
        self._folds_case = system.folds_case(space.project.root)
        space.recorder.listeners.append(self._hear)

    @property
    def is_on(self) -> bool:
        contract = self._run.ledger.contract
        if contract is not self._contract:
            self._contract = contract
            self._patterns = Rules(self._comparable(glob) for glob in contract.protect)
            names = (name for gate in contract.gates for name in _named(gate.script))
            self._scripts = set(map(self._comparable, names))
        return bool(contract.protect or contract.manner.is_strict or self._scripts)

    def _comparable(self, name: str | bytes) -> bytes:
        """Gives one form for all the names that the project's disk takes for this one."""
        if self._folds_case:
            name = system.folded(os.fsdecode(name))
        return os.fsencode(name)

    def _protects(self, path: bytes) -> bool:
        if self._patterns.covers(self._comparable(path)):
            return True
        run, name = self._run, path_text(path)
        is_strict = run.ledger.contract.manner.is_strict
        is_script = self._comparable(path) in self._scripts
        if not (run.start and (is_strict or is_script)):
            return False
        entry, is_ignored = look_up(self._space.objects, run.start, path)
        if entry is None or entry.is_folder or is_ignored:
            return False
        from stepwatch.ecosystems.roles import FileRole, role_by_name

        return is_script or name == FILE or role_by_name(name) != FileRole.SOURCE

    def covered(self, path: str) -> str | None:
        """The protected file that a write to this path, which may be a folder, would change."""
        raw, now = os.fsencode(path), self._run.checkpoint
        if os.path.isabs(path) or _is_cache(raw):
            return None
        if self._protects(raw):
            return path
        entry = look_up(self._space.objects, now, raw)[0] if now else None
        inside = walk(self._space.objects, entry.id) if entry and entry.is_folder else ()
        paths = (raw + b"/" + name for name, one in inside if not one.is_folder)
        return next((path_text(one) for one in paths if self._protects(one)), None)

    def doubts(self, start: Checkpoint, gaps: Iterable[bytes]) -> Iterator[Finding]:
        """Where the globs guard less than their writer may think."""
        if unsaved := self._unsaved(gaps):
            message = (
                f"no checkpoint has {listed(unsaved)}, so a change that no gate sees goes unnoticed"
            )
            yield Finding(UNPROTECTED, Level.WARN, None, message, unsaved[0])
        objects = self._space.objects
        globs = [
            glob
            for glob in self._run.ledger.contract.protect
            if (path := plain_start(glob)) and not look_up(objects, start, os.fsencode(path))[0]
        ]
        trees = (start.tree, start.ignored) if globs else ()
        paths = {path_text(p) for tree in trees for p, one in walk(objects, tree) if not one.gap}
        for glob in globs:
            near = meant(glob, paths)
            if near and self._comparable(near) != self._comparable(glob):
                message = f'"{glob}" protects no file yet: did you mean "{near}"?'
                yield Finding(UNPROTECTED, Level.WARN, None, message)

    def _unsaved(self, gaps: Iterable[bytes]) -> list[str]:
        """Those of the paths that no checkpoint has, in or under which something is protected."""
        globs = [self._comparable(glob.lstrip("/")) for glob in self._run.ledger.contract.protect]
        unsaved = []
        for gap in gaps if self.is_on else ():
            name = self._comparable(gap)
            holds_one = any(glob.startswith(name + b"/") for glob in globs)
            if not _is_cache(gap) and (holds_one or self._patterns.covers(name, True)):
                unsaved.append(path_text(gap))
        return unsaved

    def _hear(self, event: ev.Event, _line: bytes) -> None:
        run = self._run
        if isinstance(event, ev.StepSaved | ev.StepExtended) and self.is_on and run.checkpoint:
            step = run.by_call[event.id]
            since = step.after if isinstance(event, ev.StepExtended) else event.before
            if paths := [*self._changed(since, run.checkpoint)] if since else []:
                verb = "are" if paths[1:] else "is"
                message = f"the agent changed {listed(paths)}, which {verb} protected"
                finding = Finding(PROTECTED_EDITED, Level.HOLD, step.n, message, paths[0])
                self._caught(replace(finding, others=tuple(paths[1:_PATHS_MOST])))

    def _changed(self, before: Checkpoint, after: Checkpoint) -> Iterator[str]:
        """Not those that it has put back as they were at the start."""
        objects, start = self._space.objects, self._run.start
        for path in differing_paths(objects, before, after):
            was, now = (look_up(objects, side, path)[0] for side in (before, after))
            is_file = any(entry and not (entry.is_folder or entry.gap) for entry in (was, now))
            is_watched = is_file and not _is_cache(path) and self._protects(path)
            if is_watched and (start is None or now != look_up(objects, start, path)[0]):
                yield path_text(path)


def _is_cache(path: bytes) -> bool:
    return any(part.endswith(CACHES) for part in path.split(b"/"))


def _named(script: str) -> list[str]:
    """The words of a gate's command that may be its files."""
    with suppress(ValueError):
        return [os.path.normpath(word) for word in shlex.split(script)]
    return []
