"""The contract that a run starts with: what the user chose for the project, else what is found."""

from collections.abc import Sequence

import msgspec

from stepwatch.errors import StepwatchError
from stepwatch.model.contract import Check, Contract, When
from stepwatch.model.text import clip
from stepwatch.store.files import replace_file
from stepwatch.store.project import Project
from stepwatch.verify.detect import detect_checks


class _Choice(msgspec.Struct):
    when: When | None = None
    checks: tuple[Check, ...] | None = None
    """None if the user left them as detected, so that they follow the project as it changes."""


def _load(project: Project) -> _Choice:
    try:
        return msgspec.json.decode((project.state / "checks.json").read_bytes(), type=_Choice)
    except (OSError, msgspec.MsgspecError):
        return _Choice()  # The user is asked again.


def remember(project: Project, contract: Contract, *, checks_too: bool) -> None:
    checks = _load(project).checks
    if checks_too:
        checks = None if contract.checks == detect_checks(project.root) else contract.checks
    choice = _Choice(contract.when, checks)
    replace_file(project.state / "checks.json", msgspec.json.encode(choice))


def given_checks(commands: Sequence[str]) -> tuple[Check, ...]:
    if not all(command.strip() for command in commands):
        raise StepwatchError("--check needs a command", 'for example: --check "make test"')
    names = ["check"] if len(commands) == 1 else [f"check {n + 1}" for n in range(len(commands))]
    return tuple(Check(name, clip(run)) for name, run in zip(names, commands, strict=True))


def starting_contract(project: Project, given: tuple[Check, ...] = ()) -> Contract:
    choice = _load(project)
    return Contract(given or choice.checks or detect_checks(project.root), choice.when)
