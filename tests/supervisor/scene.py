"""A hold and its run in memory, with no process, file or clock."""

from collections import defaultdict
from dataclasses import replace
from itertools import count

from stepwatch.agents.hooks import Hook, Moment
from stepwatch.model import events as ev
from stepwatch.model.calls import MAIN, Action, Call, Outcome
from stepwatch.model.checkpoints import Author, Checkpoint
from stepwatch.model.contract import Check, Contract, When
from stepwatch.model.policy import Decision, Ruling
from stepwatch.model.run import Run
from stepwatch.model.states import Mode
from stepwatch.model.verdicts import CheckResult, Verdict
from stepwatch.supervisor.hold import effects, events
from stepwatch.supervisor.hold.reduce import reduce
from stepwatch.supervisor.hold.state import HoldState, PendingHook, RunTraits
from stepwatch.supervisor.hold.status import status_of
from stepwatch.supervisor.open_steps import OpenSteps

ASK = Ruling(Decision.ASK, "destructive_git", "pushes by force")
DENY = Ruling(Decision.DENY, "protected", "changes a protected file")
HEADLESS = RunTraits(is_headless=True)
IN_A_PANE = RunTraits(has_own_ui=True)
_MAX_TICKS = 200


class Scene:
    """It plays the supervisor's part around `reduce`.

    `checks_say` is the verdict that checks give as soon as the agent waits for them. With None
    they give none until `verify`.
    """

    def __init__(self, traits=IN_A_PANE, *, checks_say=None, **contract):
        self.now = 1000.0
        self.run = Run()
        self.state = HoldState(traits, hooks_work=traits.has_hooks)
        self.checks_say = checks_say
        self.answers = defaultdict(list)
        """By hook, all that it was answered."""
        self.hooks = {}
        self.effects = []
        self._ids = count(1)
        self._steps = OpenSteps(self)
        contract = {"checks": (Check("tests", "make test"),), "when": When.BACKGROUND} | contract
        self.record(ev.RunStarted(self.now, Mode.RUN, "claude", id="run"))
        self.record(ev.ContractSet(self.now, Contract(**contract).at_stage(0)))
        self.change_files(Author.USER)
        for event in events.PointReached(), events.AgentStarted(with_prompt=True):
            self.send(event)

    def record(self, event):
        self.run.apply(event)

    @property
    def status(self):
        return status_of(self.state, self.now)

    def apply(self, event):
        """Applies one event, and gives its effects."""
        self.now += 0.001
        self.state, found = reduce(self.state, replace(event, at=self.now), self.run)
        self.effects += found
        for effect in found:
            self._carry_out(effect)
        return found

    def send(self, event):
        """Applies an event and all the ticks that follow. Gives the effects of the event itself."""
        found = self.apply(event)
        self.settle()
        return found

    def settle(self):
        for _ in range(_MAX_TICKS):
            if self.apply(events.Tick()):
                continue
            wait = self.state.check_wait
            if wait is None or not wait.starts_checks or not self._are_checks_done(wait):
                return
            self.apply(events.ChecksDone(wait))
        raise AssertionError("the ticks do not come to an end")

    def hook(self, moment, *, ruling=None, breakpoints=(), may_act_unhooked=False, **fields):
        """Sends a hook, and gives its id."""
        id = next(self._ids)
        self.hooks[id] = Hook(moment, **{"reaches_model": True} | fields)
        self.apply(events.HookHeard())
        if moment == Moment.PROMPT:
            self.record(ev.Prompted(self.now, fields.get("text", "")))
            self.apply(events.PromptSubmitted(is_users=True))
        pending = PendingHook(
            id, self.hooks[id], ruling, breakpoints, may_act_unhooked=may_act_unhooked
        )
        self.send(events.HookArrived(pending))
        return id

    def call(self, command="make", *, agent=MAIN, writes=None, **options):
        """Sends the hook before a call, and gives its id."""
        id = f"call-{len(self.hooks) + 1}"
        call = Call(id, "Bash", Action.COMMAND, command, command=command, agent=agent)
        if writes:
            call = Call(id, "Write", Action.WRITE, writes, paths=(writes,), agent=agent)
        return self.hook(Moment.BEFORE_CALL, call=call, agent=agent, **options)

    def end_turn(self, message="Done.", **fields):
        return self.hook(Moment.TURN_END, text=message, **fields)

    def answer(self, id):
        """Gives a hook's one answer, or None while it waits."""
        assert len(self.answers[id]) <= 1
        return self.answers[id][0] if self.answers[id] else None

    def fate(self, id):
        answer = self.answer(id)
        if answer is None:
            return "waits"
        return "refused" if answer.refuse else "goes on"

    def end_calls(self, *, changes=True):
        """Ends all running calls, each with a change to the files."""
        for call in self.state.running:
            self.end_call(call, changes=changes)

    def end_call(self, call, *, changes=True):
        before = self.run.checkpoint
        self.record(ev.CallEnded(self.now, call.id, Outcome.OK))
        files = self.change_files(Author.STEP) if changes else ()
        self.apply(events.StepsSaved((call.id,)))
        self.record(ev.StepSaved(self.now, call.id, before, files))
        self.settle()

    def work(self, steps, *, changes=True):
        """Has the agent make so many calls in a row. Gives how many ran before one did not."""
        for done in range(steps):
            if self.fate(self.call()) != "goes on":
                return done
            self.end_calls(changes=changes)
        return steps

    def change_files(self, author):
        tree = f"tree-{next(self._ids)}"
        self.record(ev.Checkpointed(self.now, Checkpoint(tree, "ignored"), author, (tree,)))
        return (tree,)

    def start_checks(self):
        """Starts a verification of the files as they are, and gives its id."""
        id = f"verification-{next(self._ids)}"
        checks = self.run.contract.checks
        self.record(ev.VerifyStarted(self.now, id, self.run.checkpoint.state, "", checks))
        return id

    def end_checks(self, id, verdict, *, findings=(), proof=None, **result):
        if proof:
            self.record(ev.ProofWeighed(self.now, id, proof))
        self.record(ev.FindingsMade(self.now, id, findings))
        for check in self.run.verdicts.running[id].checks:
            fields = {"is_new": verdict == Verdict.FAIL} | result
            self.record(ev.CheckEnded(self.now, id, CheckResult(check.name, verdict, **fields)))
        self.record(ev.VerifyEnded(self.now, id))

    def verify(self, verdict, **result):
        self.end_checks(self.start_checks(), verdict, **result)
        self.settle()

    def findings(self, level):
        """Gives the kinds of the recorded findings of that level."""
        return [finding.kind for finding in self.run.alarms.findings if finding.level == level]

    def _are_checks_done(self, wait):
        judged = self.run.verdicts.judged(wait.checkpoint or self.run.checkpoint)
        if not self.run.contract.checks or (judged and judged.started >= wait.since):
            return True
        if self.checks_say is None:
            return False
        self.end_checks(self.start_checks(), self.checks_say)
        return True

    def _carry_out(self, effect):
        match effect:
            case effects.RecordEvent():
                self.record(effect.event)
            case effects.AnswerHook():
                self.answers[effect.id].append(effect.answer)
            case effects.StartStep():
                self._steps.start(effect.call, effect.at)
            case effects.RecordRefusal():
                self._steps.refuse(effect.call, effect.reason)
