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
_NAMED = re.compile(r"^(?:workdir|dir_path|directory|cwd): (.+)", re.MULTILINE)


def command_line(call: Call) -> str:
    """Empty if the call runs none."""
    if call.command is not None:
        return call.command
    if call.action != Action.COMMAND:
        return ""
    fields = _fields(call.input)
    for name, value in fields.items():
        if _COMMAND.fullmatch(name):
            return _line(name, value, fields.get("args") or fields.get("arguments") or "")
    words = {*name_parts(call.tool), fields.get("language", "").lower()}
    if words & _TERMINALS:
        return next((fields[name] for name in _TYPED if name in fields), "")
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
    """Empty if the value is no list."""
    if not value.startswith("- "):
        return []
    return [item.replace("\n  ", "\n") for item in value.removeprefix("- ").split("\n- ")]


def workdir(call: Call) -> str:
    """As the agent wrote it; empty if it names none."""
    may_name = "dir" in call.input or "cwd: " in call.input  # Far quicker than the search.
    return found[1] if may_name and (found := _NAMED.search(call.input)) else ""
