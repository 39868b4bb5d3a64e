"""Gemini CLI's tools in stepwatch's words, the same for its hooks and its session."""

import re

from stepwatch.formats import file_diffs
from stepwatch.formats.calls import make_call, project_path, target_summary
from stepwatch.formats.untyped import Fields, fields, string
from stepwatch.model.calls import MAIN, Action, Call, Outcome
from stepwatch.model.diffs import Change, FileDiff
from stepwatch.model.text import clip

SHELL = "run_shell_command"

TOOLS: dict[str, tuple[Action, str]] = {
    # The action, and the argument that names the target.
    SHELL: (Action.COMMAND, "command"),
    "read_file": (Action.READ, ""),
    "read_many_files": (Action.READ, "include"),
    "read_background_output": (Action.READ, ""),
    "list_background_processes": (Action.READ, ""),
    "read_mcp_resource": (Action.READ, "uri"),
    "get_internal_docs": (Action.READ, ""),
    "activate_skill": (Action.READ, "name"),
    "write_file": (Action.WRITE, ""),
    "replace": (Action.WRITE, ""),
    "edit": (Action.WRITE, ""),
    "glob": (Action.SEARCH, "pattern"),
    "grep_search": (Action.SEARCH, "pattern"),
    "search_file_content": (Action.SEARCH, "pattern"),
    "list_mcp_resources": (Action.SEARCH, ""),
    "list_directory": (Action.NAVIGATE, ""),
    "web_fetch": (Action.FETCH, "prompt"),
    "google_web_search": (Action.FETCH, "query"),
    "invoke_agent": (Action.SPAWN, "prompt"),
    "delegate_to_agent": (Action.SPAWN, "objective"),
    "codebase_investigator": (Action.SPAWN, "objective"),
    "cli_help": (Action.SPAWN, "question"),
    "generalist": (Action.SPAWN, "request"),
    "browser_agent": (Action.SPAWN, "task"),
    "write_todos": (Action.PLAN, "todos"),
    "save_memory": (Action.PLAN, "fact"),
    "update_topic": (Action.PLAN, "title"),
    "enter_plan_mode": (Action.PLAN, "reason"),
    "exit_plan_mode": (Action.PLAN, ""),
    "ask_user": (Action.REASON, "questions"),
    "complete_task": (Action.REASON, ""),
}
_PATH_ARGUMENTS = ("file_path", "absolute_path", "dir_path", "path")

_DENIAL = re.compile(
    r"\[Operation Cancelled\]|Tool execution (?:blocked|denied|for .* (?:denied|requires user))"
    r"|Agent execution (?:stopped|blocked)|User (?:denied|did not allow|cancelled)"
    r"|Command (?:was cancelled by user|rejected|substitution|injection detected)"
)
_MASKED_FAILURE = re.compile(r"^\[?Exit Code: -?[1-9]", re.MULTILINE)
_OLD_START = re.compile(r"Command: .*?\nDirectory: [^\n]*\n(?=Output: |Stdout: )", re.DOTALL)
_FOOTER = re.compile(r"(Error|Exit Code|Signal|Background PIDs|Process Group PGID): (.*)")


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
    if tool in TOOLS:
        action, key = TOOLS[tool]
    elif tool.startswith("tracker_"):
        action, key = Action.PLAN, "title"
    else:
        return make_call(id, tool, Action.COMMAND, arguments, root, agent=agent, parent=parent)
    named = fields(arguments)
    command, paths = None, []
    if tool == SHELL:
        command = named.get("command")
    else:
        given = [string(named.get(name)) for name in _PATH_ARGUMENTS]
        paths = [project_path(path, root, cwd) for path in given if path]
    return make_call(
        id, tool, action, arguments, root,
        target=target_summary(action, named, key, paths),
        command=command, paths=paths, agent=agent, parent=parent,
    )  # fmt: skip


def result_of(tool: str, output: str, error: str = "") -> tuple[Outcome, str]:
    """Reads a result from what the model was told. To Gemini CLI a failed command is no error."""
    words = error or output
    if words.endswith("</hook_context>"):
        added_at = words.rfind("\n<hook_context>")
        if added_at > 0:
            words = words[:added_at].rstrip("\n")
    words = words.removeprefix("<untrusted_context>\n").removesuffix("\n</untrusted_context>")
    may_be_denial = error or tool == SHELL
    if may_be_denial and _DENIAL.match(words):
        return Outcome.DENIED, clip(words)
    outcome = Outcome.OK
    if tool == SHELL:
        outcome, words = _shell_result(words)
    if error:
        outcome = Outcome.FAILED
    return outcome, clip(words)


def _shell_result(words: str) -> tuple[Outcome, str]:
    if words.startswith("Command was automatically cancelled"):
        return Outcome.FAILED, words
    if words.startswith(("Command moved to background", "Command is running in background")):
        return Outcome.UNKNOWN, words
    if words.startswith("<tool_output_masked>"):  # Cut down later, to save tokens.
        return Outcome.FAILED if _MASKED_FAILURE.search(words) else Outcome.UNKNOWN, words
    old_start = _OLD_START.match(words)
    if old_start:
        words = words[old_start.end() :]
    lines, footer = words.split("\n"), dict[str, str]()
    while len(lines) > 1:
        field = _FOOTER.fullmatch(lines[-1])
        if not field or field[1] in footer:
            break
        if field[1] == "Error" and not old_start:  # Most likely the command's own last line.
            break
        footer[field[1]] = field[2]
        lines.pop()
    output = "\n".join(lines).removeprefix("Output: ").removeprefix("Stdout: ")
    signs = (footer.get(name, "0") for name in ("Error", "Exit Code", "Signal"))
    if output == "(empty)":
        output = ""
    if any(sign not in ("0", "(none)") for sign in signs):
        return Outcome.FAILED, output
    return Outcome.OK, output


def edit_diff(path: str, arguments: Fields, display: Fields, output: str) -> FileDiff:
    """Gives the diff of an edit that succeeded, from what the user was shown if there is that."""
    new = display.get("isNewFile") is True
    new = new or output.startswith(("Successfully created", "Created new file"))
    change = Change.ADDED if new else Change.MODIFIED
    hunks = file_diffs.unified_hunks(string(display.get("fileDiff")))
    if hunks:
        return file_diffs.clipped(path, change, hunks)
    match arguments:
        case {"content": str(content)} | {"new_string": str(content)} if new:
            return file_diffs.created(path, content)
        case {"old_string": str(before), "new_string": str(after)} if before != after:
            return file_diffs.clipped(path, change, [file_diffs.replacement_hunk(before, after)])
    return file_diffs.missing(path, change)
