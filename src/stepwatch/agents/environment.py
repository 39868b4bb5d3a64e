"""The variables that an agent starts with, after a wrapper such as `env` has changed them."""

import os
import re
from collections.abc import Mapping, Sequence

from stepwatch.errors import StepwatchError

ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)=(.*)", re.DOTALL)
_UNSET = re.compile(r"(?:-u|--unset=)(.+)")
_CLEARING_FLAGS = ("-i", "-", "--ignore-environment")


def environment(program: Sequence[str], inherited: Mapping[str, str]) -> dict[str, str]:
    """Gives the variables that the last word of `program` gets from the words before it."""
    env = dict(inherited)
    is_in_env = False
    words = iter(program)
    for word in words:
        if assigned := ASSIGNMENT.fullmatch(word):
            env[assigned[1]] = assigned[2]
        elif not is_in_env or not word.startswith("-"):
            is_in_env = os.path.basename(word) == "env"
        elif word in _CLEARING_FLAGS:
            env.clear()
        elif word in ("-u", "--unset"):
            env.pop(next(words, ""), None)
        elif unset := _UNSET.fullmatch(word):
            env.pop(unset[1], None)
    return env


def require_passed_on(program: Sequence[str], needed: Mapping[str, str]) -> None:
    """Raises if a wrapper would drop or replace a variable that brings the hooks to the agent."""
    env = environment(program, needed)
    for name, value in needed.items():
        if env.get(name) != value:
            raise StepwatchError(
                f"this command replaces or clears {name}, which brings the hooks to the agent",
                "put `env …` in front of stepwatch, not in front of the agent",
            )
