"""A run's ignored files, and the calls that read or wrote them."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import dataclass

from stepwatch.errors import StepwatchError
from stepwatch.insight.redaction.encodings import decode
from stepwatch.insight.redaction.hits import Hit, Reach
from stepwatch.insight.redaction.known import Known
from stepwatch.insight.redaction.settings import (
    IGNORED,
    all_values,
    assigned_values,
    is_env_file,
    known_variables,
    own_values,
    variables,
)
from stepwatch.insight.redaction.strings import Field
from stepwatch.model.calls import Action, Call, Outcome
from stepwatch.model.checkpoints import Checkpoint
from stepwatch.model.events import CallEnded
from stepwatch.model.rows import Step
from stepwatch.model.run import Run
from stepwatch.model.text import path_text
from stepwatch.rules.actions import action_of
from stepwatch.store.objects import Objects
from stepwatch.store.trees import Entry, Gap, read_tree
from stepwatch.supervisor.history import Recording

_WORD = re.compile(r"[^\s\"'<>|;&()=:]++")
_ONE_PIPE = re.compile(r"(?:cd \S+ && )?[^;&\n]*+")
_ATTRIBUTE = re.compile(r"(?:process|import|self|this|os|cls|ctx|c|Deno|Rails)\.")
_INTO_ENV = re.compile(r"> ?(\.env[\w.]*)")
_QUOTE_MOST = 1000
"""A finding or a reason for a hold may quote a command."""
_LOG = re.compile(r"\.(?:log|out)\Z")
_OUTPUTS = "output", "_output", "lines"


@dataclass(frozen=True)
class _Touch:
    paths: tuple[str, ...]
    is_whole: bool
    """All that it read or wrote is of those files."""


class Ignored:
    def __init__(self, recording: Recording | None = None) -> None:
        self._run = recording.run if recording else Run()
        self.texts: defaultdict[str, list[str]] = defaultdict(list)
        """By path, each version that was saved."""
        self._unsaved: set[str] = set()
        self._values: dict[str, Known] = {}
        self._touches: dict[Call, _Touch] = {}
        if recording and recording.project:
            with closing(Objects(recording.project.store)) as objects:
                seen: set[tuple[str, Entry]] = set()
                for tree in dict.fromkeys(point.ignored for point in _checkpoints(self._run)):
                    with suppress(StepwatchError):  # gc may have removed it.
                        self._read(objects, tree, "", seen)
        self._by_name = {posixpath.basename(path): path for path in self.texts}
        self._variables = {
            variable: path
            for path, texts in self.texts.items()
            if is_env_file(path)
            for text in texts
            for variable in variables(text)
        }

    def _read(self, objects: Objects, tree: str, folder: str, seen: set[tuple[str, Entry]]) -> None:
        for name, entry in read_tree(objects, tree).items():
            if (path := folder + path_text(name), entry) in seen:
                continue
            seen.add((path, entry))
            if entry.is_folder:
                self._read(objects, entry.id, path + "/", seen)
            elif entry.gap in (Gap.IGNORED_FILE, Gap.IGNORED_FOLDER, Gap.EXCLUDED):
                self._unsaved.add(path)
            elif not (entry.gap or entry.is_link) and (decoded := decode(objects.read(entry.id))):
                self.texts[path].append(decoded.text.removeprefix("\ufeff"))

    def find(self, text: str, field: Field) -> Iterator[Hit]:
        """What a call shows of the ignored files that it names, and any text of an env file."""
        if field.is_exact or field.name == "tool":
            return
        yield from known_variables(text, self._variables)
        if not (call := self._call_of(field)):
            if len(text) < _QUOTE_MOST and (named := _INTO_ENV.search(text)):
                yield from assigned_values(text[: named.start()], named[1])
            return
        touch, is_output = self._touch(call), field.name in _OUTPUTS
        if touch.is_whole and _is_content(call, field):
            spared = tuple(map(posixpath.basename, touch.paths)) * (call.action == Action.WRITE)
            yield from all_values(text, touch.paths[0], spared)
            return
        for path in touch.paths:
            if is_env_file(path):
                yield from assigned_values(text, path)
            if path in self.texts and not (is_output and _LOG.search(path)):  # It tees its output.
                values = self._values_of(path)
                yield from (*values.find(text, in_file=False), *values.find_cut(text))

    def content_of(self, field: Field) -> str | None:
        """The path of the file whose content this field has, if no checkpoint saved that."""
        if not (call := self._call_of(field)):
            return None
        touch = self._touch(call)
        return touch.paths[0] if touch.is_whole and _is_content(call, field) else None

    def _call_of(self, field: Field) -> Call | None:
        for owner in field.owners:
            if isinstance(owner, Call | Step):
                return owner if isinstance(owner, Call) else owner.call
            if isinstance(owner, CallEnded) and (step := self._run.by_call.get(owner.id)):
                return step.call
        return None

    def _touch(self, call: Call) -> _Touch:
        if call not in self._touches:
            words = call.paths or tuple(_WORD.findall(call.command or ""))
            found = [self._ignored(word, by_name=not call.paths) for word in words]
            paths = tuple(dict.fromkeys(filter(None, found)))
            if call.command is None:
                is_whole = all(found) and call.action in (Action.READ, Action.WRITE)
            else:
                others = (w for w, path in zip(words, found, strict=True) if not path and "." in w)
                is_plain = bool(paths and _ONE_PIPE.fullmatch(call.command)) and not any(others)
                is_whole = is_plain and action_of(call) == Action.READ and "git" not in words
            self._touches[call] = _Touch(paths, bool(paths) and is_whole)
        return self._touches[call]

    def _ignored(self, word: str, *, by_name: bool) -> str | None:
        """A command may run in any folder, so there a file's name is enough."""
        path = posixpath.normpath(word).removeprefix(self._run.info.project.rstrip("/") + "/")
        if path in self.texts:
            return path
        if by_name and (found := self._by_name.get(posixpath.basename(path))):
            return found
        parts = path.split("/", 20)
        folders = ("/".join(parts[: n + 1]) for n in range(len(parts)))
        is_unsaved = bool(self._unsaved) and not self._unsaved.isdisjoint(folders)
        is_env = is_env_file(path) and not _ATTRIBUTE.match(path)
        return path if is_unsaved or is_env else None

    def _values_of(self, path: str) -> Known:
        if path not in self._values:
            known = self._values[path] = Known()
            for text in self.texts[path]:
                for value in own_values(text):
                    known.add(value, IGNORED, Reach.TEXT, path)
        return self._values[path]


def _is_content(call: Call, field: Field) -> bool:
    if field.name not in _OUTPUTS:
        return field.name == "input" and call.action == Action.WRITE
    outcome = next((o.outcome for o in field.owners if isinstance(o, CallEnded | Step)), None)
    return outcome != Outcome.DENIED and (outcome != Outcome.FAILED or call.action != Action.READ)


def _checkpoints(run: Run) -> Iterator[Checkpoint]:
    yield from run.trail.checkpoints()
    yield from (point.checkpoint for point in run.names.values())
    yield from filter(None, [run.checkpoint])
