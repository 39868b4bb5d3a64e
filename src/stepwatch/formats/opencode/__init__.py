"""opencode's exports and its database. The readers are imported only once a file needs them."""

from pathlib import Path

from stepwatch.errors import StepwatchError
from stepwatch.formats.document import FileHead
from stepwatch.formats.opencode.files import SQLITE, is_export
from stepwatch.formats.reader import Format, Reader
from stepwatch.formats.traits import AgentTraits
from stepwatch.model.text import inert


def _recognises(head: FileHead) -> bool:
    if not head.data.startswith(SQLITE):
        return is_export(head)
    from stepwatch.formats.opencode.database import Database

    return Database(head.path).is_opencodes()


def _runs(path: Path) -> list[Reader]:
    from stepwatch.formats.opencode.database import Database
    from stepwatch.formats.opencode.session import DatabaseReader, ExportReader

    if not FileHead(path).data.startswith(SQLITE):
        return [ExportReader(path)]
    database = Database(path)
    return [DatabaseReader(database, id) for id in database.top_sessions()]


def _session_inside(path: Path) -> Reader | None:
    """Opens a path that names one session of a database: `…/opencode.db/ses_…`."""
    head = FileHead(path.parent)
    if not head.data.startswith(SQLITE) or not _recognises(head):
        return None
    from stepwatch.formats.opencode.database import Database
    from stepwatch.formats.opencode.session import DatabaseReader

    database = Database(path.parent)
    if not database.row(path.name):
        raise StepwatchError(
            f"{inert(str(path.parent))} holds no session {inert(path.name)}",
            "`opencode session list` shows their ids",
        )
    return DatabaseReader(database, path.name)


_TRAITS = AgentTraits(
    home_folders=(
        ".opencode",
        ".config/opencode",
        ".local/share/opencode",
        ".local/state/opencode",
    ),
    folder_variables=(
        ("OPENCODE_CONFIG_DIR", ""),
        ("XDG_CONFIG_HOME", "opencode"),
        ("XDG_DATA_HOME", "opencode"),
        ("XDG_STATE_HOME", "opencode"),
    ),
)
FORMAT = Format(
    "opencode", "opencode", _recognises, _runs, session_inside=_session_inside, traits=_TRAITS
)
