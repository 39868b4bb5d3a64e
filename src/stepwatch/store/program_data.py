"""Recognises the files in which a program keeps its data: databases, and infrastructure state.

They are no part of the source, though they lie beside it. An old version of one loses what was
written since, and one file of a database without the others corrupts it.
"""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from enum import Enum
from functools import cache

from stepwatch.store.trees import parents

HEAD_SIZE = 1024
ReadHead = Callable[[bytes], bytes | None]
"""Gives the first bytes of the file at a path. None if there is no such file."""

SQLITE = b"SQLite format 3\0"
_SIGNATURES = (
    (0, SQLITE),
    (0, b"\x37\x7f\x06\x82"),  # SQLite's write-ahead log, which is readable if the rest is not.
    (0, b"\x37\x7f\x06\x83"),
    (0, b"\xd9\xd5\x05\xf9\x20\xa1\x63\xd7"),  # SQLite's journal
    (8, b"DUCK"),
    (16, b"\xde\xc0\xef\xbe"),  # LMDB
    (16, b"\xed\xda\x0c\xed"),  # bbolt
    (12, b"\x61\x15\x06\x00"),  # Berkeley DB: hash, and B-tree
    (12, b"\x62\x31\x05\x00"),
    (0, b"\x00\x06\x15\x61"),  # ndbm on macOS
    (0, b"\xcf\x9a\x57\x13"),  # GDBM
    (0, b"\xce\x9a\x57\x13"),
    (0, b"\xd1\x9a\x57\x13"),
    (0, b"REDIS00"),
    (0, b"VALKEY0"),
    (0, b"*2\r\n$6\r\nSELECT\r\n"),  # Redis's append-only file
    (0, b"H:2,"),
    (4, b"Standard Jet DB"),
    (4, b"Standard ACE DB"),
    (16, b"T-DB"),  # Realm
    (32, b"** This is a LiteDB file **"),
)
_COMPANIONS = (b"-wal", b"-wal2", b"-shm", b"-journal", b".wal", b"-lock", b".lock")
"""What is added to a database's name, for the files that belong with it."""
_DATABASE_NAME = re.compile(rb"\.(?:db3?|sqlite3?|s3db|duckdb|[mr]db)\Z")
"""An encrypted database has no signature, and a new one is empty until its first write."""
_INDEX_NAME = re.compile(rb"\.(?:bin|idx|index|faiss|hnsw|ann|usearch|pickle|pkl)\Z")
_DUMB_ENDINGS = (b".dir", b".dat", b".bak")
_DUMB_INDEX = re.compile(rb"""['"].*['"], \(\d+, \d+\)\r?\n""")
"""Python's `dbm.dumb`, on which `shelve` falls back, keeps an index of such lines."""
_LOCK_FILES = {b"lock.mdb": b"data.mdb"}
_FOLDER_MARKERS = {
    b"global/pg_control": re.compile(rb""),
    b"CURRENT": re.compile(rb"MANIFEST-\d+\n"),  # LevelDB and RocksDB
    b"WiredTiger": re.compile(rb"WiredTiger\n"),  # MongoDB
    b"ibdata1": re.compile(rb""),  # MySQL and MariaDB
    b"KEYREGISTRY": re.compile(rb""),  # Badger
    b"appendonly.aof.manifest": re.compile(rb"file "),
    b"service.properties": re.compile(rb"(?s).*derby\."),
}
_STATE_NAME = re.compile(
    rb"\.tfstate(?:\.[\w.]*backup|\.lock\.info)?\Z"
    rb"|(?:\A|/)(?:\.pulumi|\.vagrant|\.kitchen|\.alchemy|\.terraform|terraform\.tfstate\.d)/"
)
_STATE_TEXT = re.compile(
    rb'(?s)\s*\{\s*"version":\s*\d+,\s*(?:"terraform_version":.*"lineage":|"checkpoint":\s*\{\s*"stack")'
)


class DataKind(Enum):
    DATABASE = "a database"
    INFRASTRUCTURE = "infrastructure state"


@dataclass(frozen=True)
class DataSet:
    """Paths that go back together or not at all."""

    kind: DataKind
    paths: tuple[bytes, ...]
    """Its main file and the companions that it may have, or else its one folder."""
    is_there: bool
    """Whether it exists now, as opposed to only at the point that a rollback goes to."""


def is_database(head: bytes | None) -> bool:
    """Whether a file that starts with these bytes is a database, or the log of one."""
    return head is not None and any(head.startswith(sign, at) for at, sign in _SIGNATURES)


def _with_companions(path: bytes) -> tuple[bytes, ...]:
    """Gives all the files that a database would have, if this were one of them."""
    folder, slash, name = path.rpartition(b"/")
    name = _LOCK_FILES.get(name, name)
    for ending in _COMPANIONS:
        name = name.removesuffix(ending) or name
    names = [name, *(name + ending for ending in _COMPANIONS)]
    names += [lock for lock, main in _LOCK_FILES.items() if main == name]
    return tuple(folder + slash + each for each in names)


def _dumb_store(path: bytes) -> tuple[bytes, ...]:
    """Gives the files that a `dbm.dumb` store would have, if this were one of them."""
    stem = path[:-4] if path.endswith(_DUMB_ENDINGS) else path
    return tuple(stem + ending for ending in _DUMB_ENDINGS)


def _holds_database(paths: tuple[bytes, ...], head: ReadHead) -> bool:
    """Whether these files, of which the first is the main one, are a database."""
    main = head(paths[0])
    if main is None:
        return False
    if paths[0].endswith(b".dir"):
        return bool(_DUMB_INDEX.match(main))
    is_binary = b"\0" in main or "\ufffd" in main.decode(errors="replace")[:-3]
    if is_binary and _DATABASE_NAME.search(paths[0]):
        return True
    return any(is_database(head(path)) for path in paths)


def _is_database_folder(folder: bytes, head: ReadHead) -> bool:
    for name, start in _FOLDER_MARKERS.items():
        found = head(folder + b"/" + name)
        if found is not None and start.match(found):
            return True
    return False


def _is_state(path: bytes, head: ReadHead) -> bool:
    found = head(path)
    return found is not None and bool(_STATE_NAME.search(path) or _STATE_TEXT.match(found))


def _database_of(path: bytes, now: ReadHead, then: ReadHead) -> DataSet | None:
    """Gives the database that a file is, or is a companion of."""
    for together in (_with_companions(path), _dumb_store(path)):
        if path not in together:
            continue
        is_there = _holds_database(together, now)
        if is_there or _holds_database(together, then):
            return DataSet(DataKind.DATABASE, together, is_there)
    if now(path) == b"" and _DATABASE_NAME.search(path):
        return DataSet(DataKind.DATABASE, _with_companions(path), is_there=True)
    return None


def _state_of(path: bytes, now: ReadHead, then: ReadHead) -> DataSet | None:
    """Gives the infrastructure state that a file is."""
    # A lock that was released must not come back.
    is_there = _is_state(path, now) or path.endswith(b".tfstate.lock.info")
    if is_there or _is_state(path, then):
        return DataSet(DataKind.INFRASTRUCTURE, (path,), is_there)
    return None


def data_sets(paths: Iterable[bytes], now: ReadHead, then: ReadHead) -> list[DataSet]:
    """Gives the sets that any of these files belongs to, now or at the other point."""

    @cache
    def folder_set(folder: bytes) -> DataSet | None:
        is_there = _is_database_folder(folder, now)
        if is_there or _is_database_folder(folder, then):
            return DataSet(DataKind.DATABASE, (folder,), is_there)
        return None

    def set_of(path: bytes) -> DataSet | None:
        for folder in reversed([*parents(path)]):
            if found := folder_set(folder):
                return found
        return _database_of(path, now, then) or _state_of(path, now, then)

    sets = {path: set_of(path) for path in paths}
    indexes = [path for path, found in sets.items() if not found and _INDEX_NAME.search(path)]
    return [_with_indexes(each, indexes) for each in dict.fromkeys(filter(None, sets.values()))]


def _with_indexes(data: DataSet, indexes: list[bytes]) -> DataSet:
    """Adds to a database the index files that have changed with it, in its folder or one below.

    Vector stores such as Chroma keep theirs so. At the project's top, any folder may be below it,
    so there it takes only those that a program has named.
    """
    if data.kind != DataKind.DATABASE:
        return data
    folder = data.paths[0][: data.paths[0].rfind(b"/") + 1]
    below = rb"[^/]+" if folder else rb"[0-9a-f-]{32,}"
    beside = re.compile(re.escape(folder) + rb"(?:%s/)?[^/]+" % below)
    return replace(data, paths=(*data.paths, *filter(beside.fullmatch, indexes)))
