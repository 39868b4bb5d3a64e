"""mini-swe-agent's trajectories."""

import re

from stepwatch.formats.document import FileHead
from stepwatch.formats.json_keys import has_keys
from stepwatch.formats.mini.messages import SUBMITS
from stepwatch.formats.mini.session import MiniReader
from stepwatch.formats.reader import Format
from stepwatch.formats.traits import AgentTraits


def _recognises(head: FileHead) -> bool:
    data = head.data
    if re.match(rb"\s*\[\s*\{", data) or (re.match(rb"\s*\{", data) and has_keys(head, "messages")):
        marks = *SUBMITS, "<returncode>", "mswea_bash_command", '"mini-swe-agent-'
        if has_keys(head, "role") and any(mark.encode() in data for mark in marks):
            return not has_keys(head, "parts") and not has_keys(head, "sessionId")
    # The submission comes first, and may be longer than all that is looked at.
    start = rb'\s*\{\s*"info"\s*:\s*\{\s*"exit_status"\s*:[^,]*,\s*"submission"'
    return bool(
        re.match(start, data) or (re.match(rb"\s*\{", data) and has_keys(head, "mini_version"))
    )


_TRAITS = AgentTraits(
    home_folders=(".config/mini-swe-agent",), folder_variables=(("MSWEA_GLOBAL_CONFIG_DIR", ""),)
)
FORMAT = Format(
    MiniReader.format,
    "mini-swe-agent",
    _recognises,
    lambda path: [MiniReader(path)],
    traits=_TRAITS,
)
