"""The dialog in which changed tests and set-up are accepted, all at once or file by file."""

from collections.abc import Sequence
from typing import ClassVar, NamedTuple

from textual.app import ComposeResult
from textual.binding import Binding, BindingType

from stepwatch.model.diffs import FileDiff
from stepwatch.model.findings import Finding
from stepwatch.model.text import one_line
from stepwatch.ui.dialogs.frame import Dialog, DialogFrame
from stepwatch.ui.panes.verdict_lines import finding_lines
from stepwatch.ui.text.diff_lines import diff_lines
from stepwatch.ui.text.lines import ScreenLine, joined, prose
from stepwatch.ui.text.lines_view import LinesView
from stepwatch.ui.themes.theme import Theme

_MEANING = "From now on, the agent is judged by these files as they are here."


class ReviewPart(NamedTuple):
    """What there is to read about one file."""

    path: str
    short: Sequence[ScreenLine]
    """Only its changed assertions, where they are all that is in question."""
    whole: Sequence[ScreenLine]


def review_parts(
    files: Sequence[FileDiff], findings: Sequence[Finding], theme: Theme
) -> list[ReviewPart]:
    """Gives a part for each file, those with a finding first. It lays diffs out, so it is slow."""
    diffs = {file.path: diff_lines([file], theme) for file in files}
    parts = []
    for path in dict.fromkeys([*(finding.path for finding in findings), *diffs]):
        own = [finding for finding in findings if finding.path == path]
        if path not in diffs and not any(finding.may_be_accepted for finding in own):
            continue
        words = [
            line for one in own for line in prose(f"! {one.message_with_step}", theme.fg("warn"))
        ]
        whole = joined(words, diffs.get(path, ()))
        short = whole
        if own and all(finding.expectations for finding in own):
            short = [line for finding in own for line in finding_lines(finding, theme)]
        parts.append(ReviewPart(path, short, whole))
    return parts


class AcceptDialog(Dialog[tuple[str, ...]]):
    """It answers with the accepted files, or with none if all are."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter,y", "accept_all"),
        Binding("a", "decide(True)"),
        Binding("s", "decide(False)"),
        Binding("d", "switch_diff"),
        Binding("n,q", "cancel"),
    ]

    def __init__(self, parts: Sequence[ReviewPart], theme: Theme) -> None:
        super().__init__()
        self._waiting = list(parts)
        self._accepted: list[str] = []
        self._has_skipped = self._shows_whole = False
        self._colours = theme
        self.view = LinesView()

    def compose(self) -> ComposeResult:
        buttons = "enter accept all · a accept top file · s skip it · d diff · esc cancel"
        yield DialogFrame("Accept into the contract", buttons, self.view, classes="wide")

    def on_mount(self) -> None:
        self._show()

    def _show(self) -> None:
        muted = self._colours.fg("muted")
        head = prose(_MEANING, muted)
        head += [ScreenLine(f"✓ {one_line(path)}", muted) for path in self._accepted]
        parts = [part.whole if self._shows_whole else part.short for part in self._waiting]
        self.view.show(joined(head, *(joined([ScreenLine("")], part) for part in parts)))

    def action_switch_diff(self) -> None:
        self._shows_whole = not self._shows_whole
        self._show()

    def action_decide(self, accepts: bool) -> None:
        """Accepts or skips the file at the top. The dialog ends after the last."""
        for part in self._waiting[:1]:
            del self._waiting[0]
            self._accepted += [part.path] if accepts and part.path else []
            self._has_skipped |= not accepts
        if self._waiting:
            self._show()
        elif self._accepted or not self._has_skipped:
            self.action_accept_all()
        else:
            self.action_cancel()

    def action_accept_all(self) -> None:
        """Accepts every file that has not been skipped."""
        paths = *self._accepted, *(part.path for part in self._waiting if part.path)
        if self._has_skipped and not paths:
            self.action_cancel()
        else:
            self.answer(paths if self._has_skipped else ())
