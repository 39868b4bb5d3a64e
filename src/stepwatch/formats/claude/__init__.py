"""Claude Code's sessions. The reader is imported only once a file needs it."""

from pathlib import Path

from stepwatch.formats.claude.records import is_session
from stepwatch.formats.reader import Format, Reader


def _runs(path: Path) -> list[Reader]:
    from stepwatch.formats.claude.session import ClaudeReader

    return [ClaudeReader(path)]


FORMAT = Format("claude-code", "claude", lambda head: is_session(head.path), _runs)
