"""Claude Code's sessions. The reader is imported only once a file needs it."""

from pathlib import Path

from stepwatch.readers.claude.records import is_session
from stepwatch.readers.reader import Format, Reader


def _runs(path: Path) -> list[Reader]:
    from stepwatch.readers.claude.session import ClaudeReader

    return [ClaudeReader(path)]


FORMAT = Format("claude-code", "claude", lambda head: is_session(head.path), _runs)
