"""A verification as lines for the screen: failures first."""

from collections.abc import Sequence

from rich.text import Text

from stepwatch.model.checkpoints import Checkpoint
from stepwatch.model.contract import Check
from stepwatch.model.findings import Finding
from stepwatch.model.proof import Proof, ProofStatus, new_test_details, proof_words
from stepwatch.model.run import Run
from stepwatch.model.states import StageState
from stepwatch.model.text import one_line, percent
from stepwatch.model.verdicts import CheckResult, Failure, Verdict, Verification
from stepwatch.model.words import (
    UNTESTED_SIGN,
    VERDICT_SIGNS,
    failure_words,
    result_words,
    score_bar,
    stage_name,
)
from stepwatch.rules.stages import score
from stepwatch.ui.places import FilePlace
from stepwatch.ui.text.lines import ScreenLine, displayable, joined, program_output, prose, styled
from stepwatch.ui.themes.theme import Theme, verdict_colour

_MAX_FAILURES = 50
_MAX_STEPS_IN_A_BAR = 20
"""Of a long run, the steps that are looked at for one bar."""
_FAILURE_COLOURS = {"new": "bad", "fails": "bad", "masked": "warn", "flaky": "warn"}
_STAGE_LOOKS = {
    StageState.WAITING: ("○", "muted", ""),
    StageState.ACTIVE: ("◆", "accent", "under way"),
    StageState.RETRYING: ("◆", "warn", "under way"),
    StageState.AWAITS_SIGN_OFF: ("?", "warn", "awaits your sign-off"),
    StageState.PASSED: ("✓", "good", ""),
    StageState.FAILED: ("✗", "bad", "failed"),
}


def checks_in_order(verification: Verification) -> list[Check]:
    """The checks, the worst first. While they run, they keep the contract's order."""
    if verification.running:
        return list(verification.checks)
    ranks = {name: list(Verdict).index(r.verdict) for name, r in verification.results.items()}
    return sorted(verification.checks, key=lambda check: ranks.get(check.name, 0))


def outputs_of(result: CheckResult) -> list[Failure]:
    """Each failing test that has an output of its own, and last the check as a whole."""
    whole = Failure(f'the whole output of "{one_line(result.name)}"', output=result.output)
    return [*(test for test in (*result.failures, *result.masked) if test.output), whole]


def check_lines(
    verification: Verification, check: Check, theme: Theme, *, is_stale: bool
) -> list[ScreenLine]:
    """A check's verdict, its failing tests, and the cause of an error."""
    name = one_line(check.name)
    result = verification.results.get(check.name)
    if result is None:
        state = "running" if check.name in verification.output else "waiting"
        words = f"… {name}  {one_line(verification.phase) or state}"
        return [ScreenLine(words, theme.fg("accent"))]
    colour = verdict_colour(result.verdict)
    head_colour = "muted" if is_stale and result.verdict.good else colour
    words = f"{VERDICT_SIGNS[result.verdict]} {name}  {result.verdict}"
    head = Text().append(words, theme.fg(head_colour, bold=True))
    head.append(f"  {result_words(result)}", theme.fg("muted"))
    outputs = outputs_of(result)
    lines = [styled(head, target=outputs[-1])]
    lines += _failure_lines(failure_words(result, verification.baseline), outputs, theme)
    if result.cause:
        lines += prose(result.cause, theme.fg(colour), "  ", outputs[0])
    return lines


def _failure_lines(
    failures: Sequence[tuple[str, str]], outputs: list[Failure], theme: Theme
) -> list[ScreenLine]:
    """A line for each word and test id. It leads to that test's output, or to the check's."""
    by_id = {output.id: output for output in outputs}
    lines = []
    for word, test_id in failures[:_MAX_FAILURES]:
        style = theme.fg(_FAILURE_COLOURS.get(word, "muted"))
        target = by_id.get(test_id, outputs[-1])
        lines.append(ScreenLine(f"{word}: {one_line(test_id)}", style, gutter="  ", target=target))
    if len(failures) > _MAX_FAILURES:
        lines += prose(f"and {len(failures) - _MAX_FAILURES:,} more", theme.fg("muted"), "  ")
    return lines


def finding_lines(finding: Finding, theme: Theme) -> list[ScreenLine]:
    warn = theme.fg("warn")
    place = FilePlace(finding.path, finding.line) if finding.path else None
    words = displayable(finding.message_with_step)
    lines = [ScreenLine(words, warn, gutter="! ", gutter_style=warn, target=place)]
    for line in finding.lines:
        style = theme.fg("good" if line.startswith("+") else "bad")
        lines.append(ScreenLine(displayable(line), style, gutter="  ", is_code=True, target=place))
    return lines


def proof_lines(proof: Proof, theme: Theme) -> list[ScreenLine]:
    """The proof. Each file's untested lines lead to the first of them."""
    colour = "warn" if proof.status == ProofStatus.UNTESTED else "muted"
    lines = prose(f"proof: {proof_words(proof)}", theme.fg(colour))
    for each in proof.untested[:_MAX_FAILURES]:
        place = FilePlace(each.path, each.lines[0])
        style = theme.fg(colour)
        lines.append(
            ScreenLine(
                each.words, style, gutter=f"{UNTESTED_SIGN} ", gutter_style=style, target=place
            )
        )
    for words in new_test_details(proof):
        lines += prose(words, theme.fg("muted"), "  ")
    return lines


def output_lines(verification: Verification, theme: Theme) -> Sequence[ScreenLine]:
    """Each visible check's command, and what it printed."""
    parts: list[Sequence[ScreenLine]] = []
    for check in checks_in_order(verification):
        if check.hidden or check.name not in verification.output:
            continue
        parts.append([ScreenLine(f"$ {one_line(check.run, 1000)}", theme.bg("panel"))])
        if verification.output[check.name]:
            parts.append(program_output(verification.output[check.name]))
    return joined(*parts)


def score_bars(run: Run, width: int, theme: Theme) -> Text:
    """A bar for each step, or for each span of a long run. A dot stands for no verdict.

    The present files come last, if an edit or a rollback has changed them since the last step.
    """
    points = len(run.steps) + 1
    last = _files_after(run, len(run.steps))
    if last and run.checkpoint and last.state != run.checkpoint.state:
        points += 1
    bars = max(min(width, points), 1)
    text = Text()
    for bar in range(bars):
        span = range(bar * points // bars, (bar + 1) * points // bars)[-_MAX_STEPS_IN_A_BAR:]
        judged = (run.verdicts.judged(_files_after(run, n)) for n in span)
        worst = min(filter(None, judged), key=lambda one: one.score or 0, default=None)
        if worst and worst.verdict:
            text.append(score_bar(worst.score or 0), theme.fg(verdict_colour(worst.verdict)))
        else:
            text.append("·", theme.fg("muted"))
    return text


def _files_after(run: Run, n: int) -> Checkpoint | None:
    """The files after step `n`. Past the last step, they are the present ones."""
    if n > len(run.steps):
        return run.checkpoint
    if n == 0:
        return run.start
    return run.steps[n - 1].after


def stage_lines(run: Run, theme: Theme) -> list[ScreenLine]:
    contract = run.contract
    lines = []
    for index in range(len(contract.stages)):
        record = run.stage(index)
        sign, colour, state = _STAGE_LOOKS[record.state]
        words = f"{sign} {stage_name(contract, index)}"
        if state:
            words += f"  {state}"
        if record.attempts > 1 and record.state != StageState.WAITING:
            words += f"  attempt {record.attempts}"
        lines += prose(words, theme.fg(colour))
    if lines:
        lines += prose(f"all stages: {percent(score(run))}", theme.fg("muted"))
    return lines
