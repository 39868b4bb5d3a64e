"""The gate for an agent that can type into a running command with no hook firing."""

from stepwatch.model.calls import Call
from stepwatch.model.policy import Decision, Ruling
from stepwatch.model.text import one_line
from stepwatch.shell.evaluation.evaluator import commands_of
from stepwatch.shell.interactive import opened_shell
from stepwatch.shell.places import Places

OPEN_SHELL = "open_shell"


def open_shell(call: Call, places: Places) -> Ruling | None:
    """Asks about a call that opens a shell, since no gate will see what that is given."""
    for command in commands_of(call, places):
        shell = opened_shell(command)
        if shell:
            reason = (
                f"opens {one_line(shell)} to type commands into, which no gate would see"
                " (a call for each command needs no approval)"
            )
            return Ruling(Decision.ASK, OPEN_SHELL, reason)
    return None
