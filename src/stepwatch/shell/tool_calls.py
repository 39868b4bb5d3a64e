"""The shell line that a call runs, whichever tool it is a call of.

An agent's own shell tool gives it as `Call.command`. For any other tool that may run something,
such as one that monitors a command, or an MCP server's, the names of its arguments tell.
"""

import re
import shlex

from stepwatch.model.calls import Action, Call
from stepwatch.shell.arguments import name_parts

_FIELD = re.compile(r"^([^\s:]+):(?: (.*)|((?:\n  .*)*))", re.MULTILINE)
_COMMAND = re.compile(r"(?:shell|bash|terminal)?(?:command|cmd)(?:s|line|string|text)?|argv")
_TYPED = ("script", "code", "input", "chars", "keys", "keystrokes", "text")
_TERMINALS = frozenset(
    {"shell", "bash", "sh", "zsh", "powershell", "pwsh", "terminal", "tmux", "pty", "stdin"}
    | {"process", "ssh"}
)
"""Words in the name of a tool whose `_TYPED` arguments go to a shell."""
_WORKDIR = re.compile(r"\n(?:workdir|dir_path|directory|cwd): (.+)")
_DETACHED = ("Command running in background", "Command was manually backgrounded")


def command_line(call: Call) -> str:
    """Gives the shell line that a call runs. Empty if it runs none."""
    if call.command is not None:
        return call.command
    if call.action != Action.COMMAND:
        return ""
    fields = _fields(call.input)
    for name, value in fields.items():
        if _COMMAND.fullmatch(name):
            return _line(name, value, fields.get("args") or fields.get("arguments") or "")
    words = {*name_parts(call.tool), fields.get("language", "").lower()}
    typed = [fields[name] for name in _TYPED if name in fields]
    if typed and words & _TERMINALS:
        return typed[0]
    return ""


def is_powershell(call: Call) -> bool:
    tool = call.tool.lower()
    return "powershell" in tool or "pwsh" in tool


def _fields(text: str) -> dict[str, str]:
    """Reads the top level of `Call.input`, with names in lower case and without separators."""
    fields = {}
    for name, short, block in _FIELD.findall(text):
        plain_name = re.sub(r"[_-]", "", name.lower())
        fields[plain_name] = short or block.replace("\n  ", "\n").removeprefix("\n")
    return fields


def _line(name: str, value: str, arguments: str) -> str:
    if items := _items(value):
        if name.endswith("s"):
            return "\n".join(items)
        return shlex.join(items)
    if items := _items(arguments):
        arguments = shlex.join(items)
    return f"{value} {arguments}".strip()


def _items(value: str) -> list[str]:
    """Gives the items of a value. Empty if it is no list."""
    if not value.startswith("- "):
        return []
    return [item.replace("\n  ", "\n") for item in value.removeprefix("- ").split("\n- ")]


def workdir(call: Call) -> str:
    """Gives the folder that a call names beside its command, or nothing if it names none."""
    found = _WORKDIR.search(f"\n{call.input}")  # Far faster than a pattern with `^`.
    return found[1] if found else ""


def runs_detached(call: Call, output: str) -> bool:
    """Whether the agent left the command running, so that the call's outcome is not its own."""
    return "run_in_background: true" in call.input or output.startswith(_DETACHED)


def folder_was_reset(output: str) -> bool:
    """Whether the agent says that it took its shell back to the project's root."""
    return "cwd was reset" in output[-400:]
