"""Commands that stay open, and run whatever is typed into them later."""

from stepwatch.shell.arguments import Arguments, skip_options
from stepwatch.shell.command import ShellCommand
from stepwatch.shell.destructive import COMMAND_SHELLS, OPENERS
from stepwatch.shell.evaluation.elsewhere import SSH_VALUED, run_elsewhere
from stepwatch.shell.evaluation.scripts import reads_script


def opened_shell(command: ShellCommand) -> str | None:
    """Names the program that a command leaves waiting for commands, here or in a container."""
    if command.text or command.fed_by:
        return None
    commands = [command]
    if Arguments(command.words[1:]).has("-i -t --interactive --stdin --tty"):
        commands += run_elsewhere(command)
    return next((each.name for each in commands if _waits_for_commands(each)), None)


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
