"""Gives each beat of a run to the alarms once, and keeps what they have said."""

from collections import defaultdict
from collections.abc import Sequence
from weakref import WeakKeyDictionary

from stepwatch.model import events as ev
from stepwatch.model.calls import Action, Outcome
from stepwatch.model.contract import Contract
from stepwatch.model.findings import Finding
from stepwatch.model.policy import Profile
from stepwatch.model.pulse import Afresh, Beat, Ended, Silence
from stepwatch.model.run import Run
from stepwatch.model.states import Mode
from stepwatch.model.verdicts import Verdict
from stepwatch.model.words import NOT_RUN
from stepwatch.rules.activity import CheckRun, activity_of
from stepwatch.rules.alarms.hints import Looking, RedBuild, Untested, own_script
from stepwatch.rules.alarms.loops import Loops
from stepwatch.rules.alarms.stalls import past_stall
from stepwatch.rules.alarms.step_effects import Deed, Deeds, is_red, is_test
from stepwatch.rules.alarms.thrash import Thrash
from stepwatch.shell.actions import action_of
from stepwatch.shell.checks.output import read_summary
from stepwatch.shell.checks.recognition import CheckKind
from stepwatch.shell.file_kinds import may_be_code
from stepwatch.shell.waiting import fetches_output

_STYLE = (CheckKind.LINT, CheckKind.FORMAT)
_LOOKS = (Action.READ, Action.SEARCH)


class _Listener:
    def __init__(self, run: Run) -> None:
        self.heard = 0
        self.found: list[Finding] = []
        self.by_step: dict[int | None, tuple[Finding, ...]] = {}
        self._deeds = Deeds(activity_of(run, 0))
        self._profile = Contract().manner
        self._loops: defaultdict[str, Loops] = defaultdict(Loops)
        self._looking: defaultdict[str, Looking] = defaultdict(Looking)
        self._thrash, self._untested, self._build = Thrash(), Untested(), RedBuild()
        self._undecided: dict[int, Deed] = {}
        """By step: checks whose outcome may still come."""
        self._last = 0

    def catch_up(self, run: Run) -> None:
        if self._deeds.acts.root != run.info.project.rstrip("/"):
            self._deeds.acts = activity_of(run, 0)
        self._deeds.acts.catch_up(run, len(run.steps))
        for beat in run.pulse.beats[self.heard :]:
            if type(beat) is Ended and not beat.late:
                self._ended(beat)
            else:
                self._hear_rarer(run, beat)
        self.heard = len(run.pulse.beats)

    def _hear_rarer(self, run: Run, beat: Beat) -> None:
        match beat:
            case Afresh():
                self._loops.clear()
                self._looking.clear()
                self._undecided.clear()
                self._thrash = Thrash()
                if beat.rolled_back:
                    self._untested, self._build = Untested(), RedBuild()
            case ev.TurnEnded() if self._profile.verifies and not beat.interrupted:
                self._say(self._untested.turn_ended())
            case Ended() if deed := self._undecided.pop(beat.step.n, None):
                self._checked(beat, deed)
            case Silence():
                self._say(past_stall(run, beat, supervised=run.info.mode != Mode.SESSION))
            case Profile():
                self._profile = beat
            case Verdict.FAIL:
                self._build.red(self._last, 0)
            case Verdict() if beat.good:
                self._build.since = None

    def _ended(self, ended: Ended) -> None:
        if ended.outcome is Outcome.DENIED and NOT_RUN in ended.output[:80]:
            return  # stepwatch refused it for its own timing, and wants it made again.
        call, n = ended.step.call, ended.step.n
        deed, looking, self._last = self._deeds.of(ended), self._looking[call.agent], n
        loops = self._loops[call.agent]
        if loop := loops.take(ended, deed.tree, bool(deed.files), self._profile.loop_rounds):
            self._say(loop)
        looking.steps += 1
        looking.calls.append(call)
        if deed.own_script:
            self._say(own_script(*deed.own_script))
        if deed.files or not deed.exact:
            self._changed(ended, deed)
        if deed.ran:
            if any(map(is_test, deed.ran)):
                looking.looks = 0
                if not (deed.stashed or (deed.edits and deed.edits_last)):
                    self._untested.edit = 0
            self._checked(ended, deed)
        elif not deed.files and (action := action_of(call)) in _LOOKS:
            if not call.paths and fetches_output(call):
                return
            self._say(looking.looked(n))
            if action == Action.READ and ended.outcome not in (Outcome.FAILED, Outcome.DENIED):
                self._say(looking.read(n, call))

    def _changed(self, ended: Ended, deed: Deed) -> None:
        n, agent = ended.step.n, ended.step.call.agent
        self._looking[agent].looks = 0
        for looking in self._looking.values():
            looking.forget(deed.files or (".",))
        self._say(self._thrash.changed(ended, deed, looping=self._loops[agent].rounds > 1))
        if any(may_be_code(path.lstrip("/")) for path in deed.edits):
            self._untested.edit = n
            self._say(self._build.edited(n))

    def _checked(self, ended: Ended, deed: Deed) -> None:
        runs = [ran for ran in deed.ran if not (ran.check and ran.check.kind in _STYLE)]
        told = [(ran, red) for ran in runs if (red := is_red(ended, ran)) is not None]
        if failed := [ran for ran, red in told if red]:
            self._failed(ended, deed, failed[0])
        elif told and not deed.stashed:
            for ran, _ in told:
                self._build.since = None if ran.check else self._build.since
                if is_test(ran):
                    self._thrash.passed(ended.step.n, ran)
        elif runs and ended.outcome == Outcome.UNKNOWN:
            self._undecided[ended.step.n] = deed

    def _failed(self, ended: Ended, deed: Deed, ran: CheckRun) -> None:
        if ran.check and not (deed.stashed or ran.script in self._deeds.scripts):
            self._build.red(ended.step.n, len(read_summary(ended.output).failing))
        if is_test(ran):
            looping = self._loops[ended.step.call.agent].rounds > 1
            self._say(self._thrash.failed(ended, ran, stashed=deed.stashed, looping=looping))

    def _say(self, finding: Finding | None) -> None:
        if finding:
            self.found.append(finding)
            self.by_step[finding.step] = (*self.by_step.get(finding.step, ()), finding)


_BY_RUN: WeakKeyDictionary[Run, _Listener] = WeakKeyDictionary()


def alarms(run: Run) -> Sequence[Finding]:
    """In the order in which they arose. It is one list for a run, which only grows."""
    return _listener(run).found


def alarms_at(run: Run, n: int) -> Sequence[Finding]:
    return _listener(run).by_step.get(n, ())


def _listener(run: Run) -> _Listener:
    listener = _BY_RUN.get(run) or _BY_RUN.setdefault(run, _Listener(run))
    if listener.heard < len(run.pulse.beats):
        listener.catch_up(run)
    return listener
