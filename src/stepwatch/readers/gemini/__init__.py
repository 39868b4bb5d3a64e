"""Gemini CLI's sessions."""

from stepwatch.readers.gemini.files import is_session
from stepwatch.readers.gemini.session import GeminiReader
from stepwatch.readers.reader import Format

FORMAT = Format(GeminiReader.format, "gemini", is_session, lambda path: [GeminiReader(path)])
