"""opencode's command line."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from stepwatch.agents.environment import environment
from stepwatch.agents.flags import Argument, first_positional, last_value, split

_SWITCHES = frozenset({
    "-c", "--continue", "--fork", "--pure", "--no-pure", "--print-logs", "--auto", "--yolo",
    "--dangerously-skip-permissions", "--thinking", "--no-thinking", "--share", "--mini",
    "--replay", "--no-replay", "--demo", "--mdns", "--no-mdns", "-i", "--interactive", "-h",
    "--help", "-v", "--version",
})  # fmt: skip
_LISTS = frozenset({"-f", "--file", "--cors"})
_SUBCOMMANDS = frozenset({
    "acp", "agent", "attach", "auth", "completion", "db", "debug", "export", "github", "import",
    "mcp", "models", "plugin", "pr", "providers", "run", "serve", "session", "stats", "uninstall",
    "upgrade", "web",
})  # fmt: skip


@dataclass(frozen=True)
class OpencodeCommand:
    program: list[str]
    """With its wrappers."""
    subcommand: str
    """Empty for its terminal UI."""
    arguments: list[Argument]

    @classmethod
    def of(cls, argv: Sequence[str], start: int) -> "OpencodeCommand":
        arguments = split(argv[start:], _SWITCHES, _LISTS)
        first = first_positional(arguments)
        if first is None or first.words[0] not in _SUBCOMMANDS:
            return cls(list(argv[:start]), "", arguments)
        arguments.remove(first)
        return cls(list(argv[:start]), first.words[0], arguments)

    def has(self, flag: str) -> bool:
        return any(one.flag == flag and one.value != "false" for one in self.arguments)

    def value(self, *flags: str) -> str:
        return last_value(self.arguments, *flags)

    @property
    def words(self) -> list[str]:
        """The prompt of `run`, or the project folder of the terminal UI."""
        return [one.words[0] for one in self.arguments if not one.flag]

    @property
    def folder(self) -> str:
        """The folder that it is told to work in, or an empty text."""
        if self.subcommand:
            return self.value("--dir")
        return next(iter(self.words), "")

    def environment(self, inherited: Mapping[str, str]) -> dict[str, str]:
        """Gives its variables, with what a wrapper such as `env` sets."""
        return environment(self.program, inherited)
