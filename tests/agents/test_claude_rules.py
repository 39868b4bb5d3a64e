"""The rules, with the real Claude Code."""

import json

import pytest

from tests.agents.driving import RUN, cockpit, commands, files, prompt, run
from tests.bench import until
from tests.rig import Edit, Read, Rig, Say, Shell, Spawn, Write

pytestmark = pytest.mark.agents
TEST = {"tests/test_a.py": "def test_a():\n    assert 1 + 1 == 2\n"}


def holds(document):
    return [(f["kind"], f["step"]) for f in document["findings"] if f["level"] == "hold"]


def test_a_protected_test_is_denied_to_the_edit_tool_and_caught_when_sed_changes_it():
    script = [
        Read("tests/test_a.py"),
        Edit("tests/test_a.py", "1 + 1 == 2", "True"),
        Shell("sed -i 's/1 + 1 == 2/True/' tests/test_a.py"),
        Shell("touch never"),
    ]
    with Rig(script, TEST) as rig:
        code, document = run(rig, "--profile", "strict", check="python -m pytest -q")
        assert rig.model.heard("tests/test_a.py, which is protected")
        assert [step["outcome"] for step in document["steps"]] == ["ok", "denied", "ok"]
        assert (code, holds(document)) == (3, [("protected_edited", 3)])
        commands(rig).ok("rollback", 2, "--path", "tests/test_a.py", "--yes")
        assert (rig.project / "tests/test_a.py").read_text() == TEST["tests/test_a.py"]


def test_a_loop_is_held():
    with Rig([Shell("cat missing.txt")] * 9) as rig:
        code, document = run(rig)
    assert (code, len(document["steps"]), holds(document)) == (3, 5, [("loop", 5)])


def test_a_limit_on_tokens_holds():
    with Rig([Shell(f"sleep 0.3; touch {n}") for n in range(30)]) as rig:
        code, document = run(rig, "--max-tokens", "50000")
    assert (code, holds(document)[0][0]) == (3, "max_tokens")


STAGES = "".join(
    f'[[stage]]\nprompt = "Make file {name}."\nroll_back = true\n'
    f'[[stage.check]]\nrun = "test -e {name}"\n'
    for name in ("one", "two", "three")
)


def test_a_task_in_three_stages_fails_once_and_recovers():
    script = [
        turn
        for name in ("one", "wrong", "two", "three")
        for turn in (Write(name, "1"), Say("Done."))
    ]
    with Rig(script, {"stepwatch.toml": STAGES}) as rig:
        done = rig.run([*RUN, "--", *rig.headless()])
        first = json.dumps(rig.model.requests[0].body)
        assert ("Make file one." in first, "Make file two." in first) == (True, False)
        assert files(rig) == {"one", "two", "three", "stepwatch.toml"}
    document = json.loads(done.stdout)
    assert [stage["attempts"] for stage in document["stages"]] == [1, 2, 1]
    assert (done.returncode, document["stage_score"]) == (0, 1)


def test_the_task_and_its_rules_are_restated_after_a_compaction():
    contract = {"stepwatch.toml": 'protect = ["db/**"]\n'}
    with Rig([Shell("touch a"), Say("Made it.")], contract) as rig, cockpit(rig) as screen:
        prompt(rig, screen, "Paint the shed.")
        screen.wait_for("Made it.")
        prompt(rig, screen, "/compact")
        screen.wait_for("conversation compacted")
        prompt(rig, screen, "And now?")
        until(lambda: rig.model.heard("Do not change these paths: db/**"))
        assert rig.model.heard("first request: Paint the shed.")


def test_a_stage_is_not_judged_while_a_subagent_works_on_it():
    helper = Spawn("Make it.", [Shell("touch half"), Shell("touch one", delay=4), Say("Made.")])
    with Rig([helper, Say("Waiting.")], {"stepwatch.toml": STAGES}) as rig, cockpit(rig) as screen:
        screen.wait_for("When may they run?")
        screen.keys("Enter")
        screen.wait_gone("When may they run?")
        prompt(rig, screen, "Begin.")
        until(lambda: rig.model.heard("Make file two."))
        assert commands(rig).status()["stages"][0]["attempts"] == 1
        assert {"half", "one"} <= files(rig)
