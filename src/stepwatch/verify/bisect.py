"""Finds the move that began the last red stretch.

A run goes red and green many times, so halving alone finds only some edge, which is a move from a
green tree to a red one. So the search begins at the last moves that look like a fix, and once it
has an edge, it looks for a green tree after it. It halves by weight, and a move weighs more the
likelier the failing tests are to feel it. Moves are known by their index; 0 is the start.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import accumulate
from typing import NamedTuple

from stepwatch.cleanroom.outcome import CheckOutcome
from stepwatch.cleanroom.probing import Focus
from stepwatch.ecosystems.reports import Test, TestStatus
from stepwatch.ecosystems.watching import Watched
from stepwatch.model.bisection import Culprit, Symptom
from stepwatch.model.tree_history import Move
from stepwatch.model.verdicts import Failure
from stepwatch.store.objects import Objects
from stepwatch.store.snapshot import Snapshot
from stepwatch.verify.bisect_hints import Suspicion, failing_in
from stepwatch.verify.comparing import is_red_in
from stepwatch.verify.tampering.hunks import hunks_between
from stepwatch.verify.trees import Trees

BUDGET = 12
"""Runs after which only a move that took back the edge's own lines is still looked into."""
_BUDGET_WITH_WEIGHTS = 5
_MIN_WEIGHT = 0.03
"""The share of the weight that is spread over all moves, since a map misses some causes."""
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
        self._moves = [first, *(move for move in later if move.before.state != move.after.state)]
        self._diffs = _MoveDiffs(trees.objects, self._moves)
        self._weights: list[float] = []
        """By a move, how likely it is to be the culprit, if anything is known of that."""
        self._budget = BUDGET
        self._known = {**known, trees.tree.checkpoint.state: True}
        self._is_red_by_tree = dict(self._known)
        self._runs = 0
        self._tests = [_as_test(failure) for failure in symptom.tests]
        self._only = self._tests or None
        """The tests that a probe runs. With None, it runs the whole check."""
        self._fail_alone = False
        """Whether they have been seen to fail with no others around them."""

    def find(self) -> Culprit | None:
        """Gives the culprit, or None if the check was red from the start."""
        if self._only and self._last_green() < len(self._moves) - 2:
            self._weigh_moves()
        edge = self._last_edge()
        if self._has_to_run_whole():
            self._only = None
            self._is_red_by_tree = dict(self._known)
            self._budget = self._runs + BUDGET
            edge = self._last_edge()
        move = self._moves[edge]
        if edge == 0:
            return None
        return Culprit(move.author, move.step, move.before, move.after, move.at, move.shared)

    def _weigh_moves(self) -> None:
        """Goes by the map of the last whole run, or else watches the failing tests."""
        watched = self._trees.last_runs.of(self._symptom.check).watched
        if not (watched.loaded and failing_in(watched, self._tests)):
            watched = self._run_at_the_end(Focus(self._only, lines={})).watched or Watched()
        if not (watched.loaded and self._only):
            return
        suspicion = Suspicion(watched, self._tests)
        weights = [suspicion.weight(*self._diffs.sides(n)) for n in range(1, len(self._moves))]
        if any(weights):
            self._weights = [0.0, *weights]
            self._budget = BUDGET if len(self._moves) <= BUDGET else _BUDGET_WITH_WEIGHTS

    def _has_to_run_whole(self) -> bool:
        """Whether the failing tests pass alone, so that the probes so far have shown nothing."""
        if not self._only or self._fail_alone or not self._runs:
            return False
        self._run_at_the_end(Focus(self._only))
        return not self._only

    def _run_at_the_end(self, focus: Focus) -> CheckOutcome:
        """Runs the failing tests on the red tree. If they pass so, probes run the whole check."""
        last = len(self._moves) - 1
        outcome = self._run(last, focus)
        self._probed(self._tree(last), True)  # It is red in any case.
        self._fail_alone = self._shows_symptom(outcome)
        if not self._fail_alone:
            self._only = None
        return outcome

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
            middle = self._middle(green, red)
            between = [n for n in likely if green < n <= red]
            if between:
                middle = min(between[(len(between) - 1) // 2], red - 1)
            if self._is_red(middle):
                red = middle
            else:
                green = middle
        return red

    def _middle(self, green: int, red: int) -> int:
        """Gives the move between two that parts their weight most evenly."""
        weights = self._weights[green + 1 : red + 1]
        if not any(weights):
            return (green + red) // 2
        floor = _MIN_WEIGHT * sum(self._weights) / len(self._weights)
        sums = list(accumulate(weight + floor for weight in weights))
        return green + 1 + min(range(len(sums) - 1), key=lambda n: abs(sums[n] - sums[-1] / 2))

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
            if self._weights:
                untried = [n for n in self._untried(later) if self._weights[n]]
            else:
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
            is_red = self._shows_symptom(self._run(index, Focus(self._only, is_hurried=True)))
            self._is_red_by_tree[tree] = is_red
            self._fail_alone |= is_red
            self._probed(tree, is_red)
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
