"""Filtering, folding, tagging and the marks of the step list, with real keys."""

import json
import re
from pathlib import Path

import pytest

from tests.bench import until
from tests.ui.test_cockpit import BEHIND, answer, open_cockpit

SAMPLES = Path(__file__).parents[2] / "sample_sessions"
SIZES = [(80, 24), (160, 45)]


def shown(text):
    return [
        int(n) for n in re.findall(r"^[┃│][▸• ] *(\d+) . (?:read|write|find|run|look) ", text, re.M)
    ]


def lists(screen, *steps):
    until(lambda: shown(screen.screen()) == [*steps], f"the steps {steps}")


@pytest.mark.parametrize("size", SIZES)
def test_a_filtered_list_follows_the_run_and_rolls_back(bench, size):
    screen = open_cockpit(bench, "Escape", size=size)
    bench.agent_runs("echo 1 > one", "cat one", "ls")
    screen.keys("F", "w", "Enter")
    screen.wait_for("Steps · only write")
    lists(screen, 1)
    bench.agent_runs("grep 1 one", "echo 2 > two", "cat two")
    lists(screen, 1, 5)
    screen.wait_for("+ 2")
    screen.keys("Up")
    answer(screen, "r", "Roll back to step 1")
    screen.wait_for("undone")
    assert (bench.has("one"), bench.has("two")) == (True, False)
    screen.keys("Escape")
    screen.wait_gone("only write")
    lists(screen, 1, 2, 3, 4, 5, 6)


def test_a_jump_to_a_hidden_step_clears_the_filter(bench):
    screen = open_cockpit(bench, "Escape")
    bench.agent_runs("echo 1 > one", "cat one", "ls")
    screen.keys("F", "f", "Enter")
    screen.wait_for("No such step so far")
    screen.keys("Up", "Right", "End", "F", "f", "r", "n", "Enter")
    screen.wait_for("only read, navigate")
    lists(screen, 2, 3)
    screen.keys("g", "2", "Enter")
    assert "only read" in screen.wait_for("Step 2 · no change")
    screen.keys("g", "1", "Enter")
    screen.wait_for("Diff · step 1")
    lists(screen, 1, 2, 3)


def test_keys_in_one_burst_all_arrive_in_order(bench):
    screen = open_cockpit(bench, "Escape")
    bench.agent_runs("touch one", "touch two")
    screen.wait_for("touch two")
    screen.keys("g", "1", "7", "BSpace", "Enter", "r")
    assert "Roll back to step 1" in screen.wait_for("Removes 1 path: two")


@pytest.mark.parametrize("size", SIZES)
def test_a_failed_step_folds_and_is_tagged(bench, size):
    screen = open_cockpit(bench, "Escape", size=size)
    bench.agent_runs("echo no-such-tool > go.sh", "echo 1 > other.txt", "sh go.sh")
    screen.wait_for("suggested: environment")
    screen.keys("O")
    screen.wait_for("related to step 3")
    lists(screen, 1, 3)
    screen.keys("O")
    lists(screen, 1, 2, 3)
    screen.keys("T")
    screen.wait_for("environment · suggested")
    screen.keys("Enter")
    screen.wait_for("tagged: environment")
    screen.keys("Up", "O")
    screen.wait_for("Select a failed step")
    screen.type("T[b]too soon\r")
    screen.wait_for("tagged: [b]too soon")
    assert [(step["tag"], step["failure_class"]) for step in bench.steps()] == [
        (None, None),
        ("[b]too soon", None),
        ("environment", "environment"),
    ]


def test_a_red_verdict_folds_to_its_culprit(bench):
    screen = open_cockpit(bench)
    screen.wait_for("✓ pass", BEHIND)
    bench.agent_runs("touch a.txt", "echo bad > app.txt", "touch b.txt")
    screen.wait_for("Broke at step 2", BEHIND)
    screen.keys("O")
    screen.wait_for("related to the verdict")
    lists(screen, 2)
    screen.keys("G")
    lists(screen, 1, 2, 3)


def test_a_recorded_run_is_tagged_from_the_command_line_and_in_a_replay(bench):
    assert "no run has been recorded" in bench.run("tag", "1", "x").stderr
    bench.start()
    bench.agent_runs("ls", "cat app.txt")
    bench.ok("tag", "1", "planning")
    bench.finish()
    assert bench.json("tag", "2", "mine") == {"step": 2, "tag": "mine"}
    assert "there is no step 3" in bench.run("tag", "3", "x").stderr
    assert "[tag: mine]" in bench.run("log").stdout
    bench.ok("tag", "2")
    assert [step["failure_class"] for step in bench.steps()] == ["planning", None]
    screen = bench.terminal("replay")
    screen.wait_for("REPLAY")
    screen.keys("g", "2", "Enter", "T", "Up", "Up", "Enter")
    screen.wait_for("tagged: instruction")
    assert [step["tag"] for step in bench.steps()] == ["planning", "instruction"]


def test_a_replay_plays_a_filtered_list_and_marks_findings(bench):
    log = bench.json("log", SAMPLES / "loop.jsonl")
    worst = next(one for one in log["findings"] if one["level"] != "hint")
    writes = [step["n"] for step in log["steps"] if step["action"] == "write"]
    screen = bench.terminal("replay", SAMPLES / "loop.jsonl")
    screen.wait_for("REPLAY")
    screen.keys("F", "w", "Enter", "+", "+", "+", "Space")
    assert "entropy ▁" in screen.wait_for(f"STEP {writes[-1]}/")
    lists(screen, *writes)
    screen.keys("g", *str(worst["step"]), "Enter")
    screen.wait_for(f"{worst['level']}: {worst['message'][:20]}")
    until(lambda: re.search(rf"▸ ?{worst['step']} [^│┃]* [⚠■] ", screen.screen()), "the mark")
    screen.keys("T")
    screen.wait_for("Tags are kept only")


def test_the_meltdown_onset_is_marked_in_the_gauge_and_on_its_row(bench):
    tools = ["Read"] * 8 + ["Grep", "Glob", "Edit"] + ["Read"] * 30
    with (session := bench.folder / "session.jsonl").open("w") as file:
        for n, tool in enumerate(tools):
            use = {"type": "tool_use", "id": f"t{n}", "name": tool, "input": {"file_path": f"f{n}"}}
            message = {"id": f"m{n}", "role": "assistant", "content": [use]}
            record = {"type": "assistant", "uuid": f"u{n}", "sessionId": "s", "message": message}
            print(json.dumps(record), file=file)
    screen = bench.terminal("replay", session, size=(80, 24))
    screen.wait_for("REPLAY")
    screen.keys("g", "1", "1", "Enter")
    screen.wait_for("▲ 1.9")
    screen.wait_for("meltdown onset")
    until(lambda: re.search(r"▸11 [^│┃]* ▲ ", screen.screen()), "the mark")
    screen.keys("G")
    screen.wait_for("0.0 ▲11")
