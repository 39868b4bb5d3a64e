"""A Codex command line: its subcommands, its flags and its prompt."""

from collections.abc import Sequence
from dataclasses import dataclass

from stepwatch.agents.flags import Argument, split, without

_SWITCHES = frozenset({
    "--all", "--approve-for-me", "--cloud", "--dangerously-bypass-approvals-and-sandbox",
    "--dangerously-bypass-hook-trust", "--ephemeral", "--experimental-json", "--full-auto",
    "--ignore-rules", "--ignore-user-config", "--include-non-interactive", "--json", "--last",
    "--no-alt-screen", "--no-daemon", "--not-so-yolo", "--oss", "--search",
    "--skip-git-repo-check", "--strict-config", "--trust", "--uncommitted", "--worktree", "--yolo",
})  # fmt: skip
_LISTS = ("-i", "--image")
_HEADLESS = ("exec", "e", "review")
_NO_CONVERSATION = frozenset({
    "a", "app-server", "apply", "archive", "completion", "debug", "delete", "doctor",
    "exec-server", "features", "help", "login", "logout", "mcp", "mcp-server", "migrate-nfs-db",
    "migrate-rollouts", "plugin", "sandbox", "unarchive", "update",
})  # fmt: skip
"""The subcommands that hold no conversation."""
_OF_THE_PROMPT = frozenset({
    *_LISTS, "--all", "--base", "--commit", "--include-non-interactive", "--last", "--title",
    "--uncommitted",
})  # fmt: skip


@dataclass(frozen=True)
class CodexCommand:
    arguments: tuple[Argument, ...]
    """All before a `--`."""
    rest: tuple[str, ...]

    @classmethod
    def parse(cls, words: Sequence[str]) -> "CodexCommand":
        end = words.index("--") if "--" in words else len(words)
        spelled = [_unglued(word) for word in words[:end]]
        return cls(tuple(split(spelled, _SWITCHES, _LISTS)), tuple(words[end:]))

    @property
    def _first(self) -> Argument | None:
        """Its subcommand, or else its prompt."""
        return next((one for one in self.arguments if not one.flag), None)

    @property
    def first_word(self) -> str:
        """Its subcommand, or else its prompt."""
        return self._first.words[0] if self._first else ""

    @property
    def is_headless(self) -> bool:
        return self._first is not None and self._first.words[0] in _HEADLESS

    @property
    def holds_no_conversation(self) -> bool:
        return self._first is not None and self._first.words[0] in _NO_CONVERSATION

    def values(self, *flags: str) -> list[str]:
        return [one.value for one in self.arguments if one.flag in flags]

    def resuming(self, thread: str, prompt: str | None) -> list[str]:
        """`exec resume` takes fewer flags than `exec`, so they all go before `resume`."""
        place = self.arguments.index(self._first) if self._first and self.is_headless else None
        words = without(self.arguments[:place], _OF_THE_PROMPT)
        if place is not None:
            words += ["exec", *without(self.arguments[place:], _OF_THE_PROMPT)]
        return [*words, "resume", thread, *(["--", prompt] if prompt else [])]


def _unglued(word: str) -> str:
    """As in `-mNAME` and `-ckey=value`."""
    is_glued = len(word) > 2 and word[0] == "-" and word[1] in "Cacimops" and word[2] != "="
    return f"{word[:2]}={word[2:]}" if is_glued else word
