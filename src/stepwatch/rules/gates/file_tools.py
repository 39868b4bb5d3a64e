"""What a file tool does to a file that is there already."""

import re

from stepwatch.model.calls import Call
from stepwatch.rules.gates.writers import How

_WRITES_WHOLE = re.compile(r"(?:.*\.)?(?:write|create)(?:_?to)?(?:_?file)?", re.IGNORECASE)
_CREATES = re.compile(r"^command: create$", re.MULTILINE)
_PATCH_HEADER = re.compile(r"\*\*\* (?:Add File|Delete File|Move to): (.+)")


def how_written(call: Call, path: str) -> How:
    """Tells whether all that the file held goes. An edit has the text that it replaces."""
    if _WRITES_WHOLE.fullmatch(call.tool) or _CREATES.search(call.input):
        return How.REPLACE
    if "patch" in call.tool.lower() or "*** Begin Patch" in call.input:
        for named in _PATCH_HEADER.findall(call.input):
            if f"/{named.strip()}".endswith("/" + path.lstrip("/")):
                return How.REPLACE
    return How.EDIT
