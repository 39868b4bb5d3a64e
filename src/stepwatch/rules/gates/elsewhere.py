"""Commands that are handed to another machine or to a container."""

import shlex
from dataclasses import replace

from stepwatch.readers.shell.syntax import skip_options
from stepwatch.rules.gates.commands import Command, commands_in
from stepwatch.rules.gates.places import NO_HOME, NO_ROOT, UNKNOWN, Places
from stepwatch.rules.gates.words import Shell

_SSH = "-b -c -D -E -F -i -J -L -l -m -o -p -R -S -W"
_EXEC = "-e --env -u --user -w --workdir --env-file -c --container -n --namespace"


def run_elsewhere(command: Command) -> list[Command]:
    name, rest = command.name, command.words[1:]
    if name == "ssh":
        script = " ".join(skip_options(rest, _SSH)[1:]) or command.text
    elif name in ("docker", "podman", "docker-compose", "kubectl") and "exec" in rest:
        after = skip_options(rest[rest.index("exec") + 1 :], _EXEC)[1:]
        script = shlex.join(skip_options(after, _EXEC))
    else:
        return []
    found = commands_in(script, Shell(Places(NO_ROOT, NO_HOME), UNKNOWN))
    return [replace(each, text=each.text or command.text) for each in found]
