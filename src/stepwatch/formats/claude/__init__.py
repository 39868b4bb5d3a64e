"""Claude Code's sessions. The reader is imported only once a file needs it."""

from pathlib import Path

from stepwatch.formats.claude.records import is_session
from stepwatch.formats.reader import Format, Reader
from stepwatch.formats.traits import AgentTraits, ShellFolder


def _runs(path: Path) -> list[Reader]:
    from stepwatch.formats.claude.session import ClaudeReader

    return [ClaudeReader(path)]


_TRAITS = AgentTraits(
    shell_folder=ShellFolder.KEPT_IN_PROJECT,
    home_folders=(".claude", ".config/claude"),
    folder_variables=(("CLAUDE_CONFIG_DIR", ""), ("CLAUDE_CODE_TMPDIR", "")),
    project_settings=(".claude/settings.local.json",),
)
FORMAT = Format("claude-code", "claude", lambda head: is_session(head.path), _runs, traits=_TRAITS)
