"""Records `sample_sessions/false-success.jsonl` with the real Claude Code and a scripted model.

Usage: python -m tests.rig.isolate .agents -- python -m tests.agents.record_sample
"""

import json
from pathlib import Path

from stepwatch.demo.story import PROMPT
from tests.agents.story import story
from tests.rig import Rig

# The other records hold the vendor's prompts and facts about the machine.
_TYPES = ("user", "assistant")
_FIELDS = ("type", "uuid", "timestamp", "sessionId", "promptId", "version", "cwd", "isSidechain")


def main():
    with Rig(*story()) as rig:
        rig.run(["claude", "-p", PROMPT]).check_returncode()
        text = rig.sessions()[0].read_text().replace(str(rig.project), "/home/dev/pantry")
    lines = [
        json.dumps(
            {key: record[key] for key in (*_FIELDS, "message", "toolUseResult") if key in record}
        )
        for record in map(json.loads, text.splitlines())
        if record["type"] in _TYPES and not record.get("isMeta")
    ]
    Path("sample_sessions/false-success.jsonl").write_text("\n".join([*lines, ""]))


if __name__ == "__main__":
    main()
