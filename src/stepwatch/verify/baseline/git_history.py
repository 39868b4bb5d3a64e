"""What a checkout, pull, merge, rebase or cherry-pick brought from others."""

import hashlib
import os
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from stepwatch.files import read_small
from stepwatch.model.checkpoints import Checkpoint
from stepwatch.model.tree_history import Move
from stepwatch.repo.checkout import Checkout, CommittedFile, checkout, is_file
from stepwatch.repo.git import git_output
from stepwatch.repo.repository import Repo, is_safe_path
from stepwatch.store.snapshot import File

_MADE_HERE = re.compile(
    rb"^\S+ (\S+) [^\t\n]*\t(?:commit|cherry-pick|revert|am\b|.*Merge made by"
    rb"|[^:\n]*\((?:pick|reword|edit|squash|fixup|continue|merge)\))",
    re.MULTILINE,
)
_MADE_ANEW = re.compile(
    rb"^\S+ (\S+) [^\t\n]*\t(?:commit(?: \((?:merge|initial)\))?:|.*Merge made by)", re.MULTILINE
)
_LOG_LINE = re.compile(rb"^\S+ (\S+) [^\t\n]* (\d+) [-+]\d+(?:\t.*)?$", re.MULTILINE)
_MAX_REFS = 2000
_LOG = (
    "log",
    "-z",
    "--format=%x01%H %P%x09%ct%x09%at %ae",
    "--no-show-signature",
    "--ignore-missing",
)

FileChange = tuple[bytes, File | None, File | None]
"""A path from the project's root, and the file before and after."""


class Commit(NamedTuple):
    """One entry of `git log`."""

    id: str
    parents: tuple[str, ...]
    authorship: str
    """A mark of its author and date, which a rebase or an amend keeps."""
    has_one_date: bool
    """It was committed in the second in which it was written."""
    paths: frozenset[bytes]


def branch_tips(root: Path) -> tuple[str, ...]:
    """Gives the commits that the repo's branches and its HEAD are at."""
    if Repo.around(root) is None:
        return ()
    options = "--format=%(objectname)", "--sort=-committerdate", f"--count={_MAX_REFS}"
    found = git_output(root, "for-each-ref", *options, "refs/heads", "refs/remotes")
    head = git_output(root, "rev-parse", "-q", "--verify", "HEAD")
    return tuple(dict.fromkeys((found + head).decode().split()))


class GitHistory:
    """Tells the commits that were made here from those of others.

    A commit is another's if it was there at the start, or was fetched and not made here.
    So is an unchanged copy of such a commit.
    """

    def __init__(self, root: Path, refs: tuple[str, ...]) -> None:
        self._root, self._refs, self._repo = root, refs, Repo.around(root)

    @property
    def prefix(self) -> str:
        """The project's folder from the top of the repo, with a slash. Empty if it is the top."""
        if self._repo is None:
            return ""
        return os.fsdecode(self._repo.prefix_of(self._root))

    def _commits(self, *words: str) -> list[str]:
        found = git_output(self._root, "rev-list", "--ignore-missing", *words, "--")
        return found.decode().split()

    def _logged(self, action: re.Pattern[bytes]) -> set[str]:
        """Gives the commits that the reflogs of all worktrees list with such an action."""
        if self._repo is None:
            return set()
        common = self._repo.common_dir
        logs = (common / "logs/HEAD", *common.glob("worktrees/*/logs/HEAD"))
        return {id.decode() for log in logs for id in action.findall(read_small(log))}

    @cached_property
    def _made_here(self) -> set[str]:
        return self._logged(_MADE_HERE)

    @cached_property
    def _first_versions(self) -> set[str]:
        return self._logged(_MADE_ANEW)

    def _own(self, *heads: str) -> set[str]:
        """Gives the commits up to these heads that are new since the start, and not others'."""
        recent = set(self._commits(*heads, "--not", *self._refs))
        never_fetched = self._commits(*heads, "--not", *self._refs, "--remotes", *self._fetched())
        return (recent & self._made_here) | set(never_fetched)

    def _picked(self, commits: Collection[str], *known_from: str) -> set[str]:
        """Gives those of these commits that are unchanged copies of another's, as by a cherry-pick.

        `known_from`: heads whose history holds nothing new to pick.
        """
        if not commits:
            return set()
        copies = {label: id for id, label in self._labels("--no-walk", *commits)}
        if not copies:
            return set()
        others = *self._refs, "--remotes", *self._fetched(), "--not", *known_from
        picked = set()
        for original, label in self._labels(f"-{_MAX_REFS}", *others):
            copy = copies.get(label)
            if copy is None or copy == original or original in self._own(original):
                continue
            compared = git_output(self._root, "cherry", original, copy, f"{copy}^")
            if compared.startswith(b"-"):  # They make the same change.
                picked.add(copy)
        return picked

    def _labels(self, *words: str) -> list[tuple[str, bytes]]:
        """Gives each commit of a log with what a cherry-pick keeps: date, author and subject."""
        options = "--format=%H %at %ae %s", "--no-merges", "--no-show-signature", "--ignore-missing"
        lines = git_output(self._root, "log", *options, *words, "--").splitlines()
        return [(id.decode(), label) for id, _, label in (it.partition(b" ") for it in lines)]

    def _fetched(self) -> list[str]:
        """Gives the commits last fetched, since a pull from a path or URL leaves no branch."""
        text = read_small(self._repo.git_dir / "FETCH_HEAD") if self._repo else b""
        return [id.decode() for id in re.findall(rb"(?m)^[0-9a-f]{40,64}", text)][:_MAX_REFS]

    def brought(self, before: Checkpoint, after: Checkpoint) -> Iterator[FileChange]:
        """Yields the changes that others' commits made between two checkpoints."""
        old, new = before.head, after.head
        if old is None or new is None or old == new:
            return
        came = self._commits("--topo-order", "--reverse", new, f"^{old}")
        went, own = self._commits("--topo-order", old, f"^{new}"), self._own(old, new)
        own -= self._picked(own.intersection(came), old)
        if own.issuperset(came) and after.branch in (None, before.branch):
            return  # A reset, an amend or a squash brings nothing from anyone.
        if own.isdisjoint((*came, *went)):
            yield from self._changes([(old, new)], new)
            return
        merges = set(self._commits("--merges", f"{old}...{new}"))
        # A rebase makes copies of the commits that it moves: those have not gone.
        copies = {label for _, label in self._labels(new, f"^{old}")}
        moved = {commit for commit, label in self._labels(old, f"^{new}") if label in copies}
        staying = own | merges | moved
        undone = [(commit, f"{commit}^") for commit in went if commit not in staying]
        not_brought = own | merges
        done = [(f"{commit}^", commit) for commit in came if commit not in not_brought]
        yield from self._changes([*undone, *done], new)

    def log(self, *words: str) -> Iterator[Commit]:
        """Yields each commit that `git log` gives for these words."""
        options = "--name-only", "--relative", "--no-renames", "--root", f"-{_MAX_REFS}"
        for record in git_output(self._root, *_LOG, *options, *words).split(b"\1")[1:]:
            head, *paths = (field.lstrip(b"\n") for field in record.split(b"\0"))
            ids, committed_at, author = head.split(b"\t", 2)
            id, *parents = ids.decode().split()
            authorship = hashlib.sha256(author).hexdigest()[:16]
            has_one_date = committed_at == author.partition(b" ")[0]
            yield Commit(id, tuple(parents), authorship, has_one_date, frozenset(paths) - {b""})

    def made_in(self, move: Move) -> list[str]:
        """Gives the commits that a move added, but for those that it took from others."""
        old, new = move.before.head, move.after.head
        if new is None or new == old:
            return []
        own = self._own(new).intersection(self.between(old, new))
        return sorted(own - self._picked(own))

    def marks(self, commits: Sequence[str]) -> list[str]:
        """Gives what these commits are known by: each one's id and its authorship."""
        if not commits:
            return []
        found = self.log("--no-walk", *commits[-_MAX_REFS:], "--")
        return [mark for commit in found for mark in (commit.id, commit.authorship)]

    def is_first_version(self, commit: Commit) -> bool:
        """Whether a commit was not made by amending or copying another."""
        if commit.id in self._made_here:
            return commit.id in self._first_versions
        return commit.has_one_date

    def those_it_may_have(self, commits: Collection[str]) -> list[str]:
        """Gives those of these commits that the repo has. With no repo, it cannot rule one out."""
        if self._repo is None or not commits:
            return list(commits)
        return self._commits("--no-walk", *commits)

    def between(self, old: str | None, new: str | None) -> list[str]:
        """Gives the commits that `new` has and `old` lacks."""
        if new is None:
            return []
        if old is None:
            return self._commits(new)
        return self._commits(new, f"^{old}")

    def made_since(self, start: float, is_agents: Callable[[float], bool]) -> dict[str, int]:
        """Gives each commit that was made here since a time, with its date, oldest first.

        Other branches and worktrees count if they were begun since, at a time that `is_agents`.
        """
        if self._repo is None:
            return {}
        own, common = self._repo.git_dir / "logs/HEAD", self._repo.common_dir
        others = (*common.glob("worktrees/*/logs/HEAD"), *common.glob("logs/refs/heads/**/*"))
        made: dict[str, int] = {}
        for log in (own, *others):
            if not log.is_file() or log.stat().st_mtime < int(start):
                continue
            text = read_small(log)
            dates = {id.decode(): int(at) for id, at in reversed(_LOG_LINE.findall(text))}
            begun = min(dates.values(), default=0)
            if log == own or (begun >= int(start) and is_agents(begun)):
                ids = (id.decode() for id in _MADE_HERE.findall(text))
                made |= {id: dates[id] for id in ids if dates.get(id, 0) >= int(start)}
        if not made:
            return {}
        new = self._commits("--topo-order", "--reverse", *made, "--not", *self._refs)
        original = made.keys() - self._picked(made.keys() & new)
        return {commit: made[commit] for commit in new if commit in original}

    def changed_by(self, commit: str) -> Iterator[FileChange]:
        """Gives what a commit changed. Of a merge, only the files that neither side had so."""
        changes = self._changes([(f"{commit}^", commit)], commit)
        if not self._commits("--no-walk", "--merges", commit):
            return changes
        resolved = self.resolved_in(commit)
        return (change for change in changes if change[0] in resolved)

    def resolved_in(self, merge: str) -> set[bytes]:
        """Gives the paths that a merge does not have as its second parent had them."""
        return {was.path for was, _ in self._differing(f"{merge}^2", merge)}

    def files_at(self, commit: str, paths: Collection[bytes]) -> dict[bytes, File]:
        """Gives those of these files that a checkout of a commit would have."""
        with checkout(self._root, commit) as files:
            recorded = [each for each in files.listing() if each.path in paths]
            return _checked_out(files, [each for each in recorded if not each.is_outside_cone])

    def _changes(self, pairs: list[tuple[str, str]], head: str) -> Iterator[FileChange]:
        """Yields what changes from each commit to its partner, as a checkout of `head` has it."""
        if not pairs:
            return
        with checkout(self._root, head) as files:
            outside = {each.path for each in files.listing() if each.is_outside_cone}
            for old, new in pairs:
                sides = [side for side in self._differing(old, new) if side[0].path not in outside]
                before = _checked_out(files, [was for was, _ in sides])
                after = _checked_out(files, [now for _, now in sides])
                for was, _ in sides:
                    yield was.path, before.get(was.path), after.get(was.path)

    def _differing(self, old: str, new: str) -> Iterator[tuple[CommittedFile, CommittedFile]]:
        options = "-r", "-z", "--relative", "--no-renames"
        listing = git_output(self._root, "diff-tree", *options, old, new, "--")
        fields = listing.split(b"\0")
        for record, path in zip(fields[::2], fields[1::2], strict=False):
            old_mode, new_mode, old_id, new_id, _ = record[1:].decode().split()
            if is_safe_path(path):
                was = CommittedFile(int(old_mode, 8), old_id, path)
                yield was, CommittedFile(int(new_mode, 8), new_id, path)


def _checked_out(files: Checkout, wanted: list[CommittedFile]) -> dict[bytes, File]:
    contents = files.contents([each for each in wanted if is_file(each.mode)])
    return {each.path: File(each.mode, data) for each, data in contents}
