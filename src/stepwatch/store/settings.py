"""The user's own settings, from `config.toml` in their config folder."""

import os
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from stepwatch.store.toml_file import Table, TomlFile

TABLES = {
    "store": ("max_size", "max_age", "max_file_size"),
    "notify": ("command",),
    "ui": ("theme",),
    "keys": (),  # Its keys are the names of actions, which only the UI knows.
}


class StoreLimits(Struct, frozen=True):
    """How much the store keeps, as `[store]` in the config sets it."""

    max_size: int = 2_000_000_000
    """Bytes, for each project."""
    max_age: float = 90 * 86_400
    max_file_size: int = 20_000_000


def config_path() -> Path:
    if chosen := os.environ.get("STEPWATCH_CONFIG"):
        return Path(chosen).expanduser()
    import platformdirs

    return platformdirs.user_config_path("stepwatch") / "config.toml"


def config_table(name: str, keys: Sequence[str] = ()) -> Table:
    """Gives one table of the config. It is empty if the file lacks it, or if there is no file."""
    file = TomlFile.read(config_path()) or TomlFile(str(config_path()), "", {})
    return file.top(tuple(TABLES)).table(name, keys or TABLES[name])


def load_limits() -> StoreLimits:
    store, usual = config_table("store"), StoreLimits()
    return StoreLimits(
        store.size("max_size", usual.max_size),
        store.duration("max_age", usual.max_age),
        min(store.size("max_file_size", usual.max_file_size), 1_000_000_000),
    )


def load_notify_command() -> str:
    """Gives the command that runs when a rule holds the agent."""
    return config_table("notify").text("command").strip()
