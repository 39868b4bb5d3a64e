"""OpenHands: a list of events, one run a line, a folder of events, or its output among banners."""

import re
from collections.abc import Sequence
from pathlib import Path

from stepwatch.formats.appended import appended_runs
from stepwatch.formats.document import FileHead
from stepwatch.formats.json_keys import has_keys
from stepwatch.formats.openhands.sources import (
    NAME,
    EventLines,
    FolderReader,
    ListReader,
    event_files,
    listed_runs,
)
from stepwatch.formats.reader import Format, Reader
from stepwatch.formats.traits import AgentTraits, ShellFolder

_V1_KIND = re.compile(rb'"kind"\s*:\s*"(?:SystemPrompt|Message|Action|Observation)Event"')
_LIST = re.compile(rb"\s*\[\s*[\[{]")
_OBJECTS = re.compile(rb'\A\s*\{|(?<![^\r\n])(?:--JSON Event--|\{"(?:id|kind)")')
_MAX_TRIED_FILES = 5
_V0_KEYS = (
    ("action", "wait_for_response"),
    ("source", "action", "args", "message", "timestamp"),
    ("source", "observation", "extras", "content"),
    # The patch comes before the history, and may be longer than all that is looked at.
    ("instance_id", "test_result", "git_patch"),
    ("issue", "instruction", "base_commit", "git_patch"),
)


def _recognises(head: FileHead) -> bool:
    data = head.data
    if not (_LIST.match(data) or _OBJECTS.search(data)):
        return False
    if _V1_KIND.search(data) or has_keys(head, "llm_message"):
        return has_keys(head, "source")
    return any(has_keys(head, *keys) for keys in _V0_KEYS)


def _recognises_folder(folder: Path) -> bool:
    try:
        heads = map(FileHead, event_files(folder)[:_MAX_TRIED_FILES])
        return any(
            head.data.lstrip().startswith(b"{") and _recognises(head) and not _holds_runs(head)
            for head in heads
        )
    except OSError:
        return False


def _holds_runs(head: FileHead) -> bool:
    several = re.search(rb"\}\s*[\r\n]\{", head.data)
    return bool(several) or any(has_keys(head, key) for key in ("history", "git_patch"))


def _runs(path: Path) -> Sequence[Reader]:
    if path.is_dir():
        return [FolderReader(path)]
    head = FileHead(path)
    if not _LIST.match(head.data):
        return appended_runs(NAME, path, EventLines)
    if _holds_runs(head):
        return listed_runs(path) or [ListReader(path)]
    return [ListReader(path)]


_TRAITS = AgentTraits(shell_folder=ShellFolder.KEPT, home_folders=(".openhands",))
FORMAT = Format(NAME, "openhands", _recognises, _runs, _recognises_folder, traits=_TRAITS)
