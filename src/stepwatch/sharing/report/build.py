"""Builds a report's facts from a run. Each text is redacted whole, and only then cut."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime

from msgspec.structs import replace

from stepwatch.model.bisection import Culprit
from stepwatch.model.calls import MAIN, Outcome
from stepwatch.model.checkpoints import Author, Checkpoint
from stepwatch.model.contract import Check
from stepwatch.model.diffs import FileDiff
from stepwatch.model.rows import Remark, RemarkKind
from stepwatch.model.run import Run
from stepwatch.model.text import clip, without_escapes
from stepwatch.model.verdicts import Verdict, Verification
from stepwatch.model.words import PREFIX, failure_words, result_words
from stepwatch.rules.claims import claim
from stepwatch.rules.culprit import culprit, culprit_words
from stepwatch.rules.findings import findings
from stepwatch.rules.headline import standing_claim, verdict_line
from stepwatch.runs.recordings import Recording
from stepwatch.sharing.diffs import SharedDiffs
from stepwatch.sharing.redaction import Redactor
from stepwatch.sharing.report import facts
from stepwatch.sharing.report.facts import Standing
from stepwatch.sharing.report.interventions import interventions
from stepwatch.sharing.report.standing import (
    as_outdated,
    caveats,
    checked_words,
    is_green,
    last_verification,
    standing_of,
    title,
)
from stepwatch.sharing.report.words import shortened
from stepwatch.shell.actions import action_of

MAX_TEXT_LENGTH = 6000
MAX_LINE_LENGTH = 500
MAX_OUTPUT_LINES = 40
MAX_DIFF_FILES, MAX_DIFF_LINES, MAX_LINES_OF_A_FILE = 40, 1500, 400
MAX_TIMESTAMP = 2**35
"""A session file may give any number as a time."""


def build_report(
    recording: Recording, redactor: Redactor, *, changed_since: int | None = 0
) -> facts.Report:
    """Returns all that a report says of a run, redacted.

    `changed_since` counts the files that are no longer as the run has them; None if unknown.
    """
    run, standing = recording.run, standing_of(recording)
    verification, last_culprit = last_verification(run), _last_culprit(run)
    with SharedDiffs(recording, redactor) as diffs:
        culprit_diff = None
        if last_culprit:
            culprit_diff = diffs.between(last_culprit.before, last_culprit.after)
        whole_diff = diffs.between(run.start, run.checkpoint)

    # Placeholders are numbered in the order in which the texts are redacted.
    redact = redactor.struct
    prompts = redact(_prompts(run), "the task")
    summaries = {step.call.id: redactor.summary(step.call, f"step {step.n}") for step in run.steps}
    broke = _break(run, last_culprit, culprit_diff, summaries, redactor) if last_culprit else None
    info = redact(run.info, "the run's start")
    intervened = redact(interventions(recording, summaries), "an intervention")
    started, seconds = _start_and_duration(run)
    report = facts.Report(
        title=title(run, standing),
        verdict=run.verdict,
        standing=standing,
        green=is_green(run, standing),
        headline=redact(_headline(run, standing), "the claim"),
        caveats=redact(tuple(caveats(recording, standing)), "the verdict"),
        score=verification.score if verification and run.verdict else None,
        proof=redact(verification.proof, "the proof") if verification and run.verdict else None,
        claim=_claim(run, redactor),
        culprit=_culprit_step(broke),
        broke=broke,
        prompts=tuple(clip(text, MAX_TEXT_LENGTH) for text in prompts),
        run=info.id or None,
        label=info.label or None,
        agent=info.agent or info.format,
        model=redact(run.tokens.model, "the model") or None,
        started=started,
        seconds=seconds,
        tokens={"input": run.tokens.input, "output": run.tokens.output},
        ended=redact(_end_reason(run), "the run's end"),
        checked=redact(checked_words(run), "the checks"),
        checks=tuple(_check(check, verification, redactor) for check in run.contract.checks),
        scores=tuple(_scores(run, standing)),
        findings=_findings(run, redactor),
        stages=redact(tuple(_stages(run)), "a stage"),
        interventions=tuple(replace(i, text=clip(i.text, MAX_TEXT_LENGTH)) for i in intervened),
        changes=redact(_changes(whole_diff), "the changed files"),
        steps=tuple(_steps(run, summaries)),
    )
    if changed_since != 0:
        report = as_outdated(report, changed_since)
    if redactor.is_on:
        report = replace(report, redacted=tuple(redactor.found))
    return report


def _start_and_duration(run: Run) -> tuple[str | None, int | None]:
    """Returns when a run began and how many seconds it took, as far as its times make sense."""
    began = run.info.at or next((row.at for row in run.rows if row.at), 0)
    if not 0 < began < MAX_TIMESTAMP:
        return None, None
    started = datetime.fromtimestamp(round(began), UTC).isoformat()
    if not began <= run.last_active_at < MAX_TIMESTAMP:
        return started, None
    return started, round(run.last_active_at - began)


def _end_reason(run: Run) -> str | None:
    """Returns why a run ended. A session file, which has no id, only stops."""
    return run.ended.reason if run.ended and run.info.id else None


def _prompts(run: Run) -> list[str]:
    """Returns the user's prompts, or those of the stages if there are none."""
    texts = [
        row.text for row in run.rows if isinstance(row, Remark) and row.kind == RemarkKind.PROMPT
    ]
    prompts = [text.strip() for text in texts if text.strip() and not text.startswith(PREFIX)]
    return prompts or [stage.prompt for stage in run.contract.stages]


def _headline(run: Run, standing: Standing) -> str | None:
    line = verdict_line(run)
    if line and standing == Standing.FOREIGN:
        return f"As recorded: {line}"
    return line


def _claim(run: Run, redactor: Redactor) -> facts.Claimed | None:
    """Returns the claim that stands, or else that of the last turn, with its whole message."""
    if not run.turns:
        return None
    said = standing_claim(run) or claim(run, run.turns[-1])
    turns = [turn for turn in run.turns if turn.step == said.step]
    turn = next((turn for turn in turns if claim(run, turn) == said), turns[-1])
    words, message = redactor.struct((said.words, turn.message.strip()), "the claim")
    return facts.Claimed(said.step, said.kind, said.status, words, clip(message, MAX_TEXT_LENGTH))


def _findings(run: Run, redactor: Redactor) -> tuple[facts.FindingFacts, ...]:
    return tuple(
        facts.FindingFacts(one.kind, one.level, one.step, one.message, one.path or None, one.lines)
        for one in redactor.struct(findings(run), "a finding")
    )


def _stages(run: Run) -> Iterator[facts.StageFacts]:
    for n, stage in enumerate(run.contract.stages):
        progress = run.stage(n)
        yield facts.StageFacts(stage.name, progress.state, progress.attempts)


def _steps(run: Run, summaries: dict[str, str]) -> Iterator[facts.StepFacts]:
    for step in run.steps:
        yield facts.StepFacts(
            n=step.n,
            action=action_of(step.call),
            summary=summaries[step.call.id],
            outcome=step.outcome or Outcome.UNKNOWN,
            changed=bool(step.files),
            undone=step.undone,
            subagent=step.call.agent != MAIN,
        )


def _scores(run: Run, standing: Standing) -> Iterator[facts.Score]:
    """Yields the score of each point that was verified."""
    # A new stage brings new checks, and the verdicts before it keep their place in the chart.
    verifications = run.verdicts.verifications.values()
    earlier = {one.tree: one for one in verifications if one.verdict and not one.aside}
    if run.checkpoint:
        earlier.pop(run.checkpoint.state, None)
    for n, checkpoint in _chart_points(run):
        judged = run.verdicts.judged(checkpoint) or earlier.get(checkpoint.state)
        if not judged or not judged.verdict or judged.score is None:
            continue
        if judged.is_foreign and standing == Standing.CURRENT:
            continue  # Beside those that were earned here, it would look earned.
        yield facts.Score(n, judged.score, judged.verdict)


def _chart_points(run: Run) -> list[tuple[int | None, Checkpoint]]:
    """Returns the files at the start, after each step, and as None at an end that differs."""
    points: list[tuple[int | None, Checkpoint | None]] = [(0, run.start)]
    points += [(step.n, step.after) for step in run.steps]
    last = points[-1][1]
    if run.checkpoint and run.verdict:
        is_shown = last and last.state == run.checkpoint.state
        if not is_shown:
            points.append((None, run.checkpoint))
    return [(n, checkpoint) for n, checkpoint in points if checkpoint]


def _last_culprit(run: Run) -> Culprit | None:
    """Returns the culprit of the last verdict, or else that of a break that was repaired."""
    present = culprit(run)
    if present:
        return present
    if run.verdict and not run.verdict.good:
        return None  # An earlier break would seem to explain this failure.
    earlier = (search.culprit for search in reversed(run.verdicts.bisections.values()))
    return next(filter(None, earlier), None)


def _culprit_step(broke: facts.Break | None) -> int | None:
    if broke and broke.stands and broke.author == Author.STEP:
        return broke.step
    return None


def _break(
    run: Run,
    found: Culprit,
    diff: list[FileDiff] | None,
    summaries: dict[str, str],
    redactor: Redactor,
) -> facts.Break:
    """Describes the change that broke the checks."""
    where = "the culprit's diff"
    words = redactor.text(f"Broke {culprit_words(run, found)}", where)
    summary, files, files_cut = None, None, 0
    if found.author == Author.STEP:
        summary = summaries[run.steps[found.step - 1].call.id]
    if diff is not None:
        files = tuple(_with_diffs(redactor.struct(diff[:MAX_DIFF_FILES], where)))
        files_cut = len(diff) - len(files)
    stands = found == culprit(run)
    return facts.Break(found.step, found.author, words, summary, stands, files, files_cut)


def _changes(diff: list[FileDiff] | None) -> tuple[facts.FileFacts, ...] | None:
    return None if diff is None else tuple(map(_file, diff))


def _file(file: FileDiff) -> facts.FileFacts:
    added, removed = file.count("+"), file.count("-")
    return facts.FileFacts(file.path, file.change, file.old_path, added, removed, file.note or None)


def _with_diffs(files: Sequence[FileDiff]) -> Iterator[facts.FileFacts]:
    """Yields each file with as many lines of its diff as there is room for."""
    room = MAX_DIFF_LINES
    for file in files:
        lines = [line for hunk in file.hunks for line in (hunk.header, *hunk.lines)]
        kept = tuple(map(_shown_line, lines[: min(room, MAX_LINES_OF_A_FILE)]))
        room -= len(kept)
        yield replace(_file(file), diff=kept, diff_cut=len(lines) - len(kept))


def _shown_line(line: str) -> str:
    return shortened(line, MAX_LINE_LENGTH).removesuffix("\r")


def _check(check: Check, verification: Verification | None, redactor: Redactor) -> facts.CheckFacts:
    """Describes a check and its last result."""
    shown = facts.CheckFacts(check.name, check.run, None, hidden=bool(check.hidden))
    if not verification or check.name not in verification.results:
        return redactor.struct(shown, "the checks")
    result = verification.results[check.name]
    shown = replace(shown, verdict=result.verdict, tally=result_words(result))
    if not (result.hidden or check.hidden):  # The agent may read the pull request.
        failing = failure_words(result, verification.baseline)
        tests = tuple(facts.FailingTest(mark, test) for mark, test in failing)
        shown = replace(shown, cause=result.cause or None, tests=tests)
        if result.verdict in (Verdict.FAIL, Verdict.ERROR):
            shown = replace(shown, output=without_escapes(result.output))
    shown = redactor.struct(shown, "the checks")
    return replace(shown, output=_end_of_output(shown.output))


def _end_of_output(output: str) -> str:
    """Returns the last lines of an output, each as a terminal would leave it."""
    lines = output.strip("\r\n").replace("\r\n", "\n").split("\n")[-MAX_OUTPUT_LINES:]
    return "\n".join(_shown_line(line.rpartition("\r")[2]) for line in lines)
