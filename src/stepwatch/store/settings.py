"""The user's own limits for the store, from `config.toml` in their config folder."""

import os
from dataclasses import dataclass
from pathlib import Path

from stepwatch.store.toml_file import TomlFile


@dataclass(frozen=True)
class Limits:
    max_size: int = 2_000_000_000
    """Bytes, for each project."""
    max_age: float = 90 * 86_400
    max_file_size: int = 20_000_000


def config_path() -> Path:
    if chosen := os.environ.get("STEPWATCH_CONFIG"):
        return Path(chosen).expanduser()
    import platformdirs

    return platformdirs.user_config_path("stepwatch") / "config.toml"


def load_limits() -> Limits:
    file, usual = TomlFile.read(config_path()), Limits()
    if file is None:
        return usual
    store = file.top(("store",)).table("store", ("max_size", "max_age", "max_file_size"))
    return Limits(
        store.size("max_size", usual.max_size),
        store.duration("max_age", usual.max_age),
        min(store.size("max_file_size", usual.max_file_size), 1_000_000_000),
    )
