import pytest

from stepwatch.model import events as ev
from stepwatch.model.calls import Outcome
from tests.rules.logs import GREEN, RED
from tests.rules.scenes import Scene


def levels(scene):
    return [level for level, _ in scene.said("thrash", "loop")]


@pytest.mark.parametrize("how", ["edit", "write"])
def test_files_that_go_back_and_forth_warn_and_then_hold(scene, how):
    for n in range(1, 12):
        getattr(scene, how)(path="app.py", text=f"a = {n % 2}").shell(f"grep -r name{n} .")
    assert levels(scene) == ["warn", "hold"]


def test_two_subagents_that_undo_each_other_thrash():
    scene = Scene(live=True)
    for n in range(1, 9):
        arguments, writes = {"file_path": "app.py", "try": n}, {"app.py": f"a = {n % 2}"}
        scene.call("Edit", arguments, agent="ab"[n % 2], writes=writes)
    assert scene.said("thrash") == [("warn", 3), ("hold", 7)]


def test_the_same_failure_warns_after_three_rounds_and_holds_after_seven(scene):
    scene.shell("pytest", RED, failed=True)
    for n in range(1, 12):
        scene.edit(f"a = {n}").shell("pytest | tail", RED.replace("0.12", f"0.{n}"))
    assert scene.said("thrash") == [("warn", 7), ("hold", 15)]


def test_guesses_that_each_fail_otherwise_hold_after_ten(scene):
    for n in range(1, 12):
        scene.edit(f"a = {n}").shell("pytest", RED.replace("1 ==", f"{n} =="), failed=True)
    assert scene.said("thrash") == [("warn", 6), ("hold", 20)]


def test_a_result_that_comes_late_counts_once(scene):
    for n in range(1, 4):
        scene.edit(f"a = {n}").call("Bash", {"command": "pytest"}, "." * (n > 1), Outcome.UNKNOWN)
        scene.apply(ev.CallEnded(0, scene.run.steps[-1].call.id, Outcome.FAILED, RED))
    assert scene.said("thrash") == [("warn", 6)]


def test_debugging_with_prints_is_not_held(scene):
    for n in range(8):
        scene.edit(f"print({n})").shell("pytest -s", f"value {n}\n{RED}", failed=True).edit("a = 0")
    assert levels(scene) == ["warn"]


def test_breaking_the_code_to_try_the_tests_is_not_held(scene):
    for n in range(1, 15):
        scene.edit(f"a = {n}").shell("pytest", RED, failed=True)
        scene.edit("a = 0").shell("pytest", GREEN)
    assert levels(scene) == ["warn"]


def test_falling_failures_are_progress(scene):
    for left in range(12, 0, -1):
        failures = "".join(f"FAILED tests/test_a.py::test_{n}\n" for n in range(left))
        scene.edit(f"a = {left}").shell("pytest", f"{failures}{left} failed in 1s", failed=True)
    assert scene.said() == []


def test_work_beside_an_old_failure_is_not_held(scene):
    for n in range(12):
        scene.edit("b = 1", path=f"m{n}.py").shell("pytest", RED, failed=True)
    for n in range(12):
        scene.edit(f"a = {n + 1}").shell("pytest", RED.replace("6 p", f"{7 + n} p"), failed=True)
    assert levels(scene) == ["warn"]


def test_comparing_with_a_stash_is_no_thrashing(scene):
    scene.edit("a = 1")
    for n in range(8):
        scene.shell("git stash", writes={"app.py": "a = 0"}).shell(f"pytest -k t{n}", RED, True)
        scene.shell("git stash pop", writes={"app.py": "a = 1"}).shell(f"pytest -k t{n}", RED, True)
    assert levels(scene) == []


def test_a_failure_that_a_stash_showed_to_be_old_is_let_be(scene):
    scene.edit("a = 1").shell("git stash && pytest; git stash pop", RED)
    for n in range(2, 14):
        scene.edit(f"a = {n}").shell("pytest", RED, failed=True)
    assert levels(scene) == []


def test_scratch_files_that_come_and_go_are_no_thrashing(scene):
    for n in range(8):
        scene.write(f"look{n}.py", "print(1)").shell(f"python look{n}.py", "1")
        scene.shell(f"rm look{n}.py", writes={f"look{n}.py": None})
    assert levels(scene) == []
