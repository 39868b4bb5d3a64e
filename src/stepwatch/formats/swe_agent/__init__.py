"""SWE-agent's trajectory: its actions as typed, with no exit codes or times."""

import posixpath
import re
import shlex
from collections.abc import Iterator
from pathlib import Path

from stepwatch.errors import StepwatchError
from stepwatch.formats import file_diffs, model_api
from stepwatch.formats.calls import make_call
from stepwatch.formats.document import FileHead, read_json
from stepwatch.formats.harness_text import task_of
from stepwatch.formats.json_keys import has_keys
from stepwatch.formats.model_api import content_text
from stepwatch.formats.named_tools import asked_diff, named_call, tool_failed
from stepwatch.formats.patch_text import git_diffs
from stepwatch.formats.reader import Format, RereadingReader
from stepwatch.formats.traits import AgentTraits, ShellFolder
from stepwatch.formats.untyped import Fields, count, fields, items, string
from stepwatch.model import events as ev
from stepwatch.model.calls import Action, Call, Outcome
from stepwatch.model.diffs import FileDiff
from stepwatch.model.text import clip, one_line

_TOOLS = {
    # Its own commands, and their arguments in order. All else goes to the shell.
    "str_replace_editor": ("command", "path"),
    "open": ("path", "line"),
    "create": ("path",),
    "filemap": ("path",),
    "edit": ("old_str", "new_str", "replace_all"),
    "insert": ("new_str", "line"),
    "append": (),
    "goto": ("line",),
    "scroll_up": (),
    "scroll_down": (),
    "find_file": ("file_name", "path"),
    "search_dir": ("search_term", "path"),
    "search_file": ("search_term", "path"),
    "submit": (),
}
_LINE_EDIT = re.compile(r"edit\s+(\d+[: ]\d+)|(?:edit|insert|append).*(?=\n(?s:.*)end_of_\w+$)")
_FAILED = re.compile(
    r"\s*(?:Your proposed edit has introduced|Your edit was not applied|No file open|Usage: "
    r"|(?:File|Directory) \S+ not found|Warning: File \S+ already exists"
    r"|Found more than one occurrence|The search and replace strings are the same)"
)
_SHELL_FAILED = re.compile(
    r"\s*(?:EXECUTION TIMED OUT|COMMAND FAILED TO EXECUTE|Your bash command contained syntax errors"
    r"|The command (?s:.*) was cancelled because it took more than)"
)
_BLOCKED = re.compile(r"Operation '.*' is not supported by this environment")
_MAX_SPLIT_LENGTH = 200_000
"""Characters of an action that is taken apart: `shlex` is slow."""


class SweAgentReader(RereadingReader):
    format = "swe-agent"

    def __init__(self, path: Path, attempt: int = 0) -> None:
        super().__init__(path)
        self._attempt = attempt

    def events(self, *, final: bool) -> Iterator[ev.Event]:
        for run in _attempts(read_json(self.path))[self._attempt :][:1]:
            yield from self._run(fields(run))

    def _run(self, run: Fields) -> Iterator[ev.Event]:
        steps, info = items(run.get("trajectory")), fields(run, "info")
        self.cwd = string(*(_state(step).get("working_dir") for step in steps)) or None
        task = _task(run)
        if task:
            yield ev.Prompted(0, clip(task))
        task_id = model_api.content_id(task)
        yield from _step_events(steps, info, task_id, string(self.cwd))
        stats = fields(info, "model_stats")
        used = count(stats.get("tokens_sent")), count(stats.get("tokens_received"))
        model = model_api.model_name(fields(_config(run), "agent", "model").get("name"))
        yield from model_api.token_events(0, task_id, used, model)
        status = string(info.get("exit_status"))
        if status == "submitted":
            last_step = fields(steps[-1]) if steps else {}
            yield ev.TurnEnded(0, clip(string(last_step.get("thought")).strip()))
        elif status:
            yield ev.Noticed(0, f"the agent stopped: {one_line(status)}")


def _step_events(steps: list[object], info: Fields, id: str, root: str) -> Iterator[ev.Event]:
    """Yields the steps' thoughts and calls. Each id is made from the one before, first `id`."""
    status = string(info.get("exit_status"))
    for n, step in enumerate(steps, 1):
        if not isinstance(step, dict):
            yield ev.Skipped(0)
            continue
        is_last = n == len(steps)
        if not (is_last and status == "submitted"):  # That thought is the closing message.
            yield from model_api.said_events(0, string(step.get("thought")))
        action = string(step.get("action")).strip()
        if not action:
            continue
        id = model_api.content_id(id, action)
        call, arguments = _call(id, action, _state(step), root)
        output = string(step.get("observation")).replace("\r\n", "\n")
        if is_last and call.tool == "submit" and status.startswith("submitted"):
            outcome, diffs = Outcome.OK, git_diffs(string(info.get("submission")))
        else:
            outcome, diffs = _outcome(call, output), ()
            if outcome == Outcome.OK:
                diffs = _edit_diffs(call, arguments, output, root)
        yield ev.CallStarted(0, call)
        yield ev.CallEnded(0, call.id, outcome, clip(output), diffs)


def _edit_diffs(call: Call, arguments: Fields, output: str, root: str) -> tuple[FileDiff, ...]:
    """Gives the diffs of a call that succeeded, if it is an edit."""
    if call.action != Action.WRITE or not call.paths:
        return ()
    if call.tool == "create":
        return (file_diffs.created(call.paths[0], ""),)
    return asked_diff(arguments, output, root)


def _state(step: object) -> Fields:
    """Gives the shell's folder and open file at a step."""
    return model_api.json_object(fields(step).get("state"))


def _attempts(document: object) -> list[object]:
    return items(fields(document).get("attempts")) or [document]


def _task(run: Fields) -> str:
    for message in map(fields, items(run.get("history"))):
        if message.get("role") == "user" and not message.get("is_demo"):
            return task_of(content_text(message.get("content")))
    return string(fields(_config(run), "problem_statement").get("text"))


def _config(run: Fields) -> Fields:
    """Gives the run's configuration, which only version 1 saves."""
    return model_api.json_object(run.get("replay_config"))


def _call(id: str, action: str, state: Fields, root: str) -> tuple[Call, Fields]:
    tool = action.split(None, 1)[0]
    if tool not in _TOOLS:
        return make_call(id, "bash", Action.COMMAND, {"command": action}, root, command=action), {}
    arguments = _arguments(tool, action)
    on_open_file = "path" not in _TOOLS[tool] or tool == "search_file"
    path = string(arguments.get("path"))
    if on_open_file:
        path = string(path, state.get("open_file"))
    if path not in ("", "n/a") and tool != "submit":
        arguments["path"] = posixpath.join(string(state.get("working_dir")), path)
    return named_call(id, tool, arguments, root), arguments


def _arguments(tool: str, action: str) -> Fields:
    found = _LINE_EDIT.match(action)
    if found:
        return {"lines": found[1] or "", "text": action[found.end() :].strip("\n")}
    try:
        words = shlex.split(action)[1:] if len(action) < _MAX_SPLIT_LENGTH else action.split()[1:3]
    except ValueError:
        words = action.split()[1:3] if tool == "str_replace_editor" else []
    arguments: Fields = dict(zip(_TOOLS[tool], words, strict=False))
    if tool == "str_replace_editor":
        rest = iter(words[2:])
        for word in rest:
            if word.startswith("--"):
                arguments[word[2:]] = next(rest, "")
    return arguments


def _outcome(call: Call, output: str) -> Outcome:
    if _BLOCKED.match(output):
        return Outcome.DENIED
    if call.command:
        return Outcome.FAILED if _SHELL_FAILED.match(output) else Outcome.UNKNOWN
    return Outcome.FAILED if _FAILED.match(output) or tool_failed(output) else Outcome.OK


def _runs(path: Path) -> list[SweAgentReader]:
    try:
        attempts = len(_attempts(read_json(path)))
    except StepwatchError:  # Half written. Its reader says so if it stays that way.
        attempts = 1
    return [SweAgentReader(path, attempt) for attempt in range(attempts)]


def _recognises(head: FileHead) -> bool:
    if not re.match(rb"\s*\{", head.data):
        return False
    key_sets: list[tuple[str, ...]] = [
        ("trajectory", "action", "observation", "response", "thought"),
        ("history", "role", "agent", "thought", "action"),
    ]
    usual_start = rb'\s*\{\s*"environment"\s*:\s*"[^"]*"\s*,\s*"trajectory"\s*:\s*\[\s*[]{]'
    if re.match(usual_start, head.data):
        key_sets += [("action", "observation"), ("history", "info")]
    return any(has_keys(head, *keys) for keys in key_sets)


_TRAITS = AgentTraits(shell_folder=ShellFolder.KEPT)
FORMAT = Format(SweAgentReader.format, "swe-agent", _recognises, _runs, traits=_TRAITS)
