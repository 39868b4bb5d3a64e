"""What holds for mini-swe-agent, SWE-agent, ATIF, OpenHands and Aider alike."""

import gzip
import json
import random

import msgspec
import pytest

from stepwatch.errors import StepwatchError
from stepwatch.formats.document import FileHead
from stepwatch.formats.registry import formats, open_session, read_session
from stepwatch.model import events as ev
from stepwatch.model.run import Run
from tests.formats import trajectories as made
from tests.formats.test_formats import CORPUS
from tests.formats.trajectories import jsonl, read, remarks, save


def pretty(value):
    return json.dumps(value, indent=2)


def banners(events):
    return "Initializing agent...\n" + "".join(f"--JSON Event--\n{pretty(e)}\n" for e in events)


SHAPES = {
    "mini": ("mini-swe-agent", made.mini, pretty),
    "swe": ("swe-agent", made.swe_agent, pretty),
    "atif": ("atif", made.atif, pretty),
    "list": ("openhands", made.openhands_v0, pretty),
    "evaluation": ("openhands", made.openhands_v0, lambda events: jsonl({"history": events})),
    "lines": ("openhands", made.openhands_v1, lambda events: jsonl(*events)),
    "banners": ("openhands", made.openhands_v1, banners),
    "aider": ("aider", made.aider, str),
}
each_shape = pytest.mark.parametrize("shape", SHAPES)


def text_of(shape, **words):
    _, make, dump = SHAPES[shape]
    return dump(make(**words))


@each_shape
def test_only_its_own_format_knows_it_and_tells_the_story(session, shape):
    run = read(session, text_of(shape))
    assert [f.name for f in formats() if f.recognises(FileHead(session))] == [SHAPES[shape][0]]
    assert (remarks(run), run.turns[-1].message, len(run.steps)) == (["Fix it"], "Done.", 2)
    assert (run.steps[0].call.command, run.steps[0].output) == ("pytest", "1 failed")
    assert run.info.project == ("" if shape == "aider" else "/app")
    if shape not in ("lines", "banners"):
        assert (run.tokens.input, run.tokens.output) == (200, 20)


@pytest.mark.parametrize(
    "content",
    [
        [{"role": "user", "content": "hello"}],
        {"steps": [{"name": "build"}], "schema_version": "1"},
        {"trajectory": [{"action": 1, "observation": [0.5]}]},
        [{"action": "opened", "source": "web"}],
        "# Notes\n\n# aider chat started at 2026-01-02 03:04:05\n",
    ],
)
def test_what_only_looks_alike_is_refused(session, content):
    with pytest.raises(StepwatchError, match="known session format"):
        read(session, content)


@each_shape
def test_how_it_was_saved_changes_nothing(session, shape):
    text = text_of(shape)
    expected = list(read_session(save(session, text)))
    windows = text.replace("\n", "\r\n")
    variants = [gzip.compress(text.encode()), windows.encode("utf-8-sig"), windows.encode("utf-16")]
    variants += [f"\n\n{text}\n\n".encode(), text.rstrip("\n").encode()]
    variants.append(text.replace("\n", "\r").encode())
    if shape in ("evaluation", "lines", "banners", "aider"):
        variants.append(
            (text + ("> Applied edit to a" if shape == "aider" else '{"id": 7')).encode()
        )
    for data in variants:
        session.write_bytes(data)
        assert list(read_session(session)) == expected


@each_shape
def test_output_is_kept_as_typed_and_can_be_stored(session, shape):
    run = read(session, text_of(shape, output="[b [/] \x1b[31m\x00 \udcb2"))
    assert run.steps[0].output.startswith("[b [/] \x1b[31m\x00 \ufffd")
    assert msgspec.json.encode(list(read_session(session)))


@each_shape
def test_a_file_that_arrives_in_pieces_and_is_rewritten_tells_each_thing_once(session, shape):
    data = text_of(shape, output="é" * 50).replace("\\u00e9", "é").encode()
    session.write_bytes(data)
    expected = list(open_session(session).poll(final=True))
    session.write_bytes(data[: len(data) * 3 // 4])
    reader = open_session(session)
    told = []
    for size in [*range(0, len(data), 37), len(data), 10, len(data)]:
        session.write_bytes(data[:size])
        told += reader.poll()
    assert [*told, *reader.poll(final=True)] == expected


@each_shape
def test_another_run_in_its_place_is_not_lost(session, shape):
    reader = open_session(save(session, text_of(shape)))
    told = list(reader.poll(final=True))
    save(session, text_of(shape, task="Something else", closing="Also done."))
    run = Run.of([*told, *reader.poll(final=True)])
    assert (len(run.steps), remarks(run)) == (4, ["Fix it", "Something else"])
    assert [turn.message for turn in run.turns] == ["Done.", "Also done."]


def records(document):
    keys = "messages", "trajectory", "steps"
    return next((document[key] for key in keys if key in document), document)


@pytest.mark.parametrize("shape", [shape for shape in SHAPES if shape not in ("aider", "swe")])
def test_repeated_unknown_and_damaged_records(session, shape):
    _, make, dump = SHAPES[shape]
    expected, document = read(session, dump(make())), make()
    found = records(document)
    found[2:2] = [found[2], {"kind": "New", "role": "new", "source": "new"}, {"action": "new"}]
    run = read(session, dump(document))
    assert (made.steps(run), run.skipped) == (made.steps(expected), 0)
    assert run.tokens.input == expected.tokens.input
    found.insert(2, {"broken": 1} if shape in ("lines", "banners") else 7)
    run = read(session, dump(document).replace('"broken": 1', '"broken": '))
    assert (made.steps(run), run.skipped) == (made.steps(expected), 1)


def places(value):
    for key in value if isinstance(value, dict) else range(len(value)):
        yield value, key
        if isinstance(value[key], dict | list):
            yield from places(value[key])


@each_shape
def test_no_value_of_the_wrong_type_crashes(session, shape):
    name, make, dump = SHAPES[shape]
    format, chance = next(f for f in formats() if f.name == name), random.Random(5)
    wrong = [None, True, -1, 1e300, 10**30, "", "\udcb2", "{", [], [[]], [1, "a"], {}, {"a": []}]
    for _ in range(120):
        document = make()
        if isinstance(document, str):
            lines = document.split("\n")
            document = "\n".join(chance.choices(lines, k=len(lines)))
        else:
            for parent, key in chance.sample(list(places(document)), 3):
                parent[key] = chance.choice(wrong)
        for reader in format.runs(save(session, dump(document))):
            try:
                assert msgspec.json.encode(list(reader.poll(final=True)))
            except StepwatchError as error:
                assert "no whole run" in error.message


@pytest.mark.parametrize("shape", ["mini", "swe", "atif", "list"])
def test_a_document_that_is_cut_off_says_so(session, shape):
    with pytest.raises(StepwatchError, match="not whole JSON"):
        read(session, text_of(shape)[:-5])


@pytest.mark.skipif(not CORPUS.is_dir(), reason="no corpus")
def test_every_benchmark_run_opens_and_ends_with_its_patch():
    paths = [*(CORPUS.parent / "outcomes").glob("*.gz")]
    assert paths
    for path in paths:
        events = list(read_session(path))
        assert [event for event in events if isinstance(event, ev.CallEnded)][-1].logged
        assert isinstance(events[-2], ev.TurnEnded)
