"""A verification as lines for the screen: failures first."""

from collections.abc import Sequence

from rich.text import Text

from stepwatch.model.checkpoints import Checkpoint
from stepwatch.model.contract import Check
from stepwatch.model.findings import Finding
from stepwatch.model.run import Run
from stepwatch.model.states import StageState
from stepwatch.model.text import one_line, percent
from stepwatch.model.verdicts import CheckResult, Failure, Verdict, Verification
from stepwatch.model.words import VERDICT_SIGNS, failure_words, result_words, score_bar, stage_name
from stepwatch.rules.stages import score
from stepwatch.ui.places import Place
from stepwatch.ui.text.lines import Line, fit, joined, program_output, prose, styled
from stepwatch.ui.themes.theme import Palette, verdict_colour

_FAILURES_MOST = 50
_MARK_COLOURS = {"new": "bad", "fails": "bad", "masked": "warn", "flaky": "warn"}
_LOOKED_AT = 20
"""Steps that are looked at for one bar of a long run."""


def in_order(verification: Verification) -> list[Check]:
    if verification.running:
        return list(verification.checks)
    ranks = {name: list(Verdict).index(r.verdict) for name, r in verification.results.items()}
    return sorted(verification.checks, key=lambda check: ranks.get(check.name, 0))


def outputs_of(result: CheckResult) -> list[Failure]:
    """Each failing test that has an output of its own, and last the check as a whole."""
    whole = Failure(f'the whole output of "{one_line(result.name)}"', output=result.output)
    return [*(test for test in (*result.failures, *result.masked) if test.output), whole]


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
    head.append(f"  {result_words(result)}", palette.ink("muted"))
    *failures, whole = outputs_of(result)
    lines, by_id = [styled(head, target=whole)], {failure.id: failure for failure in failures}
    marks = failure_words(result, verification.baseline)
    for mark, id in marks[:_FAILURES_MOST]:
        ink = palette.ink(_MARK_COLOURS.get(mark, "muted"))
        lines.append(Line(f"{mark}: {one_line(id)}", ink, gutter="  ", target=by_id.get(id, whole)))
    if marks[_FAILURES_MOST:]:
        lines += prose(f"and {len(marks) - _FAILURES_MOST:,} more", palette.ink("muted"), "  ")
    if result.cause:
        lines += prose(
            result.cause, palette.ink(verdict_colour(result.verdict)), "  ", [*failures, whole][0]
        )
    return lines


def finding_lines(finding: Finding, palette: Palette) -> list[Line]:
    warn, place = palette.ink("warn"), Place(finding.path, finding.line) if finding.path else None
    lines = [Line(fit(finding.told), warn, gutter="! ", gutter_style=warn, target=place)]
    for line in finding.lines:
        ink = palette.ink("good" if line.startswith("+") else "bad")
        lines.append(Line(fit(line), ink, gutter="  ", is_code=True, target=place))
    return lines


def output_lines(verification: Verification, palette: Palette) -> Sequence[Line]:
    parts: list[Sequence[Line]] = []
    for check in in_order(verification):
        if check.name in verification.output and not check.hidden:
            parts.append([Line(f"$ {one_line(check.run, 1000)}", palette.paper("panel"))])
            if output := verification.output[check.name]:
                parts.append(program_output(output))
    return joined(*parts)


def score_bars(run: Run, width: int, palette: Palette) -> Text:
    """A bar for each step, or for each span of a long run. A dot stands for no verdict.

    The present files come last, if an edit or a rollback has changed them since the last step.
    """

    def files_at(n: int) -> Checkpoint | None:
        return run.checkpoint if n > len(run.steps) else run.steps[n - 1].after if n else run.start

    text, last, now = Text(), files_at(len(run.steps)), run.checkpoint
    points = len(run.steps) + 1 + bool(last and now and last.state != now.state)
    bars = max(min(width, points), 1)
    for bar in range(bars):
        span = range(bar * points // bars, (bar + 1) * points // bars)[-_LOOKED_AT:]
        judged = (run.ledger.judged(files_at(n)) for n in span)
        worst = min(filter(None, judged), key=lambda v: v.score or 0, default=None)
        if worst and worst.verdict:
            text.append(score_bar(worst.score or 0), palette.ink(verdict_colour(worst.verdict)))
        else:
            text.append("·", palette.ink("muted"))
    return text


_STAGE_LOOKS = {
    StageState.WAITING: ("○", "muted", ""),
    StageState.ACTIVE: ("◆", "accent", "under way"),
    StageState.RETRYING: ("◆", "warn", "under way"),
    StageState.AWAITS_SIGN_OFF: ("?", "warn", "awaits your sign-off"),
    StageState.PASSED: ("✓", "good", ""),
    StageState.FAILED: ("✗", "bad", "failed"),
}


def stage_lines(run: Run, palette: Palette) -> list[Line]:
    lines = []
    for place in range(len(run.ledger.contract.stages)):
        record = run.meter.stage(place)
        sign, colour, state = _STAGE_LOOKS[record.state]
        attempt = f"attempt {record.attempts}" * (
            record.attempts > 1 and record.state != StageState.WAITING
        )
        words = "  ".join(
            filter(None, [f"{sign} {stage_name(run.ledger.contract, place)}", state, attempt])
        )
        lines += prose(words, palette.ink(colour))
    if lines:
        lines += prose(f"all stages: {percent(score(run))}", palette.ink("muted"))
    return lines
