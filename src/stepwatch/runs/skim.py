"""A session for `log`: judged while it is read, and without the texts that only the screen shows.

Those are most of its size.
"""

from collections.abc import Callable, Iterable

from stepwatch.model.calls import MAIN, Outcome
from stepwatch.model.diffs import FileDiff
from stepwatch.model.pulse import Ended
from stepwatch.model.rows import Step
from stepwatch.model.run import Run
from stepwatch.rules.alarms import alarms
from stepwatch.rules.claims import Claim
from stepwatch.rules.early_claims import EarlyClaims
from stepwatch.rules.gates.recorded import would_ask
from stepwatch.runs.batches import Batch


def skim(
    batches: Iterable[Batch],
    *,
    every_claim: bool,
    meanwhile: Callable[[Run], None] = lambda run: None,
) -> tuple[Run, list[Claim]]:
    """With the claims of all its turns, or only those that its findings need."""
    run = Run()
    claims = EarlyClaims(run, every=every_claim)
    for batch in batches:
        heard = len(run.pulse.beats)
        for event in batch.events:
            run.apply(event)
        alarms(run)  # They compare the texts, so they go first.
        for beat in run.pulse.beats[heard:]:
            if type(beat) is Ended:
                beat.output, beat.logged = "", ()
                _drop_texts(beat.step)
        would_ask(run)
        claims.catch_up(batch.events, batch.wordings)
        meanwhile(run)
    return run, claims.all()


def _drop_texts(step: Step) -> None:
    """Failure classes rest on errors, and on what subagents changed."""
    if step.call.command is None and step.outcome == Outcome.OK:
        step.output = ""
    else:
        step.pack_output()
    if step.logged and step.call.agent == MAIN:
        step.logged = tuple([FileDiff(diff.path, diff.change) for diff in step.logged])
