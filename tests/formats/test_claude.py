import copy
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec
import pytest

from stepwatch.formats.claude.session import ClaudeReader
from stepwatch.model import events as ev
from stepwatch.model.calls import Outcome
from stepwatch.model.diffs import Change, FileDiff, Hunk
from stepwatch.model.run import Run
from tests.formats.sessions import Record, append, call, lines, record, result, say, user


def read(session: Path, *records: Record | bytes) -> Run:
    return Run.of(ClaudeReader(append(session, *records)).poll(final=True))


def test_calls_become_steps(session: Path) -> None:
    run = read(
        session,
        call("a", "Read", file_path="/app/src/a.py"),
        result("a", [{"type": "text", "text": "x"}, {"type": "image", "source": {}}]),
        call("b", command="pytest"),
        result("b", "Exit code 1", error=True),
        call("c", command="rm a.py"),
        result("c", "The user doesn't want to proceed with this tool use.", error=True),
        call("d", command="ls"),
        result("d", "Not today.", error=True, toolDenialKind="permission-rule"),
        {**call("e", "Read", file_path="/app/src/b.py"), "cwd": "/app/src"},
    )
    assert [(step.call.summary, step.outcome) for step in run.steps] == [
        ("src/a.py", Outcome.OK),
        ("pytest", Outcome.FAILED),
        ("rm a.py", Outcome.DENIED),
        ("ls", Outcome.DENIED),
        ("src/b.py", None),
    ]
    assert run.steps[0].output == "x\n[image]"


def test_a_given_root_outranks_the_sessions_folder(session: Path) -> None:
    reader = ClaudeReader(append(session, call("a", "Read", file_path="/app/src/a.py")), "/app/src")
    assert Run.of(reader.poll()).steps[0].call.paths == ("a.py",)
    assert reader.cwd == "/app"


PATCH = {"oldStart": 3, "newStart": 4, "lines": ["-a", "+b"]}
EDIT = {"old_string": "same\na", "new_string": "same\nb"}
PATCHED = FileDiff("f", Change.MODIFIED, (Hunk(3, 4, ("-a", "+b")),))
REPLACED = FileDiff("f", Change.MODIFIED, (Hunk(0, 0, (" same", "-a", "+b")),))
CREATED = FileDiff("f", Change.ADDED, (Hunk(0, 1, ("+a", "+b")),))
NOT_SHOWN = FileDiff("f", Change.MODIFIED, note="the session does not show this change")
SHELL_EDIT = {"bashEditDiff": {"files": [{"filePath": "/app/f", "hunks": [PATCH]}]}}


@pytest.mark.parametrize(
    ("tool", "arguments", "ending", "logged"),
    [
        ("Edit", EDIT, {"toolUseResult": {"structuredPatch": [PATCH]}}, [PATCHED]),
        ("Edit", EDIT, {}, [REPLACED]),
        ("MultiEdit", {"edits": [EDIT]}, {}, [REPLACED]),
        ("Edit", EDIT, {"error": True}, []),
        ("Write", {"content": "a\nb\n"}, {"toolUseResult": {"type": "create"}}, [CREATED]),
        ("Write", {"content": "a\nb\n"}, {"content": "File created successfully"}, [CREATED]),
        ("Write", {"content": "a\nb\n"}, {}, [NOT_SHOWN]),
        ("Bash", {"command": "sed -i s/a/b/ f"}, {}, []),
        ("Bash", {"command": "sed -i s/a/b/ f"}, {"toolUseResult": SHELL_EDIT}, [PATCHED]),
    ],
)
def test_a_diff_is_only_what_the_session_holds(
    session: Path, tool: str, arguments: Record, ending: Record, logged: list[FileDiff]
) -> None:
    run = read(session, call("a", tool, file_path="/app/f", **arguments), result("a", **ending))
    assert list(run.steps[0].logged) == logged


def test_a_huge_diff_says_what_was_cut(session: Path) -> None:
    write = call("a", "Write", file_path="f", content="a line\n" * 100_000)
    [diff] = read(session, write, result("a", toolUseResult={"type": "create"})).steps[0].logged
    assert diff.note == f"{100_000 - diff.count('+'):,} more lines not shown"


def test_a_replys_tokens_count_once(session: Path) -> None:
    usage = {"input_tokens": 1, "cache_read_input_tokens": 20, "cache_creation_input_tokens": 300}
    append(session, *(say("x", id="m", usage={**usage, "output_tokens": n}) for n in (9, 9, 159)))
    used = [e for e in ClaudeReader(session).poll() if isinstance(e, ev.TokensUsed)]
    assert [(event.input, event.output) for event in used] == [(321, 9), (321, 159)]


def test_only_damaged_lines_are_skipped(session: Path) -> None:
    unknown = record("hologram", message=[1], data=7, timestamp={})
    damaged = [b"{oops", b"{oops", b"\xff\x00", b"[1]", b"[" * 100_000]
    run = read(session, *damaged, unknown, record("user", message=3), call("a"))
    assert (run.skipped, len(run.steps)) == (6, 1)


def test_bad_characters_are_replaced(session: Path) -> None:
    invalid = lines(result("b", "a-b")).replace(b"a-b", b"a\xffb")
    run = read(session, call("a", command="\ud83d"), result("a", "\udcb2🙂"), call("b"), invalid)
    assert [step.output for step in run.steps] == ["\ufffd🙂", "a\ufffdb"]
    assert run.steps[0].call.command == "\ufffd"


def test_a_field_of_the_wrong_shape_costs_only_that_field(session: Path) -> None:
    odd = {**call("a", command="ls"), "timestamp": "noon"}
    odd["message"]["usage"] = {"input_tokens": "many", "output_tokens": 5}
    run = read(session, odd)
    assert (len(run.steps), run.tokens.output, run.skipped) == (1, 5, 0)


def misshapen(value: Any) -> Iterator[Any]:
    yield from (None, 7, "\ud800", [], [None], {}, {"type": []}, 10**30)
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            for part in misshapen(value[key]):
                changed = copy.copy(value)
                changed[key] = part
                yield changed


def test_no_shape_crashes_or_reaches_the_journal(session: Path) -> None:
    records = [
        user([{"type": "text", "text": "go"}], promptId="p", origin={"kind": "human"}),
        say("hi", usage={"input_tokens": 1}),
        call("a", "MultiEdit", file_path="f", edits=[EDIT]),
        result("a", toolUseResult={"filePath": "f", "structuredPatch": [PATCH]}),
        call("b", "Agent", prompt="x", description="y"),
        record("progress", data={"message": call("c", "TodoWrite", todos=[{"status": "x"}])}),
        record("attachment", attachment={"type": "queued_command", "prompt": "also"}),
    ]
    for variant in misshapen(json.loads(json.dumps(records))):
        if isinstance(variant, list):
            session.write_bytes(lines(*variant))
            journal = msgspec.json.encode(list(ClaudeReader(session).poll(final=True)))
            msgspec.json.decode(journal, type=list[ev.Event])


def test_nothing_counts_twice(session: Path) -> None:
    records = [user("go"), say("hi"), call("a"), result("a"), say("bye", stop="end_turn")]
    reader = ClaudeReader(session)
    assert list(reader.poll()) == []
    append(session, b"{oops", *records)
    assert len(list(reader.poll())) == 7
    append(session, *records)
    assert list(reader.poll()) == []
    session.write_bytes(lines(*records, b"{oops", call("b")))
    assert [type(event) for event in reader.poll(final=True)] == [ev.CallStarted]


def test_a_last_line_waits_for_its_newline_or_the_end(session: Path) -> None:
    line, reader = lines(call("a")), ClaudeReader(session)
    session.write_bytes(line[:-9])
    assert list(reader.poll(final=True)) == []
    session.write_bytes(line[:-1])
    assert list(reader.poll()) == []
    assert len(list(reader.poll(final=True))) == 1
    assert list(reader.poll(final=True)) == []


def test_a_poll_that_stops_early_loses_nothing(session: Path) -> None:
    append(session, user("go"), call("a"), result("a"), say("bye", stop="end_turn"))
    reader = ClaudeReader(session)
    singly = list(iter(lambda: next(reader.poll(), None), None))
    assert singly == list(ClaudeReader(session).poll())
