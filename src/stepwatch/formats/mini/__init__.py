"""mini-swe-agent's trajectories."""

import re

from stepwatch.formats.document import FileHead
from stepwatch.formats.json_keys import has_keys
from stepwatch.formats.mini.messages import SUBMITS
from stepwatch.formats.mini.session import MiniReader
from stepwatch.formats.reader import Format
from stepwatch.formats.traits import AgentTraits


def _recognises(head: FileHead) -> bool:
    is_object = re.match(rb"\s*\{", head.data)
    is_list = re.match(rb"\s*\[\s*\{", head.data)
    holds_messages = is_list or (is_object and has_keys(head, "messages"))
    if holds_messages and _has_mini_messages(head):
        return not any(has_keys(head, key) for key in ("parts", "sessionId"))
    # The submission comes first, and may be longer than all that is looked at.
    if re.match(rb'\s*\{\s*"info"\s*:\s*\{\s*"exit_status"\s*:[^,]*,\s*"submission"', head.data):
        return True
    return bool(is_object) and has_keys(head, "mini_version")


def _has_mini_messages(head: FileHead) -> bool:
    marks = *SUBMITS, "<returncode>", "mswea_bash_command", '"mini-swe-agent-'
    return has_keys(head, "role") and any(mark.encode() in head.data for mark in marks)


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
