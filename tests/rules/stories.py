"""Runs that are told in a few words, such as "edits claims breaks", each a method of `Story`."""

from msgspec.structs import replace

from stepwatch.model import events as ev
from stepwatch.model.bisection import Culprit, Symptom
from stepwatch.model.calls import Action, Call, Outcome
from stepwatch.model.checkpoints import Author, Checkpoint, Point
from stepwatch.model.contract import Check, Contract, Stage
from stepwatch.model.findings import SIGN_OFF, UNTESTED, Finding, Level
from stepwatch.model.proof import Proof, ProofStatus, UntestedLines
from stepwatch.model.run import Run
from stepwatch.model.states import Mode, StageState, State, Status
from stepwatch.model.verdicts import CheckResult, Verdict
from stepwatch.model.words import NEEDS_REVIEW

_CHECK = Check("tests", "make test")
_PENDING = Call("next", "Bash", Action.COMMAND, "git push -f", command="git push -f")


def story(words):
    told = Story(Mode.WATCH if "watched" in words else Mode.RUN)
    for word in words.replace("watched", "").split():
        getattr(told, word)()
    return told


class Story:
    def __init__(self, mode):
        self.run = Run()
        self.now = 1000.0
        self._add(ev.RunStarted, mode, "claude-code", "/app")
        self._add(ev.ContractSet, Contract((_CHECK,)))
        self._add(ev.Checkpointed, Checkpoint("start", ""), Author.USER)
        self._add(ev.StatusChanged, Status(State.RUNNING))

    def _add(self, kind, *fields, **named):
        self.now += 1
        self.run.apply(kind(self.now, *fields, **named))

    def _status(self, **fields):
        self._add(ev.StatusChanged, replace(self.run.status, **fields))

    def _step(self, command, outcome=Outcome.OK, files=()):
        id = f"call {self.now}"
        before = self.run.checkpoint
        self._add(ev.CallStarted, Call(id, "Bash", Action.COMMAND, command, command, command))
        self._add(ev.CallEnded, id, outcome)
        if files:
            self._add(ev.Checkpointed, Checkpoint(f"tree {self.now}", ""), Author.STEP, files)
            self._changed_at = self.now
        self._add(ev.StepSaved, id, before if files else None, files)

    def _verdict(self, verdict, proof=None, findings=(), **result):
        self.is_being_checked()
        self._add(ev.FindingsMade, self._work, findings)
        if proof:
            self._add(ev.ProofWeighed, self._work, proof)
        self._add(ev.CheckEnded, self._work, CheckResult("tests", verdict, **result))
        self._add(ev.VerifyEnded, self._work)

    def _held_by(self, kind, message, **status):
        self._add(ev.Alarmed, Finding(kind, Level.HOLD, len(self.run.steps), message), holds=True)
        self._status(state=State.HELD, paused=True, rule=kind, **status)

    def edits(self):
        self._step(f"touch app{len(self.run.steps)}", files=(f"app{len(self.run.steps)}",))

    def edits_the_contract(self):
        self._step("touch stepwatch.toml", files=("stepwatch.toml",))

    def fails_a_lint(self):
        self._step("ruff check .", Outcome.FAILED)

    def reads_ten_files(self):
        for n in range(10):
            self._step(f"cat file{n}")

    def claims(self):
        self._add(ev.TurnEnded, "All tests pass.")
        self.idles()

    def idles(self):
        self._status(state=State.IDLE)

    def stops(self):
        self._add(ev.TurnEnded, "I had a look.")
        self.idles()

    def is_prompted(self):
        self._add(ev.Prompted, "Go on.")
        self._status(state=State.RUNNING)

    def is_silent(self):
        self.is_prompted()
        self.now += 3600

    def asks(self):
        self._status(state=State.WAITING, reason="asks for permission")

    def exits(self):
        self._add(ev.RunEnded, "the agent exited")

    def exits_unchecked(self):
        self._add(ev.RunEnded, NEEDS_REVIEW)

    def crashes(self):
        self._add(ev.RunEnded, "the agent crashed", failed=True)

    def is_being_checked(self):
        self._work = f"work {self.now}"
        self._add(
            ev.VerifyStarted,
            self._work,
            self.run.checkpoint.state,
            "now",
            (_CHECK,),
            baseline="HEAD",
        )

    def passes(self):
        self._verdict(Verdict.PASS)

    def passes_untested(self):
        proof = Proof(ProofStatus.UNTESTED, 1, 0, (UntestedLines("app.py", (2,)),))
        self._verdict(Verdict.PASS, proof, (Finding(UNTESTED, Level.WARN, 1, proof.clause),))

    def passes_partly(self):
        self._verdict(
            Verdict.PASS, Proof(ProofStatus.PARTLY, 2, 1, (UntestedLines("app.py", (2,)),))
        )

    def shows_an_early_red(self):
        self.is_being_checked()
        red = CheckResult("tests", Verdict.FAIL, is_new=True, partial=True)
        self._add(ev.CheckEnded, self._work, red)

    def is_no_worse(self):
        self._verdict(Verdict.NO_WORSE, failed=("test_old",), runner="runner", passed=3)

    def breaks(self):
        self._verdict(Verdict.FAIL, is_new=True, exit_code=1)

    def fails_as_before(self):
        self._verdict(Verdict.FAIL, cannot_compare=True, exit_code=1)

    def cannot_be_checked(self):
        self._verdict(Verdict.ERROR, cause="it timed out")

    def needs_review(self):
        self._verdict(Verdict.REVIEW, cause="a test was weakened")

    def is_searched(self):
        tree = self.run.checkpoint.state
        self._add(ev.BisectStarted, "search", tree, Symptom(_CHECK), self._changed_at)

    def is_traced(self):
        self.is_searched()
        step = self.run.steps[-1]
        self._add(
            ev.BisectEnded, "search", Culprit(Author.STEP, step.n, step.before, step.after, 0)
        )

    def is_warned(self):
        self._add(ev.Alarmed, Finding("odd", Level.WARN, len(self.run.steps), "that was odd"))

    def is_doubted(self):
        self._add(ev.Alarmed, Finding("odd", Level.WARN, None, "a process lives on"))

    def is_pausing(self):
        self._status(state=State.PAUSING, paused=True, reason="a call runs")

    def is_paused(self):
        self._status(state=State.HELD, paused=True, reason="you paused it")

    def has_a_pending_call(self):
        self._status(pending=(_PENDING,))

    def meets_a_gate(self):
        self._held_by("gate", "it would force a push", pending=(_PENDING,), question=_PENDING.id)

    def meets_a_limit(self):
        self._held_by("max_steps", "the agent has taken 1 step")

    def awaits_sign_off(self):
        self._held_by(SIGN_OFF, "the stage awaits your sign-off")

    def is_rolled_back(self):
        start = Point("the start", self.run.start, 0)
        self._add(ev.RollbackStarted, start, self.run.checkpoint, "saved")
        self._add(ev.RollbackEnded, self.run.start, ("app0",))
        self._status(state=State.HELD, paused=True)

    def has_silent_hooks(self):
        self._status(in_control=False)

    def awaits_restart(self):
        self._status(in_control=False, awaits_restart=True, reason="restart the agent")

    def cannot_have_hooks(self):
        self._status(approximate=True)

    def has_stages(self):
        self._add(ev.ContractSet, Contract((_CHECK,), stages=(Stage("one", "Do it."),)))

    def fails_the_stage(self):
        self._add(ev.StageChanged, 0, StageState.FAILED)

    def does_research(self):
        self._add(ev.ContractSet, Contract(profile_name="research"))
