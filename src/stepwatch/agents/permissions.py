"""What the agents' own permission rules are tried against."""

import os
import shlex
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from stepwatch.agents.hooks import Hook
from stepwatch.agents.settings_file import SIZE_MOST
from stepwatch.model.calls import Call
from stepwatch.rules.gates.commands import Command, commands_in
from stepwatch.rules.gates.deeds import DOWNLOADERS
from stepwatch.rules.gates.git import git_loss
from stepwatch.rules.gates.live import live_places
from stepwatch.rules.gates.places import Places
from stepwatch.rules.gates.programs import program_loss
from stepwatch.rules.gates.words import Shell
from stepwatch.rules.gates.writers import writes_of
from stepwatch.shell.effects import effect
from stepwatch.shell.syntax import simple_commands, unwrapped


@dataclass(frozen=True)
class Part:
    """One command of a line, as an agent splits it: with no look into `bash -c`."""

    words: list[str]
    inner: list[Command]
    """All that it runs."""

    @property
    def spellings(self) -> set[str]:
        """Agents differ in whether they look past a wrapper or at quotes."""
        forms = (self.words, unwrapped(self.words), *(each.words for each in self.inner))
        return {join(words) for words in forms for join in (" ".join, shlex.join)}

    @property
    def writes(self) -> bool:
        return any(writes_of(each, os.path.isdir) for each in self.inner)

    @property
    def reaches_further(self) -> bool:
        """It changes more than files, so no agent takes it for one that is safe."""
        return any(map(reaches_further, self.inner))


def reaches_further(command: Command) -> bool:
    if command.name == "git" and git_loss(command, (), Places(command.folder, "")):
        return True
    return bool(command.name in DOWNLOADERS or effect(command.words) or program_loss(command))


def parts_of(call: Call, places: Places) -> list[Part]:
    return [
        Part(words, commands_in(shlex.join(words), Shell(places, places.cwd)))
        for words in simple_commands(call.command or "") or ()
    ]


def places_for(hook: Hook, root: Path) -> Places:
    return live_places(root, hook.cwd, os.environ, (), {})


def documents(paths: Sequence[Path], loads: Callable[[str], object]) -> Iterator[object]:
    """Of the files that exist. Raises `ValueError` or `OSError` for one that cannot be read."""
    for path in paths:
        if not path.is_file():
            continue
        if path.stat().st_size > SIZE_MOST:
            raise ValueError(f"{path} is too large")
        if (text := path.read_text("utf-8-sig", "replace")).strip():
            yield loads(text)


def folders_up(hook: Hook, root: Path) -> list[Path]:
    """Where a project's settings may lie: from the root down to where the agent stands."""
    here = Path(hook.cwd or root)
    return [root, *(f for f in reversed((here, *here.parents)) if root in f.parents)]
