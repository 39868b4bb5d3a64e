"""Commands that stay open, and run whatever is typed into them later."""

from stepwatch.model.calls import Call
from stepwatch.model.policy import Decision, Ruling
from stepwatch.model.text import one_line
from stepwatch.shell.arguments import Arguments, skip_options
from stepwatch.shell.command import ShellCommand
from stepwatch.shell.destructive import COMMAND_SHELLS, OPENERS
from stepwatch.shell.evaluation.elsewhere import SSH_VALUED, run_elsewhere
from stepwatch.shell.evaluation.evaluator import commands_of
from stepwatch.shell.evaluation.scripts import reads_script
from stepwatch.shell.places import Places

OPEN_SHELL = "open_shell"


def open_shell(call: Call, places: Places) -> Ruling | None:
    """Asks about a call that opens a shell, since no gate will see what that is given."""
    for command in commands_of(call, places):
        if command.text or command.fed_by:
            continue
        inner = []
        if Arguments(command.words[1:]).has("-i -t --interactive --stdin --tty"):
            inner = run_elsewhere(command)
        for each in (command, *inner):
            if _waits_for_commands(each):
                reason = (
                    f"opens {one_line(each.name)} to type commands into, which no gate would see"
                    " (a call for each command needs no approval)"
                )
                return Ruling(Decision.ASK, OPEN_SHELL, reason)
    return None


def _waits_for_commands(command: ShellCommand) -> bool:
    name, rest = command.name, command.words[1:]
    if name not in OPENERS or command.text or command.fed_by:
        return False
    given = Arguments(rest)
    if given.has("--version --help -V"):
        return False
    if command.wrapper and not {"run", "exec", "--"} & {*command.wrapper.words}:
        return False  # Here it is more likely a name, as in `completions bash`.
    if name == "ssh":
        has_no_command = len(skip_options(rest, SSH_VALUED)) == 1
        return has_no_command and not given.has("-N -T -G -O")
    if name in COMMAND_SHELLS:
        return reads_script(command) and not given.has("-c")
    return not given.has("-c -e -f -l --command --execute --eval --file --list")
