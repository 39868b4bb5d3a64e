"""How an export and a database are known."""

import re

from stepwatch.formats.document import FileHead
from stepwatch.formats.json_keys import outer_keys

SQLITE = b"SQLite format 3\0"
BANNER = re.compile(rb"\A\s*Exporting session: ?[\w-]*")
"""Some versions print it where the export goes."""


def is_export(head: FileHead) -> bool:
    if b'"ses' not in head.data:
        return False
    keys = outer_keys(BANNER.sub(b"", head.data))
    if b"info.id" not in keys:
        return False
    if keys & {b"info.projectID", b"info.slug"}:
        return True
    return b"messages" in keys and bool(re.search(rb'"id"\s*:\s*"ses_', head.data))
