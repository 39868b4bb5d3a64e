import json
from pathlib import Path

import pytest

from stepwatch.formats.codex.script import script_calls
from stepwatch.formats.codex.session import CodexReader
from stepwatch.formats.codex.tools import describe_call
from stepwatch.model import events as ev
from stepwatch.model.rows import RemarkKind
from stepwatch.model.run import Run
from tests.formats.built import PATCH, remarks, run_of, save, steps
from tests.formats.built import Codex as C

RECORDED = Path(__file__).parents[3] / "shared" / "corpus" / "recorded" / "codex"
CHILD = "01a2acbc-9839-73f0-ad4c-94f1df341705"
RUNNING = "Chunk ID: 1\nWall time: 1 seconds\nProcess running with session ID 7\nOutput:\n"
EXITED = "Chunk ID: 2\nWall time: 1 seconds\nProcess exited with code 2\nOutput:\n"


@pytest.mark.parametrize(
    ("output", "outcome", "shown"),
    [
        ('{"output":"x","metadata":{"exit_code":1}}', "failed", "x"),
        ("Exit code: 0\nWall time: 1 seconds\nOutput:\nExit code: 1", "ok", "Exit code: 1"),
        (f"Command: sh -c 'a\nb'\n{EXITED}aborted", "failed", "aborted"),
        ("exec command rejected by user", "denied", None),
        ("Command blocked by PreToolUse hook: no", "denied", None),
        ("Wall time: 3.1 seconds\naborted by user", "denied", None),
        ("failed to parse function arguments: x", "failed", None),
        ("in no known shape", "unknown", None),
    ],
)
def test_a_commands_outcome(session, output, outcome, shown):
    (step,) = run_of(session, [C.meta(), C.call("a", cmd="x"), C.output("a", output)]).steps
    assert (step.outcome, step.output) == (outcome, shown or output)


def test_a_command_goes_on_through_write_stdin(session):
    records = [C.meta(), C.call("a", cmd="pytest"), C.output("a", RUNNING + "..")]
    records += [C.call("b", "write_stdin", session_id=7), C.output("b", EXITED + "F")]
    run = run_of(session, records)
    assert steps(run)[1][:2] == ("read", "output of process 7")
    assert (run.steps[0].outcome, run.steps[0].output) == ("failed", "..F")


def test_the_oldest_rollouts_wrap_nothing_and_mark_no_turns(session):
    turn = [C.message("user", "go on"), C.message("assistant", "Done.")]
    records = [
        C.message("user", "<environment_context>\n<cwd>/app</cwd>\n</environment_context>"),
        C.item("local_shell_call", call_id="a", action={"command": ["cat", "a b"]}),
        C.call("b", "shell", command=["apply_patch", PATCH], workdir="/app/src"),
        C.output("b", '{"output":"Success.","metadata":{"exit_code":0}}'),
        *turn,
        *turn,
    ]
    header = {"id": "x", "timestamp": "2025-08-01T00:00:00Z", "instructions": None}
    run = run_of(session, [header, {"record_type": "state"}, *(r["payload"] for r in records)])
    assert steps(run) == [("command", "cat 'a b'", "unknown"), ("write", "src/a.py", "ok")]
    assert run.steps[1].logged[0].hunks[0].lines == ("-old", "+new")
    assert (remarks(run, RemarkKind.PROMPT), len(run.turns)) == (["go on", "go on"], 2)


def test_a_patch_adds_moves_and_deletes(session):
    patch = (
        "*** Begin Patch\n*** Add File: n\n+1\n*** Delete File: d\n"
        "*** Update File: a\n*** Move to: b\n@@ def f():\n-x\n+y\n*** End Patch"
    )
    command = f"apply_patch <<'EOF'\n{patch}\nEOF\n"
    (step,) = run_of(session, [C.meta(), C.call("a", cmd=command), C.output("a", "Success")]).steps
    shown = [(d.path, d.change, d.old_path, d.count("+"), bool(d.note)) for d in step.logged]
    assert shown == [
        ("n", "added", None, 1, False),
        ("d", "deleted", None, 0, True),
        ("b", "renamed", "a", 1, False),
    ]


def test_prompts_interruptions_compactions_and_repeated_counts(session):
    run = run_of(
        session,
        [
            C.meta(),
            C.event("task_started", turn_id="1"),
            C.message("user", "Context of a new kind"),
            C.event("user_message", message="# Files:\n\n## My request for Codex:\n<b>hi</b>"),
            C.tokens(1, 1),
            C.record("compacted", message=""),
            C.event("context_compacted"),
            C.event("turn_aborted"),
            C.event("task_started", turn_id="2"),
            C.tokens(1, 1),
        ],
    )
    assert remarks(run, RemarkKind.PROMPT) == ["<b>hi</b>"]
    assert remarks(run, RemarkKind.NOTICE) == ["conversation compacted", "interrupted"]
    assert (run.tokens.input, run.turns) == (10, [])


def test_a_script_is_read_for_its_calls():
    script = r"""
        // tools.no()
        const patch = `a\n\`b`; const note = "tools.no()";
        await Promise.all([tools.exec_command({cmd: 'a\'\u00e9', n: 5}), tools.apply_patch(patch)]);
        await tools.exec_command({"cmd": `x ${y}`, workdir: f(1, 2), note});
    """
    assert [(call.tool, call.arguments) for call in script_calls(script)] == [
        ("exec_command", {"cmd": "a'é", "n": 5}),
        ("apply_patch", "a\n`b"),
        ("exec_command", {"cmd": None, "workdir": None, "note": "tools.no()"}),
    ]


def script(*commands):
    calls = (f"exec_command({{cmd: '{c}'}})" if c else f"apply_patch(`{PATCH}`)" for c in commands)
    return C.custom("s", "exec", "".join(f"text(await tools.{call});" for call in calls))


def test_a_failed_patch_ends_its_script(session):
    error = "Script error:\napply_patch verification failed"
    records = [C.meta(), script("ls", "", "never"), C.ran("exec-1", "ls")]
    run = run_of(session, [*records, C.printed("s", "failed", error)])
    assert steps(run) == [("command", "ls", "ok"), ("write", "a.py", "failed")]
    assert run.steps[0].call.id == "exec-1"


def test_a_loop_gives_a_step_for_each_call_also_after_a_wait(session):
    loop = C.custom("s", "exec", "for (const cmd of all) await tools.exec_command({cmd})")
    records = [C.meta(), loop, C.ran("1", "a"), C.printed("s", "running with cell ID 4")]
    records += [C.call("w", "wait", cell_id="4"), C.ran("2", "b", 1), C.printed("w", "completed")]
    assert steps(run_of(session, records)) == [("command", "a", "ok"), ("command", "b", "failed")]


def test_commands_with_no_event_get_only_results_that_are_surely_theirs(session):
    results = [json.dumps({"exit_code": code, "output": ""}) for code in (0, 1)]
    for printed, outcomes in ((results, ["ok", "failed"]), (results[:1], ["unknown"] * 2)):
        run = run_of(session, [C.meta(), script("a", "b"), C.printed("s", "completed", *printed)])
        assert [step.outcome for step in run.steps] == outcomes


def test_a_command_that_outlives_its_script_is_one_step(session):
    going = C.printed("s", "completed", '{"session_id":7,"output":"."}')
    run = run_of(session, [C.meta(), script("slow"), going, C.ran("exec-1", "slow", 1, ".F")])
    assert (steps(run), run.steps[0].output) == ([("command", "slow", "failed")], ".F")


@pytest.mark.parametrize("new", [False, True])
def test_a_subagents_file_appears_mid_run_with_its_parents_records(tmp_path, new):
    parent = [C.meta(), C.event("task_started", turn_id="1"), C.message("assistant", "Mine")]
    parent += [C.tokens(1, 1), C.call("s", "spawn_agent", message="Look")]
    if new:
        parent.append(C.completed("SubAgentActivity", "s", kind="started", agent_thread_id=CHILD))
    parent.append(C.output("s", "{}" if new else json.dumps({"agent_id": CHILD})))
    reader = CodexReader(save(tmp_path / "sessions/2026/12/24/rollout-t0.jsonl", parent))
    events = list(reader.poll())
    own = [C.event("task_started", turn_id="2"), C.event("user_message", message="Look")]
    own += [C.call("c", cmd="ls"), C.tokens(3, 2), C.event("task_complete")]
    save(tmp_path / f"sessions/2026/12/25/rollout-{CHILD}.jsonl", [C.meta(CHILD), *parent, *own])
    for run in (Run.of([*events, *reader.poll()]), run_of(reader.path)):
        assert [(s.call.agent, s.call.parent) for s in run.steps] == [("main", None), (CHILD, "s")]
        assert (remarks(run, RemarkKind.MESSAGE), remarks(run, RemarkKind.PROMPT)) == (["Mine"], [])
        assert run.tokens.input == 30


def test_a_fork_that_copies_its_parent_counts_once_over_both(tmp_path):
    parent = C.story("")
    copied = [{**record, "timestamp": "2030-01-01T00:00:00Z"} for record in parent]
    fork = [C.meta("t1"), *copied, C.event("task_started", turn_id="next"), C.tokens(4, 1)]
    readers = CodexReader(save(tmp_path / "a", parent)), CodexReader(save(tmp_path / "b", fork))
    run = Run.of(event for reader in readers for event in reader.poll(final=True))
    assert (len(run.steps), run.tokens.input) == (2, 40)


def test_a_native_fork_goes_on_from_its_parents_file(tmp_path):
    base = {"thread_id": "t0", "end_ordinal_exclusive": 2}
    fork = save(tmp_path / "rollout-t1.jsonl", [C.meta("t1", history_base=base), C.call("own")])
    assert "not found" in remarks(run_of(fork), RemarkKind.NOTICE)[0]
    parent = [C.meta(), C.call("kept"), C.call("later")]
    save(tmp_path / "rollout-t0.jsonl", [{**r, "ordinal": n} for n, r in enumerate(parent)])
    assert [step.call.id for step in run_of(fork).steps] == ["kept", "own"]


def test_a_later_count_of_a_reply_replaces_the_earlier(session):
    usages = ({"input_tokens": 5, "output_tokens": n} for n in (9, 9, 159))
    counts = [C.record("token_usage_record", response_id="r", usage=usage) for usage in usages]
    run = run_of(session, [C.meta(), *counts, C.tokens(1, 1)])
    assert (run.tokens.input, run.tokens.output) == (5, 159)


@pytest.mark.skipif(not RECORDED.is_dir(), reason="needs the corpus")
def test_code_mode_has_the_calls_that_the_hooks_report():
    payloads = json.loads((RECORDED / "hook-payloads.json").read_text())
    hooked = [
        describe_call(p["tool_use_id"], p["tool_name"], p["tool_input"], p["cwd"])
        for name, p in payloads.items()
        if name.startswith("code-mode/PreToolUse")
    ]
    events = CodexReader(next(RECORDED.glob("*10-26*"))).poll(final=True)
    read = [event.call for event in events if isinstance(event, ev.CallStarted)]
    assert [(c.action, c.summary, c.paths) for c in read] == [
        (c.action, c.summary, c.paths) for c in hooked
    ]
    # The patch that failed leaves no id in the rollout.
    assert [n for n in range(9) if read[n].id != hooked[n].id] == [5]
