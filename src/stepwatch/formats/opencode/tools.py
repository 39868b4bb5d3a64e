"""opencode's tools in stepwatch's words, the same for its plugins and its sessions."""

import re
from collections.abc import Callable

from stepwatch.formats import file_diffs
from stepwatch.formats.apply_patch import patch_diffs, patch_paths, update_diff
from stepwatch.formats.calls import make_call, project_path, target_summary
from stepwatch.formats.untyped import Fields, fields, objects, string
from stepwatch.model.calls import MAIN, Action, Call, Outcome
from stepwatch.model.diffs import Change, FileDiff
from stepwatch.model.text import clip

SHELLS = ("bash", "shell")

TOOLS: dict[str, tuple[Action, str]] = {
    # The action, and the argument that names the target.
    **dict.fromkeys(SHELLS, (Action.COMMAND, "command")),
    "read": (Action.READ, ""),
    "skill": (Action.READ, "name"),
    **dict.fromkeys(("write", "edit", "multiedit", "patch", "apply_patch"), (Action.WRITE, "")),
    "grep": (Action.SEARCH, "pattern"),
    "glob": (Action.SEARCH, "pattern"),
    "list": (Action.NAVIGATE, ""),
    "lsp": (Action.NAVIGATE, ""),
    "webfetch": (Action.FETCH, "url"),
    "websearch": (Action.FETCH, "query"),
    "codesearch": (Action.FETCH, "query"),
    "task": (Action.SPAWN, "description"),
    "todowrite": (Action.PLAN, "todos"),
    **dict.fromkeys(("todoread", "plan_enter", "plan_exit", "batch"), (Action.PLAN, "")),
    "question": (Action.REASON, "questions"),
    "StructuredOutput": (Action.REASON, ""),
    "invalid": (Action.REASON, "error"),
}
_DENIAL = re.compile(
    r"(?:Error: )?(?:The user (?:rejected permission|has specified a rule|dismissed)"
    r"|Tool execution (?:aborted|was interrupted))"
)
_WRAPPED = re.compile(
    r"(?:<path>[^\n]*</path>\n<type>\w+</type>\n|task_id: [^\n]*\n+|<task [^\n]*>\n)?"
    r"<(content|entries|file|task_result)>\n?(.*)</\1>",
    re.DOTALL,
)
_NOTES = re.compile(r"</?(?:bash|shell)_metadata>\n?")
_RANDOM = re.compile(r"[A-Za-z0-9]{16}|[0-9a-f]{8}-[0-9a-f]{4}-")


def is_unique(id: str) -> bool:
    """Whether a call's id is random. Some providers number calls, and start again each reply."""
    return bool(_RANDOM.search(id)) and not id.startswith("prt_")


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
    named = fields(arguments)
    names = [string(named.get("filePath")), string(named.get("path"))]
    names += patch_paths(string(named.get("patchText")))
    paths = [project_path(name, root, cwd) for name in names if name and tool in TOOLS]
    return make_call(
        id, tool, action, arguments, root,
        target=target_summary(action, named, key, paths),
        command=named.get("command") if tool in SHELLS else None,
        paths=paths, agent=agent, parent=parent,
    )  # fmt: skip


def result_of(tool: str, output: str, metadata: Fields) -> tuple[Outcome, str]:
    """Reads the result of a call that opencode calls completed, as it does a failed command."""
    if tool in SHELLS:
        return _shell_result(output, metadata.get("exit", 0))
    if tool == "invalid":
        return Outcome.FAILED, clip(output)
    if tool in ("read", "task"):
        wrapped = _WRAPPED.match(output)
        if wrapped:
            output = wrapped[2].removesuffix("\n")
    return Outcome.OK, clip(output)


def _shell_result(output: str, code: object) -> tuple[Outcome, str]:
    """Reads a command's result. Its code is None if it was killed."""
    shown = "" if output == "(no output)" else clip(_NOTES.sub("", output))
    if code == 0:
        return Outcome.OK, shown
    if code is None and "User aborted the command" in output[-200:]:
        return Outcome.DENIED, shown
    return Outcome.FAILED, shown


def error_outcome(error: str) -> Outcome:
    return Outcome.DENIED if _DENIAL.match(error) else Outcome.FAILED


def edit_diffs(
    arguments: Fields, metadata: Fields, place: Callable[[str], str]
) -> tuple[FileDiff, ...]:
    """Gives the diffs of a call of one of the editing tools that succeeded."""
    files = objects(metadata.get("files"))
    if files:
        return tuple(_patched(file, place) for file in files)
    name = string(arguments.get("filePath"))
    if not name:
        return patch_diffs(string(arguments.get("patchText")), place)
    path, new = place(name), metadata.get("exists") is False or arguments.get("oldString") == ""
    change = Change.ADDED if new else Change.MODIFIED
    results = objects(metadata.get("results")) or [metadata]
    hunks = []
    for result in results:
        hunks += file_diffs.unified_hunks(string(result.get("diff")))
    if hunks:
        return (file_diffs.clipped(path, change, hunks),)
    match arguments:
        case {"content": str(content)} | {"newString": str(content)} if new:
            return (file_diffs.created(path, content),)
        case {"oldString": str(before), "newString": str(after)} if before != after:
            return (file_diffs.clipped(path, change, [file_diffs.replacement_hunk(before, after)]),)
    return (file_diffs.missing(path, change),)


def _patched(file: Fields, place: Callable[[str], str]) -> FileDiff:
    """Gives the diff of one file of a patch."""
    path = place(string(file.get("filePath")))
    hunks = file_diffs.unified_hunks(string(file.get("patch"), file.get("diff")))
    if file.get("type") == "add":
        return file_diffs.clipped_or_missing(path, Change.ADDED, hunks)
    if file.get("type") == "delete":
        return file_diffs.clipped_or_missing(path, Change.DELETED, hunks)
    return update_diff(path, string(file.get("movePath")), hunks, place)
