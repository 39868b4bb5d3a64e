"""The change that broke the checks: what is known of it, and how it is named."""

from stepwatch.model.bisection import Culprit, Symptom
from stepwatch.model.calls import MAIN, Action
from stepwatch.model.checkpoints import Author, Checkpoint, Point
from stepwatch.model.run import Run
from stepwatch.model.text import one_line
from stepwatch.model.verdicts import CheckResult, Verdict

_OTHER_AUTHORS = {
    Author.USER: "your own edit",
    Author.OUTSIDE: "an edit between steps",
    Author.ROLLBACK: "your partial rollback",
}


def culprit_at(run: Run, checkpoint: Checkpoint | None) -> Culprit | None:
    """Gives the change that broke a checkpoint, if a search has found it."""
    search = run.bisection(checkpoint)
    if search is None:
        return None
    return search.culprit


def culprit(run: Run) -> Culprit | None:
    """Gives the change that broke the files as they are now, if a search has found it."""
    if run.verdict is None:
        return None
    return culprit_at(run, run.checkpoint)


def is_culprit(run: Run, step: int) -> bool:
    """Whether this step broke the files as they are now."""
    found = culprit(run)
    return found is not None and (found.author, found.step) == (Author.STEP, step)


def subagent_name(run: Run, step: int) -> str:
    """Names the subagent that took a step. Empty for the main agent's own step."""
    call = run.steps[step - 1].call
    if call.agent == MAIN:
        return ""
    spawn = run.by_call.get(call.parent or "")
    if spawn is None:
        spawns = [other for other in run.steps[:step] if other.call.action == Action.SPAWN]
        if len(spawns) != 1:
            return one_line(call.agent, 20)
        spawn = spawns[0]
    return f'"{one_line(spawn.call.summary, 40)}"'


def culprit_words(run: Run, found: Culprit) -> str:
    """Says where it broke, in words that can follow "Broke"."""
    if found.author != Author.STEP:
        when = f"after step {found.step}" if found.step else "before step 1"
        return f"with {_OTHER_AUTHORS[found.author]} {when}"
    words = f"at step {found.step}"
    subagent = subagent_name(run, found.step)
    if subagent:
        words += f", by subagent {subagent}"
    if found.shared:
        words += ", or beside it"
    return words


def point_before(run: Run, found: Culprit) -> Point:
    """Gives the point just before the culprit, named by a step if one left the files so."""
    if found.author == Author.STEP:
        previous, change = run.steps[found.step - 1].previous, f"step {found.step}"
    else:
        previous, change = found.step, _OTHER_AUTHORS[found.author]
    if previous:
        checkpoint, label = run.steps[previous - 1].after, f"step {previous}"
    else:
        checkpoint, label = run.start, "the start"
    if checkpoint is None or checkpoint.state != found.before.state:
        label = f"just before {change}"
    return Point(label, found.before, previous)


def known_trees(run: Run, checkpoint: Checkpoint, symptom: Symptom) -> dict[str, bool]:
    """Tells by tree whether it has a symptom, as far as verdicts and earlier searches show."""
    verdicts, moves = run.verdicts, run.tree_history.moves_to(checkpoint)
    times = {move.at for move in moves}
    known: dict[str, bool] = {}
    for search in verdicts.bisections.values():
        if search.culprit and search.symptom.key == symptom.key and search.arrival in times:
            stretch = (move for move in moves if search.culprit.at <= move.at <= search.arrival)
            known |= {move.after.state: True for move in stretch}
    known |= verdicts.probes.get(symptom.key, {})
    for move in moves:
        verification = verdicts.judged(move.after)
        if verification is None or symptom.check.name not in verification.results:
            continue
        has_symptom = _shows(verification.results[symptom.check.name], symptom)
        if has_symptom is not None:
            known[move.after.state] = has_symptom
    return known


def _shows(result: CheckResult, symptom: Symptom) -> bool | None:
    """Whether a check's result has the symptom. None if it does not tell."""
    if result.partial:
        return any(test.id in result.failed for test in symptom.tests) or None
    if symptom.errs:
        return result.verdict == Verdict.ERROR
    if result.verdict == Verdict.ERROR:
        return None
    if symptom.check.lenient and result.is_new != result.lenient:
        return None
    if symptom.tests:
        return _shows_failing_test(result, symptom)
    if symptom.check.lenient:
        return result.lenient
    if result.runner and result.failed:
        return None
    return result.verdict == Verdict.FAIL


def _shows_failing_test(result: CheckResult, symptom: Symptom) -> bool | None:
    """Whether one of the symptom's tests fails. None if another failure may hide that."""
    failing = set(result.failed)
    if symptom.masked:
        failing.update(test.id for test in result.masked)
    if any(test.id in failing for test in symptom.tests):
        return True
    if result.verdict != Verdict.FAIL:
        return False
    if symptom.masked or not result.failed or any(each.broken for each in result.failures):
        return None
    return False
