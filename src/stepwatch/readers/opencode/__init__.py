"""opencode's sessions: one that was exported, or all that its database holds."""

from pathlib import Path

from stepwatch.readers.document import Head
from stepwatch.readers.opencode.database import Database, is_sqlite
from stepwatch.readers.opencode.session import DatabaseReader, ExportReader, is_export
from stepwatch.readers.reader import Format, Reader


def _recognises(head: Head) -> bool:
    return Database(head.path).is_opencodes() if is_sqlite(head) else is_export(head)


def _runs(path: Path) -> list[Reader]:
    if not is_sqlite(Head(path)):
        return [ExportReader(path)]
    database = Database(path)
    return [DatabaseReader(database, id) for id in database.top_sessions()]


FORMAT = Format(ExportReader.format, "opencode", _recognises, _runs)
