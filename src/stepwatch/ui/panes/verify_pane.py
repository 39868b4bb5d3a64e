"""The pane with each check's verdict and output, for the selected row's files."""

from collections.abc import Sequence

from rich.text import Text

from stepwatch.model.bisection import Bisection, Culprit
from stepwatch.model.checkpoints import Checkpoint, Point
from stepwatch.model.contract import When
from stepwatch.model.findings import UNTESTED
from stepwatch.model.text import one_line, percent
from stepwatch.model.verdicts import Failure, Verdict, Verification
from stepwatch.rules.claims.agent_checks import lacking, ran_instead
from stepwatch.rules.culprit import culprit, culprit_words, is_culprit
from stepwatch.rules.headline import standing_claim, what_fails
from stepwatch.rules.stages import is_unfinished
from stepwatch.ui.connection import RunConnection
from stepwatch.ui.keys.keymap import Keymap
from stepwatch.ui.panes.verdict_lines import (
    check_lines,
    checks_in_order,
    finding_lines,
    output_lines,
    outputs_of,
    proof_lines,
    score_bars,
    stage_lines,
)
from stepwatch.ui.selection import Selection
from stepwatch.ui.text.cursor_view import CursorView
from stepwatch.ui.text.lines import ScreenLine, joined, prose, styled
from stepwatch.ui.themes.choice import ThemeChoice
from stepwatch.ui.themes.theme import Theme

_WHEN_WORDS = {
    When.BACKGROUND: "in the background",
    When.TURN_END: "at each turn's end",
    When.ON_REQUEST: "on request",
    None: "on request",
}


class VerifyPane:
    """Decides what `view` shows."""

    def __init__(
        self, connection: RunConnection, selection: Selection, themes: ThemeChoice, keymap: Keymap
    ) -> None:
        self._connection = connection
        self._run = connection.run
        self._selection = selection
        self._themes = themes
        self._keymap = keymap
        self.view = CursorView(themes.current, id="verify")
        self.verification: Verification | None = None
        self._point: Point | None = None
        self._drawn_for: object = None
        self._subject: object = None
        """While it stays the same, so do the cursor and the scroll position."""
        self._bars = Text()
        self._bars_drawn_for: object = None

    @property
    def _theme(self) -> Theme:
        return self._themes.current

    @property
    def _tree(self) -> str | None:
        return self._point.checkpoint.state if self._point else None

    @property
    def is_stale(self) -> bool:
        """Whether it shows the checks of other files than the selected row's."""
        return self.verification is not None and self.verification.tree != self._tree

    @property
    def verdict(self) -> Verdict | None:
        """The verdict that it shows."""
        return self.verification.verdict if self.verification else None

    @property
    def outputs(self) -> list[Failure]:
        """What can be opened, the worst check's first."""
        verification = self.verification
        if verification is None:
            return []
        results = (verification.results.get(one.name) for one in checks_in_order(verification))
        return [output for result in results if result for output in outputs_of(result)]

    def draw(self) -> None:
        if not self._connection.has_checks:
            return
        self._point = self._selection.point
        verification = self.verification = self._choose_verification()
        notes = self._notes()
        drawn_for = self._cache_key(notes)
        if drawn_for == self._drawn_for:
            return
        self._drawn_for = drawn_for
        self.view.border_title = Text(self._title())
        self.view.border_subtitle = Text(self._footer())
        if verification is None:
            self.view.show(notes + self._unverified_lines(), same_subject=self._subject is None)
            self._subject = None
            return
        subject = verification.id, verification.running
        lines = self._verification_lines(verification, notes)
        self.view.show(lines, same_subject=subject == self._subject, tail=verification.running)
        self._subject = subject

    def _cache_key(self, notes: list[ScreenLine]) -> object:
        """All that decides what the pane shows, so that an unchanged one is not drawn again."""
        run = self._run
        shown = self.verification
        progress = None
        if shown:
            outputs = list(shown.output.values())
            progress = (
                shown.id,
                shown.running,
                shown.phase,
                len(shown.results),
                outputs,
                bool(shown.early_red),
            )
        history = len(run.steps), len(run.verdicts.verifications), run.verdicts.latest
        settings = run.contract, run.status.checks_stopped, self._connection.is_live
        return progress, notes, history, self._point, settings, self.view.room.width, self._theme

    def _choose_verification(self) -> Verification | None:
        """Picks one that was asked for, else the row's own. While following, any other will do."""
        verdicts = self._run.verdicts
        following = self._selection.following
        running = [one for one in verdicts.running.values() if following or one.tree == self._tree]
        for one in running:
            if not one.automatic:
                return one
        own = verdicts.judged(self._point.checkpoint) if self._point else None
        if own:
            return own
        if running:
            return running[0]
        return verdicts.latest if following else None

    def _title(self) -> str:
        shown = self.verification
        if shown and shown.running:
            return f"Verify · {one_line(shown.label)}"
        if shown and self.is_stale:
            return f"Verify · {one_line(shown.label)} · stale"
        if self._point:
            return f"Verify · {one_line(self._point.label)}"
        return "Verify"

    def _footer(self) -> str:
        contract = self._run.contract
        if not self._connection.is_live or not contract.checks:
            return ""
        if self._run.status.checks_stopped:
            return f"stopped: {self._keymap.shown('stop_checks')} restarts"
        return f"checks run {_WHEN_WORDS[contract.when]}"

    def _unverified_lines(self) -> list[ScreenLine]:
        muted = self._theme.fg("muted")
        checks = self._run.contract.checks
        if self._connection.project is None:
            return prose("Not verified, and this recording has no checkpoints to verify.", muted)
        if not checks:
            key = self._keymap.shown("edit_checks")
            words = f"Not verified: no build or tests were found.\n{key} adds a check."
            return prose(words, muted, target="edit_checks")
        if self._point is None:
            return prose("This row has no checkpoint to verify. Select another.", muted)
        words = f"Not verified. {self._keymap.shown('verify')} runs these on a clean copy:"
        lines = prose(words, muted, target="verify")
        for check in checks:
            lines.append(ScreenLine(f"{one_line(check.name)}: {one_line(check.run)}", gutter="  "))
        return lines

    def _verification_lines(
        self, verification: Verification, notes: list[ScreenLine]
    ) -> Sequence[ScreenLine]:
        theme = self._theme
        lines = self._caveat_lines(verification)
        red = verification.early_red
        if red and verification.running:
            lines += check_lines(red, red.checks[0], theme, is_stale=self.is_stale)
        for check in checks_in_order(verification):
            lines += check_lines(verification, check, theme, is_stale=self.is_stale)
        for finding in verification.findings:
            if finding.kind != UNTESTED:
                lines += finding_lines(finding, theme)
        if verification.proof:
            lines += proof_lines(verification.proof, theme)
        lines += notes
        if verification.score is not None:
            lines.append(self._score_line(verification))
        if verification.isolation and not verification.running:
            for note in (f"clean room: {verification.isolation}", *verification.relevant_notes):
                lines += prose(note, theme.fg("muted"))
        return joined(lines, output_lines(verification, theme))

    def _caveat_lines(self, verification: Verification) -> list[ScreenLine]:
        """Says that the verification is stale, or what the last verdict was while it runs."""
        if verification.running:
            return self._last_verdict_lines() if verification.automatic else []
        if self.is_stale:
            words = f"The files have changed since. {self._keymap.shown('verify')} verifies them."
            return prose(words, self._theme.fg("warn"), target="verify")
        return []

    def _last_verdict_lines(self) -> list[ScreenLine]:
        last = self._run.verdicts.latest
        if last is None or last.verdict is None:
            return []
        return prose(f"Last: {last.verdict}, at {one_line(last.label)}", self._theme.fg("muted"))

    def _score_line(self, verification: Verification) -> ScreenLine:
        """The score and its bars. Those are the same for every row, and dear in a long run."""
        run = self._run
        name = "score so far" if is_unfinished(run) else "score"
        words = f"{name} {percent(verification.score or 0)} · by step "
        width = self.view.text_width - len(words)
        drawn_for = len(run.steps), run.checkpoint, run.verdicts.latest, width, self._theme
        if drawn_for != self._bars_drawn_for:
            self._bars_drawn_for = drawn_for
            self._bars = score_bars(run, width, self._theme)
        return styled(Text().append(words, self._theme.fg("muted")) + self._bars)

    def _notes(self) -> list[ScreenLine]:
        """The lines about the whole run. Before a replay's end, only the culprit is one."""
        run = self._run
        is_at_tip = self._point is not None and self._point.step == run.tip
        if self._connection.is_replay and not is_at_tip:
            return self._culprit_lines()
        lines = stage_lines(run, self._theme) + self._culprit_lines()
        for finding in run.alarms.by_step.get(None, ()):
            lines += finding_lines(finding, self._theme)
        return lines + self._agents_checks_lines()

    def _culprit_lines(self) -> list[ScreenLine]:
        run = self._run
        theme = self._theme
        search = None
        if self.verification:
            search = run.bisection(Checkpoint(self.verification.tree, ""))
        found = self._culprit(search)
        if found:
            words = f"broke {culprit_words(run, found)}"
            lines = prose(words, theme.fg("bad", bold=True), target="bisect")
            return lines + self._later_failure_lines()
        if search is None:
            return []
        if search.running:
            words = f"… seeking the step that broke it, run {search.runs + 1}"
            return prose(words, theme.fg("accent"))
        if search.cause:
            return prose(f"no culprit: {search.cause}", theme.fg("muted"))
        return []

    def _culprit(self, search: Bisection | None) -> Culprit | None:
        """What the search found; or else the run's culprit, if that is the selected step."""
        if search and search.culprit:
            return search.culprit
        if self._point is None or self._point.step is None:
            return None
        return culprit(self._run) if is_culprit(self._run, self._point.step) else None

    def _later_failure_lines(self) -> list[ScreenLine]:
        """Says what a culprit broke, if its own files have no verification to show that."""
        if self.verification:
            return []
        last = self._run.verdicts.judged(self._run.last_judged())
        if last is None or last.verdict != Verdict.FAIL:
            return []
        return prose(what_fails(last), self._theme.fg("bad"), "  ", "latest")

    def _agents_checks_lines(self) -> list[ScreenLine]:
        """Says what the agent ran in place of the checks, and which of its own they lack."""
        run = self._run
        theme = self._theme
        lines = []
        if run.turns and standing_claim(run):
            instead = ran_instead(run, run.turns[-1])
            if instead:
                lines += prose(f"agent ran: {instead.words}", theme.fg("muted"))
        if self._connection.project is None:
            return lines
        key = self._keymap.shown("add_check")
        for own in lacking(run):
            how, colour = "ran", "muted"
            if own.failed:
                how, colour = f"failed at step {own.step}", "warn"
            words = f"not in the contract: {one_line(own.check.run)} ({how}). {key} adds it"
            lines += prose(words, theme.fg(colour), target="add_check")
        return lines
