"""Opens a bundle, which may be a stranger's, into a detached folder in the state folder.

Nothing of it is trusted: every size is bounded before it is read, and every tree is checked before
it is stored, so that verifying it cannot write outside its clean room.
"""

import hashlib
import os
import re
import shutil
import stat
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import IO, NamedTuple

import msgspec
from msgspec.structs import replace

from stepwatch.errors import StepwatchError
from stepwatch.model import events as ev
from stepwatch.model.checkpoints import Checkpoint
from stepwatch.model.run import Run
from stepwatch.model.text import inert, one_line
from stepwatch.model.verdicts import FOREIGN
from stepwatch.model.words import EXPORTED_EARLY
from stepwatch.repo.repository import is_safe_path
from stepwatch.store import bundle
from stepwatch.store.detached import Detached, bundles_folder
from stepwatch.store.journal import decode_event, write_journal
from stepwatch.store.objects import Objects
from stepwatch.store.project import Project
from stepwatch.store.transfer import structs_in, trees_in
from stepwatch.store.trees import EMPTY, UNSAVED, Gap, parse_tree

_NOTICE = f"opened from a bundle: its verdicts were {FOREIGN}"
_MAX_LINE_BYTES = 64_000_000
_MAX_PATHS, _MAX_DEPTH, _MAX_TREE_BYTES = 1_000_000, 200, 20_000_000_000
_MAX_DIRECTORY_BYTES = 10_000
"""Bytes of the archive's own list of members, which Python reads whole."""
_ID = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")
_HEADER = re.compile(rb"(blob|tree) (\d{1,12})\n")
_GAPS = {f"{gap.value:02x}" for gap in Gap}


class _Damaged(Exception):
    """Says what is wrong with a bundle."""


class _Oversized(Exception):
    """Says which limit a bundle is over."""


class _Extent(NamedTuple):
    """How large a tree would be on disk. A few trees that name each other can be vast."""

    paths: int = 0
    depth: int = 0
    size: int = 0


def unpack(path: Path) -> Path:
    """Unpacks a bundle unless that has been done before, and gives its journal."""
    name, hint = inert(str(path)), "have it exported and sent again"
    try:
        with path.open("rb") as file:
            _check_directory(file)
            with zipfile.ZipFile(file) as archive:
                manifest = _manifest(archive, name)
                file.seek(0)
                state = bundles_folder() / hashlib.file_digest(file, "sha256").hexdigest()[:24]
                if not (state / Detached.BUNDLE).exists():
                    _unpack(archive, manifest, state)
    except _Oversized as error:
        raise StepwatchError(
            f"the bundle {name} is too large: {error}", "export it as ATIF"
        ) from None
    except zipfile.BadZipFile as error:
        cause = "its checksum is wrong" if "CRC" in str(error) else "it is cut short or altered"
        raise StepwatchError(f"the bundle {name} is damaged: {cause}", hint) from None
    except (_Damaged, zlib.error, EOFError, RuntimeError, UnicodeError) as error:
        cause = one_line(str(error)) if isinstance(error, _Damaged) else "it does not unpack"
        raise StepwatchError(f"the bundle {name} is damaged: {cause}", hint) from None
    os.utime(state / Detached.BUNDLE)
    return next((state / "runs").glob("*.jsonl"))


def _check_directory(file: IO[bytes]) -> None:
    """Refuses an archive whose list of members is too large to read, before Python reads it."""
    size = file.seek(0, os.SEEK_END)
    if size > sum(bundle.MAX_PART_BYTES.values()):
        raise _Oversized(f"it is over {sum(bundle.MAX_PART_BYTES.values()):,} bytes")
    file.seek(max(size - _MAX_DIRECTORY_BYTES, 0))
    tail = file.read()
    end = tail.rfind(b"PK\5\6")
    if end < 0:
        raise _Damaged("it is cut short")
    wide = tail.rfind(b"PK\6\6", 0, end)  # ZIP64 has a record of its own, with longer numbers.
    if wide >= 0 and tail[end - 20 : end - 16] == b"PK\6\7":
        listed = tail[wide + 40 : wide + 48]
    else:
        listed = tail[end + 12 : end + 16]
    if int.from_bytes(listed, "little") > _MAX_DIRECTORY_BYTES:
        raise _Damaged("it has far more parts than a bundle")


def _part(archive: zipfile.ZipFile, name: str) -> zipfile.ZipInfo:
    """Checks a part, and gives its details. Python reads no more of it than its stated size."""
    if name not in archive.namelist():
        raise _Damaged(f"it lacks its {name}")
    info = archive.getinfo(name)
    if info.file_size > bundle.MAX_PART_BYTES[name]:
        raise _Oversized(f"its {name} unpacks to over {bundle.MAX_PART_BYTES[name]:,} bytes")
    if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise _Damaged(f"its {name} is packed in an unknown way")
    if info.header_offset < 0:
        raise _Damaged("bytes are missing from it")
    return info


def _manifest(archive: zipfile.ZipFile, name: str) -> bundle.Manifest:
    info = _part(archive, bundle.MANIFEST)
    with archive.open(info) as part:
        data = part.read(info.file_size)
    try:
        found = msgspec.json.decode(data, type=_Version).stepwatch_bundle
        if found > bundle.FORMAT:
            raise StepwatchError(
                f"the bundle {name} has format {found}, and this stepwatch reads up to "
                f"{bundle.FORMAT}",
                "a newer stepwatch wrote it: upgrade, and it will open",
            )
        manifest = msgspec.json.decode(data, type=bundle.Manifest)
    except msgspec.MsgspecError:
        raise _Damaged("its manifest cannot be read") from None
    for part_name in (bundle.JOURNAL, bundle.OBJECTS):
        _part(archive, part_name)
    return manifest


class _Version(msgspec.Struct):
    stepwatch_bundle: int


def _unpack(archive: zipfile.ZipFile, manifest: bundle.Manifest, state: Path) -> None:
    for folder in (state.parent.parent, state.parent):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    scratch = Path(tempfile.mkdtemp(prefix="unpacking-", dir=state.parent))
    try:
        project = Project(state / "project", scratch)
        project.prepare()
        objects = Objects(project.store)
        objects.create()
        with closing(objects), objects.batch(packed=True):
            with archive.open(bundle.OBJECTS) as part:
                trees = _store(part, objects)
            with archive.open(bundle.JOURNAL) as part:
                write_journal(project.runs / "run.jsonl", _checked(_events(part), trees))
        objects.sync()
        _make_empty_repo(scratch / "project")
        (scratch / Detached.BUNDLE).write_bytes(msgspec.json.encode(manifest))
        if not (state / Detached.BUNDLE).exists():  # Another command may have been quicker.
            shutil.rmtree(state, ignore_errors=True)
            scratch.rename(state)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def _make_empty_repo(root: Path) -> None:
    """Makes a repo, so that the folder is not taken for part of one around the state folder."""
    for part in ("objects", "refs"):
        (root / ".git" / part).mkdir(parents=True)
    (root / ".git/HEAD").write_text("ref: refs/heads/main\n")


def _store(part: IO[bytes], objects: Objects) -> set[str]:
    """Checks and stores a bundle's objects, and gives the ids of its trees."""
    sizes: dict[str, int] = {}
    extents = {EMPTY: _Extent()}
    while line := part.readline(30):
        header = _HEADER.fullmatch(line)
        if not header:
            raise _Damaged("an object has no header")
        size = int(header[2])
        if size > bundle.MAX_OBJECT_BYTES:
            raise _Oversized(f"it holds a file of over {bundle.MAX_OBJECT_BYTES:,} bytes")
        if len(sizes) + len(extents) > bundle.MAX_OBJECTS:
            raise _Oversized(f"it holds over {bundle.MAX_OBJECTS:,} objects")
        data = part.read(size)
        if len(data) < size:
            raise _Damaged("an object is cut short")
        if header[1] == b"tree":
            extent = _extent(data, sizes, extents)
            extents[objects.write(b"tree", data)] = extent
        else:
            sizes[objects.write(b"blob", data)] = size
    return set(extents)


def _extent(data: bytes, sizes: dict[str, int], extents: dict[str, _Extent]) -> _Extent:
    """Checks a tree against the objects that came before it, and measures it."""
    try:
        entries = parse_tree(data)
    except ValueError:
        raise _Damaged("a folder's listing cannot be read") from None
    if sum(len(b"%o %s" % (e.mode, name)) + 21 for name, e in entries.items()) != len(data):
        raise _Damaged("a folder lists a name twice")
    paths, depth, size = len(entries), 0, 0
    for name, entry in entries.items():
        is_marker = entry.mode == UNSAVED and entry.id[-2:] in _GAPS and len(entry.id) == 40
        if not name or b"/" in name or not is_safe_path(name):
            raise _Damaged(f'it holds the unsafe name "{name.decode(errors="replace")}"')
        if not 0 < entry.mode < 0o200000:
            raise _Damaged("a file has an impossible mode")
        if entry.is_folder and entry.id in extents:
            inner = extents[entry.id]
            paths, depth, size = paths + inner.paths, max(depth, inner.depth), size + inner.size
        elif stat.S_IFMT(entry.mode) in (stat.S_IFREG, stat.S_IFLNK) and entry.id in sizes:
            size += sizes[entry.id]
        elif not is_marker:
            raise _Damaged(f'it lacks the content of "{name.decode(errors="replace")}"')
    if paths > _MAX_PATHS or depth >= _MAX_DEPTH or size > _MAX_TREE_BYTES:
        raise _Oversized(
            f"a checkpoint has over {_MAX_PATHS:,} paths, {_MAX_DEPTH} levels or "
            f"{_MAX_TREE_BYTES:,} bytes"
        )
    return _Extent(paths, depth + 1, size)


def _events(part: IO[bytes]) -> Iterator[ev.Event]:
    number = 0
    while line := part.readline(_MAX_LINE_BYTES):
        number += 1
        if len(line) >= _MAX_LINE_BYTES:
            raise _Oversized(f"a line of its journal is over {_MAX_LINE_BYTES:,} bytes")
        try:
            yield decode_event(line)
        except (msgspec.MsgspecError, UnicodeError):
            raise _Damaged(f"line {number} of its journal is no event") from None


def _checked(events: Iterator[ev.Event], trees: set[str]) -> Iterator[ev.Event]:
    """Yields checked events, with verdicts marked as another machine's whatever the sender says."""
    run, missing = Run(), set[str]()
    for event in events:
        if not all(_ID.fullmatch(id) for id in _ids_in(event)):
            raise _Damaged("its journal names a tree or a commit by something that is no id")
        missing.update(tree for tree in trees_in(event) if tree not in trees)
        if isinstance(event, ev.Noticed) and event.text == _NOTICE:
            continue
        if isinstance(event, ev.RunStarted):
            event = replace(event, bundled=True)
        try:
            run.apply(event)
        except (LookupError, ValueError, ArithmeticError):
            raise _Damaged("its journal contradicts itself") from None
        yield event
        if isinstance(event, ev.VerifyStarted):
            yield ev.RoomReady(event.at, event.id, "", (FOREIGN,))
    if not run.info.bundled:
        raise _Damaged("it holds no run")
    if missing and not run.pruned:
        raise _Damaged("it lacks a checkpoint")
    if not run.ended:
        yield ev.RunEnded(run.last_active_at, EXPORTED_EARLY)
    if run.verdicts.verifications:
        yield ev.Noticed(run.last_event_at, _NOTICE)


def _ids_in(event: ev.Event) -> Iterator[str]:
    """Yields the ids in an event that may be handed to git."""
    yield from trees_in(event)
    yield from (s.head for s in structs_in(event) if isinstance(s, Checkpoint) and s.head)
    if isinstance(event, ev.RefsNoted):
        yield from event.commits
