"""Finds the move that began the last red stretch.

A run goes red and green many times, so halving alone finds only some edge. So the search begins at
the last moves that look like a fix, and once it has an edge, it looks for a green tree after it.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence

from stepwatch.cleanroom.outcome import CheckOutcome
from stepwatch.ecosystems.reports import Test, TestStatus
from stepwatch.model.bisection import Culprit, Symptom
from stepwatch.store.snapshot import Snapshot
from stepwatch.verify.case import Case
from stepwatch.verify.comparing import is_red_in
from stepwatch.verify.tampering.hunks import hunks_between

BUDGET = 12
"""Runs after which only a move that took back the edge's own lines is still looked into."""
_FILES_MOST, _MOVES_MOST, _READ_MOST = 50, 500, 200_000
_Lines = set[tuple[bytes, str]]


class Search:
    def __init__(
        self,
        case: Case,
        symptom: Symptom,
        known: Mapping[str, bool],
        probed: Callable[[str, bool], None],
    ) -> None:
        """`known`: by tree, whether it is red."""
        self._case, self._symptom, self._probed = case, symptom, probed
        first, *rest = case.moves
        self._moves = [first, *(move for move in rest if move.before.state != move.after.state)]
        self._known = {**known, case.tree.checkpoint.state: True}
        self._red, self._runs = dict(self._known), 0
        self._tests = [
            Test(t.id, TestStatus.BROKEN if t.broken else TestStatus.FAILED, t.file, t.name, t.unit)
            for t in symptom.tests
        ]
        self._only = self._tests or None
        self._changed: dict[int, tuple[_Lines, _Lines]] = {}

    def culprit(self) -> Culprit | None:
        """None if it was red from the start."""
        edge = self._last_edge()
        if self._only and self._runs and not self._selection_shows_it():
            self._only, self._red = None, dict(self._known)  # It fails only after other tests.
            edge = self._last_edge()
        if edge == 0:
            return None
        move = self._moves[edge]
        return Culprit(move.author, move.step, move.before, move.after, move.at, move.shared)

    def _tree(self, index: int) -> str:
        return self._moves[index].after.state

    def _selection_shows_it(self) -> bool:
        if any(red and tree not in self._known for tree, red in self._red.items()):
            return True
        return self._probe(len(self._moves) - 1, tell=False)

    def _last_edge(self) -> int:
        indices = range(len(self._moves))

        def last_green() -> int:
            return max((n for n in indices if self._red.get(self._tree(n)) is False), default=0)

        suspects = self._reverting(after=last_green())[-2:]
        for index in reversed(suspects):
            if not self._is_red(index):
                break
        while True:
            green = last_green()
            edge = self._halve(green, suspects)
            if edge == 1 and self._is_red(0):
                edge = 0
            gap = next((n for n in self._doubtful(edge) if not self._is_red(n)), None)
            if gap is None:
                return edge
            suspects = self._touching(edge, after=gap)

    def _halve(self, green: int, suspects: Sequence[int]) -> int:
        """`suspects` are tried first: a break that comes back tends to lie in the same files."""
        reds = (n for n in range(green + 1, len(self._moves)) if self._red.get(self._tree(n)))
        red = next(reds, green)
        while red - green > 1:
            likely = [n for n in suspects if green < n <= red]
            middle = min(likely[(len(likely) - 1) // 2], red - 1) if likely else (green + red) // 2
            green, red = (green, middle) if self._is_red(middle) else (middle, red)
        return red

    def _doubtful(self, edge: int) -> Iterator[int]:
        """Trees after the edge that may be green, the likeliest first."""

        def untried(indices: Sequence[int]) -> list[int]:
            return [n for n in indices if self._tree(n) not in self._red]

        later = range(edge + 1, len(self._moves))
        if len({self._tree(n) for n in untried(later)}) <= BUDGET - self._runs:
            yield from reversed(later)
            return
        touching = self._touching(edge, after=edge)
        yield from untried(self._taking_back(edge, touching))[::-1][:2]
        # A fix elsewhere shows in no diff, so what is left goes into the longest untried spans.
        while self._runs < BUDGET and (rest := untried(touching) or untried(later)):
            tried = [n for n in (edge, *later) if self._tree(n) in self._red] or [edge]
            yield max(rest, key=lambda n: (min(abs(n - other) for other in tried), n))

    def _sides(self, index: int) -> tuple[Snapshot, Snapshot]:
        move, objects = self._moves[index], self._case.objects
        return Snapshot(objects, move.before), Snapshot(objects, move.after)

    def _touching(self, edge: int, after: int) -> list[int]:
        paths = Snapshot.differing(*self._sides(edge))[:_FILES_MOST]
        sides = ((n, self._sides(n)) for n in range(after + 1, len(self._moves)))
        return [n for n, (old, new) in sides if any(old.blob(p) != new.blob(p) for p in paths)]

    def _lines(self, index: int) -> tuple[_Lines, _Lines]:
        """Those that a move removed, and those that it added."""
        if index not in self._changed:
            old, new = self._sides(index)
            removed, added = _Lines(), _Lines()
            for path in old.differing(new)[:_FILES_MOST]:
                for hunk in hunks_between(old.text(path)[:_READ_MOST], new.text(path)[:_READ_MOST]):
                    removed.update((path, line.strip()) for line in hunk.removed if line.strip())
                    added.update((path, line.strip()) for line in hunk.added if line.strip())
            self._changed[index] = removed - added, added - removed
        return self._changed[index]

    def _reverting(self, after: int) -> list[int]:
        """Moves that brought back a line that an earlier one removed: a fix often does."""
        gone, found = _Lines(), []
        for index in range(after + 1, len(self._moves))[-_MOVES_MOST:]:
            removed, added = self._lines(index)
            found += [index] * bool(added & gone)
            gone |= removed
        return found

    def _taking_back(self, edge: int, touching: Sequence[int]) -> list[int]:
        """Moves that brought back a line that the edge removed, else those that removed its own."""
        removed, added = self._lines(edge)
        later = {index: self._lines(index) for index in touching[-_MOVES_MOST:]}
        restoring = [index for index, (_, new) in later.items() if new & removed]
        return restoring or [index for index, (old, _) in later.items() if old & added]

    def _is_red(self, index: int) -> bool:
        if (tree := self._tree(index)) not in self._red:
            self._red[tree] = self._probe(index)
        return self._red[tree]

    def _probe(self, index: int, *, tell: bool = True) -> bool:
        case, check = self._case, self._symptom.check
        files = self._sides(index)[1]
        if self._symptom.masked or check.hidden:
            files = case.as_contracted(check, files)
        red = self._shows_symptom(case.launcher.one(files, check, self._only))
        self._runs += 1
        self._probed(self._tree(index), red or not tell)
        return red

    def _shows_symptom(self, outcome: CheckOutcome) -> bool:
        if self._symptom.errs:
            return bool(outcome.error)
        if outcome.exit_code is None or outcome.left_early:
            return True
        if self._tests:
            never_started = outcome.exit_code != 0 and not (outcome.runners or outcome.error)
            return never_started or any(is_red_in(outcome, test) for test in self._tests)
        silent = self._symptom.silent and not outcome.runners
        return outcome.fails_as_a_whole or outcome.stage_fails or silent
