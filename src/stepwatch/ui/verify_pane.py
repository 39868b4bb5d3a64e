"""Each check's output and verdict, and the step that they belong to."""

from rich.text import Text

from stepwatch.model.checkpoints import Checkpoint, Point
from stepwatch.model.contract import When
from stepwatch.model.text import one_line
from stepwatch.model.verdicts import Verification
from stepwatch.rules.agent_checks import lacking, ran_instead
from stepwatch.rules.culprit import culprit_words
from stepwatch.rules.headline import standing_claim
from stepwatch.ui.lines import Line, LinesView, prose
from stepwatch.ui.link import Link
from stepwatch.ui.theme import Palette
from stepwatch.ui.verdict_lines import (
    check_lines,
    finding_lines,
    in_order,
    output_lines,
    score_line,
)

_WHEN = {
    When.BACKGROUND: "in the background",
    When.TURN_END: "at each turn's end",
    When.ON_REQUEST: "on request",
    None: "on request",
}


class VerifyPane(LinesView):
    def __init__(self, link: Link, palette: Palette) -> None:
        super().__init__(id="verify")
        self._link, self.palette = link, palette
        self._shown: object = None
        self._subject: str | None = None
        self.verification: Verification | None = None

    def follow(self, point: Point | None, *, newest: bool) -> None:
        """`newest`: the user follows the run, so checks on older trees are shown too."""
        run, ledger = self._link.run, self._link.run.ledger
        tree = point.checkpoint.tree if point else None
        running = [v for v in ledger.running.values() if newest or v.tree == tree]
        judged = ledger.judged(point.checkpoint) if point else None
        asked = [v for v in running if not v.automatic]
        shown = next(iter(asked), None) or judged or next(iter(running), None)
        shown = shown or (ledger.latest if newest else None)
        progress = shown and (shown.id, shown.running, len(shown.results), [*shown.output.values()])
        self.verification, notes = shown, self._about_the_run(shown)
        drawn = len(run.steps), len(ledger.verifications), self.size.width
        state = (
            progress,
            shown and shown.stage,
            notes,
            drawn,
            point,
            ledger.contract,
            run.status.checks_stopped,
            self.palette.name,
        )
        if state == self._shown:
            return
        self._shown, stale = state, shown is not None and shown.tree != tree
        own = shown and (stale or shown.running or not point)
        label = one_line(shown.label if shown and own else point.label if point else "")
        title = ["Verify", label, "stale" if stale and shown and not shown.running else ""]
        self.border_title = Text(" · ".join(filter(None, title)))
        stopped = run.status.checks_stopped
        foot = "stopped: x restarts" if stopped else _WHEN[ledger.contract.when]
        foot = foot if self._link.is_live and ledger.contract.checks else ""
        self.border_subtitle = Text(foot)
        lines = (
            self._verification(shown, stale, notes) if shown else self._unverified(point) + notes
        )
        subject = f"{shown.id} {shown.running}" if shown else None
        self.show(lines, same_subject=subject == self._subject, tail=bool(shown and shown.running))
        self._subject = subject

    def _unverified(self, point: Point | None) -> list[Line]:
        muted, checks = self.palette.ink("muted"), self._link.run.ledger.contract.checks
        if self._link.project is None:
            return prose("A raw session has no checkpoints, so it cannot be verified.", muted)
        if not checks:
            return prose("Not verified: no build or tests were found.\nC adds a check.", muted)
        if point is None:
            return prose("This row has no checkpoint to verify.", muted)
        lines = prose("Not verified. v runs these on a clean copy:", muted)
        return lines + [Line(f"{one_line(c.name)}: {one_line(c.run)}", gutter="  ") for c in checks]

    def _verification(
        self, verification: Verification, stale: bool, notes: list[Line]
    ) -> list[Line]:
        palette, lines = self.palette, list[Line]()
        if stale and not verification.running:
            lines += prose("The files have changed since. v verifies them.", palette.ink("warn"))
        last = self._link.run.ledger.latest
        if verification.running and verification.automatic and last and last.verdict:
            lines += prose(f"Last: {last.verdict}, at {one_line(last.label)}", palette.ink("muted"))
        for check in in_order(verification):
            lines += check_lines(verification, check, palette, stale=stale)
        for finding in verification.findings:
            lines += finding_lines(finding, palette)
        lines += notes
        if verification.verdict:
            width = self.scrollable_content_region.width
            lines.append(score_line(self._link.run, verification, width, palette))
        if verification.isolation and not verification.running:
            for note in (f"clean room: {verification.isolation}", *verification.telling_notes):
                lines += prose(note, palette.ink("muted"))
        return lines + output_lines(verification, palette)

    def _about_the_run(self, shown: Verification | None) -> list[Line]:
        """The culprit, and what the agent ran by itself."""
        run, ink, lines = self._link.run, self.palette.ink, list[Line]()
        search = run.search(Checkpoint(shown.tree, "")) if shown else None
        if search and search.culprit:
            lines += prose(f"broke {culprit_words(run, search.culprit)}", ink("bad", bold=True))
        elif search and search.running:
            lines += prose(
                f"… seeking the step that broke it, run {search.runs + 1}", ink("accent")
            )
        elif search and search.cause:
            lines += prose(f"no culprit: {search.cause}", ink("muted"))
        if run.turns and standing_claim(run) and (instead := ran_instead(run, run.turns[-1])):
            lines += prose(f"agent ran: {instead.words}", ink("muted"))
        for one in lacking(run) if self._link.project else ():
            how = f"failed at step {one.step}" if one.failed else "ran"
            words = f"not in the contract: {one_line(one.check.run)} ({how}). L adds it"
            lines += prose(words, ink("warn" if one.failed else "muted"))
        return lines
