"""The change that broke the checks: what is known of it, and how it is named."""

from stepwatch.model.bisection import Culprit, Symptom
from stepwatch.model.calls import MAIN, Action
from stepwatch.model.checkpoints import Author, Checkpoint, Point
from stepwatch.model.run import Run
from stepwatch.model.text import one_line
from stepwatch.model.verdicts import CheckResult, Verdict

_OTHERS = {
    Author.USER: "your own edit",
    Author.OUTSIDE: "an edit between steps",
    Author.ROLLBACK: "your partial rollback",
}


def culprit_at(run: Run, checkpoint: Checkpoint | None) -> Culprit | None:
    search = run.search(checkpoint)
    return search.culprit if search else None


def culprit(run: Run) -> Culprit | None:
    """For the files as they are now."""
    return culprit_at(run, run.checkpoint) if run.verdict else None


def is_culprit(run: Run, step: int) -> bool:
    found = culprit(run)
    return found is not None and (found.author, found.step) == (Author.STEP, step)


def subagent_name(run: Run, step: int) -> str:
    """Empty for the main agent's own step."""
    call = run.steps[step - 1].call
    if call.agent == MAIN:
        return ""
    spawns = [other for other in run.steps[:step] if other.call.action == Action.SPAWN]
    spawn = run.by_call.get(call.parent or "") or (spawns[0] if len(spawns) == 1 else None)
    return f'"{one_line(spawn.call.summary, 40)}"' if spawn else one_line(call.agent, 20)


def culprit_words(run: Run, found: Culprit) -> str:
    """To follow "Broke"."""
    if found.author != Author.STEP:
        after = f"after step {found.step}" if found.step else "before step 1"
        return f"with {_OTHERS[found.author]} {after}"
    by = f", by subagent {name}" if (name := subagent_name(run, found.step)) else ""
    return f"at step {found.step}{by}{', or beside it' if found.shared else ''}"


def point_before(run: Run, found: Culprit) -> Point:
    previous = run.steps[found.step - 1].previous if found.author == Author.STEP else found.step
    there = run.steps[previous - 1].after if previous else run.start
    if there and there.state == found.before.state:
        return Point(f"step {previous}" if previous else "the start", found.before, previous)
    what = f"step {found.step}" if found.author == Author.STEP else _OTHERS[found.author]
    return Point(f"just before {what}", found.before, previous)


def _shows(result: CheckResult, symptom: Symptom) -> bool | None:
    """None if that verdict does not tell."""
    if symptom.errs:
        return result.verdict == Verdict.ERROR
    if result.verdict == Verdict.ERROR or (
        symptom.check.lenient and result.is_new != result.lenient
    ):
        return None
    if symptom.check.lenient and not symptom.tests:
        return result.lenient
    if not symptom.tests:
        return None if result.runner and result.failed else result.verdict == Verdict.FAIL
    failing = {*result.failed, *(test.id for test in result.masked if symptom.masked)}
    if any(test.id in failing for test in symptom.tests):
        return True
    if result.verdict == Verdict.FAIL:
        hides = symptom.masked or not result.failed or any(f.broken for f in result.failures)
        return None if hides else False
    return False


def known_trees(run: Run, checkpoint: Checkpoint, symptom: Symptom) -> dict[str, bool]:
    """By tree: whether verdicts and earlier searches show it red."""
    ledger, moves = run.ledger, run.trail.to(checkpoint)
    known, times = dict[str, bool](), {move.at for move in moves}
    for search in ledger.bisections.values():
        if search.culprit and search.symptom.key == symptom.key and search.arrival in times:
            stretch = (move for move in moves if search.culprit.at <= move.at <= search.arrival)
            known |= {move.after.state: True for move in stretch}
    known |= ledger.probes.get(symptom.key, {})
    for move in moves:
        if verification := ledger.judged(move.after):
            red = _shows(verification.results[symptom.check.name], symptom)
            known |= {} if red is None else {move.after.state: red}
    return known
