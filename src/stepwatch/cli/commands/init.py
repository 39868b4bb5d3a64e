"""`stepwatch init` chooses a profile, and writes it to stepwatch.toml with the detected checks."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum
from typing import TypeVar

from msgspec.structs import replace

from stepwatch.agents.hook_command import RUN_VARIABLE
from stepwatch.cli.current_project import this_project
from stepwatch.cli.output import has_terminal, print_json, say
from stepwatch.cli.parser import CommandParser
from stepwatch.cli.run_flags import CheckFlags, add_check_flags, add_profile_flag, profile_named
from stepwatch.cli.run_requests import ask
from stepwatch.ecosystems.detect import detect_checks
from stepwatch.errors import StepwatchError
from stepwatch.files import replace_file
from stepwatch.model.contract import CONTRACT_FILE, Check, Contract
from stepwatch.model.policy import DEFAULT_PROFILE, PROFILES
from stepwatch.model.text import listed, one_line
from stepwatch.runs.requests import NameCheckpoint, Saved
from stepwatch.verify.contract import assembly, choices
from stepwatch.verify.contract.file import first_file_text

_Answer = TypeVar("_Answer", bound=Enum)


class Checkable(Enum):
    YES = "yes, tests or a build can tell"
    PARTLY = "partly"
    NO = "no, a person has to judge"


class WorkKind(Enum):
    FIX = "a fix or a feature"
    REFACTORING = "a large refactoring or migration"
    RESEARCH = "exploring or research"


class Stakes(Enum):
    LOW = "little: it is a scratch project"
    USUAL = "the usual"
    HIGH = "a lot: production, data or security"


@dataclass(frozen=True)
class InitArguments(CheckFlags):
    json: bool
    profile: str | None
    force: bool


def add_arguments(parser: CommandParser) -> None:
    parser.add_json_flag()
    add_check_flags(parser)
    add_profile_flag(parser)
    parser.add_argument(
        "--force", action="store_true", help="replace the file; the old one is saved"
    )
    parser.set_body(run, InitArguments)


def run(args: InitArguments) -> int:
    project = this_project()
    overrides = assembly.overrides_of(args.check, args.done)
    profile = None if args.profile is None else profile_named(args.profile)
    file = project.root / CONTRACT_FILE
    saved = None
    if os.path.lexists(file):
        if not args.force:
            raise StepwatchError(f"{file} exists already", "edit it, or replace it with --force")
        saved = ask(project, NameCheckpoint(), Saved).name
    found = assembly.assemble(project, (None, ""), overrides, lambda: detect_checks(project.root))
    if not profile and has_terminal() and not args.json:
        found = replace(found, checks=overrides.applied((*found.checks, *_ask_for_offered(found))))
        profile = _ask_for_profile(has_checks=bool(found.checks))
    profile = profile or DEFAULT_PROFILE
    replace_file(file, first_file_text(found.checks, profile, found.left_out).encode(), 0o644)
    if not os.environ.get(RUN_VARIABLE):  # What a supervised agent writes is not the user's word.
        choices.note_shown(project, assembly.starting_contract(project))
    if args.json:
        checks = {"checks": _documents(found.checks), "left_out": _documents(found.left_out)}
        print_json({"file": str(file), "profile": profile, **checks, "saved_as": saved})
        return 0
    say(f"wrote {file}", "bold")
    say(f"  profile: {profile}, which {PROFILES[profile].summary}")
    for check in found.checks:
        say(f"  {check.name}: {check.run}")
    if found.left_out:
        names = listed([check.name for check in found.left_out], 12)
        say(f"The project also declares {names}. The file has them as comments, for you to choose.")
    if not found.checks:
        say("No build or tests were found. The file has an example to fill in.", "yellow")
    if saved:
        say(f'The old file is in the checkpoint "{saved}".')
    return 0


def _documents(checks: Sequence[Check]) -> list[dict[str, str]]:
    return [{"name": check.name, "run": check.run} for check in checks]


def _ask_for_offered(contract: Contract) -> list[Check]:
    """Asks about each lint or type check that the project declares."""
    if contract.left_out:
        say("The project also declares these checks.", "bold")
    return [
        check
        for check in contract.left_out
        if _read_answer(f"  Add {one_line(check.run)}? [Y/n] ") in ("", "y", "yes")
    ]


def _ask_for_profile(*, has_checks: bool) -> str:
    """Asks three questions about the work, and offers the profile that fits the answers."""
    checkable = Checkable.YES if has_checks else Checkable.NO
    name = recommended_profile(
        _choose("Can a program check that the work succeeded?", default=checkable),
        _choose("What kind of work is it?", default=WorkKind.FIX),
        _choose("How much is at stake?", default=Stakes.USUAL),
    )
    say(f"Recommended: {name}. It {PROFILES[name].summary}.", "bold")
    while True:
        typed = _read_answer(f"Enter takes it, or name another ({', '.join(PROFILES)}): ")
        if typed in ("", "y", "yes"):
            return name
        try:
            return profile_named(typed)
        except StepwatchError as error:
            say(f"{error.message}: {error.hint}", "yellow")


def recommended_profile(checkable: Checkable, kind: WorkKind, stakes: Stakes) -> str:
    match checkable, kind, stakes:
        case Checkable.YES, _, Stakes.HIGH:
            return "strict"
        case _, _, Stakes.HIGH:
            return "stepwise"
        case Checkable.NO | Checkable.PARTLY, WorkKind.RESEARCH, _:
            return "research"
        case Checkable.NO, _, Stakes.LOW:
            return "research"
        case Checkable.NO, _, _:
            return "stepwise"
        case Checkable.YES, WorkKind.REFACTORING, Stakes.USUAL:
            return "strict"
    return "guarded"


def _choose(question: str, *, default: _Answer) -> _Answer:
    """Has the user choose among the members of the default's enum."""
    answers = list(type(default))
    say(question, "bold")
    for number, answer in enumerate(answers, 1):
        say(f"  {number}  {answer.value}")
    while typed := _read_answer(f"[{answers.index(default) + 1}] "):
        fitting = _fitting_answers(typed, answers)
        if len(fitting) == 1:
            return fitting[0]
        say(f"Type a number from 1 to {len(answers)}.", "yellow")
    return default


def _fitting_answers(typed: str, answers: Sequence[_Answer]) -> list[_Answer]:
    """Finds the answer with that number, else those that start so, else those that contain it."""
    for number, answer in enumerate(answers, 1):
        if typed == str(number):
            return [answer]
    starting = [answer for answer in answers if answer.value.startswith(typed)]
    if starting:
        return starting
    return [answer for answer in answers if typed in answer.value]


def _read_answer(prompt: str) -> str:
    try:
        return input(prompt).strip().lower()
    except EOFError:
        say()
        return ""
