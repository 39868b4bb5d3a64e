"""What there is to copy about the selected row, and copying it."""

from stepwatch.model.diffs import FileDiff
from stepwatch.model.rows import Step
from stepwatch.model.text import counted, only_colours, without_escapes
from stepwatch.model.verdicts import Failure
from stepwatch.ui import clipboard
from stepwatch.ui.actions.under_cursor import line_under_cursor
from stepwatch.ui.cockpit import Cockpit
from stepwatch.ui.dialogs.reading import OutputDialog
from stepwatch.ui.jump_targets import has_failed
from stepwatch.ui.panes.area import Pane
from stepwatch.ui.places import FilePlace


async def copy_text(cockpit: Cockpit, name: str, text: str) -> None:
    """Puts the text on the clipboard, and says so. `name` is as in "the diff"."""
    cockpit.jobs.release_keys()
    words = f"Copied {name}, {counted(len(text.splitlines()), 'line')}"
    if await clipboard.copy(cockpit.app, text):
        cockpit.notices.show(f"{words}.")
    else:
        cockpit.notices.show(f"{words}, if this terminal allows it (OSC 52).")


async def show_output(cockpit: Cockpit, failure: Failure) -> bool:
    """Shows what a test or a check printed. Returns whether the user copied it."""
    if not await cockpit.app.push_screen_wait(OutputDialog(failure)):
        return False
    await copy_text(cockpit, "the output", _as_printed(failure.output))
    return True


def copyable_texts(cockpit: Cockpit) -> dict[str, tuple[str, str]]:
    """The name and the text of all but the diff that can be copied, by its key in the menu."""
    details = cockpit.diff.details
    call = details.call
    error = _error(cockpit)
    texts = {}
    if call and call.command:
        texts["c"] = "the command", call.command
    elif call:
        texts["c"] = "the input", call.input
    texts["e"] = "the error", _as_printed(error)
    if call is None:
        texts["m"] = "the message", details.text
    elif details.text != error:
        texts["o"] = "the output", _as_printed(details.text)
    texts["p"] = "the path", "\n".join(_paths(cockpit))
    line = line_under_cursor(cockpit)
    if line:
        texts["l"] = "this line", without_escapes(line.whole or line.text)
    return {key: (name, text) for key, (name, text) in texts.items() if text.strip()}


def _paths(cockpit: Cockpit) -> tuple[str, ...]:
    """The file under the cursor, else those that the call names, else those that changed."""
    line = line_under_cursor(cockpit)
    if line and isinstance(line.target, FilePlace | FileDiff):
        return (line.target.path,)
    call = cockpit.diff.details.call
    if call and call.paths:
        return call.paths
    row = cockpit.selection.row
    return row.files if row else ()


def _error(cockpit: Cockpit) -> str:
    """The failure under the cursor, else the step's own, else that of the checks."""
    line = line_under_cursor(cockpit)
    if line and isinstance(line.target, Failure):
        return line.target.output
    step = cockpit.selection.item
    is_in_checks = cockpit.panes.active == Pane.VERIFY
    if not is_in_checks and isinstance(step, Step) and has_failed(cockpit.run, step):
        return step.output
    verdict = cockpit.checks.verdict
    if verdict and not verdict.good:
        return cockpit.checks.outputs[0].output
    return ""


def _as_printed(output: str) -> str:
    """What a terminal would show of it, as plain text."""
    return "\n".join(without_escapes(only_colours(line)) for line in output.split("\n")).rstrip()
