"""Tools by the names that agents commonly give them, for formats that may hold any agent's."""

import re
import shlex

from stepwatch.formats import file_diffs
from stepwatch.formats.apply_patch import patch_diffs
from stepwatch.formats.calls import make_call, relative_path
from stepwatch.formats.untyped import Fields, fields, first_string, items, string
from stepwatch.model.calls import MAIN, Action, Call
from stepwatch.model.diffs import Change, FileDiff

_SHELLS = (
    *("bash", "bashcommand", "executebash", "terminal", "run", "shell", "shellcommand", "exec"),
    *("localshell", "execcommand", "runshellcommand", "runterminalcmd", "runcommand"),
    *("executecommand", "powershell"),
)
_EDITORS = ("strreplaceeditor", "strreplacebasededittool", "fileeditor", "planningfileeditor")
_ENDINGS = ("finish", "submit", "marktaskcomplete", "attemptcompletion", "reject")
_NAMES = {
    Action.READ: "read readfile readmanyfiles view viewimage open notebookread skill bashoutput",
    Action.WRITE: "write writefile writetofile create createfile edit editfile multiedit replace "
    "strreplace insert append notebookedit applypatch patch",
    Action.SEARCH: "grep glob grepsearch search searchdir searchfile searchfilecontent findfile "
    "codesearch codebasesearch toolsearch",
    Action.NAVIGATE: "ls list listdir listdirectory listfiles goto scrollup scrolldown filemap lsp",
    Action.FETCH: "fetch webfetch websearch websearchcall googlewebsearch browse browseinteractive",
    Action.SPAWN: "task agent delegate spawnagent delegatetoagent",
    Action.PLAN: "todowrite todoread writetodos updateplan tasktracker tasktracking addtask "
    f"modifytask taskcreate taskupdate enterplanmode exitplanmode {' '.join(_ENDINGS)}",
    Action.REASON: "think sequentialthinking askuserquestion",
}
_ACTIONS = {name: action for action, names in _NAMES.items() for name in names.split()}
_PATHS = "path", "file_path", "filePath", "absolute_path", "notebook_path", "dir_path", "filename"
_TARGETS = {
    Action.COMMAND: ("code",),
    Action.SEARCH: ("pattern", "query", "search_term", "file_name"),
    Action.FETCH: ("url", "query", "browser_actions", "prompt"),
    Action.SPAWN: ("description", "task", "prompt", "message", "agent"),
    Action.REASON: ("thought",),
}
_REFUSED = re.compile(
    r"\s*(?:ERROR:|Error:|<tool_use_error>|No replacement was performed|Invalid `\w+` parameter"
    r"|The path \S+ (?:does not exist|is not an absolute)|File already exists at"
    r"|Parameter `\w+` is required|apply_patch verification failed)"
)


def _normalised(tool: str) -> str:
    return tool.rpartition(".")[2].replace("_", "").lower()


def ends_turn(tool: str) -> bool:
    return _normalised(tool) in _ENDINGS


def tool_failed(output: str) -> bool:
    """Whether the output of a tool that is no shell reads as a failure."""
    return bool(_REFUSED.match(output))


def named_call(
    id: str, tool: str, arguments: Fields, root: str, agent: str = MAIN, parent: str | None = None
) -> Call:
    """Builds the call of a tool that is known only by its name."""
    name = _normalised(tool)
    action = _action(name, arguments)
    paths = [diff.path for diff in _patch_diffs(arguments, root)] or [_path(arguments)]
    target = tool if name in _ENDINGS else first_string(arguments, *_TARGETS.get(action, ()))
    return make_call(
        id,
        tool,
        action,
        arguments,
        root,
        target=target,
        command=_command(arguments) if name in _SHELLS else None,
        paths=paths,
        agent=agent,
        parent=parent,
    )


def _action(name: str, arguments: Fields) -> Action:
    if name in _EDITORS:
        return Action.READ if arguments.get("command") == "view" else Action.WRITE
    if name.startswith("browser"):
        return Action.FETCH
    return _ACTIONS.get(name, Action.COMMAND)


def _path(arguments: Fields) -> str:
    return first_string(arguments, *_PATHS)


def _command(arguments: Fields) -> str | None:
    if arguments.get("is_input") in (True, "true"):  # Keys for a program that is running.
        return None
    given = arguments.get("command") or arguments.get("cmd") or arguments.get("keystrokes")
    match [word for word in items(given) if isinstance(word, str)]:
        case []:
            return string(given).strip() or None
        case [_, "-c" | "-lc", script]:
            return script
        case words:
            return shlex.join(words)


def _patch_diffs(arguments: Fields, root: str) -> tuple[FileDiff, ...]:
    patch = first_string(arguments, "patch", "patchText", "input")
    if "*** Begin Patch" not in patch[:200]:
        return ()
    return patch_diffs(patch, lambda path: relative_path(path, root))


def asked_diff(arguments: Fields, output: str, root: str) -> tuple[FileDiff, ...]:
    """Gives as much of a successful edit's change as its arguments tell."""
    diffs = _patch_diffs(arguments, root)
    if diffs or not _path(arguments):
        return diffs
    path = relative_path(_path(arguments), root)
    if output.startswith(("File created successfully", "Successfully created")):
        content = arguments.get("file_text", arguments.get("content"))
        if isinstance(content, str):
            return (file_diffs.created(path, content),)
        return (file_diffs.missing(path, Change.ADDED),)
    hunks = []
    for edit in map(fields, items(arguments.get("edits")) or [arguments]):
        old = first_string(edit, "old_str", "old_string", "oldString")
        new = first_string(edit, "new_str", "new_string", "newString", "insert_text")
        if old != new:
            hunks.append(file_diffs.replacement_hunk(old, new))
    return (file_diffs.clipped_or_missing(path, Change.MODIFIED, hunks),)
