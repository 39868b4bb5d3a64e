"""The changes of behaviour that have no line to count."""

from enum import Enum, auto
from typing import NamedTuple

from stepwatch.ecosystems.outline import CodeLine
from stepwatch.verify.tampering.hunks import LineChange


class Cause(Enum):
    EDITED = auto()
    """Code that both versions have: a statement is deleted, or a constant changed, say."""
    REPLACED = auto()
    """Statements have given way to others of another kind. If tests ran those, it is no gap."""
    DISPLACED = auto()
    """New lines hide an old definition, or take what it had. That cannot be taken back alone."""
    DEFINITION_ADDED = auto()
    DEFINITION_REMOVED = auto()
    MODULE_RENAMED = auto()
    REDIRECTED = auto()
    """A name that is still used, or is there for other files, leads elsewhere."""
    NAME_LOST = auto()
    """Such a name is no longer imported, or exported."""


class Alteration(NamedTuple):
    hunk: LineChange
    cause: Cause
    function: str = ""
    """Empty for what is in none."""
    names: frozenset[str] = frozenset()
    """The definitions that come or go, or what a name led to."""
    old_lines: tuple[CodeLine, ...] = ()
    """The statements that were replaced."""
    old_texts: frozenset[str] = frozenset()
    """Their lines, with no indentation."""
