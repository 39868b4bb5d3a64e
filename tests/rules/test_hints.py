import pytest

from stepwatch.model import events as ev
from stepwatch.model.calls import Outcome
from stepwatch.model.states import State, Status
from stepwatch.rules.alarms import MELTDOWN, entropy, meltdown_onset, stall
from tests.rules.logs import GREEN, RED
from tests.rules.scenes import Scene


def test_ten_looks_with_no_write_or_test_are_one_search_loop(scene):
    for n in range(9):
        scene.read(f"m{n}.py")
    scene.shell("pytest", GREEN)
    for n in range(25):
        scene.shell(f"grep -rn name{n} src" if n % 2 else f"cat m{n}.py")
    assert scene.said() == [("hint", 20)]


def test_a_range_read_three_times_unchanged_is_a_re_read(scene):
    for n in range(3):
        scene.read(offset=n).read("b.py").edit(f"b = {n}", path="b.py")
    assert scene.said("re_read") == []
    for n in range(4):
        scene.shell("sed -n 1,9p app.py", "a = 0").edit(f"c = {n}", path="c.py")
    assert scene.said("re_read") == [("hint", 14)]


def test_reads_far_apart_are_no_re_read(scene):
    for n in range(20):
        scene.read() if n % 5 == 0 else scene.shell(f"./go {n}")
    assert scene.said("re_read") == []


def test_a_turn_that_ends_on_an_untested_edit_skipped_verification(scene):
    end = ev.TurnEnded(0, "Done.")
    scene.edit("a = 1").shell("pytest", GREEN).edit("Words", path="README.md").apply(end)
    scene.shell("sed -i s/1/2/ app.py && pytest", GREEN, writes={"app.py": "a = 2"}).apply(end)
    assert scene.said() == []
    scene.edit("a = 3").shell("ruff check").apply(end).apply(end)
    assert scene.said("skipped_verification") == [("hint", 5)]


def test_a_test_script_of_its_own_is_marked_where_it_was_written(scene):
    scene.write("server.py", "serve()").shell("python server.py")
    scene.write("quick_test.py", "assert 1").shell("python tests/run_tests.py")
    assert scene.said("own_script") == []
    scene.shell("python quick_test.py").shell("python quick_test.py")
    assert scene.said("own_script") == [("hint", 3)]


def test_edits_pile_up_only_while_the_build_is_red(scene):
    scene.shell("cargo build", "error: no", failed=True).edit("a = 1").shell("cargo build")
    for n in range(6):
        scene.edit("b = 1", path=f"m{n}.py")
    assert scene.said("red_edits") == []
    scene.shell("pytest", RED, failed=True)
    for n in range(12):
        scene.edit("b = 2", path=f"m{n}.py")
    assert scene.said("red_edits") == [("hint", 15)]


def set_state(scene, state):
    scene.apply(ev.StatusChanged(scene.now, Status(state)))


def test_a_silent_call_stalls_on_the_screen_and_then_in_the_list():
    scene = Scene(live=True)
    set_state(scene, State.RUNNING)
    id = scene.start("Bash", {"command": "npm start"})
    assert stall(scene.run, scene.now + 60) is None
    scene.now += 600
    assert (
        stall(scene.run, scene.now).message_with_step
        == "step 1: this call has given no result for 10 minutes"
    )
    scene.finish(id)
    assert stall(scene.run, scene.now) is None
    assert scene.said("stall") == [("hint", 1)]


def test_a_silent_model_stalls_but_not_between_turns(scene):
    scene.apply(ev.Prompted(scene.now, "Go.")).read()
    scene.now += 400
    assert "the model" in stall(scene.run, scene.now).message
    scene.read().apply(ev.TurnEnded(scene.now, "Done."))
    scene.now += 4000
    assert stall(scene.run, scene.now) is None
    scene.apply(ev.Prompted(scene.now, "More.")).read()
    assert scene.said("stall") == [("hint", 2)]


@pytest.mark.parametrize("state", [State.HELD, State.WAITING, State.IDLE])
def test_time_with_the_user_is_no_stall(state):
    scene = Scene(live=True)
    id = scene.start("Bash", {"command": "./go"})
    set_state(scene, state)
    scene.now += 4000
    assert stall(scene.run, scene.now) is None
    set_state(scene, State.RUNNING)
    assert stall(scene.run, scene.now + 1) is None
    assert scene.finish(id).said("stall") == []


@pytest.mark.parametrize(
    ("tool", "arguments", "outcome"),
    [
        ("Bash", {"command": "sleep 900"}, Outcome.OK),
        ("Bash", {"command": "./go"}, Outcome.DENIED),
        ("Edit", {"file_path": "app.py"}, Outcome.OK),
        ("Agent", {"description": "look"}, Outcome.OK),
    ],
)
def test_a_wait_or_a_likely_prompt_in_a_session_is_no_stall(tool, arguments, outcome):
    scene = Scene(live=False)
    id = scene.start(tool, arguments)
    scene.now += 900
    assert scene.finish(id, outcome=outcome).said("stall") == []


def test_the_meltdown_sets_in_at_four_tools_in_five_calls(scene):
    for tool in ["Read"] * 8 + ["Grep", "Glob"]:
        scene.call(tool, {})
    assert (entropy(scene.run, 0), entropy(scene.run, 8)) == (0, 0)
    assert entropy(scene.run, 10) == pytest.approx(1.371, abs=0.001)
    assert meltdown_onset(scene.run) is None
    scene.call("Edit", {}).call("Bash", {"command": "ls"})
    assert entropy(scene.run, 11) == pytest.approx(1.922, abs=0.001)
    assert meltdown_onset(scene.run) == 11


def test_an_agent_with_only_a_shell_is_gauged_by_its_actions(scene):
    for command in ["cat a.py", "grep x a.py", "sed -i s/a/b/ a.py", "pytest", "cat b.py"]:
        scene.shell(command)
    assert entropy(scene.run, 5) > MELTDOWN
