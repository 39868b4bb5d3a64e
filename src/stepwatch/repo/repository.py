"""What stepwatch reads from the user's own git repos. It never writes to them."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from stepwatch.ecosystems.file_names import CACHE_MARKER_FILES
from stepwatch.files import read_small
from stepwatch.repo.git import ask_git
from stepwatch.repo.ignore import ALWAYS_IGNORED, IgnoreRules, rule_lines

CACHE_MARKERS = (*CACHE_MARKER_FILES, b"CACHEDIR.TAG")
"""A folder that holds one of these is an environment or a build cache, whatever its name."""

_PLAIN_COMMITS = b"commit:", b"commit (amend):", b"commit (initial):"
_OPERATIONS = {
    "rebase-merge": "rebase",
    "rebase-apply": "rebase",
    "MERGE_HEAD": "merge",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
}


@dataclass(frozen=True)
class Repo:
    top: Path
    git_dir: Path
    common_dir: Path

    @classmethod
    def at(cls, folder: Path) -> "Repo | None":
        git_dir = folder / ".git"
        if (link := read_small(git_dir)).startswith(b"gitdir:"):
            git_dir = folder / os.fsdecode(link.removeprefix(b"gitdir:").strip())
        if not os.path.isfile(git_dir / "HEAD"):
            return None
        common = os.fsdecode(read_small(git_dir / "commondir").strip())
        return cls(folder, git_dir, git_dir / common)

    @classmethod
    def around(cls, folder: Path) -> "Repo | None":
        """A repo in the home folder holds dotfiles: it is not that of the projects below."""
        home = Path(os.path.expanduser("~"))
        above = (cls.at(parent) for parent in (folder, *folder.parents) if parent != home)
        return next(filter(None, above), None)

    @property
    def is_linked_worktree(self) -> bool:
        return self.common_dir != self.git_dir

    def head(self) -> tuple[str | None, str | None]:
        """The commit and the branch. Read from the files, since it is asked at every step."""
        text = read_small(self.git_dir / "HEAD").decode(errors="replace").strip()
        if not text.startswith("ref: "):
            return text or None, None
        ref = text.removeprefix("ref: ")
        if (self.common_dir / "reftable").is_dir():
            ref = self._ask("symbolic-ref", "-q", "HEAD")
            commit = self._ask("rev-parse", "-q", "--verify", "HEAD")
        else:
            loose = read_small(self.common_dir / os.fsdecode(ref.encode()))
            commit = loose.decode(errors="replace").strip() or self._packed(ref)
        return commit or None, ref.removeprefix("refs/heads/") or None

    def has_only_committed_since(self, commit: str | None) -> bool:
        """Whether the reflog shows nothing but plain commits since HEAD was at this one."""
        for line in reversed(read_small(self.git_dir / "logs/HEAD").splitlines()):
            old, _, rest = line.partition(b" ")
            new, action = rest.partition(b" ")[0], line.partition(b"\t")[2]
            if old != new and not action.startswith(_PLAIN_COMMITS):
                return False
            if old.decode(errors="replace") == commit or not old.strip(b"0"):
                return True
        return False

    def _packed(self, ref: str) -> str:
        packed = read_small(self.common_dir / "packed-refs")
        end = packed.find(b" %s\n" % ref.encode())
        return packed[packed.rfind(b"\n", 0, end) + 1 : end].decode() if end >= 0 else ""

    def _ask(self, *argv: str) -> str:
        return (ask_git(self.top, *argv) or b"").decode(errors="replace").strip()

    def worktrees(self) -> list[Path]:
        links = (read_small(file).strip() for file in self.common_dir.glob("worktrees/*/gitdir"))
        return [Path(os.fsdecode(link)).parent for link in links if link]

    def operation(self) -> str | None:
        """The rebase, merge or the like that is half done."""
        found = (kind for name, kind in _OPERATIONS.items() if (self.git_dir / name).exists())
        return next(found, None)

    def rules(self, base: bytes, down_to: Path) -> IgnoreRules:
        """All that applies from outside `down_to`. Paths asked about start with `base`."""
        chosen = ask_git(self.top, "config", "--path", "--get", "core.excludesFile")
        config = Path(os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config"))
        personal = self.top / os.fsdecode(chosen.strip()) if chosen else config / "git/ignore"
        lines = [*ALWAYS_IGNORED]
        for file in (personal, self.common_dir / "info/exclude"):
            lines += rule_lines(read_small(file))
        folds_case = ask_git(self.top, "config", "--bool", "core.ignoreCase") == b"true\n"
        rules, folder = IgnoreRules(lines, base, folds_case=folds_case), self.top
        for part in down_to.relative_to(self.top).parts:
            rules = IgnoreRules(rule_lines(read_small(folder / ".gitignore")), base, rules)
            folder, base = folder / part, base + os.fsencode(part) + b"/"
        return rules


def committed(folder: Path, commit: str) -> Iterator[tuple[int, str, str, bytes]]:
    """The mode, kind, id and path of each file and submodule that a commit has below a folder."""
    for record in (ask_git(folder, "ls-tree", "-r", "-z", commit) or b"").split(b"\0")[:-1]:
        details, _, path = record.partition(b"\t")
        mode, kind, id = details.decode().split()
        if is_safe_path(path):
            yield int(mode, 8), kind, id, path


def tracked(folder: Path, *options: str) -> list[bytes]:
    return (ask_git(folder, "ls-files", "-z", "-c", *options) or b"").split(b"\0")[:-1]


def tracked_but_ignored(folder: Path) -> list[bytes]:
    """Paths below a folder in a repo that git tracks although a rule would ignore them."""
    extra = [f"--exclude={pattern.decode()}" for pattern in (*ALWAYS_IGNORED, *CACHE_MARKERS)]
    return tracked(folder, "-i", "--exclude-standard", *extra)


def is_safe_path(path: bytes) -> bool:
    """Whether a path from a commit or a bundle stays in the project, and out of `.git`."""
    return {b".git", b"..", b"."}.isdisjoint(path.lower().split(b"/"))
