import gzip
import json
import os
from pathlib import Path

import pytest

from stepwatch.errors import StepwatchError
from stepwatch.model import events as ev
from stepwatch.model.calls import MAIN
from stepwatch.model.run import Run
from stepwatch.readers.formats import FORMATS, open_session, read_session
from tests.readers.sessions import call, lines, user

CORPUS = Path(__file__).parents[3] / "shared" / "corpus" / "sessions"


def test_a_session_is_known_by_its_content(tmp_path: Path) -> None:
    path = tmp_path / "notes.txt"
    path.write_bytes(
        gzip.compress(lines(b"{oops", *[{"type": "new"}] * 500, user("go"), call("a")))
    )
    first, _, prompt, started, last = read_session(path)
    assert first == ev.RunStarted(prompt.at, ev.Mode.SESSION, "claude-code", "/app", "claude")
    assert last == ev.RunEnded(started.at, "end of session")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "does not exist"),
        (b"", "is empty"),
        (b"\xef\xbb\xbf\n", "is empty"),
        (b'{"type": "user", "content": "hello"}', "known session format"),
        (bytes(range(256)), "known session format"),
    ],
)
def test_what_is_no_session_says_why(session: Path, content: bytes | None, cause: str) -> None:
    if content is not None:
        session.write_bytes(content)
    with pytest.raises(StepwatchError, match=cause) as raised:
        open_session(session)
    assert "claude-code" in raised.value.hint


def test_folders_pipes_and_unreadable_paths_say_why(tmp_path: Path) -> None:
    os.mkfifo(tmp_path / "pipe")
    (tmp_path / "loop").symlink_to("loop")
    for name, cause in {".": "is a folder", "pipe": "regular file", "loop": "cannot read"}.items():
        with pytest.raises(StepwatchError, match=cause):
            read_session(tmp_path / name)


def corpus():
    entries = json.loads((CORPUS / "manifest.json").read_text()) if CORPUS.is_dir() else []
    known = {format.name for format in FORMATS}
    return [pytest.param(e, id=e["path"]) for e in entries if e["format"] in known]


@pytest.mark.parametrize("entry", corpus())
def test_real_sessions_give_their_format_and_number_of_steps(entry) -> None:
    run = Run.of(read_session(CORPUS / entry["path"]))
    assert (run.info.format, run.skipped) == (entry["format"], 0)
    assert entry["tool_calls"] in (None, sum(step.call.agent == MAIN for step in run.steps))
    assert all(step.call.parent for step in run.steps if step.call.agent != MAIN)
