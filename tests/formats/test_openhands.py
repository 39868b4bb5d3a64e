import pytest

from stepwatch.errors import StepwatchError
from stepwatch.formats.openhands import sources
from stepwatch.formats.registry import find_session, open_session
from stepwatch.model.rows import RemarkKind
from stepwatch.model.run import Run
from tests.formats.trajectories import (
    changes,
    jsonl,
    openhands_v0,
    openhands_v1,
    read,
    remarks,
    save,
    steps,
    v0_action,
    v0_result,
    v1_action,
    v1_result,
)

START = openhands_v0()[:4]


def test_edits_refusals_and_compactions_of_version_0(session):
    edit = {"path": "/app/a.py", "command": "str_replace", "old_str": "x", "new_str": "y"}
    events = [
        v0_action(3, "edit", **edit),
        v0_result(3, "edit", "edited", impl_source="oh_aci", old_content="x", new_content="y"),
        v0_action(4, "edit", **edit),
        v0_result(4, "edit", "ERROR:\nNo replacement was performed"),
        v0_action(5, "run", command="rm a", confirmation_state="awaiting_confirmation"),
        v0_action(6, "run", command="rm a", confirmation_state="rejected"),
        v0_action(7, "condensation"),
        v0_action(8, "run_ipython", code="edit_file_by_replace('/app/b', 'p', new_content='q')"),
        v0_result(8, "run_ipython", "[File: /app/b]"),
    ]
    run = read(session, [*START, *events])
    assert steps(run)[1:] == [
        ("write", "a.py", "ok"),
        ("write", "a.py", "failed"),
        ("command", "rm a", "denied"),
        ("write", "b", "ok"),
    ]
    assert [changes(run.steps[n]) for n in (1, 2, 4)] == [["-x", "+y"], [], ["-p", "+q"]]
    assert remarks(run, RemarkKind.NOTICE) == ["conversation compacted"]


def test_a_delegate_is_a_subagent_whose_finish_ends_no_turn(session):
    events = [
        v0_action(3, "delegate", agent="BrowsingAgent", inputs={"task": "look"}),
        v0_action(4, "finish", outputs={"content": "Found."}),
        v0_result(9, "delegate", "Found."),
        v0_action(5, "think", thought="Good."),
    ]
    run = read(session, [*START, *events])
    _, spawn, inner, after = run.steps
    assert (spawn.call.summary, spawn.output, run.turns) == ("look", "Found.", [])
    assert (inner.call.parent, after.call.agent) == (spawn.call.id, "main")


def test_each_line_is_a_run_and_a_repeated_one_counts_once(session):
    one = {"instance_id": "a", "history": openhands_v0()}
    one["metrics"] = {"accumulated_token_usage": {"prompt_tokens": 250, "completion_tokens": 20}}
    pairs = {"instance_id": "b", "history": [START[2:4]]}
    crashed = {"instruction": "Go", "history": None, "error": "no runtime"}
    run = read(session, jsonl(one, one, pairs, crashed))
    assert (len(find_session(session).readers), len(run.steps), run.tokens.input) == (3, 3, 450)
    assert remarks(run, RemarkKind.NOTICE)[-1] == "the agent stopped: no runtime"


def test_a_huge_line_is_parsed_once_and_a_poll_reads_only_what_is_new(session, monkeypatch):
    sizes, parse = [], sources.parse
    monkeypatch.setattr(sources, "parse", lambda data: sizes.append(len(data)) or parse(data))
    run = {"instance_id": "a", "test_result": {"git_patch": "x" * 10**7}, "history": START}
    reader = open_session(save(session, jsonl(run)))
    told = list(reader.poll())
    with session.open("a") as file:
        file.write(jsonl({"instance_id": "b", "history": openhands_v0("More")}))
    assert len(Run.of([*told, *reader.poll()]).steps) == 3
    assert [size > 10**7 for size in sizes] == [True, False]


def test_a_folder_of_events_or_the_conversation_above_it(tmp_path):
    (folder := tmp_path / "events").mkdir()
    edited = {"is_error": False, "prev_exist": True, "old_content": "a\nb", "new_content": "a\nc"}
    events = [
        *openhands_v1()[:3],
        v1_action("e", "file_editor", command="str_replace", path="/repo/a.py"),
        v1_result("e", observation=edited),
        v1_action("r", "terminal", command="rm a"),
        v1_result("r", "UserRejectObservation", rejection_reason="no"),
    ]
    usage = {"agent": {"accumulated_token_usage": {"prompt_tokens": 7}}}
    state = {"workspace": {"working_dir": "/repo"}, "stats": {"usage_to_metrics": usage}}
    save(tmp_path / "base_state.json", state)
    reader, told = None, []
    for n, event in enumerate(events, 8):
        path = save(folder / f"event-{n}-x.json", "{")
        told += reader.poll() if reader else []
        save(path, event)
        reader = reader or open_session(folder)
    for run in (read(tmp_path), read(folder), Run.of([*told, *reader.poll()])):
        assert steps(run)[1:] == [("write", "a.py", "ok"), ("command", "rm a", "denied")]
        assert (changes(run.steps[1]), run.tokens.input, run.skipped) == ([" a", "-b", "+c"], 7, 0)


def test_runs_that_were_gathered_into_a_list(session):
    run = read(session, [{"history": openhands_v0()}, {"history": openhands_v0("More")}])
    assert (remarks(run), len(run.steps)) == (["Fix it", "More"], 4)


def test_a_file_whose_only_run_is_cut_off_says_so(session):
    with pytest.raises(StepwatchError, match="no whole run"):
        read(session, jsonl({"history": openhands_v0()})[:-9])
