"""Asks the user for a yes."""

import sys

from stepwatch.errors import StepwatchError


def confirmed(question: str, cause: str, hint: str, as_json: bool) -> bool:
    """Where nobody can be asked, that is an error with this cause and hint."""
    if as_json or not sys.stdin.isatty():
        raise StepwatchError(cause, hint)
    try:
        return input(f"{question} [y/N] ").strip().lower() in ("y", "yes")
    except EOFError:
        return False
