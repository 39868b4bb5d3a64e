"""One story, as Codex, Gemini CLI and opencode each record it, saved and damaged in many ways."""

import codecs
import copy
import gzip
import json
import random
from pathlib import Path

import msgspec
import pytest

from stepwatch.errors import StepwatchError
from stepwatch.formats import codex, gemini, opencode
from stepwatch.formats.codex.session import CodexReader
from stepwatch.formats.document import FileHead
from stepwatch.formats.gemini.session import GeminiReader
from stepwatch.formats.opencode.session import ExportReader
from stepwatch.formats.registry import read_session
from stepwatch.model.diffs import Hunk
from stepwatch.model.rows import RemarkKind
from stepwatch.model.run import Run
from tests.formats.built import Codex, Gemini, Opencode, as_lines, remarks, run_of, save, steps

OUTPUT = "[b [/] [link=x] \x1b[31mé\x00"
STORIES = {
    "codex": (Codex.story, codex, CodexReader),
    "gemini lines": (Gemini.story, gemini, GeminiReader),
    "gemini document": (Gemini.document, gemini, GeminiReader),
    "opencode": (Opencode.story, opencode, ExportReader),
}
RECORDED = Path(__file__).parents[3] / "shared" / "corpus" / "recorded"
every = pytest.mark.parametrize("name", STORIES)
of_lines = pytest.mark.parametrize("name", ["codex", "gemini lines"])


def story(name, output=OUTPUT):
    return STORIES[name][0](output)


def check(run, output=OUTPUT, skipped=0):
    assert steps(run) == [("command", "pytest", "failed"), ("write", "a.py", "ok")]
    tests, edit = run.steps
    assert (tests.call.command, tests.output, edit.call.paths) == ("pytest", output, ("a.py",))
    assert edit.logged[0].hunks == (Hunk(3, 3, ("-old", "+new")),)
    assert (remarks(run, RemarkKind.PROMPT), remarks(run, RemarkKind.MESSAGE)) == (
        ["Fix it"],
        ["Done."],
    )
    assert [turn.message for turn in run.turns] == ["Done."]
    assert (run.tokens.input, run.tokens.output, run.skipped) == (30, 3, skipped)


@every
@pytest.mark.parametrize(
    "saved",
    [
        lambda data: data,
        gzip.compress,
        lambda data: codecs.BOM_UTF8 + data,
        lambda data: b"\r\n" + data.replace(b"\n", b"\r\n\r\n"),
        lambda data: b"\n" + data.replace(b"\n", b"\r"),
        lambda data: data.decode().encode("utf-16"),
        lambda data: data.rstrip(),
    ],
)
def test_it_reads_the_same_however_it_was_saved(session, name, saved):
    session.write_bytes(saved(save(session, story(name)).read_bytes()))
    check(run := run_of(session))
    assert (run.info.format, run.info.project) == (name.split()[0], "/app")
    assert run.info.at > 1e9


@pytest.mark.parametrize("name", ["gemini document", "opencode"])
def test_a_document_may_be_on_one_line_but_not_cut_off(session, name):
    session.write_text(json.dumps(story(name), sort_keys=True))
    check(run_of(session))
    session.write_bytes(save(session, story(name)).read_bytes()[:-40])
    with pytest.raises(StepwatchError, match="not whole JSON"):
        run_of(session)


@every
def test_half_a_surrogate_pair_can_be_stored(session, name):
    events = list(read_session(save(session, story(name, "a\udcb2"))))
    check(Run.of(events), "a\ufffd")
    assert msgspec.json.encode(events)


@of_lines
def test_unknown_repeated_damaged_and_cut_off_lines(session, name):
    novel = [{"type": "novel", "payload": {"n": n}} for n in range(50)]
    twice = [record for record in story(name) for _ in range(2)]
    session.write_bytes(as_lines(twice[:3] + novel) + b"{oops\n" + as_lines(twice[3:]) + b'{"ty')
    check(run_of(session), skipped=1)


@every
def test_a_file_that_grows_shrinks_and_is_replaced_tells_all_once(session, name):
    records = story(name)
    data = save(session, records).read_bytes()
    whole = list(STORIES[name][2](session).poll(final=True))
    session.unlink()
    reader = STORIES[name][2](session)
    events = list(reader.poll())
    if isinstance(records, dict):
        for n in range(len(records["messages"])):
            save(session, {**records, "messages": records["messages"][:n]})
            events += reader.poll()
    for size in (*range(0, len(data), 97), 300, len(data), 0):
        session.write_bytes(data[:size])
        events += reader.poll()
    session.with_name("new").write_bytes(data)
    session.with_name("new").replace(session)
    events += reader.poll(final=True)
    assert events == whole


@of_lines
def test_a_huge_first_line_may_come_in_pieces(session, name):
    first, *rest = story(name)
    line = json.dumps({**first, "padding": "é" * 5_000_000}, ensure_ascii=False).encode()
    data, reader, events = line + b"\n" + as_lines(rest), STORIES[name][2](session), []
    for start in range(0, len(data), 2_000_001):
        with session.open("ab") as file:
            file.write(data[start : start + 2_000_001])
        events += reader.poll()
    check(Run.of([*events, *reader.poll(final=True)]))
    check(run_of(session))


@every
def test_paths_are_from_the_root_that_is_given(session, name):
    run = Run.of(STORIES[name][2](save(session, story(name)), "/").poll(final=True))
    assert run.steps[1].call.paths == run.steps[1].files == ("app/a.py",)


@every
def test_counts_may_have_been_saved_with_a_point(session, name):
    check(run_of(session, json.loads(json.dumps(story(name)), parse_int=float)))


def places(value):
    for key in value if isinstance(value, dict) else range(len(value)):
        yield value, key
        if isinstance(value[key], dict | list):
            yield from places(value[key])


@every
def test_a_value_of_the_wrong_type_is_no_crash(session, name):
    chance, original = random.Random(5), story(name)
    odd = None, True, -1, 1e300, 10**30, "", "\udcb2", "\0", [], [[1]], [{}], {}, {"type": []}
    for n in range(len(list(places(original)))):
        for value in chance.sample(odd, 4):
            records = copy.deepcopy(original)
            holder, key = list(places(records))[n]
            holder[key] = value
            events = list(STORIES[name][2](save(session, records)).poll(final=True))
            assert len(Run.of(events).steps) <= 3
            assert msgspec.json.encode(events)


@every
def test_no_other_format_claims_it_and_it_claims_no_other_json(session, name):
    ours, records = STORIES[name][1], story(name)
    for module in (codex, gemini, opencode):
        assert module.FORMAT.recognises(FileHead(save(session, records))) == (module is ours)
    for other in ({"wrapped": records}, {"info": {"id": "session"}, "messages": []}, [{"id": 1}]):
        assert not ours.FORMAT.recognises(FileHead(save(session, other)))


@pytest.mark.skipif(not RECORDED.is_dir(), reason="needs the corpus")
@pytest.mark.parametrize("pattern", ["codex/*10-52*", "gemini/session-*", "opencode/export.json"])
def test_the_real_programs_tell_the_same_story(pattern):
    run = run_of(next(RECORDED.glob(pattern)))
    assert (len(run.steps), [s.n for s in run.steps if s.outcome != "ok"]) == (26, [13])
    assert run.steps[5].logged[0].path == "invoicer/discounts.py"
    assert run.turns[0].message.endswith("All tests pass.")
