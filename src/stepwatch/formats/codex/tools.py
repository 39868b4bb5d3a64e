"""Codex's tools in stepwatch's words, the same for its hooks and its rollouts."""

import posixpath
import re
import shlex

from stepwatch.formats.apply_patch import patch_paths
from stepwatch.formats.calls import make_call, project_path, target_summary
from stepwatch.formats.untyped import fields, first_string, string
from stepwatch.model.calls import MAIN, Action, Call

SHELLS = ("Bash", "exec_command", "shell_command", "shell", "local_shell", "container.exec")
"""Hooks call them all `Bash`."""

TOOLS: dict[str, tuple[Action, str]] = {
    # The action, and the argument that names the target.
    **dict.fromkeys(SHELLS, (Action.COMMAND, "")),
    "write_stdin": (Action.COMMAND, ""),
    "js_repl": (Action.COMMAND, "input"),
    "apply_patch": (Action.WRITE, ""),
    "read_file": (Action.READ, ""),
    "view_image": (Action.READ, ""),
    "read_mcp_resource": (Action.READ, "uri"),
    "read_thread_terminal": (Action.READ, ""),
    "list_dir": (Action.NAVIGATE, ""),
    "grep_files": (Action.SEARCH, "pattern"),
    "tool_search": (Action.SEARCH, "query"),
    "search_tool_bm25": (Action.SEARCH, "query"),
    "list_mcp_resources": (Action.SEARCH, "server"),
    "list_mcp_resource_templates": (Action.SEARCH, "server"),
    "web_search": (Action.FETCH, "query"),
    "web__run": (Action.FETCH, "search_query"),
    "image_generation": (Action.FETCH, "revised_prompt"),
    "spawn_agent": (Action.SPAWN, "message"),
    "spawn_agents_on_csv": (Action.SPAWN, "instruction"),
    "wait_agent": (Action.SPAWN, ""),  # The call that lasts while the subagent works.
    "update_plan": (Action.PLAN, "plan"),
    "create_goal": (Action.PLAN, "objective"),
    **dict.fromkeys(("get_goal", "update_goal", "sleep", "list_agents"), (Action.PLAN, "")),
    **dict.fromkeys(("send_input", "send_message", "followup_task"), (Action.PLAN, "")),
    **dict.fromkeys(("wait", "resume_agent", "close_agent"), (Action.PLAN, "")),
    "interrupt_agent": (Action.PLAN, ""),
    "request_user_input": (Action.REASON, "questions"),
    "request_user_input_async": (Action.REASON, "questions"),
    "send_message_to_user_async": (Action.REASON, "message"),
    "request_permissions": (Action.REASON, "reason"),
}
_PATH_ARGUMENTS = ("path", "file_path", "dir_path")
_SHELL = re.compile(r"(?:^|[/\\])(?:(?:ba|z|da|k|fi)?sh|pwsh|powershell|cmd)(?:\.exe)?$", re.I)
_SCRIPT_FLAGS = ("-c", "-lc", "-command", "/c")
_SHELL_PATCH = re.compile(
    r"\s*(?:cd +(?P<folder>[^\s&]+) *&& *)?apply_?patch +(?:<<-? *['\"]?\w+['\"]?\s+|')"
    r"(?P<patch>\*\*\* Begin Patch.*\*\*\* End Patch)\s*+(?:\w++|')?\s*+",
    re.DOTALL,
)


def describe_call(
    id: str,
    tool: str,
    arguments: object,
    root: str,
    agent: str = MAIN,
    parent: str | None = None,
    cwd: str = "",
) -> Call:
    """Describes a call as a step shows it. Relative paths start at `cwd`, or else at the root."""
    action, key = TOOLS.get(tool, (Action.COMMAND, ""))
    named = {"input": arguments} if isinstance(arguments, str) else fields(arguments)
    command = command_of(arguments) if tool in SHELLS else None
    patch, folder = patch_of(tool, arguments)
    paths = [string(named.get(name)) for name in _PATH_ARGUMENTS if key != "input"]
    if patch:
        action, command, paths = Action.WRITE, None, patch_paths(patch)
    paths = [project_path(path, root, posixpath.join(cwd, folder)) for path in paths if path]
    words = target_summary(action, named, key, paths)
    if tool == "write_stdin":
        typed, process = string(named.get("chars")), named.get("session_id")
        if typed:
            words = f"type into process {process}: {typed}"
        else:
            action, words = Action.READ, f"output of process {process}"
    elif tool == "web_search":
        queries = target_summary(action, named, "queries", [])
        words = string(words, queries, named.get("url"), "the web")
    elif tool == "spawn_agent":
        words = string(named.get("task_name"), words)
    elif tool == "wait_agent":
        words = "wait for subagents"
    elif tool not in TOOLS:
        paths = []
    return make_call(
        id, tool, action, patch or arguments, root,
        target=words, command=command, paths=paths, agent=agent, parent=parent,
    )  # fmt: skip


def command_of(arguments: object) -> str | None:
    """Gives the command that the model wrote, without the shell that runs it."""
    named = fields(arguments)
    command = named.get("cmd") or named.get("command")
    if not isinstance(command, list):
        return string(command) or None
    words = [string(word) for word in command]
    if len(words) > 2 and _SHELL.search(words[0]) and words[-2].lower() in _SCRIPT_FLAGS:
        return words[-1]
    return shlex.join(words) or None


def patch_of(tool: str, arguments: object) -> tuple[str, str]:
    """Gives the patch that a call applies, if any, and its folder. Models also use the shell."""
    named = fields(arguments)
    folder = string(named.get("workdir"))
    if tool == "apply_patch":
        return string(arguments, first_string(named, "input", "command", "patch")), folder
    if tool not in SHELLS:
        return "", folder
    match named.get("command"):
        case ["apply_patch" | "applypatch", str(patch)]:
            return patch, folder
    found = _SHELL_PATCH.fullmatch(string(command_of(arguments)))
    if found:
        return found["patch"], posixpath.join(folder, string(found["folder"]).strip("'\""))
    return "", folder
