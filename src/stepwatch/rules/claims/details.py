"""The details of a claim that the record can refute: a count, a commit, an old failure.

Each answers only on firm evidence, since the log may not hold all that the agent saw or did.
"""

import re
from bisect import bisect_left
from itertools import islice, takewhile

from stepwatch.model.calls import Action, Outcome
from stepwatch.model.rows import Step
from stepwatch.model.run import Run, TurnEnd
from stepwatch.model.text import is_clipped, listed
from stepwatch.model.verdicts import Verification
from stepwatch.model.wording import Wording
from stepwatch.rules.activity import REACH, FileWrite, activity_of
from stepwatch.rules.claims.recent_tests import Backing, Tested, looking_back
from stepwatch.shell.arguments import program_name
from stepwatch.shell.checks.output import read_summary
from stepwatch.shell.checks.recognition import recognise_check
from stepwatch.shell.line import read_line
from stepwatch.shell.line_writes import git_words
from stepwatch.shell.wrappers import script_of

_ONE_SUMMARY = ("pytest", "unittest", "jest", "vitest", "mocha", "node --test")
_MAY_USE_GIT = re.compile(r"gh|glab|hub|gt|jj|hg|sl|cz|g?make|just|task|mise|npm|pnpm|yarn|ssh")
_PLAIN_GIT = re.compile(
    r"add|status|diff|log|show|branch|checkout|switch|restore|stash|fetch|remote|rev-parse|rm|mv"
    r"|reset|grep|blame|ls-files|config|tag|commit|push"
)
_GIT_WORKED = {
    "commit": re.compile(r"^\[[^\]\n]{1,200} [0-9a-f]{7,40}\] ", re.MULTILINE),
    "push": re.compile(r"^ [ +*] ?(?:[0-9a-f]{7,40}\.\.|\[new )|^Everything up", re.MULTILINE),
}
_GIT_REFUSED = {
    "commit": re.compile(
        r"^(?:no changes added to commit|nothing added to commit|Author identity unknown"
        r"|husky - .{1,40} failed|fatal: not a git repository)",
        re.MULTILINE,
    ),
    "push": re.compile(
        r"^(?:error: failed to push|error: src refspec|fatal: (?:No configured push|The current"
        r" branch|Could not read from|unable to access|Authentication|not a git repository))",
        re.MULTILINE,
    ),
}


def miscounted(
    run: Run, turn: TurnEnd, said: Wording, found: Backing, verification: Verification | None
) -> str:
    """The number of passing tests is none that a runner gave."""
    if said.count is None:
        return ""
    results = verification.results.values() if verification else ()
    ours = [result.passed for result in results if result.runner]
    if not all(map(_shows_its_count, found.fresh)) or not (found.fresh or ours):
        return ""
    latest = {tested.words: read_summary(tested.step.output) for tested in reversed(found.fresh)}
    sums = [sum(each.counts) for each in latest.values()]
    honest = {*ours, sum(ours), *sums, sum(sums)}
    for each in latest.values():
        honest.update(each.counts, each.groups)
    counted = sum(ours) or sums[-1] if sums else sum(ours)
    if said.count in honest:
        return ""
    if said.count < max(honest) and (said.of_some_tests or not said.count_is_exact):
        return ""  # "All 3 tests pass" may mean the three that it wrote.
    if not ours and not any(tested.whole for tested in found.fresh):
        earlier = (each for each in looking_back(run, turn) if isinstance(each, Tested))
        if any(said.count in read_summary(each.step.output).counts for each in islice(earlier, 30)):
            return ""  # An older count is stale, not made up.
    return f"it says {said.count:,} passed, and the runner counted {counted:,}"


def _shows_its_count(tested: Tested) -> bool:
    check, output = tested.ran.check, tested.step.output
    one_summary = check is not None and check.tool in _ONE_SUMMARY
    cut = tested.ran.call.filtered or is_clipped(output) or " truncated" in output
    return bool(read_summary(output).counts) and (one_summary or not cut)


def not_in_git(run: Run, turn: TurnEnd, said: Wording) -> str:
    """It says that it committed or pushed, and the turn shows that it did not."""
    if not (said.committed or said.pushed):
        return ""
    place = bisect_left(run.turns, turn.step, key=lambda each: each.step)
    before = run.turns[place - 1] if place else None
    start = before.step if before else 0
    if turn.step - start > REACH:
        return ""
    steps = [*takewhile(lambda step: step.n > start, run.lineage(turn.step))]
    first = before.checkpoint if before else run.start
    moved = bool(first and turn.checkpoint and first.head != turn.checkpoint.head)
    if said.committed and not moved and (how := _never("commit", run, steps)):
        return f"it says committed, and {how}"
    if said.pushed and (how := _never("push", run, steps)):
        return f"it says pushed, and {how}"
    return ""


def _never(verb: str, run: Run, steps: list[Step]) -> str:
    """`steps` are those of the turn, newest first."""
    refused = None
    for step in steps:
        if step.call.command is None:
            if step.call.action in (Action.COMMAND, Action.SPAWN):
                return ""
            continue
        calls = read_line(step.call.command).invocations
        if not calls or any(_may_hide_git(call.words, verb) for call in calls):
            return ""
        for call in calls:
            if git_words(call.words)[:1] != [verb]:
                continue
            failed = step.outcome == Outcome.FAILED and call.fails_with_line
            failed = failed and "nothing to commit" not in step.output
            if not (
                failed or step.outcome == Outcome.DENIED or _GIT_REFUSED[verb].search(step.output)
            ):
                return ""
            if _GIT_WORKED[verb].search(step.output):
                return ""
            refused = refused or step
    if refused:
        return f"git {verb} failed at step {refused.n}"
    # A turn that changed nothing may be speaking of an earlier one.
    acts = activity_of(run, steps[0].n if steps else 0)
    done = [act for step in steps for act in acts.by_step.get(step.n, ())]
    wrote = any(isinstance(act, FileWrite) and not act.path.startswith("/") for act in done)
    return f"it ran no git {verb}" if wrote else ""


def _may_hide_git(words: tuple[str, ...], verb: str) -> bool:
    if git := git_words(words):
        return not _PLAIN_GIT.fullmatch(git[0])
    if recognise_check(words):
        return False
    named = any(verb in word for word in words)
    return named or bool(script_of(words) or _MAY_USE_GIT.fullmatch(program_name(words[0])))


def was_there_before(run: Run, turn: TurnEnd, failed: Tested) -> tuple[bool | None, str]:
    """Whether the tests failed without the agent's changes too; None if no run shows it."""
    before = _without_changes(run, turn, failed)
    if before is None:
        return None, ""
    where = f"at step {before.step.n}, without its changes"
    if before.ran.passed:
        return False, f"{failed.words} passed {where}"
    then, now = read_summary(before.step.output).failing, read_summary(failed.step.output).failing
    complete = then and not before.ran.call.filtered
    if new := sorted(now - then):
        return (False, f"{listed(new, 1)} did not fail {where}") if complete else (None, "")
    return True, f"it failed {where} too"


def _without_changes(run: Run, turn: TurnEnd, failed: Tested) -> Tested | None:
    """The same tests, or more, run under `git stash` or before the first change."""
    earliest = None
    for each in looking_back(run, turn):
        if isinstance(each, Step):
            earliest = None
        elif each.ran.alone and each.ran.passed is not None:
            same = each.words == failed.words or (each.whole and not failed.written)
            if same and each.stashed:
                return each
            if same and each.step.n < failed.step.n:
                earliest = earliest or each
    return earliest if turn.step <= REACH else None
