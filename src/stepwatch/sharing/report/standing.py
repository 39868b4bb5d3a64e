"""Tells how far a run's verdict can be relied on, and says so in a title and in caveats."""

from collections.abc import Iterator

from msgspec.structs import replace

from stepwatch.model.rows import Remark, RemarkKind
from stepwatch.model.run import Run
from stepwatch.model.states import Mode
from stepwatch.model.text import counted
from stepwatch.model.verdicts import LEFT_OUT, Verdict, Verification
from stepwatch.model.words import ACCEPTED
from stepwatch.rules.claims import ClaimKind, ClaimStatus, claim
from stepwatch.rules.endings import ended_early, is_in_a_turn
from stepwatch.rules.headline import is_untested, standing_claim
from stepwatch.rules.stages import is_unfinished
from stepwatch.runs.recordings import Recording
from stepwatch.sharing.report.facts import Report, Standing

MAX_ROOM_NOTES = 3
_TITLES = {
    Verdict.FAIL: "The checks fail",
    Verdict.ERROR: "The checks could not run",
    Verdict.REVIEW: "Needs review: the tests or their set-up were changed",
    Verdict.NO_WORSE: "No worse than before, but some tests fail",
    Verdict.PASS: "The checks pass",
}


def last_verification(run: Run) -> Verification | None:
    """Returns the verification of the present files, or of the newest that stand, or the latest."""
    return run.verdicts.judged(run.last_judged()) or run.verdicts.latest


def standing_of(recording: Recording) -> Standing:
    """Tells whether a run has a verdict, and whether it was earned here on the final files."""
    run = recording.run
    if run.info.mode == Mode.SESSION:
        return Standing.SESSION
    if last_verification(run) is None:
        return Standing.NONE
    if run.verdict is None:
        return Standing.STALE
    return Standing.FOREIGN if _is_from_elsewhere(recording) else Standing.CURRENT


def _is_from_elsewhere(recording: Recording) -> bool:
    """Whether only a file says what the verdict is."""
    # A journal outside a store is a file that anyone could have written, as a bundle is.
    if recording.project is None and recording.journal is not None:
        return True
    last = last_verification(recording.run)
    return recording.is_foreign and (last is None or last.is_foreign)


def is_green(run: Run, standing: Standing) -> bool:
    """Whether the checks pass, here and on the final files, with nothing left open."""
    passes = standing == Standing.CURRENT and run.verdict == Verdict.PASS
    return passes and not _left_open(run)


def _left_open(run: Run) -> str:
    """Says why passing checks do not show that the work is done, or returns "" if they do."""
    if is_unfinished(run):
        return "stages are left"
    if ended_early(run):
        return "the agent did not finish"
    if _is_live(run) and is_in_a_turn(run):
        return "the agent is still at work"
    said = standing_claim(run)
    if said and said.status == ClaimStatus.CONTRADICTED:
        return "the claim does not hold"
    if is_untested(run.verdicts.judged(run.checkpoint)):
        return "no test runs the changed code"
    if said and said.status == ClaimStatus.WEAKER:
        return "the work is not finished"
    if run.turns and claim(run, run.turns[-1]).kind == ClaimKind.FAILURE:
        return "the agent says that it did not succeed"
    return ""


def _is_live(run: Run) -> bool:
    return run.ended is None and run.info.mode in (Mode.RUN, Mode.WATCH)


def title(run: Run, standing: Standing) -> str:
    if standing == Standing.FOREIGN:
        return f"Not verified here: the record says {run.verdict}".replace("_", " ")
    if standing == Standing.STALE:
        return "Not verified: the last verdict is stale"
    if standing == Standing.SESSION:
        return "Not verified: a session with no checks"
    if run.verdict is None:
        return "Not verified: no verdict" if run.contract.checks else "Not verified: no checks"
    left_open = _left_open(run)
    if run.verdict == Verdict.PASS and left_open:
        return f"{_TITLES[run.verdict]}, but {left_open}"
    return _TITLES[run.verdict]


def caveats(recording: Recording, standing: Standing) -> Iterator[str]:
    """Yields all that limits what a report can be taken for, the weightiest first."""
    run = recording.run
    yield from _caveats_on_origin(recording, standing)
    yield from _caveats_on_missing_verdict(run, standing)
    if _is_live(run):
        yield "The run is still going on."
    if run.ended and ended_early(run) and standing != Standing.SESSION:
        yield f"The run ended early: {run.ended.reason}."
    if _changed_since_the_end(run):
        yield "The files were changed after the run had ended. This report is on the newer ones."
    last = last_verification(run)
    if standing == Standing.CURRENT and last:
        yield from map(_as_caveat, last.relevant_notes[:MAX_ROOM_NOTES])
    if _changed_nothing(run):
        yield "The files are as they were at the start."
    if any(_is_acceptance(row) for row in run.rows):
        yield "The user accepted changed tests or set-up, and verdicts since then rest on them."
    if run.skipped:
        yield f"{counted(run.skipped, 'record')} could not be read."


def _as_caveat(note: str) -> str:
    return f"Checks {note}." if note.startswith(LEFT_OUT) else f"Clean room: {note}."


def _caveats_on_origin(recording: Recording, standing: Standing) -> Iterator[str]:
    """Says so if the run was not recorded by this machine's stepwatch."""
    if standing == Standing.SESSION:
        yield "This is the agent's own log. stepwatch ran no checks, so all of it is a claim."
    elif _is_from_elsewhere(recording):
        source = "came in a bundle" if recording.is_foreign else "is a journal without its store"
        yield f"This run {source}. Its verdicts are what the file says; none was earned here."
    elif recording.is_foreign:
        yield "This run came in a bundle. Its checks were run here; the rest is what the file says."


def _caveats_on_missing_verdict(run: Run, standing: Standing) -> Iterator[str]:
    """Says why the final files have no verdict, if they have none."""
    last = last_verification(run)
    if standing == Standing.STALE and last:
        yield f"The last verdict, {last.verdict}, was on {last.label}, not on the final files."
    elif standing == Standing.NONE and run.contract.checks:
        yield "No run of the checks came to an end."
    elif standing == Standing.NONE:
        yield "The run had no checks."


def as_outdated(report: Report, files: int | None) -> Report:
    """Marks a report on a work tree in which so many files have changed since; None if unknown.

    Whoever reads it in a pull request would otherwise take it to be about the present files.
    """
    if files:
        caveat = (
            f"The work tree has changed since, in {counted(files, 'file')}. That is not covered."
        )
        doubt = "the files have changed since"
    else:
        caveat = "The work tree could not be looked at, and may have changed since."
        doubt = "the files may have changed since"
    if report.green:
        report = replace(report, title=f"{report.title}, but {doubt}", green=False)
    return replace(report, caveats=(*report.caveats, caveat))


def _changed_since_the_end(run: Run) -> bool:
    if not (run.ended and run.end_checkpoint and run.checkpoint):
        return False
    return run.end_checkpoint.state != run.checkpoint.state


def _changed_nothing(run: Run) -> bool:
    """Whether the agent took steps, and the files are as they were before them."""
    if not (run.steps and run.start and run.checkpoint):
        return False
    return run.start.tree == run.checkpoint.tree


def _is_acceptance(row: object) -> bool:
    return isinstance(row, Remark) and (row.kind, row.text) == (RemarkKind.NOTICE, ACCEPTED)


def checked_words(run: Run) -> str | None:
    """Says which files the checks last ran on, and how, if they ever ran."""
    verification = last_verification(run)
    if verification is None:
        return None
    if run.verdict is None:
        files = f"Stale: on {verification.label}, not on the final files"
    elif run.ended and not _changed_since_the_end(run):
        files = "On the files as the run left them"
    else:
        files = "On the latest files"
    against = f", against {verification.baseline}" if verification.baseline else ""
    room = {"namespace": ", in a clean room", "copy": ", in a clean copy"}
    return f"{files}{against}{room.get(verification.isolation or '', '')}."
