"""What the selected row changed on disk; or, if nothing, what it was given and gave back."""

import asyncio
from dataclasses import dataclass
from enum import Enum

from rich.text import Text

from stepwatch.errors import StepwatchError
from stepwatch.model.calls import Call
from stepwatch.model.checkpoints import Checkpoint
from stepwatch.model.diffs import FileDiff, summary
from stepwatch.model.points import now_point, point_of, verified_point
from stepwatch.model.rows import Kind, Remark, Step
from stepwatch.model.text import one_line
from stepwatch.store.diff import diff
from stepwatch.ui.diff_lines import diff_lines
from stepwatch.ui.lines import Line, LinesView, program_output, prose
from stepwatch.ui.link import Link
from stepwatch.ui.step_rows import Item
from stepwatch.ui.theme import Palette

_TITLES = {Kind.PROMPT: "Your prompt", Kind.MESSAGE: "The agent says", Kind.NOTE: "Handed back"}


class Scope(Enum):
    STEP = "this step"
    VERIFIED = "since the last verified point"
    START = "since the start"


@dataclass(frozen=True)
class _Subject:
    """All that decides what the pane shows, so that an unchanged one is not drawn again."""

    title: str
    notes: tuple[str, ...] = ()
    trees: tuple[Checkpoint, Checkpoint] | None = None
    logged: tuple[FileDiff, ...] = ()
    call: Call | None = None
    text: str = ""
    only: tuple[str, ...] = ()
    """Of the files that differ between the trees, the ones to show; if empty, all."""


class DiffPane(LinesView):
    def __init__(self, link: Link, palette: Palette) -> None:
        super().__init__(id="diff")
        self._link, self.palette = link, palette
        self.scope = Scope.STEP
        self._shown: tuple[_Subject, str, bool] | None = None
        self._item: Item | None = None
        self._loading: asyncio.Task[None] | None = None

    @property
    def _is_low(self) -> bool:
        """With so few rows, the changed lines come first: no command, and no lead-in."""
        return self.size.height < 10

    def widen(self) -> None:
        scopes = list(Scope)
        self.scope = scopes[(scopes.index(self.scope) + 1) % len(scopes)]

    def on_resize(self) -> None:
        self.follow(self._item)

    def follow(self, item: Item | None) -> None:
        self._item = item
        subject = self._describe(item) if self.scope == Scope.STEP else self._describe_since(item)
        if self._shown == (subject, self.palette.name, self._is_low):
            return
        same_step = subject.call and self._shown and self._shown[0].call is subject.call
        self._shown = subject, self.palette.name, self._is_low
        if not (subject.trees or subject.logged):
            self.border_title = Text(subject.title)
            self.show(self._head(subject) + self._plain(subject))
            return
        if not same_step:  # Never one step's diff under another's title.
            self.border_title = Text(subject.title)
            self.show(self._head(subject))
        if self._loading is None:
            self._loading = asyncio.create_task(self._load())

    async def _load(self) -> None:
        """One at a time, and then the newest: holding a key down does not pile up work."""
        try:
            while self._shown and (self._shown[0].trees or self._shown[0].logged):
                wanted = self._shown
                title, lines = await asyncio.to_thread(self._build, wanted[0])
                if wanted is self._shown and self.is_attached:
                    self.border_title = Text(title)
                    self.show(lines)
                    return
        finally:
            self._loading = None

    def _build(self, subject: _Subject) -> tuple[str, list[Line]]:
        files, head = list(subject.logged), self._head(subject)
        if subject.trees:
            try:
                if self._link.objects is None:
                    raise StepwatchError("this journal has been parted from its checkpoints")
                files = diff(self._link.objects, *subject.trees)
                files = [file for file in files if not subject.only or file.path in subject.only]
            except (StepwatchError, OSError) as error:
                return subject.title, head + prose(f"No diff: {error}.", self.palette.ink("bad"))
        body = diff_lines(files, self.palette, lead_in=not self._is_low) or prose(
            "Nothing changed.", self.palette.ink("muted")
        )
        if subject.call and subject.call.command:
            body += [Line(""), *self._plain(subject)]
        return f"{subject.title} · {summary(files)}", head + body

    def _head(self, subject: _Subject) -> list[Line]:
        lines = [line for note in subject.notes for line in prose(note, self.palette.ink("warn"))]
        if subject.call and subject.call.command and subject.trees and not self._is_low:
            command = one_line(subject.call.command, max(self.size.width - 4, 20))
            lines.append(Line(command, self.palette.ink("muted"), gutter="$ "))
        return lines

    def _plain(self, subject: _Subject) -> list[Line]:
        if subject.call is None:
            return prose(subject.text) if subject.text else []
        heading = self.palette.ink("accent", bold=True) + self.palette.paper("panel")
        lines = [Line(f"Input · {one_line(subject.call.tool)}", heading)]
        lines += prose(subject.call.input or subject.call.summary)
        if subject.text:
            lines += [Line("Output", heading), *program_output(subject.text)]
        return lines

    def _describe(self, item: Item | None) -> _Subject:
        if item is None:
            return _Subject("Diff", text="Each step's changes will show here.")
        if isinstance(item, Call):
            return _Subject("Pending call", ("Not run yet: n runs it, d denies it.",), call=item)
        if isinstance(item, Remark):
            return self._describe_remark(item)
        return self._describe_step(item)

    def _describe_remark(self, remark: Remark) -> _Subject:
        if remark.files and remark.before and remark.after:
            what = {Kind.USER_EDIT: "your edits", Kind.ROLLBACK: one_line(remark.text)}
            title = f"Diff · {what.get(remark.kind, 'between steps')}"
            return _Subject(title, trees=(remark.before, remark.after))
        if remark.kind == Kind.START:
            return _Subject("Diff · the start", text="Point 0: the files as stepwatch found them.")
        return _Subject(_TITLES.get(remark.kind, "Diff"), text=remark.text)

    def _describe_step(self, step: Step) -> _Subject:
        title, call = f"Diff · step {step.n}", step.call
        notes = [f"No checkpoint: {step.unsaved}."] if step.unsaved else []
        if call.worktree:
            notes.append(f"In the worktree {one_line(call.worktree)}, which checkpoints leave out.")
        if step.files and step.before and step.after:
            if step.shared:
                notes.append("Shared: another step or process may have made some of this.")
            elif step.approximate:
                notes.append("Approximate: with no hooks, nearby steps' changes may mix.")
            trees, only = (step.before, step.until or step.after), step.files if step.until else ()
            return _Subject(title, tuple(notes), trees, call=call, text=step.output, only=only)
        if step.logged and not step.after:
            return _Subject(f"{title} · as logged", tuple(notes), logged=step.logged, call=call)
        run = self._link.run
        # Its checkpoint comes a few milliseconds after its result.
        saving = self._link.is_live and step.at > run.info.at and not (step.after or step.unsaved)
        if step.outcome is None or saving:
            return _Subject(f"Step {step.n} · running", tuple(notes), call=call)
        if step.after or not call.may_write:
            only_ignored = step.before and step.after and step.before.ignored != step.after.ignored
            state = "only ignored or unsaved files changed" if only_ignored else "no change"
        else:
            state = "changes unknown"
            notes += [] if step.unsaved else ["The session does not say what this changed on disk."]
        return _Subject(f"Step {step.n} · {state}", tuple(notes), call=call, text=step.output)

    def _describe_since(self, item: Item | None) -> _Subject:
        run, title = self._link.run, f"Diff · {self.scope.value}"
        row = None if isinstance(item, Call) else item
        unfinished = isinstance(row, Step) and row.outcome is None
        end = point_of(run, row) if row and not unfinished else now_point(run)
        if end is None or run.start is None:
            return _Subject(
                title, text="That needs a checkpoint, and this row has none. w goes on."
            )
        if self.scope == Scope.START:
            return _Subject(title, trees=(run.start, end.checkpoint))
        if (verified := verified_point(run, before=row)) is None:
            return _Subject(title, text="No earlier point has passed its checks. w goes on.")
        title = f"Diff · since verified {verified.label}"
        return _Subject(title, trees=(verified.checkpoint, end.checkpoint))
