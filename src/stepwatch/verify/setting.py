"""Turns a room into a place where checks can run: the checkpoint plus installed dependencies."""

import os
from dataclasses import dataclass
from pathlib import Path

from stepwatch.model.checkpoints import Checkpoint
from stepwatch.model.text import listed, path_text
from stepwatch.store.git import ask_project
from stepwatch.store.ignore import CACHES
from stepwatch.store.objects import Objects
from stepwatch.store.repo import Repo
from stepwatch.store.trees import Gap, parents
from stepwatch.verify import namespace
from stepwatch.verify.layout import Layout
from stepwatch.verify.room import Room, remove

_DEPENDENCIES = (
    b"node_modules", b".venv", b"venv", b"vendor", b"deps", b".yarn/cache", b".yarn/unplugged",
    b".tox", b".nox", b".pixi", b"__pypackages__",
)  # fmt: skip
_MANIFESTS = (b"package.json", b"pyproject.toml", b"go.mod", b"composer.json", b"Gemfile")


@dataclass(frozen=True)
class Setting:
    folder: Path
    env: dict[str, str]
    isolation: str
    notes: tuple[str, ...]


def prepare(room: Room, objects: Objects, layout: Layout) -> Setting:
    """A process can call it only once, since it may move into a namespace."""
    checkpoint = layout.checkpoint
    room.plan(objects, layout)
    dependencies = [] if layout.fresh else _dependencies(room)
    # Cargo goes by dates, so the user's own target folder could pass an old build off as new.
    caches = [p[:-10] + b"target" for p in room.entries if p.split(b"/")[-1] == b"Cargo.toml"]
    large = [p for p, gap in room.gaps.items() if gap == Gap.TOO_LARGE and _at(room, p).is_file()]
    spare = {*dependencies, *large, *(cache for cache in caches if cache not in room.entries)}
    room.fill(objects, spare)
    for path in large:
        room.mirror(path)
    private = not layout.plain and namespace.enter(room.scratch)
    for path in dependencies:
        target = room.tree / os.fsdecode(path)
        target.parent.mkdir(parents=True, exist_ok=True)
        if not (private and namespace.overlay(_at(room, path), target, room.scratch)):
            room.mirror(path)
            if not private:
                _repoint_scripts(room, target)
    _lend_history(room, checkpoint, private)
    room.note_size()
    env = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    env |= {"CI": "1", "PYTHONUNBUFFERED": "1", "UV_NO_SYNC": "1", "GIT_OPTIONAL_LOCKS": "0"}
    if private:
        namespace.bind(room.tree, room.original)
    else:
        env = _redirect(room, env)
    folder = room.original if private else room.tree
    notes = _notes(room, spare, large)
    return Setting(folder, env | {"PWD": str(folder)}, "namespace" if private else "copy", notes)


def _at(room: Room, path: bytes) -> Path:
    return room.original / os.fsdecode(path)


def _dependencies(room: Room) -> list[bytes]:
    """As installed now, also where the checkpoint is older than the install."""
    homes = {b""} | {
        path[: -len(name)] for path in room.entries for name in _MANIFESTS if path.endswith(name)
    }
    found = {home + name for home in homes for name in _DEPENDENCIES if home[-1:] in b"/"}
    for path, gap in room.gaps.items():
        is_environment = gap == Gap.IGNORED_FOLDER and (_at(room, path) / "pyvenv.cfg").exists()
        if is_environment or path.rpartition(b"/")[2] == b"node_modules":
            found.add(path)
    return sorted(path for path in found if _is_dependency(room, path))


def _is_dependency(room: Room, path: bytes) -> bool:
    place = _at(room, path)
    if path in room.entries or not place.is_dir() or place.is_symlink():
        return False
    if any(not room.entries[p].is_folder for p in parents(path) if p in room.entries):
        return False
    if room.gaps.get(path) == Gap.IGNORED_FOLDER or (place / "pyvenv.cfg").exists():
        return True
    # The checkpoint has no such folder. A later step may have put the project's own code there.
    return place.name == "node_modules" or (
        ask_project(room.original, "check-ignore", "-q", "--", os.fsdecode(path)) is not None
    )


def _repoint_scripts(room: Room, environment: Path) -> None:
    """A virtual environment's scripts name its Python by its full path."""
    original, copy = (os.fsencode(folder) + b"/" for folder in (room.original, room.tree))
    for script in environment.glob("bin/*"):
        if script.is_file() and not script.is_symlink() and script.stat().st_size < 100_000:
            text = script.read_bytes()
            if original in text and b"\0" not in text:
                mode = script.stat().st_mode
                script.unlink()
                script.write_bytes(text.replace(original, copy))
                script.chmod(mode)


def _lend_history(room: Room, checkpoint: Checkpoint, private: bool) -> None:
    """For tools that ask git for a version or a list of files."""
    repo = Repo.at(room.original)
    if repo is None:
        return
    if private and repo.git_dir == room.original / ".git":
        if namespace.overlay(repo.git_dir, room.tree / ".git", room.scratch):
            return
        remove(room.tree / ".git")
    clone = room.scratch / "clone"
    options = "--quiet", "--shared", "--no-checkout", "--template="
    if ask_project(room.scratch, "clone", *options, str(room.original), str(clone)) is None:
        return
    (clone / ".git").rename(room.tree / ".git")
    no_hooks = "-c", f"core.hooksPath={os.devnull}"
    if checkpoint.head:
        ask_project(room.tree, *no_hooks, "update-ref", "HEAD", checkpoint.head)
    ask_project(room.tree, *no_hooks, "read-tree", "HEAD")
    if private and repo.common_dir.is_relative_to(room.original):
        borrowed = room.scratch / "objects"  # The project's own path is about to be covered.
        borrowed.mkdir()
        namespace.bind(repo.common_dir / "objects", borrowed)
        (room.tree / ".git/objects/info/alternates").write_bytes(os.fsencode(borrowed))


def _redirect(room: Room, env: dict[str, str]) -> dict[str, str]:
    """Points at the copy all that points into the project: variables, links and imports."""
    for name, value in env.items():
        env[name] = os.fsdecode(b":".join(map(room.inside, os.fsencode(value).split(b":"))))
    for path, entry in room.entries.items():
        link = os.fsencode(room.tree) + b"/" + path
        if entry.is_link and room.inside(target := os.readlink(link)) != target:
            os.unlink(link)
            os.symlink(room.inside(target), link)
    search = [
        str(Path(__file__).with_name("probes") / "python"),
        *filter(None, [env.get("PYTHONPATH")]),
    ]
    return env | {
        "PYTHONPATH": os.pathsep.join(search),
        "STEPWATCH_ORIGINAL": str(room.original),
        "STEPWATCH_COPY": str(room.tree),
        "GIT_CEILING_DIRECTORIES": str(room.tree.parent),
    }


def _notes(room: Room, present: set[bytes], large: list[bytes]) -> tuple[str, ...]:
    missing = [
        path_text(path) + ("/" if gap == Gap.IGNORED_FOLDER else "")
        for path, gap in room.gaps.items()
        if gap in (Gap.IGNORED_FOLDER, Gap.UNREADABLE, Gap.TOO_LARGE)
        and path not in present
        and not path.endswith(CACHES)
    ]
    notes = [f"not in the copy: {listed(missing)}"] if missing else []
    if large:
        notes.append(
            f"too large to save, so taken as it is now: {listed([*map(path_text, large)])}"
        )
    return tuple(notes)
