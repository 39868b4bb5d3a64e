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
    IGNORED_KIND,
    all_values,
    assigned_values,
    copied_files,
    find_excerpts,
    find_in_patches,
    known_variables,
    revealing_lines,
    revealing_values,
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
_ATTRIBUTE_IN_CODE = re.compile(r"(?:process|import|self|this|os|cls|ctx|c|Deno|Rails)\.")
_INTO_ENV = re.compile(r"> ?(\.env[\w.]*)")
MAX_QUOTED_COMMAND = 1000
"""A finding or a reason for a hold may quote a command."""
_LOG = re.compile(r"\.(?:log|out)\Z")
_SCRIPT = re.compile(r"(?i)(?:\.(?:sh|bash|mk|ya?ml)|makefile|justfile)\Z")
_OUTPUT_FIELDS = "output", "lines"
_PRINTS_FILES = re.compile(
    r"cat|bat|tac|nl|head|tail|less|more|sort|uniq|cut|tr|rev|strings|base64|xxd|od|hexdump"
    r"|diff|sed|g?awk|[ef]?grep|rg|jq|yq|openssl"
)
_TAKES_A_PATTERN = re.compile(r"sed|g?awk|[ef]?grep|rg|jq|yq")


@dataclass(frozen=True)
class _FileUse:
    """The private files that a call names."""

    paths: tuple[str, ...]
    is_whole: bool
    """All that it read or wrote is of those files."""
    printed: str | None = None
    """A secret file that it prints, perhaps changed, among other output."""


class PrivateFiles:
    """Knows the content of a run's private files, and finds it in the run's texts."""

    def __init__(self, recording: Recording | None = None) -> None:
        self._run = recording.run if recording else Run()
        self.texts: defaultdict[str, list[str]] = defaultdict(list)
        """By path, each version that was saved."""
        self._unsaved: set[str] = set()
        self._secret: set[str] = set()
        self._values: dict[str, KnownValues] = {}
        self._uses: dict[Call, _FileUse] = {}
        if recording and recording.project:
            with closing(Objects(recording.project.store)) as objects:
                self._read_store(objects)
        self._by_name = {posixpath.basename(path): path for path in self.texts}

        self._variables: dict[tuple[str, str], str] = {}
        self._lines = KnownValues()
        self._name_sizes: dict[str, int] = {}

    def is_secret(self, path: str) -> bool:
        """Whether a file holds secrets: by its name, or as a copy or target of one that does."""
        return path in self._secret or is_secret_file(path)

    def learn_lines(self, text: str, path: str) -> None:
        """Notes a secret file's lines, since a call may print them and never name the file."""
        self._variables.update(dict.fromkeys(variables(text), path))
        for line, value_start in revealing_lines(text):
            self._lines.add(line, IGNORED_KIND, Reach.TEXT, path)
            self._name_sizes[line] = value_start

    def find(self, text: str, field: Field) -> Iterator[Hit]:
        """Finds what a call shows of the private files that it names, and secret files' lines."""
        if field.is_exact or field.name == "tool":
            return
        yield from (hit for _, hit in known_variables(text, self._variables))
        yield from find_excerpts(text, self.is_secret)
        for hit in self._lines.find(text, in_file=False):
            yield hit._replace(start=hit.start + self._name_sizes[text[hit.start : hit.end]])
        call = self._call_of(field)
        if call:
            yield from self._find_in_call(text, field, call)
        elif len(text) < MAX_QUOTED_COMMAND:
            target = _INTO_ENV.search(text)
            if target:
                yield from assigned_values(text[: target.start()], target[1])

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
        call = self._call_of(field)
        if not call:
            return None
        use = self._use_by(call)
        if use.is_whole and _is_content(call, field):
            return use.paths[0]
        return None

    def values_in(self, text: str, field: Field) -> Iterator[str]:
        """Yields the values of secret files that a text has among other things."""
        hits = [*find_excerpts(text, self.is_secret)]
        call = self._call_of(field)
        printed = self._printed_in(field)
        if printed:
            hits += assigned_values(text, printed)
        elif call and field.name == "command":
            for path in filter(is_env_file, self._use_by(call).paths):
                hits += assigned_values(text, path)
        return (text[hit.start : hit.end] for hit in hits)

    def _printed_in(self, field: Field) -> str | None:
        """Returns the path of a secret file whose content is part of this field."""
        call = self._call_of(field)
        if call and field.name in _OUTPUT_FIELDS and _is_content(call, field):
            return self._use_by(call).printed
        return None

    def _read_store(self, objects: Objects) -> None:
        """Reads each saved version of the run's ignored and secret files."""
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
            path = folder + path_text(name)
            if (path, entry) in seen:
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
        """Finds the values of the private files that a call names, in one of its fields."""
        use, is_output = self._use_by(call), field.name in _OUTPUT_FIELDS
        whole_file = self.content_of(field)
        if whole_file:
            spared: tuple[str, ...] = ()
            if call.action == Action.WRITE:  # The lines that name the file are not its content.
                spared = tuple(map(posixpath.basename, use.paths))
            yield from all_values(text, whole_file, spared)
            return
        printed = self._printed_in(field)
        if printed:
            yield from all_values(text, printed)
            return
        for path in use.paths:
            if is_env_file(path) or (self.is_secret(path) and not is_output):
                yield from assigned_values(text, path)
            is_copy_of_output = is_output and _LOG.search(path)  # As `tee` makes one.
            if path in self.texts and not is_copy_of_output:
                values = self._values_of(path)
                yield from values.find(text, in_file=False)
                yield from values.find_cut(text)

    def _call_of(self, field: Field) -> Call | None:
        """Returns the call that a field belongs to, as its input or its result."""
        for owner in field.owners:
            if isinstance(owner, Call):
                return owner
            if isinstance(owner, Step):
                return owner.call
            if isinstance(owner, CallEnded) and owner.id in self._run.by_call:
                return self._run.by_call[owner.id].call
        return None

    def _use_by(self, call: Call) -> _FileUse:
        """Returns which private files a call names, and what it does with them."""
        if call not in self._uses:
            self._uses[call] = self._find_use(call)
        return self._uses[call]

    def _find_use(self, call: Call) -> _FileUse:
        words = call.paths or _WORD.findall(call.command or _unknown_tools_input(call))
        found = {word: self._private_path(word, by_name=not call.paths) for word in words}
        paths = tuple(dict.fromkeys(filter(None, found.values())))
        if not paths:
            return _FileUse((), is_whole=False)
        printed = next(filter(self.is_secret, _printed_files(call)), None)
        other_words = [word for word, path in found.items() if not path]
        if call.command is None:
            reads_or_writes = bool(call.paths) and call.action in (Action.READ, Action.WRITE)
            return _FileUse(paths, reads_or_writes and not other_words, printed)
        may_name_other_files = "git" in words or any("." in word for word in other_words)
        if may_name_other_files or not _ONE_PIPE.fullmatch(call.command):
            return _FileUse(paths, False, printed)
        return _FileUse(paths, action_of(call) == Action.READ, printed)

    def _private_path(self, word: str, *, by_name: bool) -> str | None:
        """Returns the private file that a word names. In a command a file's name is enough."""
        path = posixpath.normpath(word).removeprefix(self._run.info.project.rstrip("/") + "/")
        if path in self.texts:
            return path
        if by_name and posixpath.basename(path) in self._by_name:
            return self._by_name[posixpath.basename(path)]
        parts = path.split("/", 20)
        folders = ("/".join(parts[: n + 1]) for n in range(len(parts)))
        if self._unsaved and not self._unsaved.isdisjoint(folders):
            return path
        is_word_in_code = by_name and (_ATTRIBUTE_IN_CODE.match(path) or path.isalpha())
        if self.is_secret(path) and not is_word_in_code:
            return path
        return None

    def _values_of(self, path: str) -> KnownValues:
        """Returns the values in all versions of a private file, ready to be searched for."""
        if path not in self._values:
            known = self._values[path] = KnownValues()
            for text in self.texts[path]:
                for value in revealing_values(text):
                    known.add(value, IGNORED_KIND, Reach.TEXT, path)
        return self._values[path]


def _has_own_settings(path: str) -> bool:
    """Whether a file is code, a script or a template, which is written and not copied."""
    is_script = _SCRIPT.search(path) is not None
    return is_script or is_template(path) or text_kind_of(path) == TextKind.CODE


def _unknown_tools_input(call: Call) -> str:
    """Returns the input of a tool that stepwatch does not know, since it may name a file."""
    if call.action == Action.COMMAND and call.command is None:
        return call.input
    return ""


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
            if _TAKES_A_PATTERN.fullmatch(program):
                operands = operands[1:]
            yield from operands
            # The parser keeps no redirection of the input.
            yield from re.findall(r"(?<!<)< *([^\s<>|;&()]+)", call.command)


def _prints_nothing(invocation: Invocation) -> bool:
    """Whether a program that can print a file is told to be quiet, or to write elsewhere."""
    is_redirected = any(operator in (">", ">>") for operator, _ in invocation.targets)
    is_quiet = any(word in ("-q", "--quiet") for word in invocation.words)
    edits_in_place = invocation.words[0] == "sed" and "-i" in invocation.words
    return is_redirected or is_quiet or edits_in_place


def _is_content(call: Call, field: Field) -> bool:
    """Whether a field holds what a call read or wrote, and no error or refusal."""
    if field.name not in _OUTPUT_FIELDS:
        return field.name == "input" and call.action == Action.WRITE
    outcome = next((o.outcome for o in field.owners if isinstance(o, CallEnded | Step)), None)
    if outcome == Outcome.FAILED:
        return call.action != Action.READ
    return outcome != Outcome.DENIED


def _checkpoints(run: Run) -> Iterator[Checkpoint]:
    """Yields every checkpoint that a run knows, some more than once."""
    yield from run.tree_history.checkpoints()
    yield from (point.checkpoint for point in run.names.values())
    yield from filter(None, [run.checkpoint])
