"""Claude Code's command line."""

from collections.abc import Sequence

from stepwatch.agents.flags import Argument, split

_SWITCHES = frozenset({
    "--allow-account-switch", "--allow-dangerously-skip-permissions", "--ax-screen-reader",
    "--brief", "--chrome", "-c", "--continue", "--dangerously-skip-permissions",
    "--disable-slash-commands", "--exclude-dynamic-system-prompt-sections", "--fork-session",
    "--forward-subagent-text", "--ide", "--include-hook-events", "--include-partial-messages",
    "--no-chrome", "--no-session-persistence", "-p", "--print", "--replay-user-messages",
    "--restricted", "--strict-mcp-config", "--tmux", "--verbose",
})  # fmt: skip
_LISTS = frozenset({
    "--add-dir", "--allowedTools", "--allowed-tools", "--betas", "--disallowedTools",
    "--disallowed-tools", "--file", "--mcp-config", "--tools",
})  # fmt: skip


def arguments(words: Sequence[str]) -> list[Argument]:
    """Splits the words after the program into flags with their values, and other words."""
    return split(words, _SWITCHES, _LISTS)
