"""The environment variables of a check."""

import os

from stepwatch.cleanroom.room import Room
from stepwatch.cleanroom.spec import RoomSpec
from stepwatch.ecosystems.project_copy import ProjectCopy
from stepwatch.ecosystems.registry import CHECK_VARIABLES, ROOM_SUPPORT, chosen_folders


def check_variables(room: Room, spec: RoomSpec, copy: ProjectCopy) -> dict[str, str]:
    """Gives the environment for a check in a room that has been filled."""
    env = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    env |= {**CHECK_VARIABLES, "GIT_OPTIONAL_LOCKS": "0"}
    if spec.sets_ci:
        env["CI"] = "1"
    if spec.fresh:
        _hide_dependencies(env, copy)
    if not copy.in_namespace:
        env = _turned_to_the_copy(env, room, copy)
    elif room.top != room.tree:
        env["GIT_DISCOVERY_ACROSS_FILESYSTEM"] = "1"  # The project is a mount of its own.
    for support in ROOM_SUPPORT:
        support.set_variables(env, copy)
    env["PWD"] = str(copy.start_folder)
    return env


def _hide_dependencies(env: dict[str, str], copy: ProjectCopy) -> None:
    """Takes out every way into the installed dependencies."""
    folders = [each.resolve() for each in (*copy.dependency_folders, *chosen_folders(copy.project))]

    def leads_in(entry: str) -> bool:
        if not entry.startswith("/"):
            return False
        return any((copy.project / entry).resolve().is_relative_to(folder) for folder in folders)

    search_paths = {"PATH"}.union(*(support.search_paths for support in ROOM_SUPPORT))
    for name in search_paths & env.keys():
        entries = env[name].split(os.pathsep)
        env[name] = os.pathsep.join(entry for entry in entries if not leads_in(entry))
    for support in ROOM_SUPPORT:
        support.unset_dependencies(env, leads_in)


def _turned_to_the_copy(env: dict[str, str], room: Room, copy: ProjectCopy) -> dict[str, str]:
    # A trial's attempt works in a plain copy itself, and installs lead to what that is a copy of.
    is_nested = env.get("STEPWATCH_COPY") == str(room.original_top)
    return copy.paths.variables(env) | {
        "STEPWATCH_FIRST_ORIGINAL": env.get("STEPWATCH_ORIGINAL", "") if is_nested else "",
        "STEPWATCH_ORIGINAL": str(room.original_top),
        "STEPWATCH_COPY": str(room.top),
        "GIT_CEILING_DIRECTORIES": str(room.top.parent),
    }
