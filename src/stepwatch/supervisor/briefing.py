"""What the agent is told when it gets control back. Ignored files are never named in it."""

from msgspec import Struct

from stepwatch.model import events as ev
from stepwatch.model.checkpoints import Author, Checkpoint
from stepwatch.model.diffs import FileDiff
from stepwatch.model.rows import Step
from stepwatch.model.run import Run
from stepwatch.model.text import counted, listed, valid_unicode
from stepwatch.model.words import PREFIX
from stepwatch.runs.rollbacks.overlaps import ended_later, ended_sooner, subagents_cut_short
from stepwatch.runs.rollbacks.preview import lasting
from stepwatch.store.diff import changed_files, diff, is_ignored
from stepwatch.store.objects import Objects

_FILES_MOST = 30
_DIFF_MOST = 3000


class News(Struct, frozen=True):
    text: str
    files: frozenset[str] = frozenset()
    rolled_back: bool = False

    def __add__(self, later: "News") -> "News":
        text = f"{self.text}\n\n{later.text}"
        return News(text, self.files | later.files, self.rolled_back or later.rolled_back)


class Briefing:
    """Listens to the run, and keeps what the user did that the agent has not heard of."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._last = run.checkpoint
        self._known: Checkpoint | None = None
        """The tree before the first change that is untold."""
        self._edited: set[str] = set()
        self._rolled_back = False
        self._rewound: list[str] = []
        """What a conversation that was cut has to learn."""
        self._is_cut = self.held = False
        self.stopped: list[str] = []
        """Background processes of the agent's that a rollback has ended."""

    @property
    def has_rollback(self) -> bool:
        return self._rolled_back or bool(self._rewound)

    def hear(self, event: ev.Event, _line: bytes) -> None:
        if isinstance(event, ev.RollbackEnded):
            self._known, self._rolled_back = self._known or self._last, True
        elif isinstance(event, ev.Rewound):
            self.forget()
            standing = (step.after for step in self._run.lineage(event.step) if step.after)
            self._known = next(standing, self._run.start)
            self._is_cut, self._rewound = True, _about_the_cut(self._run, event)
        elif isinstance(event, ev.Checkpointed) and event.files:
            by_user = event.author == Author.USER or (self.held and event.author != Author.STEP)
            if by_user:
                self._known = self._known or self._last
                self._edited.update(event.files)
        self._last = self._run.checkpoint

    def forget(self) -> None:
        self._known, self._edited, self._rolled_back, self.stopped = None, set(), False, []
        self._is_cut, self._rewound = False, []

    def recall_rollback(self) -> None:
        """For a run that is taken up with its whole conversation, after a rollback."""
        if self._run.rollbacks and self._run.tip != self._run.heard:
            self._rolled_back, self._rewound = True, []

    def take(self, objects: Objects, note: str) -> News | None:
        known, now = self._known, self._run.checkpoint
        files = changed_files(objects, known, now) if known and now else ()
        rolled_back = self._rolled_back and bool(files)
        sides = [side for side in (self._run.start, known, now) if side]
        files = tuple(f for f in files if not any(is_ignored(objects, side, f) for side in sides))
        parts = [f"Note from the user: {note}"] if note else []
        parts += self._rewound
        if rolled_back:
            parts += self._rollback(files)
        theirs = files if self._is_cut and not rolled_back else self._edited
        if edited := [file for file in files if file in theirs]:
            parts.append(f"The user edited these files meanwhile: {listed(edited, _FILES_MOST)}.")
            if known and now and not rolled_back:
                parts += _short_diff(
                    [d for d in diff(objects, known, now) if d.path in edited and not d.old_path]
                )
        if rolled_back or edited:
            parts.append(
                "Take the files as they are now, and read them again before you edit them."
            )
        if self.stopped:
            parts.append(f"These processes of yours were ended: {listed(self.stopped, 8)}.")
        self.forget()
        text = valid_unicode(f"{PREFIX} " + "\n".join(parts))
        return News(text, frozenset(files), rolled_back) if parts else None

    def _rollback(self, files: tuple[str, ...]) -> list[str]:
        run = self._run
        last = run.rollbacks[-1].started if run.rollbacks else None
        if last is None:
            return [f"The user undid a rollback. Files that differ: {listed(files, _FILES_MOST)}."]
        if last.target.adopts:
            return [f"The user brought in another attempt's work: {listed(files, _FILES_MOST)}."]
        what = "some files" if last.paths else "the project's files"
        where, step = last.target.label, last.target.step
        if step:
            call = run.steps[step - 1].call
            where += f" (just after your call {call.tool}: {call.summary})"
        parts = [f"The user rolled back {what} to {where}."]
        if last.target.reverts:
            call = run.steps[last.target.reverts - 1].call
            parts = [f"The user reverted one call of yours, {call.tool}: {call.summary}"]
        elif undone := [s for s in run.steps[step or 0 : run.heard] if s.undone and s.files]:
            first = undone[0].call
            parts.append(
                f"The changes of {counted(len(undone), 'later call')} are gone, "
                f"starting with {first.tool}: {first.summary}"
            )
        parts.append(f"Files that differ from what you last saw: {listed(files, _FILES_MOST)}.")
        if effects := lasting(run, last.target.step, last.target.reverts):
            parts.append(f"These stay done, so do not repeat them: {listed(effects, 8)}.")
        return parts


def _about_the_cut(run: Run, event: ev.Rewound) -> list[str]:
    """It names no later call, but for what those did that no rollback undoes."""
    parts = ["The user took this conversation and the project's files back to this point."]
    if event.step == len(run.steps):
        parts = ["You were interrupted here, and the user has started you again."]
    parts = [] if event.at_rest else [*parts, "Go on with the task from here."]
    if made := _calls([run.steps[n - 1] for n in event.forgotten]):
        parts.append(f"You had also made these calls, and what they changed stands: {made}.")
    for steps in subagents_cut_short(run, event.step, event.forgotten):
        stands = f" What these calls of its changed stands: {_calls(steps)}." * bool(steps)
        parts.append(
            f"A subagent of yours was stopped before its end, and will not report.{stands}"
        )
    beside = *ended_later(run, event.step), *ended_sooner(run, event.step)
    if files := sorted({file for step in beside for file in step.files}):
        parts.append(
            "Calls ran side by side here, so look at these files again before you rely on them: "
            f"{listed(files, _FILES_MOST)}."
        )
    if effects := lasting(run, event.step):
        parts.append(
            f"These were done later and stay done, so do not repeat them: {listed(effects, 8)}."
        )
    return parts


def _calls(steps: list[Step]) -> str:
    return listed([f"{step.call.tool}: {step.call.summary}" for step in steps], 12)


def _short_diff(diffs: list[FileDiff]) -> list[str]:
    lines = []
    for file in diffs:
        for hunk in file.hunks:
            lines += [f"@@ {file.path}:{hunk.new_start}", *hunk.lines]
    text = "\n".join(lines)
    return [text] if 0 < len(text) <= _DIFF_MOST else []
