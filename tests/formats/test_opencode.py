import gzip
import json
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from stepwatch.errors import StepwatchError
from stepwatch.formats.registry import find_session, open_session
from stepwatch.model.rows import RemarkKind
from stepwatch.model.run import Run
from tests.formats.built import DIFF, PATCH, millis, remarks, run_of, save, steps
from tests.formats.built import Opencode as Oc

SCHEMA = """
    PRAGMA journal_mode = WAL;
    CREATE TABLE `session` (id PRIMARY KEY, parent_id, directory, time_created);
    CREATE TABLE message (id PRIMARY KEY, session_id, time_created, data);
    CREATE TABLE part (id PRIMARY KEY, message_id, session_id, data);
"""
WRITER = """
import json, sqlite3, sys
database = sqlite3.connect(sys.argv[1], timeout=0)
for line in sys.stdin:
    database.executescript(json.loads(line))
    print(flush=True)
"""


def inserts(*sessions):
    rows = []
    for session in sessions:
        id, created = session["info"]["id"], session["info"]["time"]["created"]
        rows.append(("session", id, session["info"].get("parentID"), "/app", created))
        for message in session["messages"]:
            info = message["info"]
            rows.append(("message", info["id"], id, info["time"]["created"], json.dumps(info)))
            rows += [("part", p["id"], info["id"], id, json.dumps(p)) for p in message["parts"]]
    sql = "INSERT OR REPLACE INTO {} VALUES ({});"
    return "".join(
        sql.format(table, ", ".join("NULL" if v is None else repr(v) for v in values))
        for table, *values in rows
    )


def database(path, sql):
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(sql)
    return path


def contents(folder):
    return {path.name: (path.read_bytes(), path.stat().st_mtime_ns) for path in folder.iterdir()}


@pytest.fixture
def live(tmp_path):
    """A database that another process has open, and a way to have that process write to it."""
    (tmp_path / "odd ?#%").mkdir()
    path = tmp_path / "odd ?#%" / "opencode.db"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", WRITER, path], **pipes) as writer:

        def write(sql):
            print(json.dumps(sql), file=writer.stdin, flush=True)
            assert writer.stdout.readline()

        write(SCHEMA)
        yield path, write


def test_outcomes_and_wrapped_results(session):
    read = "<path>/app/a</path>\n<type>file</type>\n<content>\n1: x\n</content>"
    refusal = "The user rejected permission to use this specific tool call."
    calls = (
        Oc.tool("same", "read", {"filePath": "/app/a"}, output=read),
        Oc.tool("same", "bash", {"command": "rm a"}, "error", error=refusal),
        Oc.tool("same", "bash", {"command": "slow"}, metadata={"exit": None}),
        Oc.tool("4", "edit", {"filePath": "a"}, "error", error="Not found"),
        Oc.tool("5", "mcp_thing", {"x": 1}, "running"),
    )
    run = run_of(session, Oc.session(Oc.message("assistant", *calls)))
    assert [step.outcome for step in run.steps] == ["ok", "denied", "failed", "failed", "unknown"]
    assert (run.steps[0].output, run.steps[4].call.summary) == ("1: x", "mcp_thing x: 1")


def test_diffs_are_those_that_it_holds(session):
    moved = {"filePath": "/app/a.py", "movePath": "/app/b.py", "type": "move", "patch": DIFF}
    calls = (
        Oc.tool("1", "write", {"filePath": "n", "content": "x"}, metadata={"exists": False}),
        Oc.tool("2", "write", {"filePath": "n", "content": "y"}, metadata={"exists": True}),
        Oc.tool("3", "apply_patch", {"patchText": PATCH}, metadata={"files": [moved]}),
        Oc.tool("4", "patch", {"patchText": PATCH}),
    )
    run = run_of(session, Oc.session(Oc.message("assistant", *calls)))
    assert [
        (d.path, d.change, d.count("+"), bool(d.note)) for s in run.steps for d in s.logged
    ] == [
        ("n", "added", 1, False),
        ("n", "modified", 0, True),
        ("b.py", "renamed", 1, False),
        ("a.py", "modified", 1, False),
    ]


def test_compactions_interruptions_and_old_turns_after_a_banner(session):
    finishes = [{"type": "step-finish", "tokens": {"input": n}} for n in (1, 2)]
    export = Oc.session(
        Oc.message("user", {"type": "compaction"}),
        Oc.message("assistant", "A summary", summary=True, finish="stop"),
        Oc.message("assistant", error={"name": "MessageAbortedError"}),
        Oc.message(
            "assistant", "Hm", Oc.tool("1", "list", {}), "Done.", *finishes, {"type": "new"}
        ),
    )
    session.write_text(f"Exporting session: ses_1\n{json.dumps(export)}")
    run = run_of(session)
    assert remarks(run, RemarkKind.NOTICE) == ["conversation compacted", "interrupted"]
    assert ([turn.message for turn in run.turns], run.tokens.input) == (["Done."], 3)


def test_what_follows_a_revert_is_told_although_it_is_the_same(session):
    reader = open_session(save(session, Oc.story("")))
    events = list(reader.poll())
    save(session, Oc.session(Oc.message("user", "Fix it"), Oc.message("assistant", finish="stop")))
    run = Run.of([*events, *reader.poll()])
    assert (remarks(run, RemarkKind.PROMPT), len(run.turns)) == (["Fix it", "Fix it"], 2)


def test_each_top_session_is_a_run_and_a_fork_counts_once(tmp_path):
    first = Oc.story("")
    copies = [
        Oc.message("assistant", at=m["info"]["time"]["created"], tokens=m["info"]["tokens"])
        for m in first["messages"][1:]
    ]
    created, own = millis(), Oc.message("assistant", tokens={"input": 7})
    fork, empty = Oc.session(*copies, own, id="ses_0", created=created), Oc.session(id="ses_e")
    path = database(tmp_path / "opencode.db", SCHEMA + inserts(fork, first, empty))
    before = contents(tmp_path)
    assert [reader.session for reader in find_session(path).readers] == ["ses_1", "ses_0"]
    assert (run_of(path).tokens.input, contents(tmp_path)) == (37, before)
    (tmp_path / "packed").write_bytes(gzip.compress(path.read_bytes()))
    assert steps(run_of(tmp_path / "packed")) == steps(run_of(save(tmp_path / "export", first)))


def test_a_live_database_is_followed_into_its_subagents_and_left_as_it_is(live, tmp_path):
    path, write = live
    task = Oc.tool("s", "task", {"description": "Look"}, "running", metadata={"sessionId": "ses_2"})
    write(inserts(Oc.session(Oc.message("assistant", task))))
    reader = open_session(path)
    events = list(reader.poll())
    work = Oc.message("assistant", Oc.tool("c", "list", {}))
    write(inserts(Oc.session(Oc.message("user", "Look"), work, id="ses_2", parentID="ses_1")))
    write("BEGIN IMMEDIATE; DELETE FROM part;")
    before = contents(path.parent)
    run = Run.of([*events, *reader.poll()])
    assert [(s.call.agent, s.call.parent) for s in run.steps] == [("main", None), ("ses_2", "s")]
    assert (remarks(run, RemarkKind.PROMPT), contents(path.parent)) == ([], before)
    for left_out in ("nothing", "*-shm"):  # As after a crash, and as a user might copy it.
        copy = tmp_path / left_out
        shutil.copytree(path.parent, copy, ignore=shutil.ignore_patterns(left_out))
        before = contents(copy)
        assert (len(run_of(copy / path.name).steps), contents(copy)) == (2, before)
    write("PRAGMA wal_checkpoint(TRUNCATE);")
    assert list(reader.poll()) == []


def test_damaged_and_foreign_databases(tmp_path):
    damage = "UPDATE part SET data = '{oops' WHERE data LIKE '%pytest%';"
    path = database(tmp_path / "a.db", SCHEMA + inserts(Oc.story("")) + damage)
    assert (len(run_of(path).steps), run_of(path).skipped) == (1, 1)
    path.write_bytes(path.read_bytes()[:5000])
    with pytest.raises(StepwatchError, match="cannot read the database"):
        run_of(path)
    with pytest.raises(StepwatchError, match="not in a known session format"):
        run_of(database(tmp_path / "b.db", "CREATE TABLE session (id);"))
    with pytest.raises(StepwatchError, match="holds no run"):
        run_of(database(tmp_path / "c.db", SCHEMA))
