"""Puts a function around a method of one object, whose class and name stay as they are."""

from collections.abc import Callable
from functools import partial, update_wrapper
from typing import Any


def wrap(owner: object, name: str, around: Callable[..., Any]) -> None:
    """Has `around` called in a method's place, with the original as its first argument.

    A method that the user's class does not have is left out.
    """
    original = getattr(owner, name, None)
    if original:
        vars(owner)[name] = update_wrapper(partial(around, original), original)
