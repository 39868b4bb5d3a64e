"""What stepwatch reads from the user's own git repos. It never writes to them."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from stepwatch.ecosystems.file_names import CACHE_MARKER_FILES
from stepwatch.files import read_small
from stepwatch.repo.git import git_output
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
    """Where a repo's work tree and git's own folders are. Finding that out starts no git."""

    top: Path
    git_dir: Path
    common_dir: Path

    @classmethod
    def at(cls, folder: Path) -> "Repo | None":
        """Gives the repo whose top is this folder, if there is one."""
        git_dir = folder / ".git"
        link = read_small(git_dir)
        if link.startswith(b"gitdir:"):
            git_dir = folder / os.fsdecode(link.removeprefix(b"gitdir:").strip())
        if not os.path.isfile(git_dir / "HEAD"):
            return None
        common = os.fsdecode(read_small(git_dir / "commondir").strip())
        return cls(folder, git_dir, git_dir / common)

    @classmethod
    def around(cls, folder: Path) -> "Repo | None":
        """Gives the nearest repo that a folder lies in, if there is one.

        A repo in the home folder holds dotfiles: it is not that of the projects below.
        """
        home = Path(os.path.expanduser("~"))
        above = (cls.at(parent) for parent in (folder, *folder.parents) if parent != home)
        return next(filter(None, above), None)

    @property
    def is_linked_worktree(self) -> bool:
        return self.common_dir != self.git_dir

    def prefix_of(self, folder: Path) -> bytes:
        """Gives a folder's path from the top, with a closing slash. Empty for the top itself."""
        return b"".join(os.fsencode(part) + b"/" for part in folder.relative_to(self.top).parts)

    def head(self) -> tuple[str | None, str | None]:
        """Gives the commit and the branch. It reads the files, since it is asked at every step."""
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
        """Gives the commit that `packed-refs` has for a ref, or nothing."""
        packed = read_small(self.common_dir / "packed-refs")
        end = packed.find(b" %s\n" % ref.encode())
        if end < 0:
            return ""
        return packed[packed.rfind(b"\n", 0, end) + 1 : end].decode()

    def _ask(self, *argv: str) -> str:
        return git_output(self.top, *argv).decode(errors="replace").strip()

    def worktrees(self) -> list[Path]:
        """Gives the top of each linked worktree."""
        links = (read_small(file).strip() for file in self.common_dir.glob("worktrees/*/gitdir"))
        return [Path(os.fsdecode(link)).parent for link in links if link]

    def operation(self) -> str | None:
        """Names the rebase, merge or the like that is half done."""
        found = (kind for name, kind in _OPERATIONS.items() if (self.git_dir / name).exists())
        return next(found, None)

    def rules(self, base: bytes, down_to: Path) -> IgnoreRules:
        """Gives the ignore rules from outside `down_to`. Paths asked about start with `base`."""
        chosen = git_output(self.top, "config", "--path", "--get", "core.excludesFile")
        config = Path(os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config"))
        personal = self.top / os.fsdecode(chosen.strip()) if chosen else config / "git/ignore"
        lines = [*ALWAYS_IGNORED]
        for file in (personal, self.common_dir / "info/exclude"):
            lines += rule_lines(read_small(file))
        folds_case = is_set(self.top, "core.ignoreCase")
        rules, folder = IgnoreRules(lines, base, folds_case=folds_case), self.top
        for part in down_to.relative_to(self.top).parts:
            rules = IgnoreRules(rule_lines(read_small(folder / ".gitignore")), base, rules)
            folder, base = folder / part, base + os.fsencode(part) + b"/"
        return rules


def commit_named(folder: Path, revision: str) -> str | None:
    """Gives the id of the commit that a revision names, if git knows one."""
    words = "rev-parse", "-q", "--verify", "--end-of-options", f"{revision}^{{commit}}"
    return git_output(folder, *words).decode().strip() or None


def is_set(folder: Path, setting: str) -> bool:
    """Whether one of git's settings is true in a folder."""
    return git_output(folder, "config", "--bool", setting).strip() == b"true"


def committed(folder: Path, commit: str) -> Iterator[tuple[int, str, str, bytes]]:
    """Yields the mode, kind, id and path of all that a commit has below a folder."""
    for record in git_output(folder, "ls-tree", "-r", "-z", commit).split(b"\0")[:-1]:
        details, _, path = record.partition(b"\t")
        mode, kind, id = details.decode().split()
        if is_safe_path(path):
            yield int(mode, 8), kind, id, path


def tracked(folder: Path, *options: str) -> list[bytes]:
    """Gives the paths below a folder that git tracks. `options` are for `git ls-files`."""
    return git_output(folder, "ls-files", "-z", "-c", *options).split(b"\0")[:-1]


def tracked_but_ignored(folder: Path) -> list[bytes]:
    """Gives the paths below a folder that git tracks although a rule would ignore them."""
    extra = [f"--exclude={pattern.decode()}" for pattern in (*ALWAYS_IGNORED, *CACHE_MARKERS)]
    return tracked(folder, "-i", "--exclude-standard", *extra)


def is_safe_path(path: bytes) -> bool:
    """Whether a path from a commit or a bundle stays in the project, and out of `.git`."""
    return {b".git", b"..", b"."}.isdisjoint(path.lower().split(b"/"))
