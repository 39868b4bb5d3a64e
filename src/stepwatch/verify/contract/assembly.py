"""Puts a contract together, from the command line, the file, the user's choices and detection."""

import hashlib
import os
from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import PurePath

import msgspec
from msgspec.structs import replace

from stepwatch.ecosystems.detect import detect_checks
from stepwatch.errors import StepwatchError
from stepwatch.files import replace_file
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
from stepwatch.verify.contract.file import ContractFile, parse

_WRITTEN = CheckOrigin.FILE, CheckOrigin.STAGE


class _Choice(msgspec.Struct):
    when: When | None = None
    checks: tuple[Check, ...] | None = None
    """None if the user left them as detected, so that they follow the project as it changes."""
    added: tuple[Check, ...] = ()
    shown: tuple[str, ...] = ()
    """Digests of the file's commands that the user has been shown."""
    file: str = ""
    """The blob of the last `stepwatch.toml` that the user wrote with `init`, or saw."""


def _load(project: Project) -> _Choice:
    try:
        return msgspec.json.decode((project.state / "checks.json").read_bytes(), type=_Choice)
    except (OSError, msgspec.MsgspecError):
        return _Choice()  # The user is asked again.


def _save(project: Project, choice: _Choice) -> None:
    project.prepare()
    replace_file(project.state / "checks.json", msgspec.json.encode(choice))


def _digest(command: str) -> str:
    return hashlib.sha256(command.encode()).hexdigest()[:16]


def unseen_commands(project: Project, contract: Contract) -> list[str]:
    """Those that a `stepwatch.toml` brought, which may be a stranger's."""
    shown = set(_load(project).shown)
    later = (check for stage in contract.stages for check in stage.checks)
    commands = [
        command
        for check in (*contract.checks, *later)
        for command in (check.commands if check.origin in _WRITTEN else [check.wrap])
    ]
    commands += [gate.script for gate in contract.gates]
    return [c for c in dict.fromkeys(commands) if c and _digest(c) not in shown]


def note_shown(project: Project, contract: Contract) -> None:
    choice = _load(project)
    shown = (*choice.shown, *map(_digest, unseen_commands(project, contract)))
    _save(project, replace(choice, shown=shown[-1000:], file=contract.file or choice.file))


def is_users_file(project: Project, blob: str) -> bool:
    return bool(blob) and blob == _load(project).file


def remember(project: Project, before: Contract, after: Contract) -> None:
    """What the user has chosen on screen. The file's checks are the file's to keep."""
    note_shown(project, after)
    choice = replace(_load(project), when=after.when)

    def own(contract: Contract) -> tuple[Check, ...]:
        kinds = CheckOrigin.DETECTED, CheckOrigin.GIVEN
        return tuple(c for c in contract.checks if c.origin in kinds and not (c.done or c.hidden))

    if own(after) != own(before):
        choice.checks = None if own(after) == detect_checks(project.root) else own(after)
    dropped = {check.run for check in before.checks} - {check.run for check in after.checks}
    added = (c for c in after.checks if c.origin == CheckOrigin.ADDED and c not in before.checks)
    choice.added = (*(check for check in choice.added if check.run not in dropped), *added)
    _save(project, choice)


def overrides_of(
    checks: Sequence[str], done: Sequence[str], *, fresh: bool = False, retries: int = 0
) -> Overrides:
    def named(flag: str, commands: Sequence[str]) -> tuple[Check, ...]:
        if not all(command.strip() for command in commands):
            raise StepwatchError(f"--{flag} needs a command", f'for example: --{flag} "make test"')
        if any(len(command) > MAX_TEXT_LENGTH for command in commands):
            raise StepwatchError(
                f"--{flag} is over {MAX_TEXT_LENGTH:,} characters", "put it in a script"
            )
        names = [flag] if len(commands) == 1 else [f"{flag} {n + 1}" for n in range(len(commands))]
        return tuple(
            Check(name, clip(run), origin=CheckOrigin.GIVEN, done=flag == "done")
            for name, run in zip(names, commands, strict=True)
        )

    return Overrides(named("check", checks), named("done", done), fresh, retries)


def file_on_disk(project: Project) -> tuple[bytes | None, str]:
    """Its bytes, and its blob as a checkpoint has it."""
    path = project.root / CONTRACT_FILE
    data = read_bytes(path)
    stored = os.fsencode(os.readlink(path)) if path.is_symlink() else data
    return data, "" if stored is None else object_id(b"blob", stored)


def starting_contract(project: Project, overrides: Overrides | None = None) -> Contract:
    """From the files as they are now."""
    file = file_on_disk(project)
    return assemble(project, file, overrides or Overrides(), lambda: detect_checks(project.root))


def needs_detection(project: Project, data: bytes | None, overrides: Overrides) -> bool:
    return not (
        overrides.checks or parse(data or b"", project.root).checks or _load(project).checks
    )


def assemble(
    project: Project,
    file: tuple[bytes | None, str],
    overrides: Overrides,
    detect: Callable[[], tuple[Check, ...]],
) -> Contract:
    choice, written = _load(project), parse(file[0] or b"", project.root)
    own = overrides.checks or written.checks or choice.checks or detect()
    added = () if overrides.checks else choice.added
    chosen = (*own, *(a for a in added if all(a.run != c.run for c in own)), *overrides.done)

    def in_the_files_room(check: Check) -> Check:
        return replace(check, fresh=written.fresh, wrap=written.wrap, guard=written.guard)

    checks = overrides.applied(
        c if c.origin == CheckOrigin.FILE else in_the_files_room(c) for c in chosen
    )
    checks = _with_hidden(project, written, checks)
    contract = Contract(
        checks,
        written.when or choice.when,
        tuple(
            dict.fromkeys(
                _from_root(project, glob) for glob in (*written.protect, *overrides.protect)
            )
        ),
        overrides.profile or written.profile,
        overrides,
        file[1],
        overrides.limits.over(written.bounds),
        written.gates,
        (*written.breakpoints, *overrides.breakpoints),
        written.stages,
    ).at_stage(len(written.stages))  # A run begins at the first. With no run, all count.
    return replace(contract, when=None) if unseen_commands(project, contract) else contract


def _from_root(project: Project, glob: str) -> str:
    """For a whole path, as a shell completes it."""
    for folder in PurePath(glob).parents if glob.startswith("/") else ():
        if folder.name and os.path.realpath(folder) == str(project.root):
            return glob.removeprefix(str(folder))
    return glob


def _with_hidden(
    project: Project, written: ContractFile, checks: tuple[Check, ...]
) -> tuple[Check, ...]:
    staged = (check for stage in reversed(written.stages) for check in stage.checks)
    twins = checks or tuple(replace(check, origin=CheckOrigin.FILE) for check in staged)
    if not (written.hidden and twins):
        return checks
    from stepwatch.cleanroom.commands import runs_tests
    from stepwatch.verify.hidden import seal

    project.prepare()
    first = next(filter(runs_tests, twins), twins[-1])
    with closing(Objects(project.store)) as objects:
        objects.create()
        for name, folder in written.hidden.items():
            twin = next((check for check in checks if check.name == name), first)
            tree = seal(folder, objects)
            checks += (replace(twin, name=free_name("hidden", checks), hidden=tree),)
        objects.sync()
    return checks


def when_in_file(project: Project) -> When | None:
    """The file's own choice, which counts only once its commands have been shown."""
    return parse(file_on_disk(project)[0] or b"", project.root).when
