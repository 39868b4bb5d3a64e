"""Draws a report's facts from a run. Each text is redacted whole, and only then cut."""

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
from stepwatch.sharing.report import facts, standing
from stepwatch.sharing.report.interventions import interventions
from stepwatch.shell.actions import action_of

_TEXT_MOST = 6000
_OUTPUT_LINES = 40
_DIFF_FILES, _DIFF_LINES, _FILE_LINES = 40, 1500, 400


def gather(
    recording: Recording, redactor: Redactor, *, changed_since: int | None = 0
) -> facts.Report:
    """`changed_since` counts the files that are no longer as the run has them; None if unknown."""
    run, worth = recording.run, standing.standing_of(recording)
    verification, found = standing.last_verification(run), _last_culprit(run)
    with SharedDiffs(recording, redactor) as changes:
        broken = changes.between(found.before, found.after) if found else None
        changed = changes.between(run.start, run.checkpoint)
    hide = redactor.struct
    checked = standing.checked_words(verification, run) if verification else None
    prompts = hide(_prompts(run), "the task")
    summaries = {step.call.id: redactor.summary(step.call, f"step {step.n}") for step in run.steps}
    broke = _break(run, found, broken, summaries, redactor) if found else None
    info, checks = hide(run.info, "the run's start"), run.contract.checks
    began = info.at or next((row.at for row in run.rows if row.at), 0)
    stages = ((stage, run.stage(n)) for n, stage in enumerate(run.contract.stages))
    stepped_in = hide(interventions(recording, summaries), "an intervention")
    report = facts.Report(
        title=standing.title(run, worth),
        verdict=run.verdict,
        standing=worth,
        green=standing.is_green(run, worth),
        headline=hide(_headline(run, worth), "the claim"),
        caveats=hide(tuple(standing.caveats(recording, worth)), "the verdict"),
        score=verification.score if verification and run.verdict else None,
        claim=_claim(run, redactor),
        culprit=broke.step if broke and broke.stands and broke.author == Author.STEP else None,
        broke=broke,
        prompts=tuple(clip(text, _TEXT_MOST) for text in prompts),
        run=info.id or None,
        label=info.label or None,
        agent=info.agent or info.format,
        model=hide(run.tokens.model, "the model") or None,
        started=_time(began),
        seconds=round(run.last_active_at - began)
        if 0 < began <= run.last_active_at < 2**35
        else None,
        tokens={"input": run.tokens.input, "output": run.tokens.output},
        ended=hide(run.ended.reason, "the run's end") if run.ended and info.id else None,
        checked=hide(checked, "the checks"),
        checks=tuple(_check(check, verification, redactor) for check in checks),
        scores=tuple(_scores(run, worth)),
        findings=tuple(
            facts.FindingFacts(f.kind, f.level, f.step, f.message, f.path or None, f.lines)
            for f in hide(findings(run), "a finding")
        ),
        stages=hide(
            tuple(facts.StageFacts(s.name, r.state, r.attempts) for s, r in stages), "a stage"
        ),
        interventions=tuple(replace(one, text=clip(one.text, _TEXT_MOST)) for one in stepped_in),
        changes=None if changed is None else hide(tuple(map(_file, changed)), "the changed files"),
        steps=tuple(_steps(run, summaries)),
    )
    report = report if changed_since == 0 else standing.outdated(report, changed_since)
    return replace(report, redacted=tuple(redactor.found) if redactor.is_on else None)


def _time(at: float) -> str | None:
    return datetime.fromtimestamp(round(at), UTC).isoformat() if 0 < at < 2**35 else None


def _prompts(run: Run) -> list[str]:
    """With stages and no prompt, the stages are the task."""
    said = [
        row.text for row in run.rows if isinstance(row, Remark) and row.kind == RemarkKind.PROMPT
    ]
    said = [text.strip() for text in said if text.strip() and not text.startswith(PREFIX)]
    return said or [stage.prompt for stage in run.contract.stages]


def _headline(run: Run, worth: facts.Standing) -> str | None:
    line = verdict_line(run)
    return f"As recorded: {line}" if line and worth == facts.Standing.FOREIGN else line


def _claim(run: Run, redactor: Redactor) -> facts.Claimed | None:
    said = standing_claim(run) or (claim(run, run.turns[-1]) if run.turns else None)
    if said is None:
        return None
    turns = [turn for turn in run.turns if turn.step == said.step]
    turn = next((turn for turn in turns if claim(run, turn) == said), turns[-1])
    words, message = redactor.struct((said.words, turn.message.strip()), "the claim")
    return facts.Claimed(said.step, said.kind, said.status, words, clip(message, _TEXT_MOST))


def _steps(run: Run, summaries: dict[str, str]) -> Iterator[facts.StepFacts]:
    for step in run.steps:
        call, outcome = step.call, step.outcome or Outcome.UNKNOWN
        told = step.n, action_of(call), summaries[call.id], outcome
        yield facts.StepFacts(*told, bool(step.files), step.undone, call.agent != MAIN)


def _scores(run: Run, worth: facts.Standing) -> Iterator[facts.Score]:
    """A new stage brings new checks, and the verdicts before it keep their place in the chart."""
    verdicts = run.verdicts
    earlier = {v.tree: v for v in verdicts.verifications.values() if v.verdict and not v.aside}
    earlier.pop(run.checkpoint.state if run.checkpoint else "", None)
    points: list[tuple[int | None, Checkpoint | None]] = [(0, run.start)]
    points += [(step.n, step.after) for step in run.steps]
    last = points[-1][1]
    if run.checkpoint and run.verdict and not (last and last.state == run.checkpoint.state):
        points.append((None, run.checkpoint))
    for n, checkpoint in points:
        judged = checkpoint and (verdicts.judged(checkpoint) or earlier.get(checkpoint.state))
        if judged and judged.is_foreign and worth == facts.Standing.CURRENT:
            continue  # Beside those that were earned here, it would look earned.
        if judged and judged.verdict and judged.score is not None:
            yield facts.Score(n, judged.score, judged.verdict)


def _last_culprit(run: Run) -> Culprit | None:
    """A break that was repaired is shown too, but not beside a failure that it does not explain."""
    earlier = (search.culprit for search in reversed(run.verdicts.bisections.values()))
    is_red = run.verdict is not None and not run.verdict.good
    return culprit(run) or (None if is_red else next(filter(None, earlier), None))


def _break(
    run: Run,
    found: Culprit,
    diff: list[FileDiff] | None,
    summaries: dict[str, str],
    redactor: Redactor,
) -> facts.Break:
    where = "the culprit's diff"
    summary = summaries[run.steps[found.step - 1].call.id] if found.author == Author.STEP else None
    return facts.Break(
        found.step,
        found.author,
        redactor.text(f"Broke {culprit_words(run, found)}", where),
        summary,
        found == culprit(run),
        None if diff is None else tuple(_with_diffs(redactor.struct(diff[:_DIFF_FILES], where))),
        max(len(diff or ()) - _DIFF_FILES, 0),
    )


def _file(file: FileDiff) -> facts.FileFacts:
    counts = file.count("+"), file.count("-")
    return facts.FileFacts(file.path, file.change, file.old_path, *counts, file.note or None)


def _with_diffs(files: Sequence[FileDiff]) -> Iterator[facts.FileFacts]:
    room = _DIFF_LINES
    for file in files:
        lines = [line for hunk in file.hunks for line in (hunk.header, *hunk.lines)]
        kept = tuple(map(_cut, lines[: min(room, _FILE_LINES)]))
        room -= len(kept)
        yield replace(_file(file), diff=kept, diff_cut=len(lines) - len(kept))


def _cut(line: str) -> str:
    return line.removesuffix("\r") if len(line) <= 500 else line[:499] + "…"


def _check(check: Check, verification: Verification | None, redactor: Redactor) -> facts.CheckFacts:
    result, where = verification and verification.results.get(check.name), "the checks"
    shown = facts.CheckFacts(check.name, check.run, None, hidden=bool(check.hidden))
    if not (verification and result):
        return redactor.struct(shown, where)
    shown = replace(shown, verdict=result.verdict, tally=result_words(result))
    if not (result.hidden or check.hidden):  # The agent may read the pull request.
        failing = failure_words(result, verification.baseline)
        is_red = result.verdict in (Verdict.FAIL, Verdict.ERROR)
        shown = replace(
            shown,
            cause=result.cause or None,
            tests=tuple(facts.FailingTest(*pair) for pair in failing),
            output=without_escapes(result.output) * is_red,
        )
    shown = redactor.struct(shown, where)
    lines = shown.output.strip("\r\n").replace("\r\n", "\n").split("\n")[-_OUTPUT_LINES:]
    return replace(shown, output="\n".join(_cut(line.rpartition("\r")[2]) for line in lines))
