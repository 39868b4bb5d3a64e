"""The script that a command hands to a shell, in its words or on its input."""

import re

from stepwatch.shell.arguments import leading_options, operands
from stepwatch.shell.command import ShellCommand
from stepwatch.shell.evaluation.cmdlets import cmd_as_powershell
from stepwatch.shell.wrappers import SHELLS, inline_script

POWERSHELLS = ("pwsh", "powershell")
_POWERSHELL_COMMAND = re.compile(r"-c(?:om\w*)?", re.IGNORECASE)


def script_given(command: ShellCommand) -> str | None:
    name, rest = command.name, command.words[1:]
    if (script := inline_script(command.words)) is not None:
        return script
    if name in POWERSHELLS:
        for at, word in enumerate(rest, 1):
            if _POWERSHELL_COMMAND.fullmatch(word):
                return " ".join(rest[at:])
        return command.text or None
    if name == "cmd":
        return cmd_as_powershell(rest)
    if " " in command.words[0] and command.program_at:
        return " ".join(command.words)  # As in `watch "git status"`.
    if name == "trap" and rest:
        return rest[0]
    if name == "su" and "-c" in rest[:-1]:
        return rest[rest.index("-c") + 1]
    if name in SHELLS and command.text and reads_script(command):
        return command.text
    return None


def reads_script(command: ShellCommand) -> bool:
    """Whether an interpreter runs what it is fed."""
    rest = command.words[1:]
    others = {"-n", "-c"} if command.name in SHELLS else {"-c", "-e", "-m", "-mjson.tool"}
    if others & {*leading_options(rest)}:
        return False
    return rest[:1] in (["-"], ["-s"], ["/dev/stdin"]) or not operands(rest, "-o -euo -eo")
