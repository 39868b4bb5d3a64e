"""Claude Code's tools in stepwatch's words, the same for its hooks and its session."""

import re
from sys import intern

from stepwatch.formats.calls import MAX_DEPTH, readable_text, relative_path
from stepwatch.model.calls import MAIN, Action, Call, Outcome
from stepwatch.model.text import clip, one_line

_TOOLS: dict[str, tuple[Action, str]] = {
    # The action, and the argument that names the target.
    "Bash": (Action.COMMAND, "command"),
    "PowerShell": (Action.COMMAND, "command"),
    "Monitor": (Action.COMMAND, "command"),
    "Read": (Action.READ, "file_path"),
    "NotebookRead": (Action.READ, "notebook_path"),
    "BashOutput": (Action.READ, "bash_id"),
    "TaskOutput": (Action.READ, "task_id"),
    "AgentOutputTool": (Action.READ, "agentId"),
    "ReadMcpResourceTool": (Action.READ, "uri"),
    "Skill": (Action.READ, "skill"),
    "Write": (Action.WRITE, "file_path"),
    "Edit": (Action.WRITE, "file_path"),
    "MultiEdit": (Action.WRITE, "file_path"),
    "NotebookEdit": (Action.WRITE, "notebook_path"),
    "Grep": (Action.SEARCH, "pattern"),
    "Glob": (Action.SEARCH, "pattern"),
    "ToolSearch": (Action.SEARCH, "query"),
    "ListMcpResourcesTool": (Action.SEARCH, "server"),
    "LS": (Action.NAVIGATE, "path"),
    "LSP": (Action.NAVIGATE, "filePath"),
    "WebFetch": (Action.FETCH, "url"),
    "WebSearch": (Action.FETCH, "query"),
    "Agent": (Action.SPAWN, "description"),
    "Task": (Action.SPAWN, "description"),
    "TodoRead": (Action.PLAN, ""),
    "TodoWrite": (Action.PLAN, "todos"),
    "TaskCreate": (Action.PLAN, "subject"),
    "TaskUpdate": (Action.PLAN, ""),
    "TaskGet": (Action.PLAN, "taskId"),
    "TaskList": (Action.PLAN, ""),
    "TaskStop": (Action.PLAN, "task_id"),
    "KillShell": (Action.PLAN, "shell_id"),
    "KillBash": (Action.PLAN, "shell_id"),
    "SendMessage": (Action.PLAN, "summary"),
    "EnterPlanMode": (Action.PLAN, ""),
    "ExitPlanMode": (Action.PLAN, "plan"),
    "exit_plan_mode": (Action.PLAN, "plan"),
    "AskUserQuestion": (Action.REASON, "questions"),
    "StructuredOutput": (Action.REASON, ""),
}
_PATH_ARGUMENTS = ("file_path", "notebook_path", "filePath", "path")


_DENIAL = re.compile(
    r"""\s*(?:<tool_use_error>)?(?:Error:\ )?(?:
        The\ user\ (?:doesn.t\ want\ to|declined|denied|rejected)
      | User\ (?:rejected|declined|denied)
      | (?:Exit\ code\ \d+\s+)?\[Request\ interrupted\ by\ user
      | Interrupted\ by\ user
      | PreToolUse:\S+\ (?:hook|\[)
      | Hook\ PreToolUse:\S+\ (?:denied|blocked)
      | (?:\S+\ operation\ blocked|Blocked|Execution\ stopped)\ by\ (?:\w+\ )?hook
      | Permission\ to\ (?:use|read|edit|write)\ (?s:.*)\ (?:has\ been|was)\ denied
      | Permission\ for\ this\ (?:tool\ use|action)\ (?:has\ been|was)\ denied
      | Claude\ requested\ permissions\ to
      | This\ (?:Bash\ )?command\ (?:requires\ approval|contains\ multiple\ operations)
      | File\ is\ in\ a\ directory\ that\ is\ denied
    )""",
    re.VERBOSE,
)


def describe_call(
    id: str, tool: str, arguments: object, root: str, agent: str = MAIN, parent: str | None = None
) -> Call:
    """Describes a call as a step shows it. A model wrote the arguments, so any shape will do."""
    action, key = _TOOLS.get(tool) or (Action.COMMAND, "")
    named = arguments if isinstance(arguments, dict) else {}
    paths = {}
    for name in _PATH_ARGUMENTS:
        path = named.get(name)
        if path and isinstance(path, str):
            paths[name] = relative_path(path, root)
    text = clip(readable_text({**named, **paths} if paths else arguments))
    target = paths.get(key) or named.get(key)
    command = clip(target) if tool == "Bash" and isinstance(target, str) else None
    if isinstance(target, list):
        target = _list_summary(target)
    if not target or not isinstance(target, str):
        target = text if key else f"{tool.removeprefix('mcp__').replace('__', ' ')} {text}"
    elif action == Action.SEARCH and paths.get("path", ".") != ".":
        target = f"{target} in {paths['path']}"
    summary = one_line(target) or one_line(tool)
    return Call(
        clip(id),
        intern(clip(tool)),
        action,
        summary,
        text,
        command,
        (*paths.values(),),
        agent,
        parent,
    )


def result_text(tool: str, response: object) -> str:
    """Gives a tool's output, from a hook's `tool_response` or a `tool_result`'s content."""
    if isinstance(response, dict) and tool in _TOOLS and _TOOLS[tool][0] == Action.WRITE:
        path = response.get("filePath") or response.get("notebook_path")
        if path and not response.get("error"):  # The rest repeats the whole file.
            return clip(f"{'Created' if response.get('type') == 'create' else 'Updated'} {path}")
    text = _output(response, 0)
    if text.startswith("<tool_use_error>"):
        text = text.removeprefix("<tool_use_error>").removesuffix("</tool_use_error>")
    return clip(text)


def error_outcome(text: str) -> Outcome:
    """Tells a refusal from a failure by its start: a failed command may print any words."""
    return Outcome.DENIED if _DENIAL.match(text) else Outcome.FAILED


def _list_summary(items: list[object]) -> object:
    """Gives the first question, or how far a to-do list is and which item is in hand."""
    entries = [item for item in items if isinstance(item, dict)]
    if entries and "question" in entries[0]:
        return entries[0]["question"]
    states = [entry.get("status") for entry in entries]
    progress = f"{states.count('completed')}/{len(entries)} done"
    if "in_progress" in states:
        return f"{progress}: {entries[states.index('in_progress')].get('content', '')}"
    return progress


def _output(value: object, depth: int) -> str:
    if isinstance(value, str):
        return value
    if depth > MAX_DEPTH:
        return "…"
    if isinstance(value, list):
        return "\n".join(_output(block, depth + 1) for block in value)
    if not isinstance(value, dict):
        return readable_text(value)
    kind = value.get("type")
    if kind == "image" or value.get("isImage"):
        return "[image]"
    if kind in ("document", "pdf", "audio"):
        return f"[{kind}]"
    if "stdout" in value:
        streams = value["stdout"], value.get("stderr")
        return "\n".join(stream for stream in streams if stream and isinstance(stream, str))
    for key in ("text", "file", "content", "result", "filenames", "tool_name"):
        if value.get(key) is not None:
            return _output(value[key], depth + 1)
    return readable_text(value)
