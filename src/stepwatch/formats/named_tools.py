"""Tools by the names that agents commonly give them, for formats that may hold any agent's."""

import re
import shlex

from stepwatch.formats import file_diffs
from stepwatch.formats.apply_patch import patch_diffs
from stepwatch.formats.calls import make_call, relative_path
from stepwatch.formats.untyped import Fields, fields, items, string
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


def _plain(tool: str) -> str:
    return tool.rpartition(".")[2].replace("_", "").lower()


def ends_turn(tool: str) -> bool:
    return _plain(tool) in _ENDINGS


def tool_failed(output: str) -> bool:
    """For a tool that is not a shell, where the session has only its words."""
    return bool(_REFUSED.match(output))


def named_call(
    id: str, tool: str, arguments: Fields, root: str, agent: str = MAIN, parent: str | None = None
) -> Call:
    name = _plain(tool)
    action = _ACTIONS.get(name, Action.FETCH if name.startswith("browser") else Action.COMMAND)
    if name in _EDITORS:
        action = Action.READ if arguments.get("command") == "view" else Action.WRITE
    paths = [diff.path for diff in _patched(arguments, root)] or [_path(arguments)]
    target = tool if name in _ENDINGS else string(*map(arguments.get, _TARGETS.get(action, ())))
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


def _path(arguments: Fields) -> str:
    return string(*map(arguments.get, _PATHS))


def _command(arguments: Fields) -> str | None:
    if arguments.get("is_input") in (True, "true"):  # Keys for a program that is running.
        return None
    given = arguments.get("command") or arguments.get("cmd") or arguments.get("keystrokes")
    if words := [word for word in items(given) if isinstance(word, str)]:
        return words[2] if len(words) == 3 and words[1] in ("-c", "-lc") else shlex.join(words)
    return string(given).strip() or None


def _patched(arguments: Fields, root: str) -> tuple[FileDiff, ...]:
    patch = string(*map(arguments.get, ("patch", "patchText", "input")))
    is_patch = "*** Begin Patch" in patch[:200]
    return patch_diffs(patch, lambda path: relative_path(path, root)) if is_patch else ()


def asked_diff(arguments: Fields, output: str, root: str) -> tuple[FileDiff, ...]:
    """For an editing tool that succeeded: as much of its change as its arguments tell."""
    if diffs := _patched(arguments, root):
        return diffs
    if not _path(arguments):
        return ()
    path, hunks = relative_path(_path(arguments), root), []
    if output.startswith(("File created successfully", "Successfully created")):
        content = arguments.get("file_text", arguments.get("content"))
        known = isinstance(content, str)
        return (
            file_diffs.created(path, string(content))
            if known
            else file_diffs.missing(path, Change.ADDED),
        )
    for edit in map(fields, items(arguments.get("edits")) or [arguments]):
        old = string(*map(edit.get, ("old_str", "old_string", "oldString")))
        new = string(*map(edit.get, ("new_str", "new_string", "newString", "insert_text")))
        if old != new:
            hunks.append(file_diffs.replacement_hunk(old, new))
    return (
        file_diffs.clipped(path, Change.MODIFIED, hunks) if hunks else file_diffs.missing(path),
    )
