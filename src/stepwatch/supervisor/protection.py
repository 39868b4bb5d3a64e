"""Which paths are protected, and the catch for a change to one that no gate saw."""

import os
import shlex
from collections.abc import Iterable, Iterator
from contextlib import suppress

from stepwatch import system
from stepwatch.ecosystems.file_names import CACHE_ENDINGS
from stepwatch.model.checkpoints import Checkpoint
from stepwatch.model.contract import CONTRACT_FILE, Contract
from stepwatch.model.findings import PROTECTED_EDITED, UNPROTECTED, Finding, Level
from stepwatch.model.rows import Step
from stepwatch.model.text import listed, path_text
from stepwatch.repo.ignore import IgnoreRules
from stepwatch.rules.gates.misspelt_globs import meant, plain_start
from stepwatch.runs.open_run import OpenRun
from stepwatch.store.plan import differing_paths, look_up
from stepwatch.store.trees import walk

_MAX_PATHS = 200


class Protection:
    def __init__(self, open_run: OpenRun) -> None:
        self._run = open_run.run
        self._objects = open_run.objects
        self._folds_case = system.folds_case(open_run.project.root)
        self._contract: Contract | None = None
        """The one that the next two were made from."""
        self._patterns = IgnoreRules(())
        self._scripts: set[bytes] = set()

    @property
    def is_on(self) -> bool:
        contract = self._run.contract
        if contract is not self._contract:
            self._contract = contract
            self._patterns = IgnoreRules(self._comparable(glob) for glob in contract.protect)
            names = (name for gate in contract.gates for name in _files_named_by(gate.script))
            self._scripts = set(map(self._comparable, names))
        return bool(contract.protect or contract.profile.is_strict or self._scripts)

    def _comparable(self, name: str | bytes) -> bytes:
        """Gives one form for all the names that the project's disk takes for this one."""
        if self._folds_case:
            name = system.folded(os.fsdecode(name))
        return os.fsencode(name)

    def _protects(self, path: bytes) -> bool:
        if self._patterns.covers(self._comparable(path)):
            return True
        run, name = self._run, path_text(path)
        is_strict = run.contract.profile.is_strict
        is_script = self._comparable(path) in self._scripts
        if not (run.start and (is_strict or is_script)):
            return False
        entry, is_ignored = look_up(self._objects, run.start, path)
        if entry is None or entry.is_folder or is_ignored:
            return False
        from stepwatch.ecosystems.roles import FileRole, role_by_name

        return is_script or name == CONTRACT_FILE or role_by_name(name) != FileRole.SOURCE

    def protected_file_at(self, path: str) -> str | None:
        """Gives the protected file that a write to this file or folder would change."""
        raw = os.fsencode(path)
        if os.path.isabs(path) or _is_cache(raw):
            return None
        if self._protects(raw):
            return path
        if self._run.checkpoint is None:
            return None
        folder = look_up(self._objects, self._run.checkpoint, raw)[0]
        if folder is None or not folder.is_folder:
            return None
        for name, entry in walk(self._objects, folder.id):
            if not entry.is_folder and self._protects(raw + b"/" + name):
                return path_text(raw + b"/" + name)
        return None

    def warnings(self, start: Checkpoint, gaps: Iterable[bytes]) -> Iterator[Finding]:
        """Says where the globs protect less than their writer may think."""
        if unsaved := self._protected_gaps(gaps):
            message = (
                f"no checkpoint has {listed(unsaved)}, so a change that no gate sees goes unnoticed"
            )
            yield Finding(UNPROTECTED, Level.WARN, None, message, unsaved[0])
        yield from self._misspelt_globs(start)

    def _misspelt_globs(self, start: Checkpoint) -> Iterator[Finding]:
        unmatched = []
        for glob in self._run.contract.protect:
            path = plain_start(glob)
            if path and not look_up(self._objects, start, os.fsencode(path))[0]:
                unmatched.append(glob)
        if not unmatched:
            return
        paths = set()
        for tree in (start.tree, start.ignored):
            paths |= {path_text(path) for path, entry in walk(self._objects, tree) if not entry.gap}
        for glob in unmatched:
            near = meant(glob, paths)
            if near and self._comparable(near) != self._comparable(glob):
                message = f'"{glob}" protects no file yet: did you mean "{near}"?'
                yield Finding(UNPROTECTED, Level.WARN, None, message)

    def _protected_gaps(self, gaps: Iterable[bytes]) -> list[str]:
        """Gives the paths that no checkpoint has, and in or under which something is protected."""
        if not self.is_on:
            return []
        globs = [self._comparable(glob.lstrip("/")) for glob in self._run.contract.protect]
        unsaved = []
        for gap in gaps:
            name = self._comparable(gap)
            holds_one = any(glob.startswith(name + b"/") for glob in globs)
            if not _is_cache(gap) and (holds_one or self._patterns.covers(name, True)):
                unsaved.append(path_text(gap))
        return unsaved

    def finding_for(self, step: Step, before: Checkpoint) -> Finding | None:
        """Gives a finding if protected files have changed from `before` to now."""
        if not self.is_on or self._run.checkpoint is None:
            return None
        changed = differing_paths(self._objects, before, self._run.checkpoint)
        paths = [path_text(path) for path in changed if self._is_protected_edit(path, before)]
        if not paths:
            return None
        verb = "are" if len(paths) > 1 else "is"
        message = f"the agent changed {listed(paths)}, which {verb} protected"
        others = tuple(paths[1:_MAX_PATHS])
        return Finding(PROTECTED_EDITED, Level.HOLD, step.n, message, paths[0], others=others)

    def _is_protected_edit(self, path: bytes, before: Checkpoint) -> bool:
        """Whether a changed path is a protected file, and is not back as it was at the start."""
        assert self._run.checkpoint
        old = look_up(self._objects, before, path)[0]
        new = look_up(self._objects, self._run.checkpoint, path)[0]
        is_file = any(entry and not (entry.is_folder or entry.gap) for entry in (old, new))
        if not is_file or _is_cache(path) or not self._protects(path):
            return False
        return self._run.start is None or new != look_up(self._objects, self._run.start, path)[0]


def _is_cache(path: bytes) -> bool:
    return any(part.endswith(CACHE_ENDINGS) for part in path.split(b"/"))


def _files_named_by(script: str) -> list[str]:
    """Gives the words of a gate's command that may be its files."""
    with suppress(ValueError):
        return [os.path.normpath(word) for word in shlex.split(script)]
    return []
