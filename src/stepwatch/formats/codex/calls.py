"""A thread's calls, from the model's own records and from the events that repeat them.

In code mode the model makes one call with a script, and the steps are the calls nested in it. Most
of those leave an event, under the id that hooks use. The others, such as a patch that failed, are
known only from the script's text and from what it printed.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from urllib.parse import unquote

from stepwatch.formats.codex.results import (
    ToolResult,
    content_parts,
    failure,
    item_result,
    process_result,
    result_of,
)
from stepwatch.formats.codex.script import ScriptCall, script_calls
from stepwatch.formats.codex.steps import ThreadSteps
from stepwatch.formats.codex.tools import SHELLS, TOOLS, command_of, patch_of
from stepwatch.formats.model_api import json_object
from stepwatch.formats.untyped import Fields, fields, items, objects, string
from stepwatch.model.calls import Outcome

_SCRIPT = re.compile(
    r"Script (?:running with cell ID (\S+)|(completed)|\w+)\n(?:Wall time.*\n)?(?:Output:\n?)?"
)
_SCRIPT_ERROR = "Script error:\n"
_PROCESS_TOOLS = (*SHELLS, "write_stdin")


@dataclass
class _Script:
    id: str
    in_order: bool
    waiting: list[ScriptCall]
    """Those that no event has told of."""
    started: list[ScriptCall] = field(default_factory=list)
    """Those without an event that a later call has shown to be over."""
    told: list[ToolResult] = field(default_factory=list)
    printed: list[str] = field(default_factory=list)


class ThreadCalls:
    def __init__(self, steps: ThreadSteps, spawned: Callable[[str, str], None]) -> None:
        self._steps, self._spawned = steps, spawned
        self._scripts: dict[str, _Script] = {}
        """By the id of the call that awaits it, or else by its cell's."""
        self._search: Fields = {}

    def called(self, at: float, id: str, record: Fields) -> None:
        """Reads a call that the model made."""
        kind, name = record["type"], string(record.get("name"))
        arguments = record.get("arguments", record.get("input", record.get("action")))
        if kind != "custom_tool_call":
            arguments = json_object(arguments) or arguments
        if kind == "custom_tool_call" and name == "exec":
            if id not in self._steps.known:
                script = string(arguments)
                self._scripts[id] = _Script(id, "Promise." not in script, script_calls(script))
            self._steps.known.add(id)
        elif name == "wait" and "cell_id" in fields(arguments):
            cell = f"cell {fields(arguments)['cell_id']}"
            if cell in self._scripts:
                self._scripts[id] = self._scripts.pop(cell)
        elif kind in ("web_search_call", "image_generation_call"):
            self._hosted_call(at, id, record, arguments)
        else:
            tool = _tool_name(string(record.get("namespace")), name) or kind.removesuffix("_call")
            self._steps.start(at, id, tool, arguments)

    def _hosted_call(self, at: float, id: str, record: Fields, arguments: object) -> None:
        """Starts and ends a call that the vendor's server ran."""
        search, self._search = self._search, {}
        if not record.get("id"):
            id = string(search.get("call_id"), id)
        if not arguments:
            if "revised_prompt" in record:
                arguments = {"revised_prompt": record["revised_prompt"]}
            else:
                arguments = search.get("action")
        self._steps.start(at, id, record["type"].removesuffix("_call"), arguments)
        self._steps.end(at, id, item_result({"status": record.get("status")}))

    def answered(self, at: float, id: str, record: Fields) -> None:
        """Reads the answer that the model got to a call."""
        output = record.get("output", [tool.get("name") for tool in objects(record.get("tools"))])
        if id in self._scripts:
            self._script_answered(at, self._scripts.pop(id), content_parts(output))
        elif id in self._steps.running:
            result = result_of(output)
            if self._steps.running[id].call.tool == "spawn_agent":
                self._spawned(string(json_object(result.output).get("agent_id")), id)
            self._steps.answer(at, id, result)

    def event(self, at: float, started: float, kind: str, item: Fields) -> None:
        """Reads an event that Codex recorded for its own screen, which may end a call."""
        id = string(item.get("call_id") or item.get("id") or item.get("event_id"))
        if kind == "collab_agent_spawn_end":
            self._spawned(string(item.get("new_thread_id")), id)
        elif kind in ("web_search_end", "WebSearch"):
            self._search = {**item, "call_id": id}
        call = _call_of_event(kind, item)
        if not id or call is None:
            return
        tool, arguments = call
        result, changes = item_result(item), fields(item, "changes")
        unannounced = id not in self._steps.known
        if unannounced:
            id = self._start_unannounced(started or at, id, tool, arguments, result)
        if tool == "spawn_agent":
            for thread in (item.get("agent_thread_id"), *items(item.get("receiver_thread_ids"))):
                self._spawned(string(thread), id)
        step = self._steps.running.get(id)
        if step is None:
            return
        # With nothing to show, it is better to wait for what the model will be told.
        has_news = result.output or changes or result.outcome == Outcome.DENIED
        no_answer_follows = unannounced or step.outlived
        if has_news or no_answer_follows:
            output = result.output or step.printed
            self._steps.end(at, id, ToolResult(result.outcome, output), changes)

    def _start_unannounced(
        self, at: float, id: str, tool: str, arguments: object, result: ToolResult
    ) -> str:
        """Starts the step of an event that no call of the model's has announced."""
        command = command_of(arguments)
        for earlier, step in self._steps.running.items():
            if command and "#" in earlier and step.call.command == command:
                self._steps.known.add(id)
                return earlier  # It has outlived its script.
        for script in reversed(self._scripts.values()):
            nested = _matching_call(script.waiting, tool, command)
            if nested:
                while script.in_order and script.waiting[0] is not nested:
                    script.started.append(script.waiting.pop(0))
                    self._start(at, script, script.started[-1])
                script.waiting.remove(nested)
                if command:
                    script.told.append(result)
                if tool == "apply_patch" and nested.arguments:
                    tool, arguments = nested.tool, nested.arguments
                break
        self._steps.start(at, id, tool, arguments)
        return id

    def _start(self, at: float, script: _Script, nested: ScriptCall) -> str:
        id = f"{script.id}#{nested.number}"
        space, _, name = nested.tool.rpartition("__")
        self._steps.start(at, id, _tool_name(space, name), nested.arguments)
        return id

    def _script_answered(self, at: float, script: _Script, parts: list[str]) -> None:
        """Reads what a script printed, and ends it unless it is still running in a cell."""
        first, cell, completed = parts[0], None, None
        header = _SCRIPT.match(first)
        if header:
            first = first[header.end() :]
            cell, completed = header.groups()
        script.printed += filter(None, [first, *parts[1:]])
        if cell:
            self._scripts[f"cell {cell}"] = script
            return
        printed, _, error = "\n".join(script.printed).partition(_SCRIPT_ERROR)
        if completed:
            self._end_script(at, script, printed + error, None)
        else:
            self._end_script(at, script, printed, failure(error or printed))

    def _end_script(
        self, at: float, script: _Script, printed: str, error: ToolResult | None
    ) -> None:
        """Makes steps of a script's calls that left no event."""
        untold = [*script.started, *script.waiting]
        answers = _printed_answers(script, printed, failed=error is not None)
        last_over = max((nested.number for nested in (*answers, *script.started)), default=0)
        is_only_call = len(untold) == 1 and not script.told
        output = printed if is_only_call else ""
        for nested in untold:
            id = self._start(at, script, nested)
            if nested in answers:
                self._steps.answer(at, id, answers[nested])
            elif error and nested.number > last_over:
                self._steps.end(at, id, error)
                break  # The rest never ran.
            else:
                self._steps.answer(at, id, ToolResult(_outcome_without_event(nested), output))

    def finish(self, at: float) -> None:
        """Shows what the scripts that never ended were about to do."""
        for script in self._scripts.values():
            for nested in script.waiting[: 1 if script.in_order else None]:
                self._start(at, script, nested)


def _printed_answers(script: _Script, printed: str, failed: bool) -> dict[ScriptCall, ToolResult]:
    """Gives a script's commands the results that it printed, where none can be another's."""
    results = list(filter(None, map(process_result, printed.split("\n"))))
    for told in script.told:
        for result in results:
            if (result.outcome, result.output) == (told.outcome, told.output):
                results.remove(result)
                break
    untold = [*script.started, *script.waiting]
    commands = [nested for nested in untold if nested.tool in _PROCESS_TOOLS]
    stopped_early = failed and len(results) < len(commands)
    if len(results) == len(commands) or stopped_early:
        return dict(zip(commands, results, strict=False))
    return {}


def _outcome_without_event(nested: ScriptCall) -> Outcome:
    """Gives the outcome of a script's call that left no trace."""
    # A script goes on after a command that failed, and a patch that applied leaves an event.
    if nested.tool in (*_PROCESS_TOOLS, "apply_patch"):
        return Outcome.UNKNOWN
    return Outcome.OK


def _matching_call(waiting: list[ScriptCall], tool: str, command: str | None) -> ScriptCall | None:
    """Finds the call in a script that an event tells of."""
    if tool == "apply_patch":  # It may have been sent through the shell.
        return next(
            (n for n in waiting if n.tool == tool or patch_of(n.tool, n.arguments)[0]), None
        )
    if command is None:
        return next((n for n in waiting if n.tool.endswith(tool.replace("-", "_"))), None)
    shells = [nested for nested in waiting if nested.tool in SHELLS]
    for wanted in (command, None):
        for nested in shells:
            if command_of(nested.arguments) == wanted:
                return nested
    return None


def _tool_name(namespace: str, name: str) -> str:
    """Gives a tool's name, with its namespace unless it is one of Codex's own."""
    is_built_in = name in TOOLS and not namespace.startswith("mcp")
    if is_built_in or not namespace:
        return name
    return f"{namespace.rstrip('_')}__{name.lstrip('_')}"


def _call_of_event(kind: str, item: Fields) -> tuple[str, object] | None:
    """Gives the tool and the arguments of the call whose end an event tells."""
    match kind:
        case "CommandExecution" | "exec_command_end":
            if item.get("source") not in ("user_shell", "unified_exec_interaction"):
                return "exec_command", {"cmd": command_of(item), "workdir": _path(item.get("cwd"))}
        case "FileChange" | "patch_apply_end":
            files = fields(item.get("changes"))
            return "apply_patch", "\n".join(f"*** Update File: {path}" for path in files)
        case "McpToolCall" | "mcp_tool_call_end":
            call = fields(item.get("invocation")) or item
            tool = f"mcp__{string(call.get('server'))}__{string(call.get('tool'))}"
            return tool, call.get("arguments")
        case "DynamicToolCall":
            return string(item.get("tool")), item.get("arguments")
        case "ImageView":
            return "view_image", {"path": _path(item.get("path"))}
        case "CollabAgentToolCall" if item.get("tool") == "spawn_agent":
            return "spawn_agent", {"message": item.get("prompt")}
        case "SubAgentActivity" | "sub_agent_activity" if item.get("kind") == "started":
            return "spawn_agent", {"task_name": item.get("agent_path")}
    return None


def _path(value: object) -> str:
    path = string(value)
    return unquote(path.removeprefix("file://")) if path.startswith("file://") else path
