import io
import json
from pathlib import Path

import pytest

from benchmarks.session import write_session
from stepwatch.cli.main import main
from stepwatch.cli.output import print_json, say_all
from stepwatch.cli.show.timeline import show_timeline
from stepwatch.runs.documents import log_document
from stepwatch.runs.recordings import open_source
from tests.formats.sessions import append, call, result, say, user

ROOT = Path(__file__).parents[2]
RECORDINGS = [
    *sorted((ROOT / "sample_sessions").glob("*.json*")),
    *sorted((ROOT.parent / "shared/corpus/sessions/claude-code").glob("*.jsonl")),
]


def assert_tells_what_the_whole_run_does(path, capsys):
    show_timeline(run := open_source(str(path)).run)
    whole = capsys.readouterr().out
    assert (main(["log", str(path)]), capsys.readouterr().out) == (0, whole)
    assert main(["log", "--json", str(path)]) == 0
    printed = capsys.readouterr().out
    assert printed == json.dumps(log_document(run)) + "\n"
    return json.loads(printed)


@pytest.mark.parametrize("path", RECORDINGS, ids=lambda path: path.name)
def test_a_recording_is_logged_as_it_is_replayed(path, capsys):
    assert_tells_what_the_whole_run_does(path, capsys)


def test_a_session_longer_than_a_batch_is_printed_whole(tmp_path, capsys):
    steps = write_session(path := tmp_path / "long.jsonl", 8_000_000)
    document = assert_tells_what_the_whole_run_does(path, capsys)
    assert len(document["steps"]) == steps > 500
    assert {claim["kind"] for claim in document["claims"]} >= {"tests_pass", "done", "none"}
    assert main(["log", str(path)]) == 0
    numbers = [line[:5].strip() for line in capsys.readouterr().out.splitlines()]
    assert [int(n) for n in numbers if n.isdigit()] == [*range(1, steps + 1)]


def test_a_long_output_with_wide_signs_is_still_read(tmp_path, capsys):
    output = "✓ it works 🎉\n" * 200 + "1 failed, 200 passed in 0.1s"
    records = call("a", command="pytest | cat"), result("a", output), say("All tests pass.")
    path = append(tmp_path / "wide.jsonl", user("go"), *records)
    (claim,) = assert_tells_what_the_whole_run_does(path, capsys)["claims"]
    assert claim["status"] == "contradicted"


def test_a_commit_that_never_was_is_found_with_no_test_in_the_turn(tmp_path, capsys):
    records = call("a", command="echo 1 > app.py"), result("a", ""), say("Done. Committed.")
    path = append(tmp_path / "git.jsonl", user("go"), *records)
    (claim,) = assert_tells_what_the_whole_run_does(path, capsys)["claims"]
    assert claim["status"] == "contradicted"


def test_lines_are_inert_and_fit_the_encoding():
    stream = io.TextIOWrapper(io.BytesIO(), "ascii", "replace", write_through=True)
    say_all([("a → b", "dim"), ("\x1b[2J", None)], stream)
    assert stream.buffer.getvalue() == b"a -> b\n?[2J\n"


def test_a_result_that_comes_long_after_its_turn_still_counts(tmp_path, capsys):
    later = [
        each for n in range(400) for each in (call(f"r{n}", command="ls"), result(f"r{n}", ""))
    ]
    first = user("go"), call("a", command="pytest | cat"), say("All tests pass."), user("on")
    path = append(tmp_path / "late.jsonl", *first, *later, result("a", "1 failed in 0.1s"))
    (claim,) = assert_tells_what_the_whole_run_does(path, capsys)["claims"]
    assert claim["status"] == "contradicted"


@pytest.mark.parametrize("odd", ["", "\udcb2"])
def test_a_long_list_is_printed_as_the_standard_library_would(odd, capsys):
    text = "".join(map(chr, range(0x300))) + f'…🎉\u2028, "a": [1,2]\\{odd}'
    items = [{"n": n, text: (text, None, True), "none": [], "empty": {}} for n in range(3)]
    print_json({"steps": iter(items)})
    assert capsys.readouterr().out == json.dumps({"steps": items}) + "\n"
