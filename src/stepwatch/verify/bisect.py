"""Finds the move that began the last red stretch.

A run goes red and green many times, so halving alone finds only some edge, which is a move from a
green tree to a red one. So the search begins at the last moves that look like a fix, and once it
has an edge, it looks for a green tree after it. It does so first among the moves that touched what
the failing tests run, and then among all. Moves are known by their index; 0 is the start.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from stepwatch.cleanroom.outcome import CheckOutcome
from stepwatch.cleanroom.probing import Focus
from stepwatch.ecosystems.reports import Test, TestStatus
from stepwatch.model.bisection import Culprit, Symptom
from stepwatch.model.tree_history import Move
from stepwatch.model.verdicts import Failure
from stepwatch.store.objects import Objects
from stepwatch.store.snapshot import Snapshot
from stepwatch.verify.bisect_hints import Reach
from stepwatch.verify.comparing import is_red_in
from stepwatch.verify.tampering.hunks import hunks_between
from stepwatch.verify.trees import Trees

BUDGET = 12
"""Runs after which only a move that took back the edge's own lines is still looked into."""
_BUDGET_AMONG_TOUCHING = 8
_MAX_FILES = 50
"""Of one move."""
_MAX_MOVES = 500
_MAX_COMPARED = 200_000
"""Characters of a file."""


class _ChangedLines(NamedTuple):
    """The lines that a move changed, each with its path. A line that only moved is in neither."""

    removed: set[tuple[bytes, str]]
    added: set[tuple[bytes, str]]


class _MoveDiffs:
    """Tells from their diffs which moves may have undone others."""

    def __init__(self, objects: Objects, moves: Sequence[Move]) -> None:
        self._objects = objects
        self._moves = moves
        self._lines: dict[int, _ChangedLines] = {}

    def touching(self, edge: int, after: int) -> list[int]:
        """Gives the moves after one that change a file which the edge changed."""
        paths = Snapshot.differing(*self.sides(edge))[:_MAX_FILES]
        found = []
        for index in range(after + 1, len(self._moves)):
            old, new = self.sides(index)
            if any(old.blob(path) != new.blob(path) for path in paths):
                found.append(index)
        return found

    def reverting(self, after: int) -> list[int]:
        """Gives the moves that brought back a line that an earlier one removed, as a fix may."""
        gone: set[tuple[bytes, str]] = set()
        found = []
        for index in range(after + 1, len(self._moves))[-_MAX_MOVES:]:
            lines = self._changed_lines(index)
            if lines.added & gone:
                found.append(index)
            gone |= lines.removed
        return found

    def taking_back(self, edge: int, candidates: Sequence[int]) -> list[int]:
        """Gives the moves that restored a line that the edge removed, else removed one it added."""
        of_edge = self._changed_lines(edge)
        later = {index: self._changed_lines(index) for index in candidates[-_MAX_MOVES:]}
        restoring = [index for index, lines in later.items() if lines.added & of_edge.removed]
        return restoring or [n for n, lines in later.items() if lines.removed & of_edge.added]

    def sides(self, index: int) -> tuple[Snapshot, Snapshot]:
        move = self._moves[index]
        return Snapshot(self._objects, move.before), Snapshot(self._objects, move.after)

    def _changed_lines(self, index: int) -> _ChangedLines:
        if index not in self._lines:
            old, new = self.sides(index)
            removed: set[tuple[bytes, str]] = set()
            added: set[tuple[bytes, str]] = set()
            for path in old.differing(new)[:_MAX_FILES]:
                texts = old.text(path)[:_MAX_COMPARED], new.text(path)[:_MAX_COMPARED]
                for hunk in hunks_between(*texts):
                    removed.update((path, line.strip()) for line in hunk.removed if line.strip())
                    added.update((path, line.strip()) for line in hunk.added if line.strip())
            self._lines[index] = _ChangedLines(removed - added, added - removed)
        return self._lines[index]


class CulpritSearch:
    def __init__(
        self,
        trees: Trees,
        symptom: Symptom,
        known: Mapping[str, bool],
        probed: Callable[[str, bool], None],
    ) -> None:
        """`known`: by tree, whether it is red. `probed` is told the same of each that is tried."""
        self._trees = trees
        self._symptom = symptom
        self._probed = probed
        first, *later = trees.moves
        self._use([first, *(move for move in later if move.before.state != move.after.state)])
        self._budget = BUDGET
        self._known = {**known, trees.tree.checkpoint.state: True}
        self._is_red_by_tree = dict(self._known)
        self._runs = 0
        self._tests = [_as_test(failure) for failure in symptom.tests]
        self._only = self._tests or None
        """The tests that a probe runs. With None, it runs the whole check."""

    def find(self) -> Culprit | None:
        """Gives the culprit, or None if the check was red from the start."""
        move = self._among_touching_moves() or self._moves[self._last_edge()]
        if move is self._moves[0]:
            return None
        return Culprit(move.author, move.step, move.before, move.after, move.at, move.shared)

    def _among_touching_moves(self) -> Move | None:
        """Searches the moves that touched what the failing tests run. None if it was another."""
        every_move = self._moves
        is_settled = self._last_green() == len(every_move) - 2
        reach = self._reach_of_tests() if self._only and not is_settled else None
        if reach is None:
            return None
        sides = (self._diffs.sides(index) for index in range(1, len(every_move)))
        touching = [
            move
            for move, pair in zip(every_move[1:], sides, strict=True)
            if reach.is_touched(*pair)
        ]
        if not touching:
            return None
        self._use([every_move[0], *touching])
        self._budget = _BUDGET_AMONG_TOUCHING
        self._presume_results(every_move)
        edge = self._moves[self._last_edge()]
        self._use(every_move)
        self._is_red_by_tree = dict(self._known)
        self._budget = self._runs + BUDGET
        index = every_move.index(edge)
        is_edge = index > 0 and self._is_red(index) and not self._is_red(index - 1)
        return edge if is_edge else None

    def _presume_results(self, every_move: Sequence[Move]) -> None:
        """Takes the start for green, and the other moves for changing nothing, until the end."""
        touching = {id(move) for move in self._moves}
        last = every_move[0]
        self._is_red_by_tree.setdefault(last.after.state, False)
        for move in every_move:
            last = move if id(move) in touching else last
            if move.after.state in self._known:
                self._is_red_by_tree[last.after.state] = self._known[move.after.state]

    def _use(self, moves: list[Move]) -> None:
        self._moves = moves
        self._diffs = _MoveDiffs(self._trees.objects, moves)

    def _reach_of_tests(self) -> Reach | None:
        """Runs the failing tests alone and watched. If they pass so, probes run the whole check."""
        last = len(self._moves) - 1
        outcome = self._run(last, Focus(self._only, lines={}))
        self._probed(self._tree(last), True)  # It is red in any case.
        if not self._shows_symptom(outcome):
            self._only = None
            return None
        is_watched = outcome.watched is not None and bool(outcome.watched.loaded)
        return Reach(outcome.watched, self._tests) if outcome.watched and is_watched else None

    def _last_edge(self) -> int:
        likely = self._diffs.reverting(after=self._last_green())[-2:]
        for index in reversed(likely):
            if not self._is_red(index):
                break
        while True:
            edge = self._halve(self._last_green(), likely)
            if edge == 1 and self._is_red(0):
                edge = 0
            green = next((n for n in self._may_be_green(edge) if not self._is_red(n)), None)
            if green is None:
                return edge
            likely = self._diffs.touching(edge, after=green)

    def _last_green(self) -> int:
        """Gives the last move whose tree is known to be green, or else the start."""
        for index in reversed(range(len(self._moves))):
            if self._is_red_by_tree.get(self._tree(index)) is False:
                return index
        return 0

    def _halve(self, green: int, likely: Sequence[int]) -> int:
        """Finds an edge after a green tree. A break that comes back tends to be a `likely` move."""
        later = range(green + 1, len(self._moves))
        red = next((n for n in later if self._is_red_by_tree.get(self._tree(n))), green)
        while red - green > 1:
            middle = (green + red) // 2
            between = [n for n in likely if green < n <= red]
            if between:
                middle = min(between[(len(between) - 1) // 2], red - 1)
            if self._is_red(middle):
                red = middle
            else:
                green = middle
        return red

    def _may_be_green(self, edge: int) -> Iterator[int]:
        """Gives the moves after an edge that are worth a try, the likeliest first."""
        later = range(edge + 1, len(self._moves))
        if len({self._tree(n) for n in self._untried(later)}) <= self._budget - self._runs:
            yield from reversed(later)
            return
        touching = self._diffs.touching(edge, after=edge)
        yield from self._untried(self._diffs.taking_back(edge, touching))[::-1][:2]
        # A fix elsewhere shows in no diff, so what is left goes into the longest untried spans.
        while self._runs < self._budget:
            untried = self._untried(touching) or self._untried(later)
            if not untried:
                return
            yield self._furthest_from_tried(untried, edge)

    def _furthest_from_tried(self, candidates: Sequence[int], edge: int) -> int:
        from_edge = range(edge, len(self._moves))
        tried = [n for n in from_edge if self._tree(n) in self._is_red_by_tree] or [edge]
        return max(candidates, key=lambda n: (min(abs(n - other) for other in tried), n))

    def _untried(self, indices: Sequence[int]) -> list[int]:
        return [n for n in indices if self._tree(n) not in self._is_red_by_tree]

    def _tree(self, index: int) -> str:
        return self._moves[index].after.state

    def _is_red(self, index: int) -> bool:
        tree = self._tree(index)
        if tree not in self._is_red_by_tree:
            is_red = self._shows_symptom(self._run(index, Focus(self._only)))
            self._known[tree] = self._is_red_by_tree[tree] = is_red
            self._probed(tree, self._is_red_by_tree[tree])
        return self._is_red_by_tree[tree]

    def _run(self, index: int, focus: Focus) -> CheckOutcome:
        """Runs the check on a move's tree."""
        trees = self._trees
        check = self._symptom.check
        files = Snapshot(trees.objects, self._moves[index].after)
        if self._symptom.masked or check.hidden:
            files = trees.as_contracted(check, files)
        self._runs += 1
        return trees.runner.one(files, check, focus)

    def _shows_symptom(self, outcome: CheckOutcome) -> bool:
        if self._symptom.errs:
            return bool(outcome.error)
        if outcome.exit_code is None or outcome.left_early:
            return True
        if self._tests:
            never_started = outcome.exit_code != 0 and not (outcome.runners or outcome.error)
            return never_started or any(is_red_in(outcome, test) for test in self._tests)
        is_silent = self._symptom.silent and not outcome.runners
        return outcome.fails_as_a_whole or outcome.stage_fails or is_silent


def _as_test(failure: Failure) -> Test:
    status = TestStatus.BROKEN if failure.broken else TestStatus.FAILED
    return Test(failure.id, status, failure.file, failure.name, failure.unit)
