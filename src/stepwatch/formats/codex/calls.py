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
        kind, name = record["type"], string(record.get("name"))
        given = record.get("arguments", record.get("input", record.get("action")))
        arguments = (kind != "custom_tool_call" and json_object(given)) or given
        cell = f"cell {fields(arguments).get('cell_id')}"
        if kind == "custom_tool_call" and name == "exec":
            if id not in self._steps.known:
                script = string(given)
                self._scripts[id] = _Script(id, "Promise." not in script, script_calls(script))
            self._steps.known.add(id)
        elif name == "wait" and "cell_id" in fields(arguments):
            if cell in self._scripts:
                self._scripts[id] = self._scripts.pop(cell)
        elif kind in ("web_search_call", "image_generation_call"):  # The vendor's server ran it.
            search, self._search = self._search, {}
            if not record.get("id"):
                id = string(search.get("call_id")) or id
            prompt = (
                {"revised_prompt": record["revised_prompt"]} if "revised_prompt" in record else {}
            )
            arguments = arguments or prompt or search.get("action")
            self._steps.start(at, id, kind.removesuffix("_call"), arguments)
            self._steps.end(at, id, item_result({"status": record.get("status")}))
        else:
            tool = _tool_name(string(record.get("namespace")), name) or kind.removesuffix("_call")
            self._steps.start(at, id, tool, arguments)

    def answered(self, at: float, id: str, record: Fields) -> None:
        output = record.get("output", [tool.get("name") for tool in objects(record.get("tools"))])
        if script := self._scripts.pop(id, None):
            self._script_answered(at, script, content_parts(output))
        elif step := self._steps.running.get(id):
            result = result_of(output)
            if step.call.tool == "spawn_agent":
                self._spawned(string(json_object(result.output).get("agent_id")), id)
            self._steps.answer(at, id, result)

    def event(self, at: float, started: float, kind: str, item: Fields) -> None:
        id = string(item.get("call_id") or item.get("id") or item.get("event_id"))
        if kind == "collab_agent_spawn_end":
            self._spawned(string(item.get("new_thread_id")), id)
        elif kind in ("web_search_end", "WebSearch"):
            self._search = {**item, "call_id": id}
        if not id or (told := _told_by(kind, item)) is None:
            return
        result, changes = item_result(item), fields(item.get("changes"))
        if nested := id not in self._steps.known:
            id = self._nested(started or at, id, *told, result)
        if told[0] == "spawn_agent":
            for thread in (item.get("agent_thread_id"), *items(item.get("receiver_thread_ids"))):
                self._spawned(string(thread), id)
        if (step := self._steps.running.get(id)) is None:
            return
        # With nothing to show, it is better to wait for what the model will be told.
        if result.output or changes or nested or step.outlived or result.outcome == Outcome.DENIED:
            self._steps.end(
                at, id, ToolResult(result.outcome, result.output or step.printed), changes
            )

    def _nested(self, at: float, id: str, tool: str, arguments: object, result: ToolResult) -> str:
        """Starts the step of an event that no call of the model's has announced."""
        command = command_of(arguments)
        for earlier, step in self._steps.running.items():
            if command and "#" in earlier and step.call.command == command:
                self._steps.known.add(id)
                return earlier  # It has outlived its script.
        for script in reversed(self._scripts.values()):
            if nested := _match(script.waiting, tool, command):
                while script.in_order and script.waiting[0] is not nested:
                    script.started.append(script.waiting.pop(0))
                    self._start(at, script, script.started[-1])
                script.waiting.remove(nested)
                script.told += [result] if command else []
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
        header = _SCRIPT.match(parts[0])
        script.printed += filter(None, [parts[0][header.end() if header else 0 :], *parts[1:]])
        if header and header[1]:
            self._scripts[f"cell {header[1]}"] = script
            return
        printed, _, error = "\n".join(script.printed).partition(_SCRIPT_ERROR)
        if not (header and header[2]):
            self._close(at, script, printed, failure(error or printed))
        else:
            self._close(at, script, printed + error, None)

    def _close(self, at: float, script: _Script, printed: str, error: ToolResult | None) -> None:
        """A result is given to a call only where it cannot be another's."""
        results = [found for line in printed.split("\n") if (found := process_result(line))]
        for told in script.told:
            same = (r for r in results if (r.outcome, r.output) == (told.outcome, told.output))
            if repeated := next(same, None):
                results.remove(repeated)
        untold = [*script.started, *script.waiting]
        commands = [nested for nested in untold if nested.tool in _PROCESS_TOOLS]
        certain = len(results) == len(commands) or (error and len(results) < len(commands))
        answers = dict(zip(commands, results, strict=False)) if certain else {}
        last_over = max((nested.number for nested in (*answers, *script.started)), default=0)
        for nested in untold:
            id = self._start(at, script, nested)
            if nested in answers:
                self._steps.answer(at, id, answers[nested])
            elif error and nested.number > last_over:
                self._steps.end(at, id, error)
                break  # The rest never ran.
            else:
                output = printed if len(untold) == 1 and not script.told else ""
                self._steps.answer(at, id, ToolResult(_unseen(nested), output))

    def finish(self, at: float) -> None:
        """Shows what the scripts that never ended were about to do."""
        for script in self._scripts.values():
            for nested in script.waiting[: 1 if script.in_order else None]:
                self._start(at, script, nested)


def _unseen(nested: ScriptCall) -> Outcome:
    """A script goes on after a command that failed, and a patch that applied leaves an event."""
    return Outcome.UNKNOWN if nested.tool in (*_PROCESS_TOOLS, "apply_patch") else Outcome.OK


def _match(waiting: list[ScriptCall], tool: str, command: str | None) -> ScriptCall | None:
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
    own = not namespace or (name in TOOLS and not namespace.startswith("mcp"))
    return name if own else f"{namespace.rstrip('_')}__{name.lstrip('_')}"


def _told_by(kind: str, item: Fields) -> tuple[str, object] | None:
    """The tool and the arguments of the call whose end an event tells."""
    match kind:
        case "CommandExecution" | "exec_command_end":
            if item.get("source") not in ("user_shell", "unified_exec_interaction"):
                return "exec_command", {"cmd": command_of(item), "workdir": _path(item.get("cwd"))}
        case "FileChange" | "patch_apply_end":
            files = fields(item.get("changes"))
            return "apply_patch", "\n".join(f"*** Update File: {path}" for path in files)
        case "McpToolCall" | "mcp_tool_call_end":
            call = fields(item.get("invocation")) or item
            return f"mcp__{string(call.get('server'))}__{string(call.get('tool'))}", call.get(
                "arguments"
            )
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
