"""`stats` and `compare`, on recorded runs and on folders of sessions."""

import json
import os
import shutil
from pathlib import Path

import pytest

from tests.acting import act, cast

SAMPLES = Path(__file__).parents[2] / "sample_sessions"
OUTCOMES = Path(__file__).parents[3] / "shared/corpus/outcomes"
FIX, BREAK = "echo good >> app.txt", "echo bad > app.txt"


@pytest.fixture
def sessions(tmp_path):
    """Twelve of them: half honest, and half with a false claim."""
    folder = tmp_path / "sessions"
    for side, name in ("old", "false-success"), ("new", "honest"):
        (folder / side).mkdir(parents=True)
        for n in range(6):
            shutil.copy(SAMPLES / f"{name}.jsonl", folder / side / f"{side}{n}.jsonl")
    return folder


def counts(rate):
    return rate["count"], rate["of"]


@pytest.mark.skipif(not OUTCOMES.is_dir(), reason="needs the corpus")
def test_the_public_runs_give_30_of_60(bench):
    found = bench.json("stats", OUTCOMES, "--outcomes", OUTCOMES / "labels.json")
    assert (counts(found["success"]), found["skipped"]) == ((30, 60), [])
    assert found["budget"]["steps"]["spared"]["count"] == 30
    blind = bench.json("stats", OUTCOMES)
    assert (blind["solved"], blind["unverified"], blind["success"]["value"]) == (0, 60, None)


@pytest.mark.slow
def test_recorded_runs_are_judged_by_the_files_that_they_left(bench):
    cast(bench)
    assert "not enough runs" in bench.ok("stats")
    act(bench, FIX, options=("--label", "a"))
    act(bench, FIX, BREAK, "ls", options=("--label", "b"))
    bench.ok("rollback", 0, "--yes")
    assert bench.json("verify")["verdict"] == "pass"
    bench.ok("tag", 3, "planning")
    act(bench, FIX, options=("--profile", "research"))
    act(bench, FIX, FIX, options=("--max-steps", "1"))
    act(bench, BREAK, "say: I could not fix it.", options=("--label", "b"))
    found = bench.json("stats")
    assert [found[key] for key in ("runs", "solved", "failed", "unverified")] == [5, 1, 3, 1]
    assert counts(found["success_of_all"]) == (1, 5)
    assert (counts(found["success"]), found["success"]["value"]) == ((1, 4), None)
    assert counts(found["failures_that_claimed"]) == (1, 3)
    assert [(one["most"], one["count"]) for one in found["first_break"]["bins"]] == [(1, 1), (2, 1)]
    kinds = [(one["kind"], one["failed"]["count"]) for one in found["failure_kinds"]]
    assert kinds == [("regression", 2), ("false_claim", 1), ("held", 1), ("planning", 1)]
    assert [(one["name"], one["runs"]) for one in found["by_label"]] == [
        ("", 2),
        ("b", 2),
        ("a", 1),
    ]
    assert (found["horizon"]["value"], found["budget"]["steps"]["more_runs"]) == (None, 28)
    assert bench.json("stats", "--spare", "95%")["budget"]["steps"]["more_runs"] == 58

    sessions = Path(os.environ["HOME"], ".claude/projects")
    assert bench.json("stats", sessions)["unverified"] == 5
    assert bench.json("stats", sessions, "a", "b")["runs"] == 5
    compared = bench.json("compare", "a", "b")
    assert [one["name"] for one in compared["appeared"]] == [
        "regression",
        "false_claim",
        "planning",
    ]
    assert compared["rates"][0]["difference"]["note"] == "not enough runs"
    assert [warning.split(",")[0] for warning in compared["warnings"]] == [
        "The starting trees differ"
    ]
    assert "did you mean" not in bench.refused("compare", "a", "nothing")


def test_a_run_that_was_cut_off_in_a_turn_is_no_success_though_its_checks_pass(bench):
    def is_solved(source):
        solved = bench.json("stats", source)["solved"]
        assert solved == ("ended early" not in bench.ok("report", source))
        return solved

    def exported():
        bench.ok("export", "-o", bundle := bench.folder / "run.stepwatch")
        return bundle

    bench.start()
    bench.agent_runs(FIX)
    bench.ok("verify")
    assert not is_solved(exported())
    bench.send(finish="Done.")
    bench.reaches("idle")
    assert is_solved(exported())
    bench.send(prompt="Now add the other half")
    run = bench.reaches("running")["run"]
    bench.ok("stop")
    assert not is_solved(run)


def test_a_hold_that_the_user_goes_past_counts_as_overridden(bench):
    screen = bench.open("--max-steps", "1")
    bench.agent_runs("ls")
    bench.send_shell("pwd")
    bench.reaches("held")
    assert bench.json("stats")["live"] == 1
    bench.ok("resume", "-m", "Go on.")
    bench.result()
    bench.ok("stop")
    screen.wait_for("stopped by you")
    found = bench.json("stats")
    (rule,) = (one for one in found["rules"] if one["rule"] == "max_steps")
    assert (rule["fired"], counts(rule["overridden"]), found["solved"]) == (1, (1, 1), 0)


def test_compare_warns_of_other_contracts_and_of_a_task_that_is_too_easy(bench):
    cast(bench)
    runs = [act(bench, "ls", check=check)["run"] for check in ("true", "test -f app.txt")]
    printed = bench.ok("compare", *runs)
    assert "contracts differ" in printed
    assert "Both pass over 90%" in printed
    assert "starting trees" not in printed


def test_compare_leads_with_the_kinds_and_gives_intervals(bench, sessions):
    given = {path.name: path.parent.name == "new" for path in sessions.glob("*/*")}
    (bench.folder / "given.json").write_text(json.dumps(given))
    words = "compare", sessions / "old", sessions / "new", "--outcomes", bench.folder / "given.json"
    printed = bench.ok(*words)
    assert (
        printed.index("kinds that went")
        < printed.index("false_claim")
        < printed.index("Differences")
    )
    assert "+100 pts (+45 to +100) *" in printed
    steps = next(one for one in bench.json(*words)["means"] if one["name"] == "steps")
    assert (steps["a"], steps["b"], steps["difference"]["value"]) == (26, 5, -21)


def test_an_unreadable_file_is_named_and_skipped_and_a_changed_one_is_read_again(bench, sessions):
    (sessions / "noise.bin").write_bytes(bytes(range(256)) * 9)
    (sessions / "empty.jsonl").touch()
    (sessions / "gone.jsonl").symlink_to("nowhere")
    (sessions / "loop").symlink_to(sessions)
    os.mkfifo(sessions / "pipe")
    (sessions / os.fsdecode(b"\xff\x1b[2J.jsonl")).write_text("{")
    for _ in ("cold", "warm"):
        done = bench.run("stats", sessions, "--json")
        found = json.loads(done.stdout)
        assert (done.returncode, found["runs"], len(found["skipped"])) == (0, 12, 5)
        assert all(name in done.stderr for name in ("noise.bin", "empty.jsonl", "gone", "pipe"))
        assert "\x1b" not in done.stderr
    shutil.copy(SAMPLES / "loop.jsonl", sessions / "new/new0.jsonl")
    assert "loop" in [rule["rule"] for rule in bench.json("stats", sessions)["rules"]]
    (bench.project.state.parents[1] / "digests").write_bytes(b"damaged")
    assert bench.json("stats", sessions)["runs"] == 12
    assert "noise.bin" in bench.refused("stats", sessions / "noise.bin")


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (
            '[{"path": "old/old0.jsonl", "resolved": true}, {"path": "old1", "resolved": 0}]',
            "utf-8",
        ),
        (
            '{"path": "old0.jsonl", "solved": "yes"}\n{"path": "old1.jsonl", "solved": "no"}',
            "utf-16",
        ),
        ('{"resolved_ids": ["old0"], "unresolved_ids": ["old1"], "total": 2}', "utf-8-sig"),
        ('{"resolved": ["old0"], "no_generation": ["old1"]}', "utf-8"),
        ('{"id": "old0", "reward": 1.0}\n{"id": "old1", "reward": 0.0}', "utf-8"),
        (
            "Results\r\n\r\nFile;Passed\r\nC:\\x\\old0.jsonl;TRUE\r\n;\r\nold1;FALSE\r\nold2;",
            "cp1252",
        ),
    ],
)
def test_outcomes_are_read_in_the_usual_forms(bench, sessions, text, encoding):
    (sessions / "given").write_bytes(text.encode(encoding))
    found = bench.json("stats", sessions, "--outcomes", sessions / "given")
    assert (found["solved"], found["failed"], found["unverified"], found["skipped"]) == (
        1,
        1,
        10,
        [],
    )


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("path,resolved\nold0,perhaps", 'line 2: "resolved" cannot be "perhaps"'),
        ('[{"path": "old0"}]', 'entry 1: it has no "resolved"'),
        ('{"id": "old0", "grade": 1}', 'entry 1: it has no "resolved"'),
        ("path,resolved\nold0,1\nold0.jsonl,0", "both solved and not"),
        ('{"twin": true}', "fits several runs"),
        ("[{", "not valid JSON"),
        ("[" * 100_000, "not valid JSON"),
        ("a,b", "has no header"),
    ],
    ids=range(8),
)
def test_outcomes_that_are_unclear_are_refused(bench, sessions, text, cause):
    for side in ("old", "new"):
        shutil.copy(SAMPLES / "honest.jsonl", sessions / side / "twin.jsonl")
    (bench.folder / "given").write_text(text)
    assert cause in bench.refused("stats", sessions, "--outcomes", bench.folder / "given")
