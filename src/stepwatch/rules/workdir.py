"""The folder that a shell call names beside its command, as Codex, opencode and Gemini CLI do."""

import re

from stepwatch.model.calls import Call

_NAMED = re.compile(r"^(?:workdir|dir_path|directory|cwd): (.+)", re.MULTILINE)


def workdir(call: Call) -> str:
    """As the agent wrote it; empty if it names none."""
    may_name = "dir" in call.input or "cwd: " in call.input  # Far quicker than the search.
    return found[1] if may_name and (found := _NAMED.search(call.input)) else ""
