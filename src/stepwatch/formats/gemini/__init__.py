"""Gemini CLI's sessions. The reader is imported only once a file needs it."""

from pathlib import Path

from stepwatch.formats.gemini.files import is_session
from stepwatch.formats.reader import Format, Reader
from stepwatch.formats.traits import AgentTraits


def _runs(path: Path) -> list[Reader]:
    from stepwatch.formats.gemini.session import GeminiReader

    return [GeminiReader(path)]


_TRAITS = AgentTraits(home_folders=(".gemini",), folder_variables=(("GEMINI_CLI_HOME", ".gemini"),))
FORMAT = Format("gemini", "gemini", is_session, _runs, traits=_TRAITS)
