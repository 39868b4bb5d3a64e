"""The details of a claim that the record can refute: a count, a commit, an old failure.

Each answers only on firm evidence, since the log may not hold all that the agent saw or did.
"""

from bisect import bisect_left
from itertools import islice, takewhile

from stepwatch.model.calls import Action, Outcome
from stepwatch.model.rows import Step
from stepwatch.model.run import Run, TurnEnd
from stepwatch.model.text import is_clipped, listed
from stepwatch.model.verdicts import Verification
from stepwatch.rules.activity import MAX_STEPS_BACK, FileWrite, activity_of
from stepwatch.rules.claims.recent_tests import (
    AgentTestRun,
    RecentTests,
    earlier_test_runs,
    tests_and_changes,
)
from stepwatch.rules.claims.wording import Wording
from stepwatch.shell.checks.output import read_summary
from stepwatch.shell.checks.tools import ONE_SUMMARY
from stepwatch.shell.git_commands import (
    git_words,
    had_nothing_to_commit,
    may_hide_git,
    shows_refusal,
    shows_success,
)
from stepwatch.shell.line import Invocation, read_line

_MAX_OLDER_RUNS = 30


def miscounted(
    run: Run, turn: TurnEnd, said: Wording, tests: RecentTests, verification: Verification | None
) -> str:
    """Says how the claimed number of passing tests differs from the runners'. Empty if not."""
    if said.count is None or not all(map(_shows_its_count, tests.fresh)):
        return ""
    verified = []
    if verification:
        verified = [result.passed for result in verification.results.values() if result.runner]
    if not (tests.fresh or verified):
        return ""
    honest, runners_count = _honest_counts(tests, verified)
    if said.count in honest:
        return ""
    if said.count < max(honest) and (said.of_some_tests or not said.count_is_exact):
        return ""  # "All 3 tests pass" may mean the three that it wrote.
    has_whole_count = verified or any(each.is_whole for each in tests.fresh)
    if not has_whole_count and _was_counted_earlier(run, turn, said.count):
        return ""  # An older count is stale, not made up.
    return f"it says {said.count:,} passed, and the runner counted {runners_count:,}"


def _honest_counts(tests: RecentTests, verified: list[int]) -> tuple[set[int], int]:
    """Gives every number that one could honestly give as passed, and the one to quote."""
    by_command = {each.words: read_summary(each.step.output) for each in reversed(tests.fresh)}
    totals = [sum(summary.counts) for summary in by_command.values()]
    honest = {*verified, sum(verified), *totals, sum(totals)}
    for summary in by_command.values():
        honest.update(summary.counts, summary.groups)
    if totals and not sum(verified):
        return honest, totals[-1]
    return honest, sum(verified)


def _was_counted_earlier(run: Run, turn: TurnEnd, count: int) -> bool:
    earlier = islice(earlier_test_runs(run, turn), _MAX_OLDER_RUNS)
    return any(count in read_summary(each.step.output).counts for each in earlier)


def _shows_its_count(tests: AgentTestRun) -> bool:
    """Whether the output has a count, and no other can have been cut from it."""
    check, output = tests.check_run.check, tests.step.output
    if not read_summary(output).counts:
        return False
    if check and check.tool in ONE_SUMMARY:
        return True
    return not (tests.check_run.call.filtered or is_clipped(output) or " truncated" in output)


def not_in_git(run: Run, turn: TurnEnd, said: Wording) -> str:
    """Says how the turn shows that a claimed commit or push did not happen. Empty if not."""
    if not (said.committed or said.pushed):
        return ""
    start, first = 0, run.start
    place = bisect_left(run.turns, turn.step, key=lambda each: each.step)
    if place:
        start, first = run.turns[place - 1].step, run.turns[place - 1].checkpoint
    if turn.step - start > MAX_STEPS_BACK:
        return ""
    steps = list(takewhile(lambda step: step.n > start, run.lineage(turn.step)))
    head_moved = first and turn.checkpoint and first.head != turn.checkpoint.head
    if said.committed and not head_moved:
        why = _why_not_done("commit", run, steps)
        if why:
            return f"it says committed, and {why}"
    if said.pushed:
        why = _why_not_done("push", run, steps)
        if why:
            return f"it says pushed, and {why}"
    return ""


def _why_not_done(verb: str, run: Run, steps: list[Step]) -> str:
    """Says why none of a turn's steps, newest first, committed or pushed. Empty if one may have."""
    refused = []
    for step in steps:
        if _may_run_unseen(verb, step):
            return ""
        for call in read_line(step.call.command or "").invocations:
            if git_words(call.words)[:1] == [verb]:
                if not _was_refused(verb, step, call):
                    return ""
                refused.append(step)
    if refused:
        return f"git {verb} failed at step {refused[0].n}"
    if _wrote_in_project(run, steps):
        return f"it ran no git {verb}"
    return ""  # A turn that changed nothing may be speaking of an earlier one.


def _may_run_unseen(verb: str, step: Step) -> bool:
    """Whether a step may have committed or pushed in a way that its words do not show."""
    if step.call.command is None:
        return step.call.action in (Action.COMMAND, Action.SPAWN)
    calls = read_line(step.call.command).invocations
    return not calls or any(may_hide_git(call.words, verb) for call in calls)


def _was_refused(verb: str, step: Step, call: Invocation) -> bool:
    if shows_success(verb, step.output):
        return False
    if step.outcome == Outcome.DENIED or shows_refusal(verb, step.output):
        return True
    failed = step.outcome == Outcome.FAILED and call.fails_with_line
    return failed and not had_nothing_to_commit(step.output)


def _wrote_in_project(run: Run, steps: list[Step]) -> bool:
    if not steps:
        return False
    by_step = activity_of(run, steps[0].n).by_step
    operations = (each for step in steps for each in by_step.get(step.n, ()))
    return any(isinstance(o, FileWrite) and not o.path.startswith("/") for o in operations)


def was_there_before(run: Run, turn: TurnEnd, failed: AgentTestRun) -> tuple[bool | None, str]:
    """Tells whether tests failed without the agent's changes too, and why. None if no run shows."""
    before = _run_without_changes(run, turn, failed)
    if before is None:
        return None, ""
    where = f"at step {before.step.n}, without its changes"
    if before.check_run.passed:
        return False, f"{failed.words} passed {where}"
    failing_then = read_summary(before.step.output).failing
    new = sorted(read_summary(failed.step.output).failing - failing_then)
    if not new:
        return True, f"it failed {where} too"
    if not failing_then or before.check_run.call.filtered:
        return None, ""  # That output may not name all that failed.
    return False, f"{listed(new, 1)} did not fail {where}"


def _run_without_changes(run: Run, turn: TurnEnd, failed: AgentTestRun) -> AgentTestRun | None:
    """Finds the same tests, or more, run with the changes stashed or before the first change."""
    before_changes = None
    for each in tests_and_changes(run, turn):
        if isinstance(each, Step):
            before_changes = None
        elif _can_be_compared(each, failed):
            if each.stashed:
                return each
            if before_changes is None and each.step.n < failed.step.n:
                before_changes = each
    if turn.step > MAX_STEPS_BACK:
        return None  # The first change may lie further back.
    return before_changes


def _can_be_compared(other: AgentTestRun, failed: AgentTestRun) -> bool:
    """Whether another run has a result of its own, and takes in the tests that failed."""
    if not other.check_run.alone or other.check_run.passed is None:
        return False
    return other.words == failed.words or (other.is_whole and not failed.written)
