"""What the limits count: how much the agent has done since the user or a verdict last had a say."""

from bisect import bisect_right, insort

from msgspec import Struct

from stepwatch.model.checkpoints import Checkpoint
from stepwatch.model.rows import Step
from stepwatch.model.verdict_log import VerdictLog


class UsageMark(Struct, frozen=True):
    """The steps, time and tokens of a run at one moment."""

    step: int = 0
    at: float = 0.0
    tokens: int = 0


class Usage:
    def __init__(self) -> None:
        self.last_hand_over = UsageMark()
        """When the user last gave the agent control, by a prompt or a hand-back."""
        self.hand_over_steps: list[int] = []
        """The steps after which the user gave the agent control."""
        self.refilled_after = 0
        """The step after which the budget of unverified changes was last filled."""
        self.last_verified = 0
        """The last standing step whose tree has a good verdict."""
        self.changing_steps: list[int] = []
        """The standing steps that changed the tree, in order."""
        self._step_by_tree: dict[str, int] = {}
        """The last step that stood when the work tree last became that tree."""

    def changes_since(self, step: int) -> int:
        """Counts the standing steps after this one that changed the tree."""
        return len(self.changing_steps) - bisect_right(self.changing_steps, step)

    @property
    def unverified(self) -> int:
        """How much of the budget of unverified changes is spent."""
        return self.changes_since(max(self.last_verified, self.refilled_after))

    def hand_over(self, mark: UsageMark, *, refills: bool) -> None:
        """Starts the limits' counts again, and with `refills` the budget's too."""
        self.last_hand_over = mark
        if refills:
            self.refilled_after = mark.step
        if self.hand_over_steps[-1:] != [mark.step]:
            self.hand_over_steps.append(mark.step)

    def count_change(self, step: Step) -> None:
        """Counts a step once, if it has changed files."""
        is_counted = self.changes_since(step.n - 1) > self.changes_since(step.n)
        if step.files and not is_counted:
            insort(self.changing_steps, step.n)

    def tree_reached(self, checkpoint: Checkpoint, step: int, *, is_good: bool) -> None:
        """Notes that the work tree became this one, which may have a good verdict already."""
        self._step_by_tree[checkpoint.state] = step
        if is_good:
            self.last_verified = step

    def tree_verified(self, tree: str, steps: list[Step]) -> None:
        """Notes that a tree has earned a good verdict."""
        step = self._step_by_tree.get(tree, 0)
        if step and not steps[step - 1].undone:
            self.last_verified = max(self.last_verified, step)

    def count_again(self, steps: list[Step], verdicts: VerdictLog) -> None:
        """Counts anew, after a rollback has changed which steps stand."""
        standing = [step for step in steps if not step.undone]
        self.changing_steps = [step.n for step in standing if step.files]
        verified = (step.n for step in reversed(standing) if verdicts.is_good(step.after))
        self.last_verified = next(verified, 0)
