"""Gemini CLI's sessions. The reader is imported only once a file needs it."""

from pathlib import Path

from stepwatch.readers.gemini.files import is_session
from stepwatch.readers.reader import Format, Reader


def _runs(path: Path) -> list[Reader]:
    from stepwatch.readers.gemini.session import GeminiReader

    return [GeminiReader(path)]


FORMAT = Format("gemini", "gemini", is_session, _runs)
