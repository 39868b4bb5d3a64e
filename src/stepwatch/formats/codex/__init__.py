"""Codex's rollouts. The reader is imported only once a file needs it."""

from pathlib import Path

from stepwatch.formats.codex.files import is_rollout
from stepwatch.formats.reader import Format, Reader
from stepwatch.formats.traits import AgentTraits


def _runs(path: Path) -> list[Reader]:
    from stepwatch.formats.codex.session import CodexReader

    return [CodexReader(path)]


_TRAITS = AgentTraits(
    types_without_hooks=True, home_folders=(".codex",), folder_variables=(("CODEX_HOME", ""),)
)
FORMAT = Format("codex", "codex", is_rollout, _runs, traits=_TRAITS)
