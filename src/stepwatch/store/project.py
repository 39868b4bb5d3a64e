"""A project, and where its state lives. Kept light: `status` imports it."""

import os
from collections.abc import Iterator
from pathlib import Path

from stepwatch import system
from stepwatch.errors import StepwatchError

FORMAT = 1
"""The version of a project's state folder: its layout, checkpoint trees and journals."""


def project_markers() -> tuple[str, ...]:
    """Gives the names of the files that mark a project's root."""
    from stepwatch.ecosystems.file_names import PROJECT_FILES  # A repo is found without them.

    return "stepwatch.toml", *PROJECT_FILES


def state_home() -> Path:
    """Gives the folder that holds all of stepwatch's state."""
    if chosen := os.environ.get("STEPWATCH_HOME"):
        return Path(chosen).expanduser().resolve()
    return (system.state_folder() / "stepwatch").resolve()


class Project:
    """A project's root, and the paths in its state folder."""

    def __init__(self, root: Path, state: Path | None = None) -> None:
        import hashlib

        self.root = root
        digest = hashlib.sha256(os.fsencode(root)).hexdigest()[:12]
        name = "".join(c if c.isascii() and c.isalnum() else "-" for c in root.name)[:40]
        self.state = state or state_home() / "projects" / f"{name}-{digest}"
        self.runs = self.state / "runs"
        self.store = self.state / "store"
        self.pending = self.state / "rollback-pending"
        """While a rollback is under way, holds the name of its run's journal."""
        self.inode = self.state / "inode"
        """Holds the `folder_mark`, which tells at a glance that the folder is the same one."""
        self.had_others = self.state / "had-others"
        """Exists once another folder than the present one has stood at the project's path."""
        self.paused = self.state / "paused"
        """While a watched agent is paused, holds its session's path. Installed hooks read it."""
        self.socket = self.state / "socket"
        """A link to the live supervisor's socket, whose own path has to be short."""

    @classmethod
    def stored_in(cls, state: Path) -> "Project":
        """Gives the project that a state folder is about."""
        return cls(Path(os.fsdecode((state / "root").read_bytes())), state)

    def prepare(self) -> None:
        """Makes the state folder, readable by this user alone."""
        self.check_format()
        try:
            for folder in (self.state.parent.parent, self.state.parent, self.state, self.runs):
                folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            if not (self.state / "format").exists():
                self.note_root()
                (self.state / "format.new").write_text(f"{FORMAT}\n")
                (self.state / "format.new").replace(self.state / "format")
        except OSError as error:
            raise StepwatchError(
                f"cannot write to the state folder {self.state}: {error.strerror}",
                "set STEPWATCH_HOME to a folder outside the project that you can write to",
            ) from None

    def note_root(self) -> None:
        """Writes the project's path into its state folder, and into those of its trials."""
        for folder in (*self.state.glob("trials/*/"), self.state):
            (folder / "root.new").write_bytes(os.fsencode(self.root))
            (folder / "root.new").replace(folder / "root")

    def check_format(self) -> None:
        """Raises an error if a newer stepwatch wrote the state folder."""
        try:
            found = int((self.state / "format").read_text())
        except (OSError, ValueError):
            return
        if found > FORMAT:
            raise newer_format(f"the store in {self.state}", found)

    def journals(self) -> list[Path]:
        """Gives the journals of the project's runs, newest first."""
        self.check_format()
        return sorted(self.runs.glob("*.jsonl"), reverse=True)


def newer_format(what: str, found: int) -> StepwatchError:
    """Makes the error for something that a newer stepwatch wrote."""
    return StepwatchError(
        f"{what} has format {found}, and this stepwatch reads up to {FORMAT}",
        "a newer stepwatch wrote it: upgrade, and it will open. Nothing was changed",
    )


def known_projects() -> Iterator[Project]:
    """Yields each project that has a state folder."""
    for file in (state_home() / "projects").glob("*/root"):
        yield Project.stored_in(file.parent)


def folder_mark(root: Path) -> bytes:
    """Gives a folder's inode and the age of its repo. A new folder may get a freed inode."""
    try:
        made = (root / ".git/description").stat().st_mtime_ns
    except OSError:
        made = 0
    return b"%d %d" % (root.stat().st_ino, made)
