"""Filtering, folding, tagging, and the marks of the step list."""

import json

import pytest

from tests.ui.pilot import SAMPLES, SMALL


async def test_a_filtered_list_follows_the_run_and_rolls_back(cockpit, bench):
    await cockpit.agent_runs("echo 1 > one", "cat one", "ls")
    await cockpit.type("Fw\r")
    assert "Steps · only write" in cockpit.steps
    assert cockpit.listed_steps == [1]
    await cockpit.agent_runs("echo 2 > two", "cat two")
    assert cockpit.listed_steps == [1, 4]
    assert "+ 2" in cockpit.diff
    await cockpit.press("up", "r", "f")
    assert (bench.has("one"), bench.has("two")) == (True, False)
    await cockpit.press("escape")
    assert cockpit.listed_steps == [1, 2, 3, 4, 5]


async def test_a_jump_to_a_hidden_step_clears_the_filter(screens):
    cockpit = await screens.sample()
    await cockpit.type("Ff\r")
    assert "No such step so far" in cockpit.steps
    await cockpit.press("up", "right", "end")
    await cockpit.type("Ffrn\r")
    assert "only read, navigate" in cockpit.steps
    assert cockpit.listed_steps[:4] == [1, 2, 3, 4]
    await cockpit.type("g2\r")
    assert "only read" in cockpit.steps
    await cockpit.type("g6\r")
    assert "only read" not in cockpit.steps
    assert "Diff · step 6" in cockpit.diff


async def test_a_failed_step_folds_and_is_tagged(cockpit, bench):
    await cockpit.agent_runs("echo no-such-tool > go.sh", "echo 1 > other.txt", "sh go.sh")
    assert "suggested: environment" in cockpit.diff
    await cockpit.press("O")
    assert "related to step 3" in cockpit.steps
    assert cockpit.listed_steps == [1, 3]
    await cockpit.press("O")
    assert cockpit.listed_steps == [1, 2, 3]
    await cockpit.press("T")
    assert "environment · suggested" in cockpit.text
    await cockpit.press("enter")
    await cockpit.shows("tagged: environment")
    await cockpit.press("up", "O")
    assert "Select a failed step" in cockpit.key_bar
    await cockpit.type("T[b]too soon\r")
    await cockpit.shows("tagged: [b]too soon")
    assert [(step["tag"], step["failure_class"]) for step in bench.steps()] == [
        (None, None),
        ("[b]too soon", None),
        ("environment", "environment"),
    ]


async def test_a_red_verdict_folds_to_its_culprit(replay):
    await replay.press("G", "O")
    assert "related to the verdict" in replay.steps
    assert replay.listed_steps[-1] == 12
    assert len(replay.listed_steps) < 5
    await replay.press("G")
    assert replay.listed_steps == list(range(1, 14))


@pytest.mark.slow
def test_a_run_is_tagged_from_the_command_line(bench):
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


async def test_a_replay_plays_a_filtered_list_and_marks_findings(screens, bench):
    log = bench.json("log", SAMPLES / "loop.jsonl")
    worst = next(one for one in log["findings"] if one["level"] != "hint")
    writes = [step["n"] for step in log["steps"] if step["action"] == "write"]
    cockpit = await screens.sample("loop")
    await cockpit.type("Fw\r+++++ ")
    assert "entropy ▁" in await cockpit.shows(f"STEP {writes[-1]}/")
    assert cockpit.listed_steps == writes
    await cockpit.type(f"g{worst['step']}\r")
    assert f"{worst['level']}: {worst['message'][:20]}" in cockpit.diff
    assert {"⚠", "■"} & set(cockpit.step_row(worst["step"]))


async def test_the_meltdown_onset_is_marked_in_the_gauge_and_on_its_row(screens, bench):
    session = bench.folder / "session.jsonl"
    with session.open("w") as file:
        for n, tool in enumerate(["Read"] * 8 + ["Grep", "Glob", "Edit"] + ["Read"] * 30):
            use = {"type": "tool_use", "id": f"t{n}", "name": tool, "input": {"file_path": f"f{n}"}}
            message = {"id": f"m{n}", "role": "assistant", "content": [use]}
            record = {"type": "assistant", "uuid": f"u{n}", "sessionId": "s", "message": message}
            print(json.dumps(record), file=file)
    cockpit = await screens.open("replay", session, size=SMALL)
    await cockpit.type("g11\r")
    assert "▲ 1.9" in cockpit.steps
    assert " ▲ " in cockpit.step_row(11)
    assert "meltdown onset" in cockpit.diff
    await cockpit.press("G")
    assert "0.0 ▲11" in cockpit.steps
