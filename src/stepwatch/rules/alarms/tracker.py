"""Gives all that happens in a run to the alarms once, and keeps what they have found."""

from collections import defaultdict
from collections.abc import Sequence

from stepwatch.model import events as ev
from stepwatch.model.alarm_input import AlarmEntry, FreshStart, Silence, StepEnded
from stepwatch.model.calls import Action, Outcome
from stepwatch.model.contract import Contract
from stepwatch.model.findings import Finding
from stepwatch.model.policy import Profile
from stepwatch.model.run import Run
from stepwatch.model.states import Mode
from stepwatch.model.verdicts import Verdict
from stepwatch.model.words import NOT_RUN
from stepwatch.rules.activity import ActivityIndex, CheckRun, activity_of
from stepwatch.rules.alarms.hints import ReadHistory, RedBuild, own_script, skipped_verification
from stepwatch.rules.alarms.loops import LoopDetector
from stepwatch.rules.alarms.stalls import past_stall
from stepwatch.rules.alarms.step_effects import StepEffect, StepEffectReader, passed_when_ended
from stepwatch.rules.alarms.thrash import ThrashDetector
from stepwatch.shell.actions import action_of
from stepwatch.shell.checks.output import read_summary
from stepwatch.shell.checks.recognition import CheckKind
from stepwatch.shell.file_kinds import may_be_code
from stepwatch.shell.waiting import fetches_output


def alarms(run: Run) -> Sequence[Finding]:
    """Gives a run's alarms in the order in which they arose, as one list that only grows."""
    tracker = run.index(AlarmTracker)
    tracker.catch_up(run)
    return tracker.findings


def alarms_at(run: Run, n: int) -> Sequence[Finding]:
    """Gives the alarms that are about one step."""
    tracker = run.index(AlarmTracker)
    tracker.catch_up(run)
    return tracker.by_step.get(n, ())


class AlarmTracker:
    """All that the alarms remember of one run."""

    def __init__(self) -> None:
        self.findings: list[Finding] = []
        self.by_step: dict[int | None, tuple[Finding, ...]] = {}
        self._taken = 0
        self._activity: ActivityIndex | None = None
        self._effects = StepEffectReader()
        self._profile = Contract().profile
        self._loops: defaultdict[str, LoopDetector] = defaultdict(LoopDetector)
        self._reads: defaultdict[str, ReadHistory] = defaultdict(ReadHistory)
        """Like `_loops`, by agent."""
        self._thrash = ThrashDetector()
        self._build = RedBuild()
        self._untested_edit: int | None = None
        self._undecided: dict[int, StepEffect] = {}
        """By step: checks whose outcome may still come."""
        self._last_step = 0

    def catch_up(self, run: Run) -> None:
        """Takes in what has happened since the last call."""
        if self._taken == len(run.alarm_input.entries):
            return
        if self._activity is None or self._activity.root != run.info.project.rstrip("/"):
            self._activity = activity_of(run, 0)
        self._activity.catch_up(run, len(run.steps))
        for entry in run.alarm_input.entries[self._taken :]:
            if isinstance(entry, StepEnded) and not entry.late:
                self._take_step(entry, self._activity)
            else:
                self._take_other(run, entry)
        self._taken = len(run.alarm_input.entries)

    def _take_other(self, run: Run, entry: AlarmEntry) -> None:
        match entry:
            case FreshStart():
                self._start_afresh(rolled_back=entry.rolled_back)
            case ev.TurnEnded(interrupted=False) if self._profile.verifies and self._untested_edit:
                self._report(skipped_verification(self._untested_edit))
                self._untested_edit = None
            case StepEnded() if entry.step.n in self._undecided:
                self._take_check_results(entry, self._undecided.pop(entry.step.n))
            case Silence():
                self._report(past_stall(run, entry, supervised=run.info.mode != Mode.SESSION))
            case Profile():
                self._profile = entry
            case Verdict.FAIL:
                self._build.note_red(self._last_step, 0)
            case Verdict() if entry.good:
                self._build.note_green()

    def _start_afresh(self, *, rolled_back: bool) -> None:
        """Forgets what the agent was repeating, since the user has stepped in."""
        self._loops.clear()
        self._reads.clear()
        self._undecided.clear()
        self._thrash = ThrashDetector()
        if rolled_back:
            self._untested_edit = None
            self._build = RedBuild()

    def _take_step(self, ended: StepEnded, activity: ActivityIndex) -> None:
        if ended.outcome is Outcome.DENIED and NOT_RUN in ended.output[:80]:
            return  # stepwatch refused it for its own timing, and wants it made again.
        call = ended.step.call
        self._last_step = ended.step.n
        effect = self._effects.read(ended, activity)
        loops = self._loops[call.agent]
        self._report(loops.take(ended, effect.tree, bool(effect.files), self._profile.loop_rounds))
        self._reads[call.agent].note_step(call)
        if effect.own_script:
            self._report(own_script(*effect.own_script))
        if effect.files or not effect.is_exact:
            self._take_change(ended, effect)
        if effect.check_runs:
            self._take_check_runs(ended, effect)
        elif not effect.files:
            self._take_look(ended)

    def _take_look(self, ended: StepEnded) -> None:
        """Takes in a step that changed and checked nothing, if it is a read or a search."""
        call, n = ended.step.call, ended.step.n
        action = action_of(call)
        if action not in (Action.READ, Action.SEARCH):
            return
        if not call.paths and fetches_output(call):
            return
        reads = self._reads[call.agent]
        self._report(reads.search_loop(n))
        if action == Action.READ and ended.outcome not in (Outcome.FAILED, Outcome.DENIED):
            self._report(reads.re_read(n, call))

    def _take_change(self, ended: StepEnded, effect: StepEffect) -> None:
        n, agent = ended.step.n, ended.step.call.agent
        self._reads[agent].note_progress()
        for reads in self._reads.values():
            reads.forget(effect.files or (".",))
        self._report(self._thrash.changed(ended, effect, looping=self._loops[agent].is_looping))
        if any(may_be_code(path.lstrip("/")) for path in effect.edits):
            self._untested_edit = n
            self._report(self._build.red_edits(n))

    def _take_check_runs(self, ended: StepEnded, effect: StepEffect) -> None:
        if any(check_run.may_test for check_run in effect.check_runs):
            self._reads[ended.step.call.agent].note_progress()
            has_later_edit = effect.edits and effect.ends_with_edit
            if not (effect.ran_stashed or has_later_edit):
                self._untested_edit = None
        self._take_check_results(ended, effect)

    def _take_check_results(self, ended: StepEnded, effect: StepEffect) -> None:
        check_runs = [each for each in effect.check_runs if not _checks_only_style(each)]
        passing = []
        for check_run in check_runs:
            passed = passed_when_ended(ended, check_run)
            if passed is False:
                self._take_failure(ended, effect, check_run)
                return
            if passed:
                passing.append(check_run)
        if passing and not effect.ran_stashed:
            for check_run in passing:
                self._take_pass(ended, check_run)
        elif check_runs and ended.outcome == Outcome.UNKNOWN:
            self._undecided[ended.step.n] = effect

    def _take_pass(self, ended: StepEnded, check_run: CheckRun) -> None:
        if check_run.check:
            self._build.note_green()
        if check_run.may_test:
            self._thrash.passed(ended.step.n, check_run)

    def _take_failure(self, ended: StepEnded, effect: StepEffect, check_run: CheckRun) -> None:
        stashed = effect.ran_stashed
        is_own_script = check_run.script in self._effects.test_scripts
        if check_run.check and not (stashed or is_own_script):
            self._build.note_red(ended.step.n, len(read_summary(ended.output).failing))
        if check_run.may_test:
            looping = self._loops[ended.step.call.agent].is_looping
            self._report(self._thrash.failed(ended, check_run, stashed=stashed, looping=looping))

    def _report(self, finding: Finding | None) -> None:
        if finding:
            self.findings.append(finding)
            self.by_step[finding.step] = (*self.by_step.get(finding.step, ()), finding)


def _checks_only_style(check_run: CheckRun) -> bool:
    check = check_run.check
    return check is not None and check.kind in (CheckKind.LINT, CheckKind.FORMAT)
