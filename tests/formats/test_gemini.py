import os
from hashlib import sha256

import pytest

from stepwatch.formats.gemini.session import GeminiReader
from stepwatch.formats.gemini.tools import SHELL, result_of
from stepwatch.model.rows import RemarkKind
from stepwatch.model.run import Run
from tests.formats.built import Gemini as G
from tests.formats.built import as_lines, remarks, run_of, save, steps

OLD = (
    "Command: a\nb\nDirectory: (root)\nOutput: x\nError: (none)\nExit Code: {}\nSignal: (none)\n"
    "Background PIDs: (none)\nProcess Group PGID: 1"
)
WRAPPED = "<untrusted_context>\nOutput: {}\nProcess Group PGID: 1\n</untrusted_context>"


@pytest.mark.parametrize(
    ("output", "outcome", "shown"),
    [
        (OLD.format(0), "ok", "x"),
        (OLD.format(2), "failed", "x"),
        (WRAPPED.format("(empty)"), "ok", ""),
        (WRAPPED.format("Exit Code: 1\nfine"), "ok", "Exit Code: 1\nfine"),
        (WRAPPED.format("x\nSignal: 9"), "failed", "x"),
        (WRAPPED.format("x\nExit Code: 1") + "\n\n<hook_context><</hook_context>", "failed", "x"),
        ("Command was cancelled by user before it could complete.", "denied", None),
        ("<tool_output_masked>\nOutput: x\n[Exit Code: 1]\n</tool_output_masked>", "failed", None),
        ("<tool_output_masked>\nOutput: x\n</tool_output_masked>", "unknown", None),
        ("Command moved to background (PID: 4).", "unknown", None),
    ],
)
def test_a_commands_outcome(output, outcome, shown):
    assert result_of(SHELL, output) == (outcome, output if shown is None else shown)


def test_edits_that_fail_are_refused_or_lack_a_diff(session):
    file = {"file_path": "a", "content": "x"}
    calls = (
        G.call("1", "replace", file, "error", {"error": "Could not find it"}),
        G.call("2", "write_file", file, "error", {"error": "Tool execution blocked: no"}),
        G.call("3", "write_file", file, "cancelled"),
        G.call("4", "write_file", file, response={"output": "Successfully overwrote file: /p/a."}),
    )
    run = run_of(session, [G.header(), G.reply("", *calls)])
    assert [step.outcome for step in run.steps] == ["failed", "denied", "denied", "ok"]
    assert [[bool(diff.note) for diff in s.logged] for s in run.steps] == [[], [], [], [True]]
    assert run.info.project == "/p"


def test_the_folder_is_found_by_its_hash_or_its_note(tmp_path):
    read = G.reply("", G.call("1", "read_file", {"absolute_path": "/p/q/src/a"}))
    header = G.header(projectHash=sha256(b"/p/q").hexdigest())
    path = tmp_path / "chats" / "s.jsonl"
    assert run_of(path, [header, read]).steps[0].call.paths == ("src/a",)
    (tmp_path / ".project_root").write_text("/p\n")
    assert run_of(path).info.project == "/p"


def test_the_last_record_of_a_reply_wins(session):
    reply = G.reply("Looking.")
    counts = [{**reply, "tokens": {"input": 5, "output": n}} for n in (9, 9, 159)]
    called = {**counts[-1], "toolCalls": [G.call("1", "glob", {"pattern": "*", "dir_path": "s"})]}
    run = run_of(session, [G.header(), reply, *counts, called])
    assert (run.tokens.input, run.tokens.output, run.turns) == (5, 159, [])
    assert steps(run) == [("search", "* in s", "ok")]


def test_compacting_and_rewinding_repeat_nothing_and_keep_the_steps(session):
    records = G.story("")
    kept = [
        G.message("user", [{"text": "<state_snapshot>x</state_snapshot>"}]),
        G.message("gemini", [{"text": "Got it. Thanks for the additional context!"}]),
        G.message("user", [{"text": "Fix it"}]),
        G.message("gemini", [{"text": "Done."}]),
    ]
    edits = [{"$patch": {"removeIds": [records[2]["id"]]}}, {"$set": {"messages": kept}}]
    again = G.message("user", "Fix it\n--- Content from referenced files ---\nx")
    cancelled = G.message("info", "Request cancelled.")
    run = run_of(session, [*records, *kept, *edits, again, cancelled, {"$rewindTo": again["id"]}])
    assert (len(run.steps), len(run.turns), remarks(run, RemarkKind.MESSAGE)) == (2, 1, ["Done."])
    assert remarks(run, RemarkKind.PROMPT) == ["Fix it", "Fix it"]
    notices = ["conversation compacted", "interrupted", "conversation rewound"]
    assert remarks(run, RemarkKind.NOTICE) == notices


@pytest.mark.parametrize("end", [b"\r", b"\r\n"])
def test_line_ends_change_nothing(session, end):
    records = G.story("x" * 20_000)
    expected = steps(run_of(session, records))
    session.write_bytes(as_lines(records).replace(b"\n", end))
    assert steps(run_of(session)) == steps(Run.of(GeminiReader(session).poll())) == expected != []


@pytest.mark.parametrize(("status", "turns"), [("scheduled", 1), ("success", 0)])
def test_a_live_turn_ends_with_a_pause_unless_calls_are_logged_late(session, status, turns):
    save(session, [G.header(), G.reply("", G.call("1", "glob", {}, status)), G.reply("Done.")])
    os.utime(session, (1, 1))
    assert len(Run.of(GeminiReader(session).poll()).turns) == turns


def test_a_subagents_file_appears_mid_run(session):
    spawn = G.call("s", "invoke_agent", {"prompt": "Look"}, "scheduled")
    records = [G.header(), G.reply("", spawn)]
    reader = GeminiReader(save(session, records))
    events = list(reader.poll())
    own = [G.message("user", "Look"), G.reply("", G.call("c", "list_directory", {})), G.reply("Hm")]
    save(session.parent / "s1" / "sub.jsonl", [G.header(sessionId="sub", kind="subagent"), *own])
    live = Run.of([*events, *reader.poll()])
    ended = {**records[1], "toolCalls": [{**spawn, "status": "success", "agentId": "sub"}]}
    for run in (live, run_of(session, [records[0], ended])):
        assert [(s.call.agent, s.call.parent) for s in run.steps] == [("main", None), ("sub", "s")]
        assert (remarks(run, RemarkKind.PROMPT), run.turns) == ([], [])
