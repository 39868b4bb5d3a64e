"""Puts a function around a method of one object, whose class and name stay as they are."""

from collections.abc import Callable
from functools import partial, update_wrapper
from typing import Any


def wrap(owner: object, name: str, around: Callable[..., Any]) -> None:
    """`around` gets the original first. What the user's class does not have is left out."""
    if original := getattr(owner, name, None):
        vars(owner)[name] = update_wrapper(partial(around, original), original)
