"""A run's private files, which are the ignored and the secret ones, and what calls show of them."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import dataclass

from stepwatch.errors import StepwatchError
from stepwatch.model.calls import Action, Call, Outcome
from stepwatch.model.checkpoints import Checkpoint
from stepwatch.model.events import CallEnded
from stepwatch.model.rows import Step
from stepwatch.model.run import Run
from stepwatch.model.text import path_text
from stepwatch.runs.recordings import Recording
from stepwatch.sharing.redaction.encodings import decode
from stepwatch.sharing.redaction.fields import Field
from stepwatch.sharing.redaction.hits import Hit, Reach
from stepwatch.sharing.redaction.known_values import KnownValues
from stepwatch.sharing.redaction.names import kind_of_name
from stepwatch.sharing.redaction.private_values import (
    IGNORED,
    all_values,
    assigned_values,
    copied_files,
    find_excerpts,
    find_in_patches,
    known_variables,
    own_values,
    telling_lines,
    variables,
)
from stepwatch.sharing.redaction.scan import TextKind, text_kind_of
from stepwatch.sharing.redaction.secret_files import (
    is_env_file,
    is_secret_file,
    is_template,
    secret_files,
)
from stepwatch.sharing.redaction.values import Grade, grade, is_plain_name
from stepwatch.shell.actions import action_of
from stepwatch.shell.line import Invocation, read_line
from stepwatch.store.objects import Objects
from stepwatch.store.trees import Gap, TreeEntry, read_tree

_WORD = re.compile(r"[^\s\"'<>|;&()=:]++")
_ONE_PIPE = re.compile(r"(?:cd \S+ && )?[^;&\n]*+")
_ATTRIBUTE = re.compile(r"(?:process|import|self|this|os|cls|ctx|c|Deno|Rails)\.")
_INTO_ENV = re.compile(r"> ?(\.env[\w.]*)")
_QUOTE_MOST = 1000
"""A finding or a reason for a hold may quote a command."""
_LOG = re.compile(r"\.(?:log|out)\Z")
_SCRIPT = re.compile(r"(?i)(?:\.(?:sh|bash|mk|ya?ml)|makefile|justfile)\Z")
_OUTPUTS = "output", "_output", "lines"
_PRINTS_FILES = re.compile(
    r"cat|bat|tac|nl|head|tail|less|more|sort|uniq|cut|tr|rev|strings|base64|xxd|od|hexdump"
    r"|diff|sed|g?awk|[ef]?grep|rg|jq|yq|openssl"
)
_TAKES_A_PATTERN = re.compile(r"sed|g?awk|[ef]?grep|rg|jq|yq")


@dataclass(frozen=True)
class _Touch:
    """The private files that a call names."""

    paths: tuple[str, ...]
    is_whole: bool
    """All that it read or wrote is of those files."""
    printed: str | None = None
    """A secret file that it prints, perhaps changed, among other output."""


class PrivateFiles:
    def __init__(self, recording: Recording | None = None) -> None:
        self._run = recording.run if recording else Run()
        self.texts: defaultdict[str, list[str]] = defaultdict(list)
        """By path, each version that was saved."""
        self._unsaved: set[str] = set()
        self._secret: set[str] = set()
        self._values: dict[str, KnownValues] = {}
        self._touches: dict[Call, _Touch] = {}
        if recording and recording.project:
            with closing(Objects(recording.project.store)) as objects:
                self._read_store(objects)
        self._by_name = {posixpath.basename(path): path for path in self.texts}

        self._variables: dict[tuple[str, str], str] = {}
        self._lines = KnownValues()
        self._name_sizes: dict[str, int] = {}

    def is_secret(self, path: str) -> bool:
        return path in self._secret or is_secret_file(path)

    def learn_lines(self, text: str, path: str) -> None:
        """Notes a secret file's lines, since a call may print them and never name the file."""
        self._variables.update(dict.fromkeys(variables(text), path))
        for line, value_start in telling_lines(text):
            self._lines.add(line, IGNORED, Reach.TEXT, path)
            self._name_sizes[line] = value_start

    def find(self, text: str, field: Field) -> Iterator[Hit]:
        """Finds what a call shows of the private files that it names, and secret files' lines."""
        if field.is_exact or field.name == "tool":
            return
        yield from (hit for _, hit in known_variables(text, self._variables))
        yield from find_excerpts(text, self.is_secret)
        for hit in self._lines.find(text, in_file=False):
            yield hit._replace(start=hit.start + self._name_sizes[text[hit.start : hit.end]])
        if call := self._call_of(field):
            yield from self._find_in_call(text, field, call)
        elif len(text) < _QUOTE_MOST and (named := _INTO_ENV.search(text)):
            yield from assigned_values(text[: named.start()], named[1])

    def find_in_file(self, text: str, path: str) -> Iterator[Hit]:
        """Finds the lines of a secret file that were copied into one of the project's own.

        A project often has a harmless setting in both places. It stays, unless the file is a copy.
        """
        yield from find_in_patches(text, self.is_secret)
        found = [*known_variables(text, self._variables)]
        copied: set[str] = set()
        if found and not _has_own_settings(path):
            copied = copied_files(text, self._variables)
        # An env file starts as a copy of its template, so the two share their plain values.
        least = Grade.MIXED if is_template(path) else Grade.WORDS
        for name, hit in found:
            value = text[hit.start : hit.end]
            is_harmless = is_plain_name(value) and not kind_of_name(name)
            if grade(value) >= least and (hit.part_of in copied or not is_harmless):
                yield hit

    def content_of(self, field: Field) -> str | None:
        """Returns the path of the private file whose content this field has, and nothing else."""
        if not (call := self._call_of(field)):
            return None
        touch = self._touch(call)
        return touch.paths[0] if touch.is_whole and _is_content(call, field) else None

    def values_in(self, text: str, field: Field) -> Iterator[str]:
        """Yields the values of secret files that a text has among other things."""
        hits = [*find_excerpts(text, self.is_secret)]
        call = self._call_of(field)
        if path := self._printed_in(field):
            hits += assigned_values(text, path)
        elif call and field.name == "command":
            for path in filter(is_env_file, self._touch(call).paths):
                hits += assigned_values(text, path)
        return (text[hit.start : hit.end] for hit in hits)

    def _printed_in(self, field: Field) -> str | None:
        """Returns the path of a secret file whose content is part of this field."""
        call = self._call_of(field)
        if call and field.name in _OUTPUTS and _is_content(call, field):
            return self._touch(call).printed
        return None

    def _read_store(self, objects: Objects) -> None:
        checkpoints = list(dict.fromkeys(_checkpoints(self._run)))
        seen: set[tuple[str, TreeEntry]] = set()
        for tree in dict.fromkeys(point.ignored for point in checkpoints):
            with suppress(StepwatchError):  # gc may have removed it.
                self._read_ignored(objects, tree, "", seen)
        for name, ids in secret_files(objects, checkpoints).items():
            self._secret.add(path_text(name))
            for id in dict.fromkeys(ids):
                with suppress(StepwatchError):
                    self._add_text(path_text(name), objects.read(id))

    def _read_ignored(
        self, objects: Objects, tree: str, folder: str, seen: set[tuple[str, TreeEntry]]
    ) -> None:
        for name, entry in read_tree(objects, tree).items():
            if (path := folder + path_text(name), entry) in seen:
                continue
            seen.add((path, entry))
            if entry.is_folder:
                self._read_ignored(objects, entry.id, path + "/", seen)
            elif entry.gap in (Gap.IGNORED_FILE, Gap.IGNORED_FOLDER, Gap.EXCLUDED):
                self._unsaved.add(path)
            elif not (entry.gap or entry.is_link):
                self._add_text(path, objects.read(entry.id))

    def _add_text(self, path: str, data: bytes) -> None:
        if decoded := decode(data):
            self.texts[path].append(re.sub(r"\r\n?", "\n", decoded.text.removeprefix("\ufeff")))

    def _find_in_call(self, text: str, field: Field, call: Call) -> Iterator[Hit]:
        touch, is_output = self._touch(call), field.name in _OUTPUTS
        if path := self.content_of(field):
            spared = tuple(map(posixpath.basename, touch.paths)) * (call.action == Action.WRITE)
            yield from all_values(text, path, spared)
            return
        if path := self._printed_in(field):
            yield from all_values(text, path)
            return
        for path in touch.paths:
            if is_env_file(path) or (self.is_secret(path) and not is_output):
                yield from assigned_values(text, path)
            if path in self.texts and not (is_output and _LOG.search(path)):  # It tees its output.
                values = self._values_of(path)
                yield from (*values.find(text, in_file=False), *values.find_cut(text))

    def _call_of(self, field: Field) -> Call | None:
        for owner in field.owners:
            if isinstance(owner, Call | Step):
                return owner if isinstance(owner, Call) else owner.call
            if isinstance(owner, CallEnded) and (step := self._run.by_call.get(owner.id)):
                return step.call
        return None

    def _touch(self, call: Call) -> _Touch:
        if call not in self._touches:
            words = call.paths or tuple(_WORD.findall(call.command or _unknown_tools_input(call)))
            found = [self._private_path(word, by_name=not call.paths) for word in words]
            paths = tuple(dict.fromkeys(filter(None, found)))
            if call.command is None:
                is_whole = (
                    bool(call.paths) and all(found) and call.action in (Action.READ, Action.WRITE)
                )
            else:
                others = (w for w, path in zip(words, found, strict=True) if not path and "." in w)
                is_plain = bool(paths and _ONE_PIPE.fullmatch(call.command)) and not any(others)
                is_whole = is_plain and action_of(call) == Action.READ and "git" not in words
            printed = next(filter(self.is_secret, _printed_files(call)), None) if paths else None
            self._touches[call] = _Touch(paths, bool(paths) and is_whole, printed)
        return self._touches[call]

    def _private_path(self, word: str, *, by_name: bool) -> str | None:
        """Returns the private file that a word names. In a command a file's name is enough."""
        path = posixpath.normpath(word).removeprefix(self._run.info.project.rstrip("/") + "/")
        if path in self.texts:
            return path
        if by_name and (found := self._by_name.get(posixpath.basename(path))):
            return found
        parts = path.split("/", 20)
        folders = ("/".join(parts[: n + 1]) for n in range(len(parts)))
        is_unsaved = bool(self._unsaved) and not self._unsaved.isdisjoint(folders)
        is_word_in_code = by_name and (_ATTRIBUTE.match(path) or path.isalpha())
        is_secret = self.is_secret(path) and not is_word_in_code
        return path if is_unsaved or is_secret else None

    def _values_of(self, path: str) -> KnownValues:
        if path not in self._values:
            known = self._values[path] = KnownValues()
            for text in self.texts[path]:
                for value in own_values(text):
                    known.add(value, IGNORED, Reach.TEXT, path)
        return self._values[path]


def _has_own_settings(path: str) -> bool:
    """Whether a file is code, a script or a template, which is written and not copied."""
    is_script = _SCRIPT.search(path) is not None
    return is_script or is_template(path) or text_kind_of(path) == TextKind.CODE


def _unknown_tools_input(call: Call) -> str:
    """Returns the input of a tool that stepwatch does not know, since it may name a file."""
    return call.input if call.action == Action.COMMAND and call.command is None else ""


def _printed_files(call: Call) -> Iterator[str]:
    """Yields the files whose content may be in a call's output."""
    if call.command is None:
        if call.action in (Action.READ, Action.SEARCH):
            yield from call.paths
        yield from _WORD.findall(_unknown_tools_input(call))
        return
    for invocation in read_line(call.command).invocations:
        if not invocation.words:
            continue
        program = posixpath.basename(invocation.words[0])
        operands = [word for word in invocation.words[1:] if not word.startswith("-")]
        if program == "git" and operands[:1] in (["show"], ["blame"], ["cat-file"]):
            yield from (word.rpartition(":")[2] for word in operands)
        elif _PRINTS_FILES.fullmatch(program) and not _prints_nothing(invocation):
            yield from operands[1:] if _TAKES_A_PATTERN.fullmatch(program) else operands
            # The parser keeps no redirection of the input.
            yield from re.findall(r"(?<!<)< *([^\s<>|;&()]+)", call.command)


def _prints_nothing(invocation: Invocation) -> bool:
    is_redirected = any(operator in (">", ">>") for operator, _ in invocation.targets)
    is_quiet = any(word in ("-q", "--quiet") for word in invocation.words)
    edits_in_place = invocation.words[0] == "sed" and "-i" in invocation.words
    return is_redirected or is_quiet or edits_in_place


def _is_content(call: Call, field: Field) -> bool:
    if field.name not in _OUTPUTS:
        return field.name == "input" and call.action == Action.WRITE
    outcome = next((o.outcome for o in field.owners if isinstance(o, CallEnded | Step)), None)
    return outcome != Outcome.DENIED and (outcome != Outcome.FAILED or call.action != Action.READ)


def _checkpoints(run: Run) -> Iterator[Checkpoint]:
    yield from run.tree_history.checkpoints()
    yield from (point.checkpoint for point in run.names.values())
    yield from filter(None, [run.checkpoint])
