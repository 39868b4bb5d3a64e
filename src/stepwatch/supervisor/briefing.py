"""Tells the agent what the user did while it was held. Ignored files are never named."""

import asyncio

from stepwatch.model import events as ev
from stepwatch.model.checkpoints import Author, Checkpoint
from stepwatch.model.diffs import FileDiff
from stepwatch.model.rows import Step
from stepwatch.model.run import Run
from stepwatch.model.text import counted, listed, valid_unicode
from stepwatch.model.words import PREFIX
from stepwatch.runs.open_run import OpenRun
from stepwatch.runs.rollbacks.overlaps import ended_later, ended_sooner, subagents_cut_short
from stepwatch.runs.rollbacks.preview import lasting
from stepwatch.store.diff import changed_files, diff, is_ignored
from stepwatch.supervisor.hold.events import NewsGathered
from stepwatch.supervisor.hold.owner import Hold
from stepwatch.supervisor.hold.state import News

_MAX_FILES = 30
_MAX_DIFF = 3000
_READ_AGAIN = "Take the files as they are now, and read them again before you edit them."


class Briefing:
    """Listens to the run, and keeps what the user did that the agent has not heard of."""

    def __init__(self, open_run: OpenRun, hold: Hold) -> None:
        self._run = open_run.run
        self._objects = open_run.objects
        self._hold = hold
        self._previous = self._run.checkpoint
        """The files before the event that is being heard."""
        self._known: Checkpoint | None = None
        """The files before the first change that is untold."""
        self._edited: set[str] = set()
        self._was_rolled_back = False
        self._was_rewound = False
        self._about_rewind: list[str] = []
        self._ended_processes: list[str] = []
        open_run.recorder.subscribe(self._hear)

    @property
    def has_rollback(self) -> bool:
        return self._was_rolled_back or bool(self._about_rewind)

    async def gather(self, note: str = "") -> None:
        """Passes all that is untold to the hold, for the agent's next answer."""
        news = await asyncio.to_thread(self._news, note)
        self.forget()
        if news:
            self._hold.send(NewsGathered(news))

    def forget(self) -> None:
        self._known = None
        self._edited = set()
        self._was_rolled_back = False
        self._was_rewound = False
        self._about_rewind = []
        self._ended_processes = []

    def add_ended_processes(self, names: list[str]) -> None:
        """Notes background processes of the agent's that a rollback has ended."""
        self._ended_processes += names

    def recall_rollback(self) -> None:
        """Notes the last rollback, for a run that is taken up with its whole conversation."""
        if self._run.rollbacks and self._run.tip != self._run.conversation_tip:
            self._was_rolled_back = True
            self._about_rewind = []

    def _hear(self, event: ev.Event, _line: bytes) -> None:
        if isinstance(event, ev.RollbackEnded):
            self._known = self._known or self._previous
            self._was_rolled_back = True
        elif isinstance(event, ev.Rewound):
            self.forget()
            self._known = _files_at(self._run, event.step)
            self._was_rewound = True
            self._about_rewind = _describe_rewind(self._run, event)
        elif isinstance(event, ev.Checkpointed) and event.files and self._is_users(event):
            self._known = self._known or self._previous
            self._edited.update(event.files)
        self._previous = self._run.checkpoint

    def _is_users(self, event: ev.Checkpointed) -> bool:
        """Whether a change is the user's, as any is that no step makes while the agent is held."""
        if event.author == Author.USER:
            return True
        state = self._hold.state
        return event.author != Author.STEP and state.pause is not None and not state.busy_calls

    def _news(self, note: str) -> News | None:
        changed: tuple[str, ...] = ()
        if self._known and self._run.checkpoint:
            changed = changed_files(self._objects, self._known, self._run.checkpoint)
        rolled_back = self._was_rolled_back and bool(changed)
        files = [file for file in changed if not self._is_ignored(file)]
        parts = [f"Note from the user: {note}"] if note else []
        parts += self._about_rewind
        parts += self._describe_files(files, rolled_back=rolled_back)
        if self._ended_processes:
            ended = listed(self._ended_processes, 8)
            parts.append(f"These processes of yours were ended: {ended}.")
        if not parts:
            return None
        return News(valid_unicode(f"{PREFIX} " + "\n".join(parts)), frozenset(files), rolled_back)

    def _is_ignored(self, file: str) -> bool:
        checkpoints = self._run.start, self._known, self._run.checkpoint
        return any(is_ignored(self._objects, one, file) for one in checkpoints if one)

    def _describe_files(self, files: list[str], *, rolled_back: bool) -> list[str]:
        """Says how these files came to differ from what the agent knows."""
        parts = _describe_rollback(self._run, files) if rolled_back else []
        edited = [file for file in files if file in self._edited]
        if self._was_rewound and not rolled_back:  # It knows nothing of what came after the cut.
            edited = files
        if edited:
            parts.append(f"The user edited these files meanwhile: {listed(edited, _MAX_FILES)}.")
        if edited and not rolled_back:
            assert self._known and self._run.checkpoint
            diffs = diff(self._objects, self._known, self._run.checkpoint)
            parts += _short_diff([one for one in diffs if one.path in edited and not one.old_path])
        if parts:
            parts.append(_READ_AGAIN)
        return parts


def _files_at(run: Run, n: int) -> Checkpoint | None:
    """Gives the newest checkpoint of step `n` and those that it built on."""
    for step in run.lineage(n):
        if step.after:
            return step.after
    return run.start


def _describe_rollback(run: Run, files: list[str]) -> list[str]:
    names = listed(files, _MAX_FILES)
    if not run.rollbacks:
        return [f"The user undid a rollback. Files that differ: {names}."]
    started = run.rollbacks[-1].started
    target = started.target
    if target.adopts:
        return [f"The user brought in another attempt's work: {names}."]
    if target.reverts:
        parts = [f"The user reverted one call of yours, {_call(run.steps[target.reverts - 1])}"]
    else:
        parts = _describe_return(run, started)
    parts.append(f"Files that differ from what you last saw: {names}.")
    if effects := lasting(run, target.step, target.reverts):
        parts.append(f"These stay done, so do not repeat them: {listed(effects, 8)}.")
    return parts


def _describe_return(run: Run, started: ev.RollbackStarted) -> list[str]:
    """Says where a rollback went back to, and which calls it undid."""
    what = "some files" if started.paths else "the project's files"
    where = started.target.label
    n = started.target.step or 0
    if n:
        where += f" (just after your call {_call(run.steps[n - 1])})"
    parts = [f"The user rolled back {what} to {where}."]
    undone = [step for step in run.steps[n : run.conversation_tip] if step.undone and step.files]
    if undone:
        calls = counted(len(undone), "later call")
        parts.append(f"The changes of {calls} are gone, starting with {_call(undone[0])}")
    return parts


def _describe_rewind(run: Run, event: ev.Rewound) -> list[str]:
    """Says what a cut conversation has to learn. Of later calls, only what no rollback undoes."""
    parts = []
    if not event.at_rest:
        if event.step == len(run.steps):
            parts.append("You were interrupted here, and the user has started you again.")
        else:
            parts.append(
                "The user took this conversation and the project's files back to this point."
            )
        parts.append("Go on with the task from here.")
    if event.forgotten:
        made = _calls([run.steps[n - 1] for n in event.forgotten])
        parts.append(f"You had also made these calls, and what they changed stands: {made}.")
    for steps in subagents_cut_short(run, event.step, event.forgotten):
        text = "A subagent of yours was stopped before its end, and will not report."
        if steps:
            text += f" What these calls of its changed stands: {_calls(steps)}."
        parts.append(text)
    side_by_side = *ended_later(run, event.step), *ended_sooner(run, event.step)
    if files := sorted({file for step in side_by_side for file in step.files}):
        parts.append(
            "Calls ran side by side here, so look at these files again before you rely on them: "
            f"{listed(files, _MAX_FILES)}."
        )
    if effects := lasting(run, event.step):
        parts.append(
            f"These were done later and stay done, so do not repeat them: {listed(effects, 8)}."
        )
    return parts


def _call(step: Step) -> str:
    return f"{step.call.tool}: {step.call.summary}"


def _calls(steps: list[Step]) -> str:
    return listed([_call(step) for step in steps], 12)


def _short_diff(diffs: list[FileDiff]) -> list[str]:
    """Gives the diffs as one text, or nothing if that would be long."""
    lines = []
    for file in diffs:
        for hunk in file.hunks:
            lines += [f"@@ {file.path}:{hunk.new_start}", *hunk.lines]
    text = "\n".join(lines)
    return [text] if 0 < len(text) <= _MAX_DIFF else []
