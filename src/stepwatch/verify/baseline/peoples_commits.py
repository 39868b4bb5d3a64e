"""Tells the commits of people from those of steps, and takes only the former into a baseline."""

import os
from collections.abc import Callable, Collection, Iterator, Sequence
from itertools import groupby

from stepwatch.store.snapshot import Edits, File
from stepwatch.verify.baseline.git_history import Commit, GitHistory
from stepwatch.verify.baseline.user_edits import merge_edit

_MAIN_LINE = "--first-parent", "-m", "--sparse"
"""A merge then shows all that it took in. Without `--sparse`, git drops some merges."""
_MAX_NAMED_PATHS = 500
"""Paths on git's command line. Past that, it lists all."""


class PeoplesCommits:
    """A person's commit counts for the lines that it changes, and a merge for all it takes in."""

    def __init__(self, history: GitHistory, by_steps: Collection[str]) -> None:
        """`by_steps`: the `marks` of the commits that steps made."""
        self._history, self._by_steps = history, by_steps

    def is_a_steps(self, commit: Commit) -> bool:
        """Whether a step made it, or made the commit that it is an amended or rebased copy of."""
        if commit.id in self._by_steps:
            return True
        return commit.authorship in self._by_steps and not self._history.is_first_version(commit)

    def main_line(self, head: str, paths: Collection[bytes], *limits: str) -> list[Commit]:
        """Gives the commits to these paths, oldest first, less those that a person's merge covers.

        `limits`: words for `git log` that say where to stop.
        """
        if not paths:
            return []
        return [*self._newest_first(head, paths, limits)][::-1]

    def _newest_first(
        self, head: str, paths: Collection[bytes], limits: Sequence[str]
    ) -> Iterator[Commit]:
        named = paths if len(paths) <= _MAX_NAMED_PATHS else ()
        literal = (f":(literal){os.fsdecode(path)}" for path in named)
        for commit in self._history.log(*_MAIN_LINE, head, *limits, "--", *literal):
            changed = commit.paths.intersection(paths)
            if len(commit.parents) < 2 or not self.is_a_steps(commit):
                yield commit._replace(paths=changed)
                continue
            yield commit._replace(paths=changed & self._history.resolved_in(commit.id))
            for side in commit.parents[1:]:
                yield from self._newest_first(side, paths, (*limits, f"^{commit.parents[0]}"))

    def taken_into(self, files: Edits, commits: Sequence[Commit]) -> Edits:
        """Gives these files with the changes of those of the commits that people made."""
        result = dict(files)
        for is_steps, group in groupby((it for it in commits if it.paths), self.is_a_steps):
            series = list(group)
            paths = {path for commit in series for path in commit.paths if path in result}
            if is_steps or not paths:
                continue
            old = self._before(series[0], paths)
            new = self._history.files_at(series[-1].id, paths)
            for path in paths:
                is_a_steps_file = result[path] is None and path in old
                if not is_a_steps_file:
                    result[path] = merge_edit(result[path], old.get(path), new.get(path))
        return result

    def without_steps(
        self, path: bytes, commits: Sequence[Commit], is_agents: Callable[[File | None], bool]
    ) -> Edits:
        """Gives a file as people alone would have left it. Empty if no step changed it.

        `is_agents`: whether a version has an agent's work. A step may commit the user's too.
        """
        changing = [commit for commit in commits if path in commit.paths]
        for place, commit in enumerate(changing):
            if len(commit.parents) > 1 or not self.is_a_steps(commit):
                continue
            if is_agents(self._history.files_at(commit.id, {path}).get(path)):
                start = {path: self._before(commit, {path}).get(path)}
                return self.taken_into(start, changing[place:])
        return {}

    def _before(self, commit: Commit, paths: Collection[bytes]) -> dict[bytes, File]:
        return self._history.files_at(commit.parents[0], paths) if commit.parents else {}
