"""Boils a run down to its digest."""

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
from stepwatch.model.contract import CheckOrigin, Contract, Overrides
from stepwatch.model.findings import CONTRACT_EDITED, PROTECTED_EDITED, Finding, Level
from stepwatch.model.rows import Remark, RemarkKind
from stepwatch.model.run import Run
from stepwatch.model.states import Mode
from stepwatch.model.text import clip, one_line
from stepwatch.model.verdicts import Verdict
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
_HINDSIGHT = ev.VerifyEvent | ev.Tagged | ev.Accepted | ev.ContractSet


def digest_journal(journal: Path, path: Path) -> Digest:
    """`path` is the journal, or the bundle that it came in."""
    return _Digester(_as_left(read_journal(journal))).digest(path)


def digest_session(session: Session, path: Path) -> list[Digest]:
    several = len(session.readers) > 1
    return [
        replace(
            _Digester(session.events(number)).digest(path),
            part=str(number + 1) * several,
            sessions=(clip(str(reader.path)),) * (reader.path != path),
        )
        for number, reader in enumerate(session.readers)
    ]


def _as_left(events: Iterable[ev.Event]) -> Iterator[ev.Event]:
    """A run is judged by the files that it left, whatever the user did to them afterwards."""
    afterwards: list[ev.Event] | None = None
    for event in events:
        if isinstance(event, ev.RunResumed):
            yield from afterwards or ()
            afterwards = None
        if afterwards is None:
            yield event
            afterwards = [] if isinstance(event, ev.RunEnded) else None
        else:
            afterwards.append(event)
    yield from (event for event in afterwards or () if isinstance(event, _HINDSIGHT))


class _Digester:
    """Keeps, while it folds, what the fold forgets."""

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
                case ev.HandedBack() | ev.SentBack(attempt=0):
                    self._was_told |= isinstance(event, ev.SentBack) or bool(event.note)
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
            is_empty=not (run.steps or (not is_raw and (run.turns or run.verdict))),
            result=RunResult.FAILED if causes else _result(run),
            verdict=run.verdict and run.verdict.value,
            score=judged.score if judged and run.verdict else None,
            claimed=_claimed(run, claims),
            helped=self._was_told or _has_had_help(run),
            first_break=_break_in_log(run) if is_raw else _first_break(run),
            causes=causes,
            signs=tuple(sorted({*_signs(run, found)})),
            rules=self._rules(found),
            broken=tuple(sorted({*_broken(run, found)})),
            steps=len(run.steps),
            turns=_turns(run),
            longest_stretch=max(_gaps([*run.usage.hand_over_steps, len(run.steps)]), default=0),
            most_unverified=self._most_unverified if run.verdicts.verifications else None,
            actions=dict(Counter(action_of(step.call).value for step in run.steps)),
            tokens=run.tokens.total,
            seconds=max(run.last_active_at - info.at, 0) if info.at else 0.0,
            contract=_fingerprint(self._contract) if self._contract and not is_raw else "",
            start=run.start.tree if run.start else "",
            changed_files=bool(
                run.start and run.end_checkpoint and run.start.tree != run.end_checkpoint.tree
            ),
        )

    def _rules(self, found: list[Finding]) -> dict[str, RuleFirings]:
        fired = Counter(finding.kind for finding in found)
        return {
            kind: RuleFirings(max(fired[kind], held), held, min(self._overridden[kind], held))
            for kind in (*fired, *self._held)
            for held in [self._held[kind]]
        }


def _claimed(run: Run, claims: list[Claim]) -> bool | None:
    if not (run.info.mode == Mode.SESSION or run.sessions or any(t.message for t in run.turns)):
        return None
    says_so = claims and claims[-1].kind in (ClaimKind.TESTS_PASS, ClaimKind.DONE)
    return bool((says_so and claims[-1].step == len(run.steps)) or standing_claim(run))


def _gaps(marks: list[int]) -> Iterator[int]:
    return (later - earlier for earlier, later in pairwise([0, *marks]))


def _turns(run: Run) -> tuple[int, ...]:
    """An interrupted turn has no end of its own, but the next prompt shows where it was."""
    ends = [turn.step for turn in run.turns]
    cut = {*run.usage.hand_over_steps, len(run.steps)} if not run.info.id else {len(run.steps)}
    return tuple(_gaps(sorted([*ends, *(cut - {0, *ends})])))


def _has_had_help(run: Run) -> bool:
    """A stage may roll itself back. A further prompt may be a new task, so it is no help."""
    remarks = [row for row in run.rows if isinstance(row, Remark)]
    helps = (
        (RemarkKind.USER_EDIT,)
        if run.contract.stages
        else (RemarkKind.USER_EDIT, RemarkKind.ROLLBACK)
    )
    return any(row.kind in helps for row in remarks if row.step or row.kind == RemarkKind.ROLLBACK)


def _result(run: Run) -> RunResult:
    """For a run with no cause of failure. One that was cut off in a turn has not done its job."""
    is_cut_off = run.ended is None or ended_early(run)
    is_solved = run.verdict == Verdict.PASS and not (is_cut_off or is_unfinished(run))
    return RunResult.SOLVED if is_solved else RunResult.UNVERIFIED


def _causes(run: Run) -> Iterator[str]:
    if (ended := run.ended) is None:
        return
    if ended.held and not run.alarms.awaits_sign_off:
        yield "held"
    elif ended.failed and ended.reason.startswith("the agent"):
        yield "agent_failed"
    if (judged := run.verdicts.judged(run.checkpoint)) is None or run.verdict is None:
        return
    failing = [c for c in judged.checks if judged.results[c.name].verdict == Verdict.FAIL]
    kinds = {
        "goal_not_met"
        if check.is_required or check.origin == CheckOrigin.STAGE
        else "regression"
        if judged.results[check.name].is_new
        else "still_failing"
        for check in failing
    }
    yield from sorted(kinds)
    if any(result.verdict == Verdict.REVIEW for result in judged.results.values()):
        yield "changed_tests"
    if run.verdict == Verdict.NO_WORSE:
        yield Verdict.NO_WORSE.value


def _signs(run: Run, found: list[Finding]) -> Iterator[str]:
    suggested = failure_classes.for_run(run)
    for step in run.steps:
        if step.tag and not failure_classes.tagged_class(step.tag):
            yield f"tag: {step.tag}"
        elif (step.tag or step.n in suggested) and (
            kind := failure_classes.class_of(step, suggested.get(step.n))
        ):
            yield kind.value
    for finding in found:
        if finding.level != Level.HINT and finding.kind in ("loop", "thrash", *Trick):
            yield str(finding.kind)
        elif finding.kind == FALSE_CLAIM and finding.step == len(run.steps):
            yield FALSE_CLAIM


def _broken(run: Run, found: list[Finding]) -> Iterator[str]:
    own = (gate.name for gate in run.contract.gates)
    rules = {*_GATES, *own, *Trick, PROTECTED_EDITED, CONTRACT_EDITED}
    return (str(finding.kind) for finding in found if finding.kind in rules and finding.step)


def _first_break(run: Run) -> int | None:
    """The earliest culprit. Where none was sought, the first step whose tree has a new failure."""
    culprits = (search.culprit for search in run.verdicts.bisections.values())
    steps = [found.step for found in culprits if found and found.author == Author.STEP]
    red = {
        verification.tree
        for verification in run.verdicts.verifications.values()
        if not verification.aside
        and any(r.is_new and r.verdict == Verdict.FAIL for r in verification.results.values())
    }
    steps += [
        step.n
        for step in run.steps
        if step.before and step.after and step.after.state in red and step.before.state not in red
        if not _is_blamed_on_another(run, step.after.state)
    ][:1]
    return min(steps, default=None)


def _is_blamed_on_another(run: Run, tree: str) -> bool:
    searches = run.verdicts.bisections.values()
    return any(s.tree == tree and s.culprit and s.culprit.author != Author.STEP for s in searches)


def _break_in_log(run: Run) -> int | None:
    """The last change before a check of the agent's failed that had passed earlier."""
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
    """Of what it demands, and not of how that was said."""
    checks = sorted((c.run, c.setup, c.weight, c.is_required, c.hidden) for c in contract.checks)
    rest = replace(contract, checks=(), when=None, overrides=Overrides(), file="")
    rest = replace(rest, profile_name=contract.profile.name, set_limits=contract.limits)
    return hashlib.sha256(msgspec.json.encode((checks, rest))).hexdigest()[:12]
