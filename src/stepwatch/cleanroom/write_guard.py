"""Has the system keep a check in a plain copy from writing to the user's own files.

A plain copy lies elsewhere, so an absolute path in a script or a test still leads to the live
project. The guard is a read-only mount where Linux allows one, else Landlock, and on macOS
`sandbox-exec`.
"""

import dataclasses
import os
import re
import secrets
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path

from msgspec.structs import replace

from stepwatch import system
from stepwatch.cleanroom import landlock, namespace
from stepwatch.cleanroom.outcome import GUARD_HINT, CheckOutcome
from stepwatch.cleanroom.room import Room
from stepwatch.ecosystems.file_names import IN_A_PACKAGE
from stepwatch.files import read_small
from stepwatch.model.text import one_line, without_escapes

MOUNT, LANDLOCK, SANDBOX = "read-only mount", "Landlock", "sandbox-exec"
_BLOCKED = "it was kept from writing outside its copy"
_NAMESPACE_HINT = "have it write to a temporary file, or move what it writes to a folder of its own"
_DENIAL = re.compile(
    r"read-only file system|permission denied|operation not permitted|\bE(?:ROFS|ACCES|PERM)\b"
    r"|readonly database|unable to open database file|PermissionError|AccessDenied",
    re.IGNORECASE,
)
_ONLY_A_GUARD = re.compile(
    r"read-only file system|\bEROFS\b|readonly database|sandbox_apply|no new privileges",
    re.IGNORECASE,
)
"""Complaints that a check would hardly make unguarded, whatever path they name."""
_NO_DATABASE = "unable to open database file"
"""SQLite does not say which."""
_PATH = re.compile(r"""(?<![\w.])/[^\s'"`‘’:,;()\[\]]+""")
_ISOLATING = re.compile(rb"\b(?:docker|podman|nerdctl|bwrap|firejail|unshare|sudo|apptainer)\b")


@dataclass(frozen=True)
class WriteGuard:
    """What denies a check's writes, and to which folders."""

    kind: str = ""
    """Empty if there is none."""
    folders: tuple[Path, ...] = ()
    prefix: tuple[str, ...] = ()
    """What goes in front of each command."""
    env: dict[str, str] = field(default_factory=dict)
    link_names: tuple[str, ...] = ()
    """Of the links that lead from the copy into `folders`."""
    project: Path | None = None
    """The live project's repo, unless the copy stands at its path."""
    log_mark: str = ""
    """What ends each of its denials in the log of macOS."""

    def denies(self, path: Path) -> bool:
        """Whether it keeps a check from making or changing what lies at a real path."""
        if any(path.is_relative_to(folder) for folder in self.folders):
            return True
        is_on_the_way = any(path.parent in folder.parents for folder in self.folders)
        return self.kind == LANDLOCK and is_on_the_way and not path.exists()

    def with_denials(self, outcome: CheckOutcome) -> CheckOutcome:
        """Gives the outcome, or an error if its output shows that the guard blocked a write.

        It keeps no test's result then, so that none can count as an old failure.
        """
        if not self.kind:
            return outcome
        line = self._blocked_line(outcome)
        if line:
            return self.as_blocked(outcome, line)
        reaching = (test.id for test in outcome.red if self._reaches(test.output))
        return replace(outcome, is_guarded=True, reaching_out=tuple(reaching))

    def as_blocked(self, outcome: CheckOutcome, evidence: str) -> CheckOutcome:
        """Gives the outcome as the error of a check that it has blocked."""
        hint = GUARD_HINT if self.project else _NAMESPACE_HINT
        return replace(outcome, error=f"{_BLOCKED} ({one_line(evidence, 200)}); {hint}", tests={})

    def _reaches(self, output: str) -> bool:
        """Whether a failure names a live file of the project's. A blocked write may say no more."""
        if self.project is None:
            return False
        live = rf"{re.escape(str(self.project))}/(?![^\s]*{IN_A_PACKAGE})"
        return bool(re.search(live, output))

    def _blocked_line(self, outcome: CheckOutcome) -> str | None:
        """Gives the line of a check's output which shows that this guard denied it a write."""
        text = without_escapes("\n".join([outcome.output, *(test.output for test in outcome.red)]))
        lines = text.splitlines()
        denials = list(filter(_DENIAL.search, lines))
        signs = list(filter(self._names_guarded, denials))
        if signs or outcome.is_green:
            return next(iter(signs), None)
        names_guarded = self._names_guarded(text)
        if any(map(_PATH.search, denials)) and not names_guarded:
            return None  # They are about other places.
        signs += filter(_ONLY_A_GUARD.search, lines)
        if self.link_names:
            signs += [line for line in denials if _NO_DATABASE in line]
        if names_guarded:
            signs += denials  # After a `cd` into the project, a complaint has only a relative path.
        return next(iter(signs), None)

    def _names_link(self, text: str) -> bool:
        """Whether a link's name stands in the text as a part of a path."""
        present = (re.escape(name) for name in self.link_names if name in text)
        return any(re.search(rf"""(?<![\w.-]){name}['"`’/:]""", text) for name in present)

    def _names_guarded(self, text: str) -> bool:
        """Whether a text names a guarded place. Only in a single line is every path looked up."""
        if any(f"{folder}/" in text for folder in (self.project, *self.folders[:1]) if folder):
            return True
        if self._names_link(text):
            return True
        if "\n" in text:
            return False
        words = _PATH.findall(text.replace("\0", ""))
        return any(self.denies(Path(os.path.realpath(word))) for word in words)


def was_blocked(outcome: CheckOutcome) -> bool:
    """Whether a guard has turned this outcome into an error."""
    return outcome.error.startswith(_BLOCKED)


def is_isolating(wrap: str, root: Path) -> bool:
    """Whether a `wrap` starts a container or the like, which needs rights that a guard takes."""
    try:
        scripts = [read_small(root / os.path.expanduser(w), 50_000) for w in shlex.split(wrap)[:2]]
    except ValueError:
        scripts = []
    return any(map(_ISOLATING.search, (os.fsencode(wrap), *scripts)))


def guard_against(places: Collection[Path], link_names: tuple[str, ...], room: Room) -> WriteGuard:
    """Denies writes to these folders and files, the first of which is the project's repo.

    On Linux that holds for this process itself from now on, and for all that it starts.
    """
    guard = _deny_writes(places, room)
    return dataclasses.replace(guard, link_names=link_names, project=room.original_top.resolve())


def _deny_writes(places: Collection[Path], room: Room) -> WriteGuard:
    real = [*dict.fromkeys(place.resolve() for place in places if place.exists())]
    outermost = tuple(one for one in real if not any(other in one.parents for other in real))
    if system.IS_MACOS:
        return _sandbox(outermost, room)
    if namespace.enter(room.scratch):
        namespace.bind(room.folder, room.folder)  # As a mount of its own it stays writable.
        for folder in outermost:
            namespace.bind_read_only(folder, folder)
        return WriteGuard(MOUNT, outermost)
    env = {}
    temporary = Path(tempfile.gettempdir()).resolve()
    if any(temporary in folder.parents for folder in outermost):
        env["TMPDIR"] = tempfile.mkdtemp(dir=room.scratch)
    if landlock.is_available() and landlock.deny_writes(outermost, room.folder):
        return WriteGuard(LANDLOCK, outermost, env=env)
    return WriteGuard()


def _sandbox_prefix(folders: Collection[Path], allowed: Path, log_mark: str) -> tuple[str, ...]:
    """Gives the paths as parameters, so that none can be read as part of the profile."""
    rules, words = ["(version 1)", "(allow default)"], []
    for number, folder in enumerate(folders):
        place = f'(subpath (param "DENIED{number}"))'
        rules.append(f'(deny file-write* {place} (with message "{log_mark}"))')
        words += ["-D", f"DENIED{number}={folder}"]
    rules.append('(allow file-write* (subpath (param "ALLOWED")))')
    return "sandbox-exec", "-p", " ".join(rules), *words, "-D", f"ALLOWED={allowed}"


def sandbox_works(scratch: Path) -> bool:
    """Whether `sandbox-exec` denies one write and allows another. Apple has deprecated it."""
    if not shutil.which("sandbox-exec"):
        return False
    denied = Path(tempfile.mkdtemp(dir=scratch)).resolve()
    allowed = denied / "allowed"
    allowed.mkdir()
    script = 'touch "$1/trial"; touch "$2/trial"'
    argv = [*_sandbox_prefix([denied], allowed, "trial"), "/bin/sh", "-c", script, "sh"]
    argv += [str(denied), str(allowed)]
    subprocess.run(argv, stdin=subprocess.DEVNULL, capture_output=True)
    return (allowed / "trial").exists() and not (denied / "trial").exists()


def _sandbox(folders: tuple[Path, ...], room: Room) -> WriteGuard:
    if not sandbox_works(room.scratch):
        return WriteGuard()
    mark = f"stepwatch-{secrets.token_hex(8)}"
    prefix = _sandbox_prefix(folders, room.folder.resolve(), mark)
    return WriteGuard(SANDBOX, folders, prefix, log_mark=mark)
