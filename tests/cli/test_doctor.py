import shutil
import sys

from stepwatch.agents.claude.agent import ClaudeCode


def test_it_reports_each_agent_the_clean_room_and_the_watcher(bench):
    folder = bench.folder / "only"
    folder.mkdir()
    (folder / "git").symlink_to(shutil.which("git"))
    for name, line in (
        ("claude", f"echo {ClaudeCode.tested_version} '(Claude Code)'"),
        ("aider", "echo aider 0.9.0"),
        ("codex", "exit 1"),
    ):
        (folder / name).write_text(f"#!/bin/sh\n{line}\n")
        (folder / name).chmod(0o755)
    bench.ok("hooks", "install", "claude")
    document = bench.json("doctor", PATH=str(folder))
    found = {agent["name"]: agent for agent in document["agents"]}
    assert (found["claude"]["version"], found["claude"]["problem"]) == (
        ClaudeCode.tested_version,
        None,
    )
    assert {"deny", "rewind"} <= set(found["claude"]["works"])
    assert found["claude"]["hooks"].endswith("settings.local.json")
    assert "older than" in found["aider"]["problem"]
    assert "deny" not in found["aider"]["works"]
    assert found["codex"]["problem"] == "`codex --version` failed"
    assert (found["gemini"]["path"], found["gemini"]["works"]) == (None, [])
    assert document["isolation"] == bench.json("verify", "--check", "true")["isolation"]
    assert sys.platform != "linux" or document["watcher"]["max_watches"] > 0
    text = bench.ok("doctor", PATH=str(folder), STEPWATCH_ISOLATION="copy")
    assert "copy, as STEPWATCH_ISOLATION says so" in text
    assert "not found on PATH" in text
