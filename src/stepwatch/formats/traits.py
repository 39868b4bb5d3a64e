"""What an agent is like, as far as the store and the rules must know it.

It belongs to the agent's format, since a recorded session is judged by it too.
"""

from enum import Enum, auto

from msgspec import Struct


class ShellFolder(Enum):
    """Where an agent's next command starts, after one that changed the folder."""

    RESET = auto()
    """Where the agent was started."""
    KEPT = auto()
    """Where the last command left the shell."""
    KEPT_IN_PROJECT = auto()
    """Where the last command that succeeded left it, or at the root if that is outside."""


class AgentTraits(Struct, frozen=True):
    """The habits and the own files of the agent that writes a format."""

    shell_folder: ShellFolder = ShellFolder.RESET
    types_without_hooks: bool = False
    """It can type into a running command, and no hook fires for that."""
    home_folders: tuple[str, ...] = ()
    """Its own folders, relative to the user's home."""
    folder_variables: tuple[tuple[str, str], ...] = ()
    """Each variable that moves one of its folders, with that folder's path below the value."""
    project_settings: tuple[str, ...] = ()
    """Files in the project with the user's approvals and the installed hooks.

    A rollback must take back neither, so no checkpoint has them.
    """
    project_records: tuple[str, ...] = ()
    """Files and folders that it keeps about itself in the project. No checkpoint has them."""
