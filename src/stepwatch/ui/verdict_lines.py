"""A verification as lines for the screen: failures first."""

from rich.text import Text

from stepwatch.model.contract import Check
from stepwatch.model.findings import Finding
from stepwatch.model.run import Run
from stepwatch.model.text import one_line
from stepwatch.model.verdicts import Verdict, Verification
from stepwatch.model.words import VERDICT_SIGNS, failure_words, result_words
from stepwatch.ui.lines import Line, fit, program_output, prose, styled
from stepwatch.ui.theme import Palette, verdict_colour

_FAILURES_MOST = 50
_BARS = "▁▂▃▄▅▆▇█"
_MARK_COLOURS = {"new": "bad", "fails": "bad", "masked": "warn", "flaky": "warn"}
_LOOKED_AT = 20
"""Steps that are looked at for one bar of a long run."""


def in_order(verification: Verification) -> list[Check]:
    if verification.running:
        return list(verification.checks)
    ranks = {name: list(Verdict).index(r.verdict) for name, r in verification.results.items()}
    return sorted(verification.checks, key=lambda check: ranks.get(check.name, 0))


def check_lines(
    verification: Verification, check: Check, palette: Palette, *, stale: bool
) -> list[Line]:
    name, result = one_line(check.name), verification.results.get(check.name)
    if result is None:
        state = "running" if check.name in verification.output else "waiting"
        return [Line(f"… {name}  {one_line(verification.stage) or state}", palette.ink("accent"))]
    colour = "muted" if stale and result.verdict.good else verdict_colour(result.verdict)
    words = f"{VERDICT_SIGNS[result.verdict]} {name}  {result.verdict}"
    head = Text().append(words, palette.ink(colour, bold=True))
    lines = [styled(head.append(f"  {result_words(result)}", palette.ink("muted")))]
    marks = failure_words(result, verification.baseline)
    for mark, id in marks[:_FAILURES_MOST]:
        ink = palette.ink(_MARK_COLOURS.get(mark, "muted"))
        lines.append(Line(f"{mark}: {one_line(id)}", ink, gutter="  "))
    if marks[_FAILURES_MOST:]:
        lines += prose(f"and {len(marks) - _FAILURES_MOST:,} more", palette.ink("muted"), "  ")
    if result.cause:
        lines += prose(result.cause, palette.ink(verdict_colour(result.verdict)), "  ")
    return lines


def finding_lines(finding: Finding, palette: Palette) -> list[Line]:
    lines = [
        Line(fit(finding.told), palette.ink("warn"), gutter="! ", gutter_style=palette.ink("warn"))
    ]
    for line in finding.lines:
        ink = palette.ink("good" if line.startswith("+") else "bad")
        lines.append(Line(fit(line), ink, gutter="  ", is_code=True))
    return lines


def output_lines(verification: Verification, palette: Palette) -> list[Line]:
    lines = []
    for check in in_order(verification):
        if check.name in verification.output and not check.hidden:
            lines.append(Line(f"$ {one_line(check.run, 1000)}", palette.paper("panel")))
            if output := verification.output[check.name]:
                lines += program_output(output)
    return lines


def score_line(run: Run, verification: Verification, width: int, palette: Palette) -> Line:
    """A bar for each step, or for each span of a long run. A dot stands for no verdict."""
    text = Text().append(f"score {verification.score or 0:4.0%} ", palette.ink("muted"))
    points = len(run.steps) + 1
    bars = max(min(width - len(text), points), 1)
    for bar in range(bars):
        span = range(bar * points // bars, (bar + 1) * points // bars)[-_LOOKED_AT:]
        judged = (run.ledger.judged(run.steps[n - 1].after if n else run.start) for n in span)
        worst = min(filter(None, judged), key=lambda v: v.score or 0, default=None)
        if worst and worst.verdict:
            sign = _BARS[int((worst.score or 0) * (len(_BARS) - 1))]
            text.append(sign, palette.ink(verdict_colour(worst.verdict)))
        else:
            text.append("·", palette.ink("muted"))
    return styled(text)
