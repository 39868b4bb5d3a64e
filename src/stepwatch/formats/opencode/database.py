"""opencode's database. It also holds credentials, so only three of its tables are ever asked for.

Nothing is written in its folder, not even SQLite's own side files, and no writer is kept waiting.
"""

import json
import shutil
import sqlite3
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from stepwatch.errors import StepwatchError
from stepwatch.formats.document import FileHead, parse, read_bytes
from stepwatch.formats.opencode.files import SQLITE
from stepwatch.formats.tail import version_of
from stepwatch.formats.untyped import Fields, utc_time
from stepwatch.model.text import inert

_COLUMNS = {
    "session": {"id", "parent_id", "directory", "time_created"},
    "message": {"id", "session_id", "time_created", "data"},
    "part": {"id", "message_id", "session_id", "data"},
}
_FAMILY = """
    WITH RECURSIVE family(id) AS (
        VALUES (?) UNION SELECT session.id FROM session JOIN family ON parent_id = family.id
    )
    SELECT id, directory, time_created FROM session WHERE id IN family
    ORDER BY id != ?, time_created, id
"""
_PARTS = """
    SELECT id, message_id, data FROM part
    WHERE message_id IN (SELECT value FROM json_each(?)) ORDER BY id
"""
_TOP = (
    "FROM session WHERE EXISTS (SELECT 1 FROM message WHERE session_id = session.id) AND"
    " (parent_id IS NULL OR parent_id NOT IN (SELECT id FROM session))"
)
"""The sessions that are no subagent's, and not empty. One whose parent was deleted counts too."""
_MAX_ATTEMPTS = 3


class Database:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._file = path.resolve()
        self._log = Path(f"{self._file}-wal")
        self._copy: tuple[object, TemporaryDirectory[str]] | None = None

    def version(self) -> object:
        files = (self._file, self._log) if self._log.exists() else (self._file,)
        return [version_of(file.stat()) for file in files]

    def is_opencodes(self) -> bool:
        try:
            query = "SELECT name FROM pragma_table_info(?)"
            return all(
                columns <= {name for (name,) in self._rows(query, table)}
                for table, columns in _COLUMNS.items()
            )
        except StepwatchError:
            if b"CREATE TABLE `session`" in FileHead(self.path).data:
                raise
            return False

    def top_sessions(self) -> list[str]:
        """Gives the ids of the sessions that are no subagent's, oldest first."""
        return [str(id) for (id,) in self._rows(f"SELECT id {_TOP} ORDER BY time_created, id")]

    def listing(self) -> list[tuple[str, str, float]]:
        """Gives the id and the folder of each top session, and when it was last written."""
        rows = self._rows(f"SELECT id, directory, time_updated {_TOP}")
        return [(str(id), str(folder), utc_time(at)) for id, folder, at in rows]

    def row(self, id: str) -> Fields:
        """Gives a session's own columns, or none if there is no such session."""
        names = self._rows("SELECT name FROM pragma_table_info('session') ORDER BY cid")
        values = next(iter(self._rows("SELECT * FROM session WHERE id = ?", id)), ())
        return {str(name): value for (name,), value in zip(names, values, strict=False)}

    def family(self, id: str, known: Collection[str] = ()) -> list[Fields]:
        """Gives a session and then its descendants, each as an export has it."""
        return [
            {
                "info": {"id": each, "directory": directory, "time": {"created": created}},
                "messages": self.messages(each, known),
            }
            for each, directory, created in self._rows(_FAMILY, id, id)
        ]

    def messages(self, session: object, known: Collection[str] = ()) -> list[Fields]:
        """Gives a session's messages, but only the ids of those that are `known`.

        Messages are asked for first, so one that says it is complete has all of its parts.
        """
        messages = self._rows(
            "SELECT id, data FROM message WHERE session_id = ? ORDER BY time_created, id", session
        )
        wanted = json.dumps([str(id) for id, _ in messages if id not in known])
        parts = defaultdict(list)
        for id, message, data in self._rows(_PARTS, wanted):
            parts[message].append(_record(id, data))
        return [
            {"info": {"id": id} if id in known else _record(id, data), "parts": parts[id]}
            for id, data in messages
        ]

    def _rows(self, query: str, *values: object) -> list[tuple[object, ...]]:
        cause = "it keeps changing"
        for _ in range(_MAX_ATTEMPTS):
            try:
                before, live = self.version(), self._is_live()
                with self._connection(live) as connection:
                    rows = connection.execute(query, values).fetchall()
                if live or self.version() == before:
                    return rows
            except (sqlite3.Error, OSError, UnicodeError) as error:
                cause = inert(str(error))
        raise StepwatchError(
            f"cannot read the database {inert(str(self.path))}: {cause}",
            "try again, or save the session with `opencode export`",
        )

    def _is_live(self) -> bool:
        """Whether the latest changes are in the write-ahead log, with its index beside it."""
        return self._has_log() and Path(f"{self._file}-shm").exists()

    def _has_log(self) -> bool:
        return self._log.exists() and self._log.stat().st_size > 0

    @contextmanager
    def _connection(self, live: bool) -> Iterator[sqlite3.Connection]:
        """Opens the database without writing anything.

        `immutable` takes no lock but misses the log; a plain `mode=ro` writes to the index.
        """
        with self._file.open("rb") as file:
            packed = file.read(len(SQLITE)) != SQLITE
        if live:
            uri = f"{self._file.as_uri()}?mode=ro&readonly_shm=1"
        elif packed or self._has_log():
            uri = f"{self._private_copy(packed).as_uri()}?mode=ro"
        else:
            uri = f"{self._file.as_uri()}?mode=ro&immutable=1"
        with closing(sqlite3.connect(uri, uri=True, timeout=1)) as connection:
            connection.text_factory = lambda data: data.decode(errors="replace")
            yield connection

    def _private_copy(self, packed: bool) -> Path:
        """Copies a database that is gzipped, or was moved with its log but not the log's index."""
        if self._copy is None or self._copy[0] != self.version():
            version, folder = self.version(), TemporaryDirectory(prefix="stepwatch-")
            if packed:
                Path(folder.name, "db").write_bytes(read_bytes(self._file))
            else:
                shutil.copyfile(self._file, Path(folder.name, "db"))
                shutil.copyfile(self._log, Path(folder.name, "db-wal"))
            self._copy = version, folder
        return Path(self._copy[1].name, "db")


def _record(id: object, data: object) -> Fields | None:
    try:
        record = parse(data) if isinstance(data, str | bytes) else None
    except ValueError:
        return None
    return {**record, "id": id} if isinstance(record, dict) else None
