import json
import subprocess
import sys
from pathlib import Path

import pytest

from stepwatch.errors import StepwatchError
from stepwatch.formats.claude.tools import describe_call
from stepwatch.model import events as ev
from stepwatch.model.calls import Action, Call, Outcome
from stepwatch.model.rows import Remark, RemarkKind
from stepwatch.model.run import Run
from stepwatch.runs.recordings import Recording, open_latest, open_source
from stepwatch.sharing.atif import is_own_atif, write_atif
from stepwatch.sharing.redaction import Redactor
from tests import toolchains
from tests.bench import UNWATCHED
from tests.sharing.every_format import one_of_each_format

SAMPLES = Path(__file__).parents[2] / "sample_sessions"
CORPUS = Path(__file__).parents[3] / "shared" / "corpus"
TOKEN = "ghp_" + "a1B2c3" * 6
VALIDATE = """
import sys
from harbor.models.trajectories import Trajectory
for path in sys.argv[1:]:
    Trajectory.model_validate_json(open(path, "rb").read())
"""


def export(recording, path, redactor=None):
    with path.open("wb") as file:
        write_atif(recording, redactor or Redactor.off(), file)
    return json.loads(path.read_bytes())


def ask_harbor(*paths):
    env = toolchains.equip("harbor", None)
    words = [sys.executable, "-c", VALIDATE, *paths]
    return subprocess.run(words, env=env, capture_output=True, text=True).stderr


def story(run):
    calls = [
        (c.agent, c.tool, c.action, c.summary, c.input, c.command, c.paths)
        for c in (step.call for step in run.steps)
    ]
    spoken = RemarkKind.PROMPT, RemarkKind.MESSAGE
    return {
        "calls": calls,
        "results": [(s.outcome or Outcome.UNKNOWN, s.output, s.files, s.tokens) for s in run.steps],
        "words": [
            r.text for r in run.rows if isinstance(r, Remark) and r.kind in spoken and r.text
        ],
        "turns": [(turn.step, turn.message.strip()) for turn in run.turns],
        "totals": (run.tokens.input, run.tokens.output, run.tokens.model, run.compactions),
    }


def round_trip(recording, path):
    document = export(recording, path)
    assert story(open_source(str(path)).run) == story(recording.run)
    return document


def results(document):
    return [r for step in document["steps"] for r in step.get("observation", {}).get("results", ())]


def made_up(*events):
    return Recording(Run.of(events))


def test_a_recorded_run_carries_its_evidence(bench, tmp_path):
    bench.write(UNWATCHED)
    bench.start()
    bench.agent_runs("echo bad > app.txt")
    bench.ok("pause")
    bench.send_shell("touch never")
    bench.reaches("held")
    bench.ok("deny", "-m", "Not that.")
    bench.ok("rollback", "0", "--files-only", "--yes")
    bench.ok("resume", "-m", "Try again.")
    bench.agent_runs("echo late > app.txt", "echo worse > app.txt")
    bench.finish("All tests pass.")
    bench.run("verify")
    document = round_trip(open_latest(bench.project), tmp_path / "run.json")
    own = [result["extra"]["stepwatch"] for result in results(document)]
    assert [(one["outcome"], one["undone"]) for one in own] == [
        ("ok", True),
        ("denied", True),
        ("denied", False),
        ("ok", False),
    ]
    assert own[3]["diff"][0]["hunks"][0]["lines"] == ["-good", "+worse"]
    assert own[3]["verdict"] == document["extra"]["stepwatch"]["verdict"] == "fail"
    said = [step["message"] for step in document["steps"] if step["source"] == "user"]
    assert said == ["Do the job.", "Try again."]
    assert bench.json("log", tmp_path / "run.json")["verdict"] is None
    bench.ok("export", "-o", tmp_path / "run.stepwatch")
    bench.ok("export", "-o", tmp_path / "own.json")
    bench.ok("export", tmp_path / "run.stepwatch", "-o", tmp_path / "far.json")
    assert ask_harbor(*(tmp_path / f"{name}.json" for name in ("run", "own", "far"))) == ""


def test_secrets_and_ignored_files_stay_out(bench, tmp_path):
    bench.write({".gitignore": ".env\n", ".env": "TOWN=Ulverston\n", "later": "", **UNWATCHED})
    bench.start()
    bench.agent_runs("cat .env", f"echo {TOKEN} > ci.sh", "printf 'Kend%s' al > notes")
    bench.agent_runs("echo notes >> .gitignore")
    bench.finish(f"I used {TOKEN}.")
    recording, path = open_latest(bench.project), tmp_path / "run.json"
    document = export(recording, path, Redactor.for_recording(recording))
    assert [word for word in (TOKEN, "Ulverston", "Kendal") if word in path.read_text()] == []
    listed = {one["kind"]: one["where"] for one in document["extra"]["stepwatch"]["redacted"]}
    assert listed == {
        "ignored_value": ["step 1"],
        "github_token": ["step 2", "the words after step 4"],
    }


def test_subagents_lie_in_the_trajectory_that_spawned_them_and_keep_their_numbers(tmp_path):
    def call(id, agent="main", parent=None, action=Action.READ):
        return ev.CallStarted(0, Call(id, "Tool", action, id, agent=agent, parent=parent))

    recording = made_up(
        call("one", action=Action.SPAWN),
        call("two", action=Action.SPAWN),
        call("a1", "a", "one"),
        call("b1", "b", "two", Action.SPAWN),
        call("c1", "c", "b1"),
        ev.Said(0, "Found it.", "a"),
        call("a2", "a", "one"),
        call("stray", "d"),
    )
    document = round_trip(recording, tmp_path / "run.json")
    assert [result["subagent_trajectory_ref"] for result in results(document)] == [
        [{"trajectory_id": "a"}],
        [{"trajectory_id": "b"}],
    ]
    embedded = document["subagent_trajectories"]
    assert [each["trajectory_id"] for each in embedded] == ["a", "b", "d"]
    assert embedded[1]["subagent_trajectories"][0]["trajectory_id"] == "c"
    assert ask_harbor(tmp_path / "run.json") == ""


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("Bash", {"command": "cat <<E\nkey: value\n  more\nE", "timeout": 500}),
        ("Edit", {"file_path": "a.py", "old_string": "5", "new_string": "", "replace_all": True}),
        ("Write", {"file_path": "a.md", "content": "- one\n- two: three"}),
        ("MultiEdit", {"edits": [{"old_string": "a\nb", "new_string": "true"}, {"x": "y"}]}),
        ("Skill", {}),
    ],
)
def test_arguments_are_objects_again(tool, arguments, tmp_path):
    recording = made_up(ev.CallStarted(0, describe_call("a", tool, arguments, "/app")))
    call = round_trip(recording, tmp_path / "run.json")["steps"][0]["tool_calls"][0]
    assert (call["function_name"], call["arguments"]) == (tool, arguments)


def test_harbor_takes_an_empty_run_and_the_samples_and_refuses_a_wrong_file(tmp_path):
    recordings = [made_up(), *(open_source(str(path)) for path in SAMPLES.glob("*.jsonl"))]
    paths = [tmp_path / f"{n}.json" for n in range(len(recordings))]
    documents = [*map(round_trip, recordings, paths)]
    assert ask_harbor(*paths) == ""
    paths[0].write_text(json.dumps(documents[0] | {"verdict": "pass"}))
    assert "Extra inputs are not permitted" in ask_harbor(paths[0])


def test_harbor_takes_what_the_command_writes_of_every_format(bench, tmp_path):
    sessions = one_of_each_format(tmp_path)
    paths = [tmp_path / f"{session.stem}.atif" for session in sessions]
    for session, path in zip(sessions, paths, strict=True):
        assert bench.json("export", session, "--format", "atif", "-o", path)["steps"] >= 2
    assert ask_harbor(*paths) == ""


def test_only_its_own_files_are_ours(tmp_path):
    document = export(made_up(), tmp_path / "ours.json")
    del document["notes"]
    (tmp_path / "theirs.json").write_text(json.dumps(document, indent=2))
    names = "ours.json", "theirs.json", "missing.json"
    assert [is_own_atif(tmp_path / name) for name in names] == [True, False, False]


@pytest.mark.skipif(not CORPUS.is_dir(), reason="needs the corpus")
def test_every_session_of_the_corpus_comes_back_the_same(tmp_path):
    paths, formats = [], set()
    for source in sorted((*CORPUS.glob("sessions/**/*"), *CORPUS.glob("recorded/**/*"))):
        try:
            recording = open_source(str(source))
        except StepwatchError:
            continue
        formats.add(recording.run.info.format)
        paths.append(tmp_path / f"{len(paths)}.json")
        round_trip(recording, paths[-1])
    assert len(formats) == 9
    assert ask_harbor(*paths) == ""
