"""The folders outside the project in which an agent may write unasked."""

import posixpath

from stepwatch.formats.registry import all_traits
from stepwatch.model.run import Run
from stepwatch.shell.places import (
    HOME_FOLDER,
    NO_HOME,
    NO_ROOT,
    SCRATCH_IN_HOME,
    TEMPORARY,
    Places,
    absolute,
)


def usual_folders(home: str) -> tuple[str, ...]:
    """Gives the temp folders, the caches and the agents' own folders."""
    of_agents = [folder for traits in all_traits() for folder in traits.home_folders]
    return (*TEMPORARY, *(posixpath.join(home, name) for name in (*of_agents, *SCRATCH_IN_HOME)))


def places_of(run: Run) -> Places:
    """Gives the places of a raw session, which may come from any machine."""
    root = absolute("/", run.info.project) if run.info.project else NO_ROOT
    found = HOME_FOLDER.match(root)
    home = found[0] if found else NO_HOME
    return Places(root, home, inside=usual_folders(home))
