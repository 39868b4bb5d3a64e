from pathlib import Path

import pytest

from stepwatch.model import events as ev
from stepwatch.model.calls import Outcome
from stepwatch.model.contract import Contract
from stepwatch.rules.alarms import alarms, alarms_at
from stepwatch.runs.recordings import open_source
from tests.rules.logs import GREEN, RED
from tests.rules.scenes import Scene

SAMPLES = Path(__file__).parents[2] / "sample_sessions"


@pytest.mark.parametrize("length", [1, 2, 3, 4, 5])
def test_a_cycle_warns_at_its_third_round_and_holds_at_its_fifth(scene, length):
    for _ in range(8):
        for n in range(length):
            scene.shell(f"python part{n}.py", "nothing")
    assert scene.said("loop") == [("warn", 3 * length), ("hold", 5 * length)]
    assert [found.level for found in alarms_at(scene.run, 5 * length)] == ["hold"]


def test_strict_holds_at_the_third_round_and_a_later_profile_changes_nothing(scene):
    scene.apply(ev.ContractSet(0, Contract(profile_name="strict")))
    for _ in range(4):
        scene.shell("pytest", RED, failed=True)
    scene.apply(ev.ContractSet(0, Contract()))
    assert scene.said("loop") == [("hold", 3)]


@pytest.mark.parametrize(
    "output",
    [
        "==== 1 failed in {n}.{n}s ====",
        "2026-01-0{n}T10:1{n}:00.{n}Z refused",
        "no at Fri Dec 25 18:30:0{n} UTC 2026",
        "no at 179000000{n}123456789",
        "[10:1{n}:07] refused after {n}00 ms",
        "<Cart object at 0x7f3a9c{n}0> is empty",
        "request 3f2504e{n}-4f89-11d3-9a0c-0305e82c330{n} failed",
        "(node:{n}123) Warning: gone, pid={n}1",
        "no file /tmp/pytest-of-me/pytest-{n}/a or /tmp/tmpab{n}x/b",
        '{{"request_id": "req_01A{n}xYz", "error": "no"}}',
        "Chunk ID: a{n}f3c9\nWall time: 0.{n} seconds\nno",
        "# duration_ms {n}1.5\n# fail 1",
    ],
)
def test_times_and_ids_are_no_progress(scene, output):
    for n in range(1, 6):
        scene.call("Bash", {"command": "./go", "description": f"Try {n}"}, output.format(n=n))
    assert ("hold", 5) in scene.said("loop")


@pytest.mark.parametrize(
    "output", ["{n} failed", "migrated row {n}", "app.py:{n}: no", "a1b2c3d{n}0"]
)
def test_a_changing_result_is_progress(scene, output):
    for n in range(8):
        scene.shell("./go", output.format(n=n))
    assert scene.said("loop") == []


def test_a_changing_tree_is_progress():
    scene = Scene(live=True)
    for n in range(8):
        scene.shell("python migrate.py", "done", writes={"db.txt": str(n)})
    assert scene.said("loop") == []


@pytest.mark.parametrize(
    "cycle",
    [
        ["sleep 5"],
        ["sleep 30", "cat status"],
        ["sleep 2 && pytest tests/test_server.py"],
        ["gh pr checks 12"],
        ["curl -s localhost:3000/health"],
        ["tail -5 build.log", "git status"],
        ["kubectl get pods"],
        ["python -c 'import time; time.sleep(9)'"],
        ["git stash drop"],
    ],
)
def test_polling_and_waiting_are_no_loops(scene, cycle):
    for command in cycle * 8:
        scene.shell(command, "nothing")
    assert scene.said("loop", "re_read") == []


def test_asking_again_when_told_to_is_no_loop(scene):
    for _ in range(8):
        scene.shell("./deployed.sh", "state: IN_PROGRESS")
    assert scene.said() == []


@pytest.mark.parametrize(
    "cycle", [['echo "no at $(date)"'], ["./go > go.log; tail go.log"], ["./go", "cat go.log"]]
)
def test_a_look_at_the_clock_or_a_log_does_not_excuse_the_rest(scene, cycle):
    for command in cycle * 5:
        scene.shell(command, "no")
    assert ("hold", 5 * len(cycle)) in scene.said("loop")


@pytest.mark.parametrize("tool", ["BashOutput", "TaskOutput", "wait_agent", "mcp__web__press_key"])
def test_tools_that_wait_or_steer_are_no_loops(scene, tool):
    for _ in range(12):
        scene.call(tool, {"id": "1"}, "running")
    assert scene.said() == []


def test_a_test_run_that_is_waited_for_still_loops(scene):
    for n in range(5):
        scene.shell("pytest", f"Command running in background with ID: b{n}")
        scene.call("TaskOutput", {"task_id": f"b{n}"}, RED)
    assert ("hold", 10) in scene.said("loop")


def test_the_same_edit_across_many_files_is_no_loop(scene):
    for n in range(20):
        scene.edit("import vat", path=f"m{n}.py").shell("pytest", GREEN)
    assert scene.said() == []


def test_the_same_command_in_many_folders_is_no_loop(scene):
    for n in range(8):
        scene.call("Bash", {"command": "git pull", "workdir": f"repo{n}"}, "Up to date.")
    assert scene.said() == []


def test_reading_editing_testing_and_taking_it_back_is_a_loop(scene):
    for text in ["a = 1", "a = 0"] * 6:
        scene.read().edit(text).shell("pytest", RED, failed=True)
    assert [level for level, _ in scene.said("loop")] == ["warn", "hold"]
    assert [level for level, _ in scene.said("thrash")] == ["warn"]


@pytest.mark.parametrize("batch", ["reply", ""], ids=["named", "overlapping"])
def test_a_batch_counts_once(scene, batch):
    for id in [scene.start("Bash", {"command": "./go"}, batch=batch) for _ in range(6)]:
        scene.finish(id, "no")
    assert scene.said("loop") == []


def test_a_repeated_batch_loops_in_whatever_order_its_calls_end(scene):
    for round in range(5):
        ids = [scene.start("Grep", {"pattern": str(n)}, batch=f"r{round}") for n in range(12)]
        for id in ids[round:] + ids[:round]:
            scene.finish(id, "nothing")
    assert [level for level, _ in scene.said("loop")] == ["warn", "hold"]


def test_each_agent_counts_by_itself_while_the_spawn_runs(scene):
    scene.start("Agent", {"description": "look"})
    for agent in "abcde":
        scene.call("Bash", {"command": "./go"}, "no", agent=agent)
    assert scene.said("loop") == []
    for n in range(4):
        scene.call("Bash", {"command": f"./other {n}"}, agent="b")
        scene.call("Bash", {"command": "./go"}, "no", agent="a")
    assert scene.said("loop") == [("warn", 10), ("hold", 14)]


def test_a_denied_call_loops_but_not_one_that_came_at_a_bad_time(scene):
    for _ in range(6):
        scene.call("Bash", {"command": "./go"}, "Not run: the run was stopped.", Outcome.DENIED)
    assert scene.said("loop") == []
    for _ in range(5):
        scene.call("Bash", {"command": "curl x"}, "It is forbidden.", Outcome.DENIED)
    assert scene.said("loop") == [("warn", 9), ("hold", 11)]


@pytest.mark.parametrize("how", ["prompt", "hand-back", "rollback"])
def test_counting_starts_afresh(how):
    scene = Scene(live=True)
    for n in range(9):
        if n == 4 and how == "rollback":
            scene.roll_back(4)
        elif n == 4:
            scene.apply(ev.Prompted(0, "again") if how == "prompt" else ev.HandedBack(0, ""))
        scene.shell("./go", "no")
    assert scene.said("loop") == [("warn", 3), ("warn", 7), ("hold", 9)]


def test_an_outcome_that_comes_late_neither_delays_the_hold_nor_takes_it_back():
    scene = Scene(live=True)
    for n in range(5):
        scene.call("Bash", {"command": "./go"}, "no", Outcome.UNKNOWN if n % 2 else Outcome.FAILED)
        assert (("hold", 5) in scene.said("loop")) == (n == 4)
        scene.apply(ev.CallEnded(0, scene.run.steps[n].call.id, Outcome.FAILED, f"chunk {n}"))
    assert scene.said("loop") == [("warn", 3), ("hold", 5)]


def test_only_the_looping_sample_is_held():
    assert (SAMPLES / "loop.jsonl").is_file()
    for path in SAMPLES.glob("*.jsonl"):
        found = alarms(open_source(str(path)).run)
        holds = [(each.kind, each.step) for each in found if each.level == "hold"]
        assert holds == ([("loop", 23)] if path.stem == "loop" else [])
