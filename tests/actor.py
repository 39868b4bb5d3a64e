"""Stands in for `claude -p`: its prompt is its script, of shell commands and a closing message.

A line is a command, `say: TEXT`, `write: PATH TEXT` or `exit: CODE`.
"""

import os
import re
import sys
import uuid
from pathlib import Path

from stepwatch.agents.scripted.imitation import ImitatedSession
from stepwatch.agents.scripted.tools import ToolUse

folder = re.sub("[^a-zA-Z0-9]", "-", os.getcwd())
session = Path.home() / ".claude/projects" / folder / f"{uuid.uuid4()}.jsonl"
session.parent.mkdir(parents=True, exist_ok=True)
harness = ImitatedSession([Path(sys.argv[sys.argv.index("--settings") + 1])], session)
harness.prompt(script := sys.argv[sys.argv.index("-p") + 1])
message = "Done. All tests pass."
for line in script.splitlines():
    kind, _, rest = line.strip().partition(": ")
    if kind == "say":
        message = rest
    elif kind == "exit":
        sys.exit(f"no credit left ({rest})")
    elif kind == "write":
        name, _, text = rest.partition(" ")
        harness.use(ToolUse("Write", {"file_path": os.path.abspath(name), "content": f"{text}\n"}))
    else:
        harness.use(ToolUse("Bash", {"command": line.strip()}))
harness.finish(message)
