"""Stands in for `claude`: really runs hooks and tools, one order at a time, as a test bids."""

import json
import os
import sys
import time
import uuid
from dataclasses import asdict
from pathlib import Path

from stepwatch.agents.scripted.imitation import ImitatedSession
from stepwatch.agents.scripted.tools import ToolUse

if "--version" in sys.argv:
    print("2.1.358 (Claude Code)")
    sys.exit()
orders, results = (Path(os.environ["PUPPET"], name) for name in ("orders", "results"))
settings = [Path(".claude/settings.local.json")]
if "--settings" in sys.argv and "PUPPET_DEAF" not in os.environ:
    settings.append(Path(sys.argv[sys.argv.index("--settings") + 1]))
name = "".join(c if c.isascii() and c.isalnum() else "-" for c in os.getcwd())
session = Path.home() / ".claude/projects" / name / f"{uuid.uuid4()}.jsonl"
session.parent.mkdir(parents=True, exist_ok=True)
is_resumed = "--resume" in sys.argv
if is_resumed:
    session = session.with_stem(sys.argv[sys.argv.index("--resume") + 1])
harness = ImitatedSession(settings, session)


def run_in_spite_of_a_refusal(command, after_hook):
    """Its result reaches the session only with the order "log_results"."""
    use, id = ToolUse("Bash", {"command": command}), uuid.uuid4().hex
    call = {"tool_name": use.tool, "tool_input": use.input, "tool_use_id": id}
    block = {"type": "tool_use", "id": id, "name": use.tool, "input": use.input}
    harness._log("assistant", [block], stop_reason="tool_use")
    reply = harness._hook("PreToolUse", **call)
    ok, output = use.run()
    unlogged.append(
        {"type": "tool_result", "tool_use_id": id, "content": output, "is_error": not ok}
    )
    if after_hook and ok:
        harness._hook("PostToolUse", **call, tool_response=output)
    elif after_hook:
        harness._hook("PostToolUseFailure", **call, error=output)
    return asdict(reply)


unlogged = []
with orders.open() as lines, results.open("a", buffering=1) as out:
    if is_resumed:  # Orders that the puppet before it had not carried out are dropped.
        dropped = len(lines.readlines()) - len(results.read_text().splitlines())
        out.write((json.dumps({"ok": False, "text": "", "dropped": True}) + "\n") * dropped)
    if not is_resumed or "--" in sys.argv:
        harness.prompt(sys.argv[-1] if is_resumed else "Do the job.")
    print("puppet resumed" if is_resumed else "puppet ready", flush=True)
    while True:
        line = lines.readline()
        while line and not line.endswith("\n"):  # A long order is still being written.
            line += lines.readline()
        if not line:
            time.sleep(0.01)
            continue
        order = json.loads(line)
        if "exit" in order:
            sys.exit(order["exit"])
        if "log_results" in order:
            harness._log("user", unlogged)
            result = {"logged": len(unlogged)}
        elif "in_spite" in order:
            result = run_in_spite_of_a_refusal(**order["in_spite"])
        elif "use" in order:
            done = harness.use(ToolUse(**order["use"]))
            result = {"ok": done.ok, **asdict(done.reply)}
        elif "finish" in order:
            result = asdict(harness.finish(order["finish"]))
        else:
            result = asdict(harness.prompt(order["prompt"] or input()))
        print(json.dumps(result), file=out)
