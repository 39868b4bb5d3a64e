"""The questions from which `init` recommends a profile. None is about the model."""

from collections.abc import Sequence

from stepwatch.cli.output import say
from stepwatch.cli.run_flags import profile_named
from stepwatch.errors import StepwatchError
from stepwatch.model.policy import PROFILES

_CHECKABLE = ("yes, tests or a build can tell", "partly", "no, a person has to judge")
_KINDS = ("a fix or a feature", "a large refactoring or migration", "exploring or research")
_STAKES = ("little: it is a scratch project", "the usual", "a lot: production, data or security")


def recommended(checkable: int, kind: int, stakes: int) -> str:
    """Each is the place of an answer."""
    if stakes == 2:
        return "strict" if checkable == 0 else "stepwise"
    if checkable == 2:
        return "research" if kind == 2 or stakes == 0 else "stepwise"
    if kind == 2 and checkable == 1:
        return "research"
    return "strict" if kind == 1 and checkable == 0 and stakes == 1 else "guarded"


def _read(prompt: str) -> str:
    try:
        return input(prompt).strip().lower()
    except EOFError:
        say()
        return ""


def _choose(question: str, answers: Sequence[str], usual: int) -> int:
    say(question, "bold")
    for number, answer in enumerate(answers, 1):
        say(f"  {number}  {answer}")
    while typed := _read(f"[{usual + 1}] "):
        fitting = (
            [n for n, answer in enumerate(answers) if typed == str(n + 1)]
            or [n for n, answer in enumerate(answers) if answer.startswith(typed)]
            or [n for n, answer in enumerate(answers) if typed in answer]
        )
        if len(fitting) == 1:
            return fitting[0]
        say(f"Type a number from 1 to {len(answers)}.", "yellow")
    return usual


def interview(*, has_checks: bool) -> str:
    name = recommended(
        _choose("Can a program check that the work succeeded?", _CHECKABLE, 0 if has_checks else 2),
        _choose("What kind of work is it?", _KINDS, 0),
        _choose("How much is at stake?", _STAKES, 1),
    )
    say(f"Recommended: {name}. It {PROFILES[name].summary}.", "bold")
    while True:
        typed = _read(f"Enter takes it, or name another ({', '.join(PROFILES)}): ")
        try:
            return name if typed in ("", "y", "yes") else profile_named(typed)
        except StepwatchError as error:
            say(f"{error.message}: {error.hint}", "yellow")
