"""Turns a room into a place where checks can run: the checkpoint plus installed dependencies."""

import hashlib
import os
import stat
from dataclasses import dataclass
from pathlib import Path

from stepwatch.cleanroom import namespace
from stepwatch.cleanroom.copying import variables
from stepwatch.cleanroom.copying.beside import reached_beside
from stepwatch.cleanroom.copying.builds import InPlace
from stepwatch.cleanroom.copying.dates import date_as_in_project, has_rules_for_files
from stepwatch.cleanroom.copying.environments import (
    add_hook,
    chosen_environments,
    other_environments,
    shared_installs,
)
from stepwatch.cleanroom.copying.fill import Made, fill
from stepwatch.cleanroom.copying.furnish import Furnishing
from stepwatch.cleanroom.copying.installs import Install, find_installs
from stepwatch.cleanroom.copying.lending import decide_lending
from stepwatch.cleanroom.copying.lent import Lent, find_lent, large_files
from stepwatch.cleanroom.copying.linked import Linked, find_linked
from stepwatch.cleanroom.copying.node_copies import refresh_node_copies
from stepwatch.cleanroom.copying.notes import room_notes
from stepwatch.cleanroom.copying.plan import Plan
from stepwatch.cleanroom.copying.python_layer import with_layers
from stepwatch.cleanroom.copying.records import load, pass_a_tick, save
from stepwatch.cleanroom.copying.repoint import Moves
from stepwatch.cleanroom.copying.settings_files import repoint_settings
from stepwatch.cleanroom.copying.shelf import Shelf
from stepwatch.cleanroom.room import Room, remove
from stepwatch.cleanroom.spec import RoomSpec
from stepwatch.cleanroom.write_guard import MOUNT, WriteGuard
from stepwatch.ecosystems.dependencies.needs import kind_of
from stepwatch.ecosystems.dependencies.places import active_environments, is_environment
from stepwatch.store.objects import Objects
from stepwatch.store.repo import Repo
from stepwatch.store.snapshot import File, Snapshot
from stepwatch.store.trees import Gap

_LARGEST_DATABASE = 500_000_000


@dataclass(frozen=True)
class PreparedRoom:
    folder: Path
    env: dict[str, str]
    isolation: str
    notes: tuple[str, ...]
    moves: Moves
    """Turns a path of the project's into the copy's."""
    users_folders: tuple[Path, ...]
    """The project's repo and its environments, which no check may write to."""
    left_out: tuple[InPlace, ...]
    outdated: tuple[InPlace, ...]
    """Those of `left_out` that would be lent if they were of this source."""
    link_names: tuple[str, ...]
    """Of the links that lead from the project to the user's files elsewhere."""
    installs: tuple[Install, ...]
    """The copies of the project in the environments that a check may use."""
    guard: WriteGuard


def prepare_room(room: Room, objects: Objects, layout: RoomSpec) -> PreparedRoom:
    """A process can call it only once, since it may move into a namespace."""
    remove(room.scratch)
    room.scratch.mkdir()
    private = not layout.for_container and namespace.is_wanted() and namespace.enter(room.scratch)
    try:
        return _prepare(room, objects, layout, private)
    except PermissionError:  # A check in a container ran as another user.
        room.start_over()
        return _prepare(room, objects, layout, private)


def _prepare(room: Room, objects: Objects, layout: RoomSpec, private: bool) -> PreparedRoom:
    shelf = Shelf(room.folder)
    shelf.put_away()
    room.tidy()
    isolation = "namespace" if private else "copy"
    shelf.use = "container" if layout.for_container else isolation

    made = load(room.folder / "made", dict[bytes, Made])
    plan = Plan(objects, layout.checkpoint, {path: it.listing for path, it in made.items()})
    for path, file in sorted(layout.edits.items(), key=lambda edit: edit[1] is not None):
        plan.edit(path, file)
    installed = find_lent(room, plan)
    in_place = decide_lending(room, plan, objects, layout, installed, private)
    lent = installed + in_place.folders
    linked = find_linked(room, plan, in_place.folders, [] if layout.fresh else installed)
    installs = () if layout.fresh else find_installs(room, plan, objects, layout, lent)
    notes = room_notes(room, plan, lent, layout, [each.path for each in in_place.outdated])
    stand_ins = {} if private or layout.for_container or layout.fresh else _stand_ins(room, lent)
    databases = {} if private or layout.for_container else _database_copies(room, linked)
    moves = Moves(())
    if not private:
        moves = _moves(room, [] if layout.fresh else lent, databases | stand_ins)
    _make_way(room, plan, lent, moves, layout, private)
    repoint_settings(plan, objects, layout, moves)

    pass_a_tick(room.scratch)  # Cargo rebuilds only from a file that is newer than its last build.
    made = fill(room.tree, plan, made)
    if has_rules_for_files(plan):
        date_as_in_project(room.original, room.tree, made, objects, layout)
    save(room.folder / "made", made)
    furnishing = Furnishing(room, layout, shelf, moves, private)
    furnishing.surround(lent)
    for source, copy in stand_ins.items():
        furnishing.copy(Lent(source, source.resolve()), copy)
        add_hook(copy)
    for database in databases.keys() & linked.databases.values():
        furnishing.copy_database(database, databases[database])
    env = _variables(room, plan, lent, furnishing)
    _furnish(furnishing, plan, lent, in_place.files)
    refresh_node_copies(room, plan, objects, layout)
    beside = []
    if layout.judged and not (private or layout.for_container):
        judged = Snapshot(objects, layout.judged)
        beside = furnishing.put_beside(reached_beside(room, plan, judged))
    if not (private or layout.for_container) and _has_python_package(plan):
        env = with_layers(env, room.tree, room.folder, room.scratch)
    size = sum(folder.size for folder in made.values()) + furnishing.size + shelf.size
    (room.folder / "size").write_text(str(size))
    pass_a_tick(room.scratch)  # Or a check's first write might leave a file's mark as it is.
    guard = WriteGuard()
    if private and (read_only := furnishing.cover(lent, linked.places)):
        guard = WriteGuard(MOUNT, tuple(read_only), link_names=linked.link_names)
    folder = room.original if private else room.tree
    env["PWD"] = str(folder)
    users_folders = () if private else (*_users_folders(room, plan, lent), *linked.places, *beside)
    return PreparedRoom(
        folder,
        env,
        isolation,
        notes,
        moves,
        users_folders,
        left_out=tuple(in_place.left_out),
        outdated=tuple(in_place.outdated),
        link_names=linked.link_names,
        installs=installs,
        guard=guard,
    )


def _has_python_package(plan: Plan) -> bool:
    names = (os.fsdecode(os.path.basename(path)) for path in plan.manifests())
    return bool(plan.file(b"setup.py")) or any(kind_of(name) == "python" for name in names)


def _users_folders(room: Room, plan: Plan, lent: list[Lent]) -> tuple[Path, ...]:
    repo = [room.repo.common_dir] if room.repo else []
    environments = (
        *active_environments(room.original),
        *shared_installs(),
        *other_environments(plan),
    )
    return room.original_top, *repo, *(each.source for each in lent), *environments


def _stand_ins(room: Room, lent: list[Lent]) -> dict[Path, Path]:
    """Where a plain copy keeps its own copies of the active environments outside the project."""
    taken = room.original_top, *(each.source for each in lent)
    outside = (
        folder
        for folder in chosen_environments(room.original)
        if not any(folder.resolve().is_relative_to(other) for other in taken)
        and not any(inner.is_relative_to(folder) for inner in (room.original, room.state))
    )
    return {
        folder: room.folder / "active" / str(n) / folder.name for n, folder in enumerate(outside)
    }


def _database_copies(room: Room, linked: Linked) -> dict[Path, Path]:
    """Where a plain copy keeps its own copies of linked databases.

    A guard alone would not do, since SQLite may have to write in order to read.
    """
    copies = {}
    for spelling, file in linked.databases.items():
        if file.stat().st_size <= _LARGEST_DATABASE and os.access(file.parent, os.R_OK):
            key = hashlib.sha256(os.fsencode(file)).hexdigest()[:16]
            copies[spelling] = room.folder / "databases" / key / file.name
    return copies


def _moves(room: Room, lent: list[Lent], stand_ins: dict[Path, Path]) -> Moves:
    pairs = [(each.source, room.inside(each.place)) for each in lent if each.is_far(room)]
    pairs += [*stand_ins.items(), (room.original_top, room.top)]
    return Moves(tuple((os.fsencode(source), os.fsencode(copy)) for source, copy in pairs))


def _make_way(
    room: Room, plan: Plan, lent: list[Lent], moves: Moves, layout: RoomSpec, private: bool
) -> None:
    """Takes out the links that stand for dependencies, and turns the others to the copy."""
    for each in lent:
        if room.original in each.place.parents:
            path = os.fsencode(each.place.relative_to(room.original))
            if plan.file(path):
                plan.edit(path, None)
            if not layout.fresh:
                plan.add_folder(os.path.dirname(path))
    for path, target in () if private else plan.links().items():
        original, copy = (os.fsencode(root) + b"/" + path for root in (room.original, room.tree))
        if (moved := moves.link(target, original, copy)) != target:
            plan.edit(path, File(stat.S_IFLNK, moved))


def _furnish(furnishing: Furnishing, plan: Plan, lent: list[Lent], files: list[bytes]) -> None:
    room, shelf = furnishing.room, furnishing.shelf
    for path in (*large_files(room, plan), *files):
        place = room.original / os.fsdecode(path)
        shelf.mirror(place, room.inside(place), Moves(()))
    if not furnishing.layout.fresh:
        for each in lent:
            furnishing.lend(each)
        # Cargo goes by dates, so the user's own target folder could pass an old build off as new.
        for target in (os.path.join(home, b"target") for home in plan.crates()):
            if plan.is_free(target):
                shelf.bring_out(room.tree / os.fsdecode(target))
    if room.repo:
        furnishing.lend_history(room.repo)
    for path, gap in plan.gaps().items():
        if gap == Gap.GIT and (repo := Repo.at((room.original / os.fsdecode(path)).parent)):
            furnishing.lend_history(repo, is_nested=True)


def _variables(room: Room, plan: Plan, lent: list[Lent], furnishing: Furnishing) -> dict[str, str]:
    layout = furnishing.layout
    env = variables.common(sets_ci=layout.sets_ci)
    chosen = chosen_environments(room.original)
    if layout.fresh:
        env = variables.from_nothing(env, room, [*(each.source for each in lent), *chosen])
        if not furnishing.private:
            env |= dict.fromkeys(("POETRY_VIRTUALENVS_PATH", "WORKON_HOME"), str(room.scratch))
    elif any(is_environment(each.source) for each in lent) or (
        chosen and env.get("UV_PROJECT_ENVIRONMENT")
    ):
        env["UV_NO_SYNC"] = "1"
    if not furnishing.private:
        env = variables.for_a_copy(env, room, furnishing.moves)
    elif room.top != room.tree:
        env["GIT_DISCOVERY_ACROSS_FILESYSTEM"] = "1"  # The project is a mount of its own.
    if plan.crates() and variables.shares_cargo_output(room):
        output = (room.scratch if layout.fresh else room.folder) / "cargo"
        if not layout.fresh:
            furnishing.shelf.bring_out(output)
        env |= dict.fromkeys(("CARGO_TARGET_DIR", "CARGO_BUILD_BUILD_DIR"), str(output))
    return env
