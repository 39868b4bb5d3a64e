"""Codex's rollouts."""

from stepwatch.readers.codex.files import is_rollout
from stepwatch.readers.codex.session import CodexReader
from stepwatch.readers.reader import Format

FORMAT = Format(CodexReader.format, "codex", is_rollout, lambda path: [CodexReader(path)])
