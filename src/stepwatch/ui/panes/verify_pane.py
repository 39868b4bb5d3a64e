"""Each check's output and verdict, and the step that they belong to."""

from collections.abc import Sequence

from rich.text import Text

from stepwatch.model.checkpoints import Checkpoint, Point
from stepwatch.model.contract import When
from stepwatch.model.text import one_line, percent
from stepwatch.model.verdicts import Failure, Verdict, Verification
from stepwatch.rules.claims.agent_checks import lacking, ran_instead
from stepwatch.rules.culprit import culprit, culprit_words, is_culprit
from stepwatch.rules.headline import standing_claim, what_fails
from stepwatch.rules.stages import is_unfinished
from stepwatch.ui.connection import Link
from stepwatch.ui.keys.keymap import shown
from stepwatch.ui.panes.verdict_lines import (
    check_lines,
    finding_lines,
    in_order,
    output_lines,
    outputs_of,
    score_bars,
    stage_lines,
)
from stepwatch.ui.text.cursor_view import CursorView
from stepwatch.ui.text.lines import Line, joined, prose, styled
from stepwatch.ui.themes.theme import Palette

_WHEN = {
    When.BACKGROUND: "in the background",
    When.TURN_END: "at each turn's end",
    When.ON_REQUEST: "on request",
    None: "on request",
}


class VerifyPane(CursorView):
    def __init__(self, link: Link, palette: Palette) -> None:
        super().__init__(palette, id="verify")
        self._link = link
        self._look: object = None
        self._subject: str | None = None
        self._bars: tuple[object, Text] = None, Text()
        self._point: Point | None = None
        self._newest = False
        self.verification: Verification | None = None

    @property
    def is_stale(self) -> bool:
        """It shows the checks of other files than the selected row's."""
        tree = self._point.checkpoint.state if self._point else None
        return self.verification is not None and self.verification.tree != tree

    @property
    def outputs(self) -> list[Failure]:
        """What can be opened, the worst check's first."""
        if (verification := self.verification) is None:
            return []
        results = (verification.results.get(check.name) for check in in_order(verification))
        return [output for result in results if result for output in outputs_of(result)]

    def resized(self) -> None:
        super().resized()
        self.follow(self._point, newest=self._newest)

    def follow(self, point: Point | None, *, newest: bool) -> None:
        """`newest`: the user follows the run, so checks on older trees are shown too."""
        run, ledger = self._link.run, self._link.run.ledger
        self._point, self._newest = point, newest
        one = self.verification = self._choose()
        notes = self._about_the_run()
        progress = one and (
            one.id,
            one.running,
            one.stage,
            len(one.results),
            [*one.output.values()],
        )
        drawn = len(run.steps), len(ledger.verifications), ledger.latest, self.room.width
        look = (
            progress,
            notes,
            drawn,
            point,
            ledger.contract,
            run.status.checks_stopped,
            self.palette,
        )
        if look == self._look:
            return
        self._look = look
        self._draw_frame()
        lines = self._verification(one, notes) if one else notes + self._unverified()
        subject = f"{one.id} {one.running}" if one else None
        self.show(lines, same_subject=subject == self._subject, tail=bool(one and one.running))
        self._subject = subject

    def _choose(self) -> Verification | None:
        ledger, checkpoint = self._link.run.ledger, self._point.checkpoint if self._point else None
        tree = checkpoint.state if checkpoint else None
        running = [v for v in ledger.running.values() if self._newest or v.tree == tree]
        asked = [v for v in running if not v.automatic]
        choices = *asked, ledger.judged(checkpoint), *running, *[ledger.latest] * self._newest
        return next(filter(None, choices), None)

    def _draw_frame(self) -> None:
        run, one, point = self._link.run, self.verification, self._point
        own = one and (self.is_stale or one.running or not point)
        label = one_line(one.label if one and own else point.label if point else "")
        title = ["Verify", label, "stale" if self.is_stale and one and not one.running else ""]
        self.border_title = Text(" · ".join(filter(None, title)))
        foot = f"checks run {_WHEN[run.ledger.contract.when]}"
        if run.status.checks_stopped:
            foot = f"stopped: {shown('stop_checks')} restarts"
        self.border_subtitle = Text(foot * bool(self._link.is_live and run.ledger.contract.checks))

    def _unverified(self) -> list[Line]:
        muted, checks = self.palette.ink("muted"), self._link.run.ledger.contract.checks
        if self._link.project is None:
            return prose("Not verified, and this recording has no checkpoints to verify.", muted)
        if not checks:
            words = (
                f"Not verified: no build or tests were found.\n{shown('edit_checks')} adds a check."
            )
            return prose(words, muted, target="edit_checks")
        if self._point is None:
            return prose("This row has no checkpoint to verify. Select another.", muted)
        words = f"Not verified. {shown('verify')} runs these on a clean copy:"
        lines = prose(words, muted, target="verify")
        return lines + [Line(f"{one_line(c.name)}: {one_line(c.run)}", gutter="  ") for c in checks]

    def _verification(self, verification: Verification, notes: list[Line]) -> Sequence[Line]:
        palette, lines = self.palette, list[Line]()
        if self.is_stale and not verification.running:
            words = f"The files have changed since. {shown('verify')} verifies them."
            lines += prose(words, palette.ink("warn"), target="verify")
        last = self._link.run.ledger.latest
        if verification.running and verification.automatic and last and last.verdict:
            lines += prose(f"Last: {last.verdict}, at {one_line(last.label)}", palette.ink("muted"))
        for check in in_order(verification):
            lines += check_lines(verification, check, palette, stale=self.is_stale)
        for finding in verification.findings:
            lines += finding_lines(finding, palette)
        lines += notes
        if verification.verdict:
            lines.append(self._score_line(verification))
        if verification.isolation and not verification.running:
            for note in (f"clean room: {verification.isolation}", *verification.telling_notes):
                lines += prose(note, palette.ink("muted"))
        return joined(lines, output_lines(verification, palette))

    def _score_line(self, verification: Verification) -> Line:
        """The bars are the same for every row, and cost more in a long run."""
        run, palette = self._link.run, self.palette
        name = "score so far" if is_unfinished(run) else "score"
        words = f"{name} {percent(verification.score or 0)} · by step "
        text = Text().append(words, palette.ink("muted"))
        width = self.room.width - self.MARGIN - len(text)
        look = len(run.steps), run.checkpoint, run.ledger.latest, width, palette
        if self._bars[0] != look:
            self._bars = look, score_bars(run, width, palette)
        return styled(text + self._bars[1])

    def _about_the_run(self) -> list[Line]:
        """The stages, the culprit, warnings that are no step's, and what the agent ran."""
        run, ink, one = self._link.run, self.palette.ink, self.verification
        is_now = not self._link.is_replay or (self._point and self._point.step == run.tip)
        lines = stage_lines(run, self.palette) if is_now else []
        search = run.search(Checkpoint(one.tree, "")) if one else None
        found = search.culprit if search else None
        if self._point and not found and is_culprit(run, self._point.step or 0):
            found = culprit(run)  # The search began at a later tree.
        if found:
            words = f"broke {culprit_words(run, found)}"
            lines += prose(words, ink("bad", bold=True), target="bisect")
            if (
                not one
                and (red := run.ledger.judged(run.last_judged()))
                and red.verdict == Verdict.FAIL
            ):
                lines += prose(what_fails(red), ink("bad"), "  ", "latest")
        elif search and search.running:
            words = f"… seeking the step that broke it, run {search.runs + 1}"
            lines += prose(words, ink("accent"))
        elif search and search.cause:
            lines += prose(f"no culprit: {search.cause}", ink("muted"))
        if not is_now:
            return lines
        for finding in run.meter.alarms_at.get(None, ()):
            lines += finding_lines(finding, self.palette)
        if run.turns and standing_claim(run) and (instead := ran_instead(run, run.turns[-1])):
            lines += prose(f"agent ran: {instead.words}", ink("muted"))
        for each in lacking(run) if self._link.project else ():
            how = f"failed at step {each.step}" if each.failed else "ran"
            words = f"not in the contract: {one_line(each.check.run)} ({how})."
            colour = ink("warn" if each.failed else "muted")
            lines += prose(f"{words} {shown('add_check')} adds it", colour, target="add_check")
        return lines
