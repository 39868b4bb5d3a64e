import gzip
import json
import os
from pathlib import Path

import pytest

from stepwatch.errors import StepwatchError
from stepwatch.formats.model_api import usage_of
from stepwatch.formats.registry import formats, open_session, read_session
from stepwatch.model import events as ev
from stepwatch.model.calls import MAIN
from stepwatch.model.run import Run
from stepwatch.model.states import Mode
from tests.formats.sessions import call, lines, say, user

CORPUS = Path(__file__).parents[3] / "shared" / "corpus" / "sessions"


def test_a_session_is_known_by_its_content(tmp_path: Path) -> None:
    path = tmp_path / "notes.txt"
    path.write_bytes(
        gzip.compress(lines(b"{oops", *[{"type": "new"}] * 500, user("go"), call("a")))
    )
    first, _, prompt, started, last = read_session(path)
    assert first == ev.RunStarted(prompt.at, Mode.SESSION, "claude-code", "/app", "claude")
    assert last == ev.RunEnded(started.at, "end of session")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "does not exist"),
        (b"", "is empty"),
        (b"\xef\xbb\xbf\n", "is empty"),
        (b'{"type": "user", "content": "hello"}', "known session format"),
        (bytes(range(256)), "known session format"),
        pytest.param(gzip.compress(b""), "is empty", id="empty gzip"),
        pytest.param(b"\r\n" * 5000, "is empty", id="blank lines"),
        pytest.param(b"\n" * 2**20 + b"x", "nothing but blanks", id="a flood of blank lines"),
        pytest.param(gzip.compress(lines(user("go")))[:30], "damaged gzip", id="cut gzip"),
        pytest.param(b"\x1f\x8bnot really", "damaged gzip", id="broken gzip"),
        pytest.param('{"type": "user"}'.encode("utf-16-le"), "UTF-16", id="no byte order mark"),
    ],
)
def test_what_is_no_session_says_why(session: Path, content: bytes | None, cause: str) -> None:
    if content is not None:
        session.write_bytes(content)
    with pytest.raises(StepwatchError, match=cause) as raised:
        open_session(session)
    assert "claude-code" in raised.value.hint


def packed(text: bytes, megabytes: int) -> bytes:
    return gzip.compress(text * (2**20 // len(text))) * megabytes


def test_a_first_line_past_the_limit_is_named(session: Path) -> None:
    session.write_bytes(packed(b"a", 65))
    with pytest.raises(StepwatchError, match="a line of over 64 MB"):
        open_session(session)


def test_what_unpacks_past_the_limit_is_refused_unread(session: Path) -> None:
    bomb = gzip.compress(lines(user("go"), call("a"))) + packed(b"{}\n", 260)
    archive = session.with_name("archive.gz")
    archive.write_bytes(bomb)
    for source in archive, archive.parent:
        with pytest.raises(StepwatchError, match=r"archive\.gz unpacks to over 256 MB"):
            read_session(source)
    session.write_bytes(lines(user("go"), call("a")))
    assert len(Run.of(read_session(session.parent)).steps) == 1
    (subagents := session.with_suffix("") / "subagents").mkdir(parents=True)
    archive.rename(subagents / "agent-a1.jsonl.gz")
    with pytest.raises(StepwatchError, match=r"agent-a1\.jsonl\.gz unpacks to over"):
        list(read_session(session))


@pytest.mark.parametrize("number", [7, 7.0, "7"])
def test_counts_are_taken_however_a_tool_saved_them(session: Path, number: object) -> None:
    usage = {"input_tokens": number, "output_tokens": number}
    session.write_bytes(lines(user("go"), say("Hello.", usage=usage)))
    run = Run.of(read_session(session))
    assert (run.tokens.input, run.tokens.output) == usage_of(usage) == (7, 7)


def test_folders_pipes_and_unreadable_paths_say_why(tmp_path: Path) -> None:
    os.mkfifo(tmp_path / "pipe")
    (tmp_path / "loop").symlink_to("loop")
    for name, cause in {".": "is a folder", "pipe": "regular file", "loop": "cannot read"}.items():
        with pytest.raises(StepwatchError, match=cause):
            read_session(tmp_path / name)


def corpus():
    entries = json.loads((CORPUS / "manifest.json").read_text()) if CORPUS.is_dir() else []
    known = {format.name for format in formats()}
    return [pytest.param(e, id=e["path"]) for e in entries if e["format"] in known]


@pytest.mark.parametrize("entry", corpus())
def test_real_sessions_give_their_format_and_number_of_steps(entry) -> None:
    run = Run.of(read_session(CORPUS / entry["path"]))
    assert (run.info.format, run.skipped) == (entry["format"], 0)
    assert entry["tool_calls"] in (None, sum(step.call.agent == MAIN for step in run.steps))
    assert all(step.call.parent for step in run.steps if step.call.agent != MAIN)
