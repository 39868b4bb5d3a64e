"""Commands that are handed to another machine or to a container."""

import shlex

from msgspec.structs import replace

from stepwatch.shell.arguments import skip_options
from stepwatch.shell.command import ShellCommand
from stepwatch.shell.evaluation.evaluator import commands_in
from stepwatch.shell.evaluation.state import ShellState
from stepwatch.shell.evaluation.unknown_programs import CARRIERS, after_run_verb
from stepwatch.shell.places import NO_HOME, NO_ROOT, UNKNOWN, Places

SSH_VALUED = "-b -c -D -E -F -i -J -L -l -m -o -p -R -S -W"
_EXEC_VALUED = "-e --env -u --user -w --workdir --env-file -c --container -n --namespace"
_MAX_HOPS = 3


def run_elsewhere(command: ShellCommand, hops: int = _MAX_HOPS) -> list[ShellCommand]:
    """Gives what it runs there, with what those commands hand on in turn."""
    if command.name not in CARRIERS or not hops:
        return []
    found = []
    for script in _scripts(command):
        shell = ShellState(Places(NO_ROOT, NO_HOME), UNKNOWN, is_elsewhere=True)
        for each in commands_in(script, shell):
            sql = each.sql.with_input_of(command.sql)
            inner = replace(each, text=each.text or command.text, sql=sql)
            inner = replace(inner, fed_by=each.fed_by or command.fed_by)
            found += [inner, *run_elsewhere(inner, hops - 1)]
    return found


def _scripts(command: ShellCommand) -> list[str]:
    if command.name == "ssh":
        return [" ".join(skip_options(command.words[1:], SSH_VALUED)[1:]) or command.text]
    after = command.words[after_run_verb(command.words) :]
    if not after:
        return []
    after_container = skip_options(skip_options(after, _EXEC_VALUED)[1:], _EXEC_VALUED)
    # Options differ from one program to the next, so it is read as an unknown wrapper too.
    return [shlex.join(after_container), shlex.join([UNKNOWN, "run", *after])]
