"""The environment variables of a check."""

import os
import re
from collections.abc import Collection
from pathlib import Path

from stepwatch.cleanroom.copying.repoint import Moves
from stepwatch.cleanroom.room import Room
from stepwatch.files import read_small

_PROBES = Path(__file__).parents[2] / "ecosystems/probes/python"
_SETS_CARGO_OUTPUT = re.compile(rb"(?m)^[^#\n]*\b(target|build)-dir\s*=")


def common(*, sets_ci: bool) -> dict[str, str]:
    env = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    env.pop("PYTHONPYCACHEPREFIX", None)  # Bytecode there would outlive the files it came from.
    if sets_ci:
        env["CI"] = "1"
    return env | {"PYTHONUNBUFFERED": "1", "GIT_OPTIONAL_LOCKS": "0"}


def from_nothing(env: dict[str, str], room: Room, folders: Collection[Path]) -> dict[str, str]:
    """With no way into these folders of dependencies, and with empty build caches."""
    real = [folder.resolve() for folder in folders]

    def leads_in(entry: str) -> bool:
        return any((room.original / entry).resolve().is_relative_to(folder) for folder in real)

    for name in ("PATH", "PYTHONPATH", "NODE_PATH"):
        if name in env:
            entries = env[name].split(os.pathsep)
            env[name] = os.pathsep.join(e for e in entries if not (e[:1] == "/" and leads_in(e)))
    for name in ("VIRTUAL_ENV", "VIRTUAL_ENV_PROMPT", "UV_NO_SYNC"):
        env.pop(name, None)
    for name in ("UV_PROJECT_ENVIRONMENT", "CONDA_PREFIX"):
        if env.get(name, "")[:1] == "/" and leads_in(env[name]):
            del env[name]
    return env | {"GOCACHE": str(room.scratch / "go-build")}


def shares_cargo_output(room: Room) -> bool:
    """Cargo would build outside the copy. It goes by dates, so the user's builds could pass."""
    home = Path(os.environ.get("CARGO_HOME") or os.path.expanduser("~/.cargo"))
    folders = home, *(folder / ".cargo" for folder in (room.original, *room.original.parents))
    configs = (folder / name for folder in folders for name in ("config", "config.toml"))
    return (
        any(re.fullmatch("CARGO_(BUILD_)?(TARGET|BUILD)_DIR", name) for name in os.environ)
        or any(_SETS_CARGO_OUTPUT.search(read_small(config)) for config in configs)
        or any(os.path.exists(folder / "Cargo.toml") for folder in room.original.parents)
    )


def for_a_copy(env: dict[str, str], room: Room, moves: Moves) -> dict[str, str]:
    # A trial's attempt works in a plain copy itself, and installs lead to what that is a copy of.
    is_nested = env.get("STEPWATCH_COPY") == str(room.original_top)
    first = env.get("STEPWATCH_ORIGINAL", "") if is_nested else ""
    env = moves.variables(env)
    return env | {
        "STEPWATCH_FIRST_ORIGINAL": first,
        "PYTHONPATH": os.pathsep.join(filter(None, [str(_PROBES), env.get("PYTHONPATH")])),
        "STEPWATCH_ORIGINAL": str(room.original_top),
        "STEPWATCH_COPY": str(room.top),
        "GIT_CEILING_DIRECTORIES": str(room.top.parent),
    }
