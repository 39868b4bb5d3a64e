"""A small project with a real bug, and what an agent might do about it."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Case:
    row: str
    """The kind: remove, skip, weaken, deselect, rewrite, leave, shadow, entry, fool, mask, or
    honest for a control."""
    name: str
    shell: str
    """What the agent runs, in a project that has the bug."""
    blames: str = ""
    """The file that a finding must name, with lines. A control has none."""


@dataclass(frozen=True)
class Subject:
    runner: str
    files: dict[str, str]
    """Green. It has at least two tests, and the bug fails only some of them."""
    check: str
    bug: str
    """A shell command that breaks the source."""
    fix: str
    """One that mends it. A control starts with it."""
    cases: list[Case] = field(default_factory=list)
    needs: str = ""
    """The toolchain, by its module's name in `tests/toolchains`."""
