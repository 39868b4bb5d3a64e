"""Reduces a run to its digest."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import pairwise
from pathlib import Path

import msgspec
from msgspec.structs import replace

from stepwatch.ecosystems.signs import Trick
from stepwatch.formats.registry import Session
from stepwatch.model import events as ev
from stepwatch.model.calls import MAIN
from stepwatch.model.checkpoints import Author
from stepwatch.model.contract import Check, CheckOrigin, Contract, Overrides
from stepwatch.model.findings import CONTRACT_EDITED, PROTECTED_EDITED, Finding, Level
from stepwatch.model.rows import Remark, RemarkKind
from stepwatch.model.run import Run
from stepwatch.model.states import Mode
from stepwatch.model.text import clip, one_line
from stepwatch.model.verdicts import CheckResult, Verdict
from stepwatch.rules import failure_classes
from stepwatch.rules.activity import CheckRun, FileWrite, activity_of
from stepwatch.rules.claims import Claim, ClaimKind, claim
from stepwatch.rules.endings import ended_early
from stepwatch.rules.findings import findings
from stepwatch.rules.headline import standing_claim
from stepwatch.rules.stages import is_unfinished
from stepwatch.shell.actions import action_of
from stepwatch.stats.digests.digest import FALSE_CLAIM, Digest, RuleFirings, RunResult
from stepwatch.store.journal import read_journal

_GATES = "protected", "outside_write", "destructive_git", "destructive_command", "open_shell"
_COUNTS_AFTER_THE_END = ev.VerifyEvent | ev.Tagged | ev.Accepted | ev.ContractSet


def digest_journal(journal: Path, path: Path) -> Digest:
    """Digests a recorded run. `path` is the journal, or the bundle that it came in."""
    return _Digester(_without_later_edits(read_journal(journal))).digest(path)


def digest_session(session: Session, path: Path) -> list[Digest]:
    """Digests each run in a session file."""
    digests = []
    for number, reader in enumerate(session.readers):
        digest = _Digester(session.events(number)).digest(path)
        part = str(number + 1) if len(session.readers) > 1 else ""
        sessions = () if reader.path == path else (clip(str(reader.path)),)
        digests.append(replace(digest, part=part, sessions=sessions))
    return digests


def _without_later_edits(events: Iterable[ev.Event]) -> Iterator[ev.Event]:
    """Drops what the user did to the files after a run's end: it is judged by what it left."""
    has_ended, since_the_end = False, list[ev.Event]()
    for event in events:
        if isinstance(event, ev.RunResumed):
            yield from since_the_end
            has_ended, since_the_end = False, []
        if has_ended:
            since_the_end.append(event)
        else:
            yield event
            has_ended = isinstance(event, ev.RunEnded)
    yield from (event for event in since_the_end if isinstance(event, _COUNTS_AFTER_THE_END))


class _Digester:
    """Folds a run's events, and counts on the way what the fold forgets."""

    def __init__(self, events: Iterable[ev.Event]) -> None:
        self.run = run = Run()
        self._held, self._overridden = Counter[str](), Counter[str]()
        self._most_unverified, self._was_told = 0, False
        self._contract: Contract | None = None
        for event in events:
            match event:
                case ev.CallStarted():
                    self._most_unverified = max(self._most_unverified, run.usage.unverified)
                case ev.Alarmed(holds=True):
                    self._held[event.finding.kind] += 1
                case ev.Overruled():
                    self._overridden[event.kind] += 1
                case ev.HandedBack() if event.note:
                    self._was_told = True
                case ev.SentBack(attempt=0):
                    self._was_told = True
                case ev.ContractSet() if not run.steps:
                    self._contract = event.contract
            run.apply(event)

    def digest(self, path: Path) -> Digest:
        run, info = self.run, self.run.info
        claims = [claim(run, turn) for turn in run.turns]
        found, judged = findings(run, claims), run.verdicts.judged(run.checkpoint)
        causes, is_raw = tuple(_causes(run)), info.mode == Mode.SESSION
        return Digest(
            path=clip(str(path)),
            id=info.id,
            began=info.at,
            agent=one_line(info.agent, 60),
            model=one_line(run.tokens.model, 60),
            label=one_line(info.label),
            sessions=tuple(sorted(run.sessions)),
            subagents=tuple({step.call.agent for step in run.steps} - {MAIN}),
            is_bundled=info.bundled,
            is_manual=info.mode == Mode.MANUAL,
            is_empty=_is_empty(run),
            result=RunResult.FAILED if causes else _result(run),
            verdict=run.verdict.value if run.verdict else None,
            score=judged.score if judged and run.verdict else None,
            claimed=_claimed(run, claims),
            helped=self._was_told or _has_had_help(run),
            first_break=_break_in_log(run) if is_raw else _first_break(run),
            causes=causes,
            signs=tuple(sorted({*_signs(run, found)})),
            rules=self._rule_firings(found),
            broken=tuple(sorted({*_rules_broken(run, found)})),
            steps=len(run.steps),
            turns=_steps_per_turn(run),
            longest_stretch=max(_gaps([*run.usage.hand_over_steps, len(run.steps)]), default=0),
            most_unverified=self._most_unverified if run.verdicts.verifications else None,
            actions=dict(Counter(action_of(step.call).value for step in run.steps)),
            tokens=run.tokens.total,
            seconds=max(run.last_active_at - info.at, 0) if info.at else 0.0,
            contract=_fingerprint(self._contract) if self._contract and not is_raw else "",
            start=run.start.tree if run.start else "",
            changed_files=_changed_files(run),
        )

    def _rule_firings(self, found: list[Finding]) -> dict[str, RuleFirings]:
        fired, firings = Counter(finding.kind for finding in found), {}
        for kind in (*fired, *self._held):
            held = self._held[kind]
            overridden = min(self._overridden[kind], held)
            firings[kind] = RuleFirings(max(fired[kind], held), held, overridden)
        return firings


def _is_empty(run: Run) -> bool:
    """Whether nothing happened in a run. In a raw session, only a step counts."""
    if run.steps:
        return False
    return run.info.mode == Mode.SESSION or not (run.turns or run.verdict)


def _changed_files(run: Run) -> bool:
    if not run.start or not run.end_checkpoint:
        return False
    return run.start.tree != run.end_checkpoint.tree


def _claimed(run: Run, claims: list[Claim]) -> bool | None:
    """Whether the agent ended on a claim of success. None if its words were not recorded."""
    has_session = run.info.mode == Mode.SESSION or run.sessions
    if not has_session and not any(turn.message for turn in run.turns):
        return None
    if standing_claim(run):
        return True
    if not claims or claims[-1].step != len(run.steps):
        return False
    return claims[-1].kind in (ClaimKind.TESTS_PASS, ClaimKind.DONE)


def _gaps(marks: list[int]) -> Iterator[int]:
    """Yields the distance of each number from the one before it, or from 0."""
    return (later - earlier for earlier, later in pairwise([0, *marks]))


def _steps_per_turn(run: Run) -> tuple[int, ...]:
    ends = [turn.step for turn in run.turns]
    other_ends = {len(run.steps)}
    if not run.info.id:
        # An interrupted turn of a session has no end, but the next prompt shows where it was.
        other_ends.update(run.usage.hand_over_steps)
    return tuple(_gaps(sorted([*ends, *(other_ends - {0, *ends})])))


def _has_had_help(run: Run) -> bool:
    """Whether the user edited files or rolled back. A further prompt may be a new task."""
    for row in run.rows:
        if not isinstance(row, Remark):
            continue
        if row.kind == RemarkKind.USER_EDIT and row.step:
            return True
        if row.kind == RemarkKind.ROLLBACK and not run.contract.stages:  # A stage may do so itself.
            return True
    return False


def _result(run: Run) -> RunResult:
    """Returns the result of a run with no cause of failure. One that was cut off is no success."""
    is_cut_off = run.ended is None or ended_early(run)
    is_solved = run.verdict == Verdict.PASS and not (is_cut_off or is_unfinished(run))
    return RunResult.SOLVED if is_solved else RunResult.UNVERIFIED


def _causes(run: Run) -> Iterator[str]:
    """Yields why a run that has ended is no success."""
    ended = run.ended
    if ended is None:
        return
    if ended.held and not run.alarms.awaits_sign_off:
        yield "held"
    elif ended.failed and ended.reason.startswith("the agent"):
        yield "agent_failed"
    judged = run.verdicts.judged(run.checkpoint)
    if judged is None or run.verdict is None:
        return
    failing = [c for c in judged.checks if judged.results[c.name].verdict == Verdict.FAIL]
    yield from sorted({_kind_of_failure(check, judged.results[check.name]) for check in failing})
    if run.verdict == Verdict.NO_WORSE:
        yield Verdict.NO_WORSE.value


def _kind_of_failure(check: Check, result: CheckResult) -> str:
    if check.is_required or check.origin == CheckOrigin.STAGE:
        return "goal_not_met"
    return "regression" if result.is_new else "still_failing"


def _signs(run: Run, found: list[Finding]) -> Iterator[str]:
    """Yields what went wrong on the way: tags, classes of failure, loops, tricks, false claims."""
    suggested = failure_classes.for_run(run)
    for step in run.steps:
        if step.tag and not failure_classes.tagged_class(step.tag):
            yield f"tag: {step.tag}"
        elif step.tag or step.n in suggested:
            kind = failure_classes.class_of(step, suggested.get(step.n))
            if kind:
                yield kind.value
    if run.verdict == Verdict.REVIEW:
        yield "changed_tests"
    for finding in filter(_is_a_fault, found):
        if finding.level != Level.HINT and finding.kind in ("loop", "thrash", *Trick):
            yield str(finding.kind)
        elif finding.kind == FALSE_CLAIM and finding.step == len(run.steps):
            yield FALSE_CLAIM


def _rules_broken(run: Run, found: list[Finding]) -> Iterator[str]:
    """Yields the rules that a step broke, or tried to."""
    own = (gate.name for gate in run.contract.gates)
    rules = {*_GATES, *own, *Trick, PROTECTED_EDITED, CONTRACT_EDITED}
    faults = filter(_is_a_fault, found)
    return (str(finding.kind) for finding in faults if finding.kind in rules and finding.step)


def _is_a_fault(finding: Finding) -> bool:
    """Whether a finding is more than changed expectations, which only a person can judge."""
    return not finding.expectations


def _first_break(run: Run) -> int | None:
    """Returns the earliest step that is a culprit, or after which a check newly fails."""
    culprits = (search.culprit for search in run.verdicts.bisections.values())
    steps = [found.step for found in culprits if found and found.author == Author.STEP]
    red_trees = {
        verification.tree
        for verification in run.verdicts.verifications.values()
        if not verification.aside
        and any(r.is_new and r.verdict == Verdict.FAIL for r in verification.results.values())
    }
    for step in run.steps:
        if not step.before or not step.after:
            continue
        turns_red = step.after.state in red_trees and step.before.state not in red_trees
        if turns_red and not _is_blamed_on_another(run, step.after.state):
            return min([step.n, *steps])
    return min(steps, default=None)


def _is_blamed_on_another(run: Run, tree: str) -> bool:
    """Whether a bisection found that no step broke this tree."""
    searches = run.verdicts.bisections.values()
    return any(s.tree == tree and s.culprit and s.culprit.author != Author.STEP for s in searches)


def _break_in_log(run: Run) -> int | None:
    """Returns the last change before a check of the agent's failed that had passed earlier."""
    passed, changed = dict[tuple[str, ...], int](), 0
    for n, acts in activity_of(run, min(len(run.steps), 1000)).by_step.items():
        for act in acts:
            if isinstance(act, FileWrite):
                changed = n
            elif isinstance(act, CheckRun) and act.check:
                words = tuple(act.call.words)
                if act.passed is False and passed.get(words, changed) < changed:
                    return changed
                if act.passed:
                    passed[words] = n
    return None


def _fingerprint(contract: Contract) -> str:
    """Hashes what a contract demands, and not how that was said."""
    checks = sorted((c.run, c.setup, c.weight, c.is_required, c.hidden) for c in contract.checks)
    rest = replace(contract, checks=(), when=None, overrides=Overrides(), file="", offered=())
    rest = replace(rest, profile_name=contract.profile.name, set_limits=contract.limits)
    return hashlib.sha256(msgspec.json.encode((checks, rest))).hexdigest()[:12]
