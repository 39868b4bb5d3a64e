"""Puts a contract together, from the command line, the file, the user's choices and detection."""

import os
from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import PurePath

from msgspec.structs import replace

from stepwatch.ecosystems.declared import declared_checks
from stepwatch.ecosystems.detect import detect_checks
from stepwatch.errors import StepwatchError
from stepwatch.model.contract import (
    CONTRACT_FILE,
    Check,
    CheckOrigin,
    Contract,
    Overrides,
    When,
    free_name,
)
from stepwatch.model.text import MAX_TEXT_LENGTH, clip
from stepwatch.store.objects import Objects, object_id
from stepwatch.store.project import Project
from stepwatch.store.toml_file import read_bytes
from stepwatch.verify.contract.choices import UserChoices, load_choices, unseen_commands
from stepwatch.verify.contract.file import ContractFile, parse


def overrides_of(
    checks: Sequence[str],
    done: Sequence[str],
    *,
    fresh: bool = False,
    retries: int = 0,
    require_proof: bool = False,
) -> Overrides:
    """Turns the values of `--check`, `--done` and the flags of these names into overrides."""
    given = _given_checks("check", checks), _given_checks("done", done)
    return Overrides(*given, fresh, retries, require_proof=require_proof)


def _given_checks(flag: str, commands: Sequence[str]) -> tuple[Check, ...]:
    checks = []
    for number, command in enumerate(commands, 1):
        if not command.strip():
            raise StepwatchError(f"--{flag} needs a command", f'for example: --{flag} "make test"')
        if len(command) > MAX_TEXT_LENGTH:
            cause = f"--{flag} is over {MAX_TEXT_LENGTH:,} characters"
            raise StepwatchError(cause, "put it in a script")
        name = flag if len(commands) == 1 else f"{flag} {number}"
        checks.append(Check(name, clip(command), origin=CheckOrigin.GIVEN, done=flag == "done"))
    return tuple(checks)


def file_on_disk(project: Project) -> tuple[bytes | None, str]:
    """Gives the bytes of the project's `stepwatch.toml`, and its blob as a checkpoint has it."""
    path = project.root / CONTRACT_FILE
    data = read_bytes(path)
    stored = os.fsencode(os.readlink(path)) if path.is_symlink() else data
    return data, "" if stored is None else object_id(b"blob", stored)


def when_in_file(project: Project) -> When | None:
    """Gives the file's own `when`, which counts only once its commands have been shown."""
    data, _ = file_on_disk(project)
    return parse(data or b"", project.root).when


def starting_contract(project: Project, overrides: Overrides | None = None) -> Contract:
    """Gives the contract for the project's files as they are now."""
    file = file_on_disk(project)
    return assemble(project, file, overrides or Overrides(), lambda: detect_checks(project.root))


def needs_detection(project: Project, data: bytes | None, overrides: Overrides) -> bool:
    """Whether neither the command line, nor this `stepwatch.toml`, nor the user names a check."""
    if overrides.checks or parse(data or b"", project.root).checks:
        return False
    return not load_choices(project).checks


def assemble(
    project: Project,
    file: tuple[bytes | None, str],
    overrides: Overrides,
    detect: Callable[[], tuple[Check, ...]],
) -> Contract:
    """Gives the contract for a `stepwatch.toml`, which comes as its bytes and its blob."""
    data, blob = file
    written = parse(data or b"", project.root)
    choices = load_choices(project)
    checks = overrides.applied(_chosen_checks(overrides, written, choices, detect))
    protected = (_from_root(project, glob) for glob in (*written.protect, *overrides.protect))
    contract = Contract(
        checks=_with_hidden(project, written, checks),
        when=written.when or choices.when,
        protect=tuple(dict.fromkeys(protected)),
        profile_name=overrides.profile or written.profile,
        overrides=overrides,
        file=blob,
        set_limits=overrides.limits.over(written.limits),
        gates=written.gates,
        breakpoints=(*written.breakpoints, *overrides.breakpoints),
        stages=written.stages,
        require_proof=written.require_proof or overrides.require_proof,
        offered=declared_checks(project.root, checks),
    )
    # With no run, all stages count. A run sets the contract back to its first.
    contract = contract.at_stage(len(written.stages))
    if unseen_commands(project, contract):
        return replace(contract, when=None)
    return contract


def _chosen_checks(
    overrides: Overrides,
    written: ContractFile,
    choices: UserChoices,
    detect: Callable[[], tuple[Check, ...]],
) -> list[Check]:
    """Gives the checks of the first source that has any, and then the added ones and the goals."""
    if overrides.checks:
        checks = list(overrides.checks)
    else:
        checks = list(written.checks or choices.checks or detect())
        commands = {check.run for check in checks}
        checks += [check for check in choices.added if check.run not in commands]
    return [_with_room_settings(check, written) for check in (*checks, *overrides.done)]


def _with_room_settings(check: Check, written: ContractFile) -> Check:
    """Gives a check from elsewhere the settings at the top of the file."""
    if check.origin == CheckOrigin.FILE:
        return check
    return replace(check, fresh=written.fresh, wrap=written.wrap, guard=written.guard)


def _from_root(project: Project, glob: str) -> str:
    """Takes the project's folder off a pattern that is a whole path, as a shell completes it."""
    if glob.startswith("/"):
        for folder in PurePath(glob).parents:
            if folder.name and os.path.realpath(folder) == str(project.root):
                return glob.removeprefix(str(folder))
    return glob


def _with_hidden(
    project: Project, written: ContractFile, checks: tuple[Check, ...]
) -> tuple[Check, ...]:
    """Stores each folder of hidden tests, and adds a copy of the check that is to run it."""
    staged = (check for stage in reversed(written.stages) for check in stage.checks)
    candidates = checks or tuple(replace(check, origin=CheckOrigin.FILE) for check in staged)
    if not (written.hidden and candidates):
        return checks
    from stepwatch.cleanroom.commands import runs_tests
    from stepwatch.verify.hidden import seal

    project.prepare()
    default = next(filter(runs_tests, candidates), candidates[-1])
    with closing(Objects(project.store)) as objects:
        objects.create()
        for name, folder in written.hidden.items():
            original = next((check for check in checks if check.name == name), default)
            tree = seal(folder, objects)
            checks += (replace(original, name=free_name("hidden", checks), hidden=tree),)
        objects.sync()
    return checks
