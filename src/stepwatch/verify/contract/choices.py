"""What the user has chosen about a project's checks, and which commands they have been shown."""

import hashlib

import msgspec
from msgspec.structs import replace

from stepwatch.ecosystems.detect import detect_checks
from stepwatch.files import replace_file
from stepwatch.model.contract import Check, CheckOrigin, Contract, When
from stepwatch.store.project import Project

_CHOICES_FILE = "checks.json"
_MAX_SHOWN = 1000


class UserChoices(msgspec.Struct):
    """Stored for each project, so no field's name may change."""

    when: When | None = None
    checks: tuple[Check, ...] | None = None
    """None if the user left them as detected, so that they follow the project as it changes."""
    added: tuple[Check, ...] = ()
    shown: tuple[str, ...] = ()
    """Digests of the file's commands that the user has been shown."""
    file: str = ""
    """The blob of the last `stepwatch.toml` that the user wrote with `init`, or saw."""


def load_choices(project: Project) -> UserChoices:
    try:
        return msgspec.json.decode((project.state / _CHOICES_FILE).read_bytes(), type=UserChoices)
    except (OSError, msgspec.MsgspecError):
        return UserChoices()  # The user is asked again.


def _save(project: Project, choices: UserChoices) -> None:
    project.prepare()
    replace_file(project.state / _CHOICES_FILE, msgspec.json.encode(choices))


def _digest(command: str) -> str:
    return hashlib.sha256(command.encode()).hexdigest()[:16]


def unseen_commands(project: Project, contract: Contract) -> list[str]:
    """Gives the commands from `stepwatch.toml`, which may be a stranger's, not yet shown."""
    staged = (check for stage in contract.stages for check in stage.checks)
    commands: list[str] = []
    for check in (*contract.checks, *staged):
        if check.origin in (CheckOrigin.FILE, CheckOrigin.STAGE):
            commands += check.commands
        else:
            commands.append(check.wrap)
    commands += [gate.script for gate in contract.gates]
    shown = set(load_choices(project).shown)
    return [each for each in dict.fromkeys(commands) if each and _digest(each) not in shown]


def note_shown(project: Project, contract: Contract) -> None:
    """Records that the user has seen a contract's commands."""
    choices = load_choices(project)
    shown = (*choices.shown, *map(_digest, unseen_commands(project, contract)))
    _save(project, replace(choices, shown=shown[-_MAX_SHOWN:], file=contract.file or choices.file))


def is_users_file(project: Project, blob: str) -> bool:
    """Whether this is the `stepwatch.toml` that the user last wrote or saw."""
    return bool(blob) and blob == load_choices(project).file


def remember(project: Project, before: Contract, after: Contract) -> None:
    """Saves what the user has changed on screen, except for the checks that the file has."""
    note_shown(project, after)
    choices = load_choices(project)
    choices.when = after.when
    chosen = _detected_or_typed(after)
    if chosen != _detected_or_typed(before):
        choices.checks = None if chosen == detect_checks(project.root) else chosen
    dropped = {check.run for check in before.checks} - {check.run for check in after.checks}
    kept = [check for check in choices.added if check.run not in dropped]
    added = [check for check in after.checks if check.origin == CheckOrigin.ADDED]
    choices.added = (*kept, *(check for check in added if check not in before.checks))
    _save(project, choices)


def _detected_or_typed(contract: Contract) -> tuple[Check, ...]:
    origins = CheckOrigin.DETECTED, CheckOrigin.GIVEN
    return tuple(c for c in contract.checks if c.origin in origins and not c.is_required)
