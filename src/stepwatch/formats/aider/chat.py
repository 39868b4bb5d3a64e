"""The entries of Aider's history as events. It has no exit codes, and one time for a run."""

import re
from collections import Counter
from collections.abc import Iterator

from stepwatch.formats import model_api, untyped
from stepwatch.formats.aider.entries import EntryKind, HistoryEntry
from stepwatch.formats.aider.reply import Edit, Reply, diff_of, read_reply
from stepwatch.formats.appended import RunStart
from stepwatch.formats.calls import make_call, relative_path
from stepwatch.model import events as ev
from stepwatch.model.calls import Action, Outcome
from stepwatch.model.text import clip, one_line

_COUNT = r"(\d[\d,]{0,12}(?:\.\d{1,3})?)([kM]?)"
_TOKENS = re.compile(
    rf"(?:Tokens: )?{_COUNT} (?:sent|prompt tokens),(?:.*?,)?? {_COUNT} (?:received|completion)"
)
_SCALES = {"": 1, "k": 10**3, "M": 10**6}
_MODEL = re.compile(r"(Main model|Editor model|Models?): ([^\s,]*)")
_ASKS = re.compile(r"/(?:ask|code|architect|context|help)\s+")
_RUNS = re.compile(r"!|/(run|test|git)(?:\s+|$)")
_EDITED = re.compile(
    r"(Applied edit|Skipping edits|Did not apply edit) to (.+?)"
    r"(?: \(--dry-run\)| that matches gitignore spec\.)?$"
)
_CREATES = re.compile(
    r"Create new file\?|Allow creation of new file (.+?)\?|Creating empty file (.+)"
)
_MALFORMED = "The LLM did not conform to the edit format", "Malformed response #"
_NO_MATCH = re.compile(
    r"match lines in (.+)|^(.+) (?:does not contain lines|contains multiple)", re.M
)
_ADDED = re.compile(r"Added \d+ lines? of output to the chat")
_ABOUT_OUTPUT = re.compile(r"Add .*output to the chat\?")
_INSTRUCTIONS = re.compile(r"(?i)y/n/instructions[])]:? (?![yn]$|yes$|no$)(.+)")


class AiderChat:
    def __init__(self, cwd: str | None) -> None:
        self._cwd, self._start, self._at = cwd, RunStart("", cwd), 0.0
        self._ids = Counter[str]()
        self._model, self._whole_files = "", False
        self._reply, self._created = Reply(), set[str]()
        self._before = ""
        self._closing: str | None = None
        self._asked = ""
        self._notes: list[str] = []
        """What Aider has printed since the last thing that it was known to mean."""
        self._approved: str | None = None
        """Commands that the user has allowed; empty once Aider has named one as running."""
        self._malformed = self._interrupted = False
        self._running: tuple[str, bool] | None = None
        """The user's own command, and whether it is a test whose failure goes to the model."""

    def read(self, entry: HistoryEntry) -> Iterator[ev.Event | RunStart]:
        if entry.kind == EntryKind.START:
            yield from self.end_turn()
            self._start, self._at = RunStart(entry.text, self._cwd), untyped.seconds(entry.text)
            self._reply, self._model, self._whole_files, self._asked = Reply(), "", False, ""
            yield self._start
            return
        if not self._start.key:  # An excerpt.
            self._start.key = "excerpt"
            yield self._start
        if entry.kind == EntryKind.MODEL:
            yield from self._model_reply(entry.text)
        elif entry.kind == EntryKind.AIDER:
            yield from self._aider_message(entry.text)
        elif not _is_echoed_answer(entry.text):
            yield from self.end_turn()
            yield from self._user(entry.text.strip())

    def _model_reply(self, text: str) -> Iterator[ev.Event]:
        yield from self._end_pending(answered=True)
        yield from model_api.said_events(self._at, self._closing or "")
        self._reply, self._created = read_reply(text, self._whole_files), set()
        self._before, self._closing, self._asked = self._reply.before, self._reply.after, ""
        # The model is named here, since older versions print no count of tokens after a reply.
        yield from model_api.token_events(self._at, self._id("reply", text), (0, 0), self._model)
        yield from model_api.said_events(self._at, self._reply.before)
        if self._interrupted:
            yield from model_api.said_events(self._at, self._closing)
            yield ev.TurnEnded(self._at, interrupted=True)
            self._closing, self._interrupted = None, False

    def end_turn(self, final: bool = False) -> Iterator[ev.Event]:
        yield from self._end_pending(cut_short=final)
        if self._closing is not None:
            # It has no turn of its own after its edits, so its words before them count too.
            yield from model_api.said_events(self._at, self._closing)
            words = f"{self._before}\n\n{self._closing}".strip()
            yield ev.TurnEnded(self._at, clip(words), has_rows=True)
        self._closing, self._interrupted = None, False

    def _id(self, *content: str) -> str:
        """Makes an id from content too, since places shift once the history has been cut short."""
        key = f"{self._start.key} {model_api.content_id(*content)}"
        self._ids[key] += 1
        return f"{key} {self._ids[key]}"

    def _user(self, text: str) -> Iterator[ev.Event]:
        """Reads what the user typed: a command to run, or a prompt."""
        runs = _RUNS.match(text)
        if runs:
            command = text[runs.end() :].strip()
            if runs[1] == "git":
                command = f"git {command}"
            self._running = self._id(command), runs[1] == "test" and bool(command)
            yield self._shell(self._running[0], command)
            return
        asks = _ASKS.match(text)
        if asks:
            text = text[asks.end() :]
        elif text.startswith(("/", "<blank>")):
            return
        if text not in ("", self._asked):  # `/ask` saves its question twice.
            yield ev.Prompted(self._at, clip(text))
        self._asked = text if asks else ""

    def _aider_message(self, text: str) -> Iterator[ev.Event]:
        """Reads what Aider printed."""
        tokens = _TOKENS.match(text)
        if tokens:
            used = _scaled(tokens[1], tokens[2]), _scaled(tokens[3], tokens[4])
            yield from self._end_pending(answered=True)
            yield from model_api.token_events(self._at, self._id(text), used)
        elif text.startswith("^C"):  # If it cuts a reply short, that is saved after it.
            self._interrupted = True
            yield from self._end_pending(cut_short=True)
        elif self._running:
            self._notes.append(text)
        else:
            yield from self._step_message(text)

    def _step_message(self, text: str) -> Iterator[ev.Event]:
        """Reads a message on an edit or a command, and passes any other on."""
        previous = self._notes[-1] if self._notes else ""
        edited, created = _EDITED.match(text), _CREATES.match(text)
        if edited:
            yield from self._end_pending()
            verb, name = edited.groups()
            outcome = Outcome.OK if verb == "Applied edit" else Outcome.DENIED
            yield from self._edit(name, self._reply.edits_of(name), outcome)
            self._reply.edits = [edit for edit in self._reply.edits if edit.path != name]
        elif created:
            self._created.add(untyped.string(*created.groups(), previous))
        elif text.startswith(_MALFORMED):
            yield from self._end_pending()
            self._malformed = True
        elif text.startswith("Run shell command"):
            yield from self._end_pending()
            if text.lower().endswith((" y", " yes", " a", "]", ":")):
                self._approved = previous
            elif previous:
                yield from self._command(previous, Outcome.DENIED)
        elif text.startswith("Running ") and self._approved is not None:
            self._notes, self._approved = [], ""
            yield from self._command(text.removeprefix("Running ").strip(), Outcome.UNKNOWN)
        elif text.startswith(("Attempt to fix lint errors", "Attempt to fix test errors")):
            yield from self._check_failed("lint" if "lint" in text else "test")
        else:
            yield from self._session_message(text)

    def _session_message(self, text: str) -> Iterator[ev.Event]:
        """Reads a message on the session as a whole, and keeps an unknown one as a note."""
        model = _MODEL.match(text)
        if model:
            if model[1] != "Editor model":
                self._model = model_api.model_name(model[2])
            self._whole_files = "whole edit format" in text or " edit format" not in text
        elif text.startswith("Removed: "):
            yield ev.Noticed(self._at, f"undid commit {one_line(text.removeprefix('Removed: '))}")
        elif text == "Finished summarizing chat history.":
            yield ev.Compacted(self._at)
        elif text.startswith("Git working dir: "):
            self._start.cwd = text.partition(": ")[2]
        elif text.startswith(("Commit ", "You can use /undo")):
            yield from self._end_pending()
        elif text.startswith(("litellm.", "Unexpected error:")):
            yield ev.Noticed(self._at, one_line(text))
        else:
            self._notes.append(text)

    def _end_pending(self, answered: bool = False, cut_short: bool = False) -> Iterator[ev.Event]:
        """Ends what was waiting for the rest of Aider's lines."""
        notes, self._notes = self._notes, []
        if self._running:
            yield from self._end_command(*self._running, notes, answered, cut_short)
        elif self._malformed:
            yield from self._failed_edits("\n".join(n for n in notes if not n.startswith("https:")))
        elif self._approved:
            yield from self._command(self._approved, Outcome.UNKNOWN)
        self._running, self._malformed, self._approved = None, False, None

    def _end_command(
        self, id: str, is_test: bool, notes: list[str], answered: bool, cut_short: bool
    ) -> Iterator[ev.Event]:
        """Ends the user's own command. A test failed if its output went to the model."""
        asked = next((n for n, note in enumerate(notes) if _ABOUT_OUTPUT.match(note)), len(notes))
        printed = [note for note in notes[:asked] if not _ADDED.match(note)]
        output = "\n".join(printed)
        if printed and "\n" in printed[0]:  # Some versions save it whole, and then line by line.
            output = printed[0]
        outcome = Outcome.UNKNOWN
        if is_test:
            if answered or any(map(_ADDED.match, notes)):
                outcome = Outcome.FAILED
            elif not cut_short and output == "".join(printed):
                outcome = Outcome.OK
        yield ev.CallEnded(self._at, id, outcome, clip(output))
        if asked < len(notes):
            instructions = _INSTRUCTIONS.search(notes[asked])
            if instructions:
                yield ev.Prompted(self._at, clip(instructions[1].strip()))

    def _failed_edits(self, error: str) -> Iterator[ev.Event]:
        """Yields the edits of a reply that went wrong. Aider names only those that failed."""
        edits, packed = self._reply.edits, "".join(error.split())
        named = [found[1] or found[2] for found in _NO_MATCH.finditer(error)]
        if "applied successfully" in error:
            kept = [
                e for e in edits if "".join(f"SEARCH{e.old}======={e.new}>".split()) not in packed
            ]
            for path in dict.fromkeys(edit.path for edit in kept if edit.path):
                yield from self._edit(path, [e for e in kept if e.path == path], Outcome.OK)
        paths = [*dict.fromkeys(named or [edit.path for edit in edits if edit.path])]
        for path in paths:
            yield from self._edit(path.strip(), self._reply.edits_of(path), Outcome.FAILED, error)
        if not paths:
            yield ev.Noticed(self._at, "Aider could not read the model's edit")

    def _check_failed(self, kind: str) -> Iterator[ev.Event]:
        """Yields a check that Aider ran by itself. Only those that fail leave a trace."""
        output = "\n".join(self._notes)
        self._notes = []
        found = re.search(r"(?m)^## Running: (.+)", output)
        id = self._id(output)
        yield self._shell(id, found[1].strip() if found else "", kind)
        yield ev.CallEnded(self._at, id, Outcome.FAILED, clip(output))

    def _shell(self, id: str, command: str, kind: str = "test") -> ev.CallStarted:
        arguments, target = {"command": command}, command or f"the {kind} command"
        call = make_call(
            id, "run", Action.COMMAND, arguments, "", target=target, command=command or None
        )
        return ev.CallStarted(self._at, call)

    def _command(self, command: str, outcome: Outcome) -> Iterator[ev.Event]:
        id = self._id(command)
        yield self._shell(id, command)
        yield ev.CallEnded(self._at, id, outcome)

    def _edit(
        self, name: str, edits: list[Edit], outcome: Outcome, output: str = ""
    ) -> Iterator[ev.Event]:
        id = self._id(name, *(edit.new for edit in edits))
        path = relative_path(name, self._start.cwd or "")
        asked = [{"search": e.old or "", "replace": e.new} for e in edits if not e.diff]
        arguments = {"path": path, "edits": asked}
        yield ev.CallStarted(
            self._at, make_call(id, "edit", Action.WRITE, arguments, "", paths=[path])
        )
        diffs = (diff_of(path, edits, name in self._created),) if outcome == Outcome.OK else ()
        yield ev.CallEnded(self._at, id, outcome, clip(output), diffs)


def _is_echoed_answer(text: str) -> bool:
    """Whether this is an answer to a group of questions, which is saved as if it were typed."""
    return "? (Y)es/(N)o" in text and "\n" not in text


def _scaled(number: str, unit: str) -> int:
    """Reads a count such as `1,234` or `2.5k`."""
    return round(float(number.replace(",", "")) * _SCALES[unit])
