"""Each check's output and verdict, and the step that they belong to."""

from rich.text import Text

from stepwatch.model.checkpoints import Point
from stepwatch.model.contract import Check, When
from stepwatch.model.text import one_line
from stepwatch.model.verdicts import Verdict, Verification
from stepwatch.model.words import VERDICT_SIGNS
from stepwatch.ui.lines import Line, LinesView, program_output, prose, styled
from stepwatch.ui.link import Link
from stepwatch.ui.theme import Palette, verdict_colour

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
        state = progress, point, ledger.contract, run.status.checks_stopped, self.palette.name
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
        lines = self._verification(shown, stale) if shown else self._unverified(point)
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

    def _verification(self, verification: Verification, stale: bool) -> list[Line]:
        palette, lines = self.palette, list[Line]()
        if stale and not verification.running:
            lines += prose("The files have changed since. v verifies them.", palette.ink("warn"))
        last = self._link.run.ledger.latest
        if verification.running and verification.automatic and last and last.verdict:
            lines += prose(f"Last: {last.verdict}, at {one_line(last.label)}", palette.ink("muted"))
        results = verification.results
        failures_first = sorted(
            verification.checks,
            key=lambda c: not verification.running and results[c.name].verdict.good,
        )
        for check in failures_first:
            lines.append(self._headline(verification, check, stale))
            if result := results.get(check.name):
                colour = palette.ink(verdict_colour(result.verdict))
                for text in filter(None, (*result.failed[:50], result.cause)):
                    lines += prose(text, colour, "  ")
        if verification.isolation and not verification.running:
            notes = verification.notes if verification.verdict != Verdict.PASS else ()
            for note in (f"clean room: {verification.isolation}", *notes):
                lines += prose(note, palette.ink("muted"))
        for check in failures_first:
            if check.name in verification.output:
                lines.append(Line(f"$ {one_line(check.run, 1000)}", palette.paper("panel")))
                if output := verification.output[check.name]:
                    lines += program_output(output)
        return lines

    def _headline(self, verification: Verification, check: Check, stale: bool) -> Line:
        name, result = one_line(check.name), verification.results.get(check.name)
        if result is None:
            state = "running" if check.name in verification.output else "waiting"
            return Line(f"… {name}  {state}", self.palette.ink("accent"))
        colour = "muted" if stale and result.verdict.good else verdict_colour(result.verdict)
        words = f"{VERDICT_SIGNS[result.verdict]} {name}  {result.verdict}"
        text = Text().append(words, self.palette.ink(colour, bold=True))
        return styled(text.append(f"  {result.seconds:.1f}s", self.palette.ink("muted")))
