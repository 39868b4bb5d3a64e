"""A Codex command line: its subcommands, its flags and its prompt."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from stepwatch.agents.flags import Argument, first_positional, prompt_words, split, without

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
_PROMPT_FLAGS = frozenset({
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
        spelled = [_with_equals_sign(word) for word in words[:end]]
        return cls(tuple(split(spelled, _SWITCHES, _LISTS)), tuple(words[end:]))

    @property
    def first_word(self) -> str:
        """Its subcommand, or else its prompt."""
        first = first_positional(self.arguments)
        return first.words[0] if first else ""

    @property
    def is_headless(self) -> bool:
        return self.first_word in _HEADLESS

    @property
    def holds_no_conversation(self) -> bool:
        return self.first_word in _NO_CONVERSATION

    def values(self, *flags: str) -> list[str]:
        return [one.value for one in self.arguments if one.flag in flags]

    def resuming(self, thread: str, prompt: str | None) -> list[str]:
        """Gives the words that go on with a thread.

        `exec resume` takes fewer flags than `exec`, so they all go before `resume`.
        """
        first = first_positional(self.arguments)
        if first and self.is_headless:
            place = self.arguments.index(first)
            before, after = self.arguments[:place], self.arguments[place:]
            words = [*without(before, _PROMPT_FLAGS), "exec", *without(after, _PROMPT_FLAGS)]
        else:
            words = without(self.arguments, _PROMPT_FLAGS)
        return [*words, "resume", thread, *prompt_words(prompt)]


def _with_equals_sign(word: str) -> str:
    """Writes `-mNAME` as `-m=NAME`, and so for each short flag that takes a value."""
    if re.match(r"-[Cacimops][^=]", word):
        return f"{word[:2]}={word[2:]}"
    return word
