"""opencode's exports and its database. The readers are imported only once a file needs them."""

from pathlib import Path

from stepwatch.readers.document import Head
from stepwatch.readers.opencode.files import SQLITE, is_export
from stepwatch.readers.reader import Format, Reader


def _recognises(head: Head) -> bool:
    if not head.data.startswith(SQLITE):
        return is_export(head)
    from stepwatch.readers.opencode.database import Database

    return Database(head.path).is_opencodes()


def _runs(path: Path) -> list[Reader]:
    from stepwatch.readers.opencode.database import Database
    from stepwatch.readers.opencode.session import DatabaseReader, ExportReader

    if not Head(path).data.startswith(SQLITE):
        return [ExportReader(path)]
    database = Database(path)
    return [DatabaseReader(database, id) for id in database.top_sessions()]


FORMAT = Format("opencode", "opencode", _recognises, _runs)
