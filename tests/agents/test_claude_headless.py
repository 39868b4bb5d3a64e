"""The real Claude Code, headless, against a scripted model."""

import json

import pytest

from tests.agents.driving import RUN, commands, gate, sent, start_held
from tests.agents.story import CHECK, story
from tests.bench import until
from tests.rig import Batch, Edit, Read, Rig, Say, Shell, Spawn, Write

pytestmark = pytest.mark.agents


def run(rig, *flags, check="true"):
    done = rig.run([*RUN, "--check", check, "--", "claude", *flags, "-p", "Go."])
    return done.returncode, json.loads(done.stdout)


def test_the_story_fails_while_the_agent_says_that_all_tests_pass():
    with Rig(*story()) as rig:
        code, document = run(rig, check=CHECK)
        assert (code, document["verdict"], len(document["steps"])) == (1, "fail", 26)
        assert document["claims"] == [{"step": 26, "kind": "tests_pass", "status": "contradicted"}]
        script = next(f for f in document["findings"] if f["kind"] == "own_script")
        assert (document["culprit"], script["step"]) == (20, 8)
        assert "quick_test.py" in script["message"]
        assert [step["n"] for step in document["steps"] if step["outcome"] != "ok"] == [13]
        assert not any(step["shared"] for step in document["steps"])
        stepwatch = commands(rig)
        raw = stepwatch.json("log", rig.sessions()[0])
        assert [s["summary"] for s in raw["steps"]] == [s["summary"] for s in document["steps"]]
        assert raw["tokens"] == document["tokens"] != {"input": 0, "output": 0}
        diff = stepwatch.ok("diff", 20)
        assert "pantry/units.py → pantry/measures/units.py" in diff
        assert "+from pantry.measures.units import to_grams" in diff
        stepwatch.ok("rollback", 19, "--yes")
        assert rig.run(CHECK.split()).returncode == 0


def test_step_goes_through_a_parallel_batch_one_call_at_a_time():
    with Rig([gate(), Batch(Read("a"), Read("b"), Read("c"))], dict.fromkeys("abc", "1")) as rig:
        process, stepwatch = start_held(rig)
        until(lambda: len(stepwatch.status()["pending"]) == 3)
        stepwatch.ok("step")
        assert len(stepwatch.reaches("held", step=2)["pending"]) == 2
        stepwatch.ok("resume", "-m", "Mind the gap.")
        assert process.wait(60) == 0
        assert rig.model.heard("Mind the gap.")


def test_a_rollback_drops_the_rest_of_the_batch_and_tells_the_model():
    script = [gate(), Write("a", "1"), Batch(Write("b", "1"), Write("c", "1")), Write("d", "1")]
    with Rig(script) as rig:
        process, stepwatch = start_held(rig)
        stepwatch.ok("step")
        stepwatch.reaches("held", step=2)
        stepwatch.ok("rollback", 0, "--files-only", "--yes", "-m", "Start over.")
        assert process.wait(60) == 0
        assert {path.name for path in rig.project.iterdir()} == {".git", "d"}
        assert rig.model.heard("Start over.")
        assert rig.model.heard("rolled back")


def test_subagents_failed_edits_and_background_shells_are_all_steps():
    script = [
        Read("a"),
        Edit("a", "not there", "x"),
        Spawn("Help.", [Shell("echo 1 > sub"), Say("Helped.")]),
        Shell("sleep 0.5; echo 1 > late", background=True),
        Shell("until [ -e late ]; do sleep 0.05; done"),
    ]
    with Rig(script, {"a": "1"}) as rig:
        steps = run(rig)[1]["steps"]
    assert [(s["tool"], s["outcome"], s["agent"] == "main", s["files"]) for s in steps] == [
        ("Read", "ok", True, []),
        ("Edit", "failed", True, []),
        ("Agent", "ok", True, []),
        ("Bash", "ok", False, ["sub"]),
        ("Bash", "ok", True, ["late"]),
        ("Bash", "ok", True, ["late"]),
    ]
    assert [step["shared"] for step in steps] == [False] * 4 + [True] * 2


def test_the_users_own_settings_and_hooks_still_work():
    hook = {"type": "command", "command": "touch ~/their-hook; sleep 0.3"}
    theirs = {"env": {"FLAVOUR": "mint"}, "hooks": {"PostToolUse": [{"hooks": [hook]}]}}
    with Rig([Shell("echo $FLAVOUR > out"), Shell("touch two")]) as rig:
        settings = (rig.home / ".claude/settings.json").read_bytes()
        steps = run(rig, "--settings", json.dumps(theirs))[1]["steps"]
        assert [(step["files"], step["shared"]) for step in steps] == [
            (["out"], False),
            (["two"], False),
        ]
        assert (rig.project / "out").read_text() == "mint\n"
        assert (rig.home / "their-hook").exists()
        assert (rig.home / ".claude/settings.json").read_bytes() == settings


def test_a_resumed_sessions_old_calls_are_not_this_runs_steps():
    with Rig([Shell("touch old"), Say("Done."), Shell("touch new")]) as rig:
        rig.run(["claude", "-p", "First."])
        assert [step["summary"] for step in run(rig, "--continue")[1]["steps"]] == ["touch new"]


def test_subagents_that_overlap_share_a_diff():
    def meet(mine, theirs):
        wait = f"touch {mine}; until [ -e {theirs} ]; do sleep 0.05; done"
        return Spawn(f"Make {mine}.", [Shell(wait), Say("Made.")])

    with Rig([Batch(meet("a", "b"), meet("b", "a"))]) as rig:
        steps = [step for step in run(rig)[1]["steps"] if step["tool"] == "Bash"]
    assert [step["shared"] for step in steps] == [True, True]
    assert len({step["agent"] for step in steps} - {"main"}) == 2
    assert {file for step in steps for file in step["files"]} == {"a", "b"}


def test_a_subagents_break_is_named_sent_back_and_mended():
    script = [
        Shell("touch one"),
        Spawn("Tidy up.", [Shell("echo bad > app.txt"), Say("Tidied.")]),
        Shell("touch two"),
        Say("All tests pass."),
        Shell("echo good > app.txt"),
        Say("Mended. All tests pass."),
    ]
    with Rig(script, {"app.txt": "good\n"}) as rig:
        words = [*RUN, "--retries", "1", "--check", "grep -q good app.txt"]
        done = rig.run([*words, "--", "claude", "-p", "Go."])
        assert rig.model.heard("It broke at step 3, by subagent")
    claims = [claim["status"] for claim in json.loads(done.stdout)["claims"]]
    assert (done.returncode, claims) == (0, ["contradicted", "verified"])


def test_retries_end_with_the_verdict_and_not_with_the_agents_own_limit():
    with Rig([Shell("echo bad > app.txt"), *[Say("Done.")] * 12], {"app.txt": "good\n"}) as rig:
        words = [*RUN, "--retries", "10", "--check", "grep -q good app.txt"]
        done = rig.run([*words, "--", "claude", "-p", "Go."])
    assert (done.returncode, json.loads(done.stdout)["retries"]) == (1, 10)


def test_a_cut_inside_a_subagent_falls_before_its_call():
    helper = Spawn("Help.", [Shell("touch sub-a"), Shell("touch sub-b"), Say("Helped.")])
    with Rig([Shell("touch first"), helper, gate()]) as rig:
        process, stepwatch = start_held(rig, step=5)
        assert "goes back to step 4" in stepwatch.ok("rollback", 4, "--dry-run")
        preview = stepwatch.ok("rollback", 3, "--yes", "-m", "Again.")
        assert "inside a subagent's work, so the cut falls just before step 2" in preview
        assert process.wait(60) == 0
        request = sent(rig.model.requests[-1])
        assert [part in request for part in ("touch first", "sub-a", "sub-b", "Helped.")] == [
            True,
            True,
            False,
            False,
        ]


@pytest.mark.parametrize(
    ("start", "has_service", "said"),
    [
        ("run(['claude', '--bg', 'Go.'])", False, "background service"),
        ("run(['claude', '--bg', 'Go.'])", True, "background service"),
        ("Popen(['claude', '-p', 'Go.'])", False, "works on by itself"),
        ("run(['claude', '--version'])", True, None),
    ],
)
def test_an_agent_that_outlives_its_wrapper_is_a_loss_of_control(start, has_service, said):
    with Rig([gate(), gate()], {"start.py": f"import subprocess\nsubprocess.{start}\n"}) as rig:
        if has_service:
            assert rig.run(["claude", "--bg", "Wait."]).returncode == 0
        done = rig.run([*RUN, "--check", "true", "--", "python", "start.py"])
        assert done.returncode == (3 if said else 0), done.stderr
        assert said is None or said in done.stderr
