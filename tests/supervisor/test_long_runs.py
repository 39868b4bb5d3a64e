"""What a run holds on to as it grows, and how a long one is opened."""

import asyncio
import os

import psutil
import pytest

from benchmarks.session import write_session
from stepwatch.errors import StepwatchError
from stepwatch.formats.claude.session import ClaudeReader
from stepwatch.formats.registry import find_session
from stepwatch.model import events as ev
from stepwatch.model.run import Run
from stepwatch.model.states import Mode
from stepwatch.runs import requests as rq
from stepwatch.runs.documents import log_document
from stepwatch.runs.gradual_reading import begin_reading
from stepwatch.runs.recordings import read_source
from stepwatch.store.journal import new_journal
from stepwatch.ui.connection import RunConnection
from tests.bench import until


@pytest.fixture(scope="module")
def session(tmp_path_factory):
    file = tmp_path_factory.mktemp("long") / "session.jsonl"
    write_session(file, 5_000_000)
    return file


def texts(run):
    steps = [(s.call.summary, s.call.input, s.call.command, s.output) for s in run.steps]
    return steps, [getattr(row, "text", "") for row in run.rows], [t.message for t in run.turns]


@pytest.mark.unforked
@pytest.mark.slow
def test_no_descriptor_process_or_scratch_folder_outlives_its_step(bench, tmp_path_factory):
    scratch = tmp_path_factory.mktemp("tmp")
    bench.start(TMPDIR=str(scratch))
    supervisor = psutil.Process(bench.process.pid)

    def held():
        folders = [*scratch.iterdir(), *bench.project.state.glob("*/*")]
        children = supervisor.children(recursive=True)
        return supervisor.num_fds(), len(children), sum(path.is_dir() for path in folders)

    def work(name):
        for n in range(3):
            bench.agent_runs(f"echo {n} > {name}{n}.txt", "cat app.txt")
            assert bench.json("verify")["verdict"] == "pass"
        bench.ok("rollback", "1", "--files-only", "--yes")
        bench.ok("resume")
        bench.agent_runs("true")
        assert bench.json("verify")["verdict"] == "pass"

    work("first")
    before = held()
    work("second")
    until(lambda: all(map(int.__le__, held(), before)), f"no more than {before}", timeout=10)
    children = supervisor.children(recursive=True)
    bench.finish()
    assert not psutil.wait_procs(children, timeout=10)[1]
    assert not [*scratch.iterdir()]


def test_a_session_that_is_followed_for_long_still_knows_its_first_records(session, tmp_path):
    lines, file = session.read_bytes().splitlines(keepends=True), tmp_path / "session.jsonl"
    reader, run = ClaudeReader(file), Run()
    for piece in (lines[:-100], lines[:500], lines[-100:]):  # A resumed one repeats its start.
        with file.open("ab") as growing:
            growing.writelines(piece)
        for event in reader.poll(final=piece == lines[-100:]):
            run.apply(event)
    whole = read_source(find_session(session)).run
    assert reader._seen_earlier
    assert (texts(run), run.tokens.output) == (texts(whole), whole.tokens.output)


@pytest.mark.parametrize("kind", ["session", "journal"])
async def test_a_long_recording_opens_with_its_start_and_ends_up_whole(kind, session, bench):
    def source():
        return journal if kind == "journal" else find_session(session)

    bench.project.prepare()
    started = ev.RunStarted(1, Mode.RUN, "claude-code")
    events = [*find_session(session).events()][1:-1]
    journal = new_journal(bench.project, lambda _: [started, *events])
    link, whole = RunConnection(*begin_reading(source())), read_source(source()).run
    await link.open()
    assert 0 < len(link.run.steps) < len(whole.steps)
    assert link.loading == pytest.approx(len(link.run.steps) / len(whole.steps), abs=0.1)
    assert not link.run.ended
    if kind == "journal":
        with pytest.raises(StepwatchError, match="still being read"):
            await link.ask(rq.Tag(1, "early"), str)
    following, shares = asyncio.create_task(link.follow()), []
    while link.loading is not None:
        shares.append(link.loading)
        await link.updates.get()
    await following
    await link.close()
    assert shares == sorted(shares)
    assert log_document(link.run) == log_document(whole)
    assert link.run.ended == whole.ended


def test_the_disk_use_is_right_whatever_became_of_its_note(bench):
    def counted():
        files = (*bench.project.store.rglob("*"), *bench.project.runs.rglob("*"))
        return sum(os.lstat(file).st_blocks * 512 for file in files if file.is_file())

    note = bench.project.state / "store-size"
    bench.ok("checkpoint")
    older = note.read_bytes()
    bench.write({f"{n}.txt": str(n) for n in range(40)})
    bench.ok("checkpoint")
    for content in (note.read_bytes(), older, b"\xff damaged"):
        note.write_bytes(content)
        assert bench.json("status")["disk_bytes"] == counted()
