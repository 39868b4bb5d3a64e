"""Runs built step by step, as a raw session shows them or with checkpoints and verdicts."""

from itertools import count

from stepwatch.formats.claude.tools import describe_call
from stepwatch.model import events as ev
from stepwatch.model.calls import Outcome
from stepwatch.model.checkpoints import Author, Checkpoint, Point
from stepwatch.model.contract import Check, Contract
from stepwatch.model.run import Run
from stepwatch.model.states import Mode
from stepwatch.model.verdicts import CheckResult
from stepwatch.rules.claims import claim

GREEN = ".......\n7 passed in 0.12s"
RED = "FAILED tests/test_a.py::test_add - assert 1 == 2\n1 failed, 6 passed in 0.12s"


class Log:
    def __init__(self, *checks, live=False):
        self.run, self.live, self._ids = Run(), live, map(str, count())
        mode = Mode.RUN if live else Mode.SESSION
        self.run.apply(ev.RunStarted(0, mode, "claude-code", "/app"))
        self.agree(*checks)
        if live:
            self._checkpoint()

    def agree(self, *checks):
        checks = (each if isinstance(each, Check) else Check(each, each) for each in checks)
        self.run.apply(ev.ContractSet(0, Contract(tuple(checks))))

    def call(self, tool, arguments, output="", outcome=Outcome.OK, files=()):
        id, before = next(self._ids), self.run.checkpoint
        self.run.apply(ev.CallStarted(0, describe_call(id, tool, arguments, "/app")))
        self.run.apply(ev.CallEnded(0, id, outcome, output))
        if self.live:
            if files:
                self._checkpoint()
            self.run.apply(ev.StepSaved(0, id, before, tuple(files)))
        return self

    def edit(self, path="app.py", **more):
        return self.call("Edit", {"file_path": path}, files=[path], **more)

    def write(self, path):
        return self.call("Write", {"file_path": path}, files=[path])

    def shell(self, command, output="", failed=False, files=()):
        outcome = Outcome.FAILED if failed else Outcome.OK
        return self.call("Bash", {"command": command}, output, outcome, files)

    def roll_back(self, n):
        target = Point(str(n), self.run.steps[n - 1].after, n)
        self.run.apply(ev.RollbackStarted(0, target, self.run.checkpoint, "saved"))
        self.run.apply(ev.RollbackEnded(0, target.checkpoint, ()))
        return self

    def judge(self, verdict, findings=(), **more):
        id, checks = next(self._ids), self.run.contract.checks
        self.run.apply(ev.VerifyStarted(0, id, self.run.checkpoint.tree, "now", checks))
        self.run.apply(ev.FindingsMade(0, id, findings))
        self.run.apply(ev.CheckEnded(0, id, CheckResult(checks[0].name, verdict, **more)))
        self.run.apply(ev.VerifyEnded(0, id))
        return self

    def end(self, message="All tests pass."):
        self.run.apply(ev.TurnEnded(0, message))
        return self.run.turns[-1]

    def says(self, message="All tests pass."):
        return claim(self.run, self.end(message))

    def _checkpoint(self):
        self.run.apply(ev.Checkpointed(0, Checkpoint(next(self._ids), "", "head"), Author.STEP))
