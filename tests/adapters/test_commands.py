"""Which agent a command line starts, and how Claude Code's is changed to go on from a copy."""

import shlex
from pathlib import Path

import pytest

from stepwatch.agents.claude.agent import ClaudeCode
from stepwatch.agents.registry import agent_started_by


@pytest.mark.parametrize(
    ("line", "name"),
    [
        ("/opt/bin/claude -p hi", "claude"),
        ("npx -y @anthropic-ai/claude-code@latest", "claude"),
        ("env A=1 aider --model gemini", "aider"),
        ("uvx --from aider-chat aider", "aider"),
        ("python -m aider", "aider"),
        ("python train.py claude", None),
        ("uv run tool --agent claude", None),
        ("grep claude notes", None),
        ("stdbuf -oL claude", "claude"),
        ("aws-vault exec dev -- codex", "codex"),
        ("nice sh -c 'cd app && /opt/bin/claude'", None),
        ("timeout 60 docker run image claude", None),
    ],
)
def test_the_agent_of_a_command_line(line, name):
    agent = agent_started_by(shlex.split(line))
    assert (agent and agent.name) == name


@pytest.mark.parametrize(
    ("flags", "kept"),
    [
        ("-p 'Do it.' --model opus", "-p --model opus"),
        ("--verbose 'Do it.' --add-dir a b", "--verbose --add-dir a b"),
        ("-c --permission-mode=plan Go", "--permission-mode=plan"),
        ("--resume old --fork-session --new-flag value -- -odd", "--new-flag value"),
    ],
)
def test_claude_keeps_its_flags_and_loses_its_prompt(flags, kept):
    argv = ClaudeCode().conversation.resume(["claude", *shlex.split(flags)], Path("id.jsonl"), "-n")
    assert argv == ["claude", *shlex.split(kept), "--resume", "id", "--", "-n"]
