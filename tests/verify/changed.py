"""Changes made of plain texts, with no store behind them."""

from stepwatch.ecosystems.roles import FileRoles
from stepwatch.store.snapshot import REGULAR, File
from stepwatch.verify.tampering.changes import FileChange


class Files:
    def __init__(self, texts):
        self.texts = texts

    def blob(self, path):
        return "blob" if path.decode() in self.texts else ""

    def text(self, path):
        return self.texts.get(path.decode(), "")

    def paths(self):
        return map(str.encode, self.texts)


def changes(before, edits):
    """Gives the changes that some edits make. None deletes a file."""
    roles = FileRoles(Files(before), (), ())

    def file(text):
        return None if text is None else File(REGULAR, text.encode())

    return [
        FileChange(path.encode(), file(before.get(path)), file(text), roles)
        for path, text in edits.items()
        if text != before.get(path)
    ]
