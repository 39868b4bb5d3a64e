"""The calls of a raw session at which the built-in gates would have asked."""

from dataclasses import replace

from stepwatch.formats.registry import traits_of
from stepwatch.formats.traits import AgentTraits, ShellFolder
from stepwatch.model.calls import MAIN, Call, Outcome
from stepwatch.model.findings import Finding, Level
from stepwatch.model.policy import Ruling
from stepwatch.model.rows import Step
from stepwatch.model.run import Run
from stepwatch.rules.gates.danger import danger
from stepwatch.rules.gates.open_shells import open_shell
from stepwatch.rules.gates.usual_places import places_of
from stepwatch.shell.line import UNKNOWN_FOLDER, read_line
from stepwatch.shell.places import UNKNOWN, Places, absolute
from stepwatch.shell.tool_calls import workdir


def would_ask(run: Run) -> list[Finding]:
    """Gives a finding for each call that a gate would have asked about.

    A log does not show which files are unsaved, so a live run may ask about more.
    """
    places, traits = places_of(run), traits_of(run.info.format)
    folder = places.root
    found = []
    harmless: set[tuple[str, str, str]] = set()  # Agents repeat most of their commands.
    for step in run.steps:
        call = step.call
        if not call.may_write:
            continue
        key = (call.tool, call.command, workdir(call)) if call.command else None
        if key not in harmless:
            if ruling := _ruling(call, places, folder, traits):
                found.append(Finding(ruling.kind, Level.HOLD, step.n, ruling.reason, ruling.path))
            elif key:
                harmless.add(key)
        folder = _folder_after(step, folder, places, traits.shell_folder)
    return found


def _ruling(call: Call, places: Places, folder: str, traits: AgentTraits) -> Ruling | None:
    """Judges a call. The shell's folder is only inferred, so it can clear a call but not accuse."""
    ruling = danger(call, places)
    is_in_main_shell = bool(call.command) and call.agent == MAIN
    if ruling and is_in_main_shell and folder != places.root:
        ruling = danger(call, replace(places, cwd=folder))
    if ruling is None and call.command and traits.types_without_hooks:
        return open_shell(call, places)
    return ruling


def _folder_after(step: Step, folder: str, places: Places, habit: ShellFolder) -> str:
    """Gives the folder in which the main agent's next command starts."""
    command = step.call.command or ""
    if habit == ShellFolder.RESET or "cd " not in command:
        return folder
    if step.call.agent != MAIN or step.outcome == Outcome.DENIED:
        return folder
    to = read_line(command).folder
    moved = UNKNOWN if to.startswith(UNKNOWN_FOLDER) else absolute(folder, to)
    if habit == ShellFolder.KEPT:
        return moved
    if step.outcome == Outcome.FAILED:
        return folder
    return moved if places.is_ours(moved) else places.root
