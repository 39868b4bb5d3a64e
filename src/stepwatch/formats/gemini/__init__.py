"""Gemini CLI's sessions. The reader is imported only once a file needs it."""

from pathlib import Path

from stepwatch.formats.gemini.files import is_session
from stepwatch.formats.reader import Format, Reader


def _runs(path: Path) -> list[Reader]:
    from stepwatch.formats.gemini.session import GeminiReader

    return [GeminiReader(path)]


FORMAT = Format("gemini", "gemini", is_session, _runs)
