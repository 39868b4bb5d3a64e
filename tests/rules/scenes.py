"""A run whose trees follow from its files, and whose alarms are asked for after every event."""

from stepwatch.formats.claude.tools import describe_call
from stepwatch.model import events as ev
from stepwatch.model.calls import MAIN, Outcome
from stepwatch.model.checkpoints import Author, Checkpoint, Point
from stepwatch.model.diffs import Change, FileDiff, Hunk
from stepwatch.model.run import Run
from stepwatch.model.states import Mode
from stepwatch.rules.alarms import alarms


class Scene:
    def __init__(self, *, live):
        self.run, self.live, self.events, self.now = Run(), live, [], 1000.0
        self.files = {"app.py": "a = 0"}
        mode = Mode.RUN if live else Mode.SESSION
        self.apply(ev.RunStarted(self.now, mode, "claude-code", "/app"))
        if live:
            self._checkpoint()

    def apply(self, event):
        self.events.append(event)
        self.run.apply(event)
        alarms(self.run)
        return self

    def said(self, *kinds):
        """They must be the same for the journal read at once."""
        found = alarms(self.run)
        assert found == alarms(Run.of(self.events))
        return [(each.level, each.step) for each in found if each.kind in kinds or not kinds]

    def start(self, tool, arguments, agent=MAIN, batch=""):
        id = f"call {len(self.events)}"
        call = describe_call(id, tool, arguments, "/app", agent)
        self.apply(ev.CallStarted(self.now, call, batch))
        return id

    def finish(self, id, output="", outcome=Outcome.OK, writes=None, logged=()):
        before, writes = self.run.checkpoint, writes or {}
        changed = tuple(path for path, text in writes.items() if self.files.get(path) != text)
        self.files |= writes
        self.apply(ev.CallEnded(self.now, id, outcome, output, () if self.live else logged))
        if self.live:
            self._checkpoint()
            self.apply(ev.StepSaved(self.now, id, before if changed else None, changed))
        return self

    def call(self, tool, arguments, output="", outcome=Outcome.OK, agent=MAIN, **more):
        return self.finish(self.start(tool, arguments, agent), output, outcome, **more)

    def shell(self, command, output="", failed=False, writes=None):
        outcome = Outcome.FAILED if failed else Outcome.OK
        return self.call("Bash", {"command": command}, output, outcome, writes=writes)

    def read(self, path="app.py", **more):
        return self.call("Read", {"file_path": path, **more}, self.files.get(path, ""))

    def edit(self, text, path="app.py"):
        old = self.files.get(path) or ""
        diff = FileDiff(path, Change.MODIFIED, (Hunk(1, 1, (f"-{old}", f"+{text}")),))
        arguments = {"file_path": path, "old_string": old, "new_string": text}
        return self.call("Edit", arguments, writes={path: text}, logged=(diff,))

    def write(self, path, text):
        return self.shell(f"cat > {path} <<'EOF'\n{text}\nEOF", writes={path: text})

    def roll_back(self, n):
        target = Point(str(n), self.run.steps[n - 1].after, n)
        self.apply(ev.RollbackStarted(self.now, target, self.run.checkpoint, "saved"))
        return self.apply(ev.RollbackEnded(self.now, target.checkpoint, ()))

    def _checkpoint(self):
        tree = repr(sorted(item for item in self.files.items() if item[1] is not None))
        self.apply(ev.Checkpointed(self.now, Checkpoint(tree, ""), Author.STEP))
