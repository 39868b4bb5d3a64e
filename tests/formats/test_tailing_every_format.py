"""A session that is being followed is rewritten, truncated or replaced, in each format."""

import json
import os
import sqlite3
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from functools import cache
from itertools import count

import pytest

from stepwatch.formats.registry import formats, open_session
from stepwatch.model import events as ev
from stepwatch.model.run import Run
from tests.formats import sessions as claude
from tests.formats import trajectories as t
from tests.formats.built import Codex, Gemini, Opencode, as_lines
from tests.formats.test_opencode import SCHEMA, inserts

_numbers = count(1)


@dataclass(frozen=True)
class Shape:
    format: str
    start: Callable[[str], list]
    """The records up to the prompt."""
    step: Callable[[str], list]
    saved: Callable[[list], bytes] = as_lines


def document(wrapped=lambda records: records):
    return lambda records: json.dumps(wrapped(records), indent=1).encode()


def database(messages):
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.executescript(SCHEMA + inserts(Opencode.session(*messages)))
        return connection.serialize()


def codex_step(command):
    return [Codex.call(command, cmd=command), Codex.output(command, "Exit code: 0\nOutput:\n")]


def gemini_step(command):
    return [Gemini.reply("", Gemini.call(command, "run_shell_command", {"command": command}))]


def opencode_step(command):
    tool = Opencode.tool(command, "bash", {"command": command}, metadata={"exit": 0})
    return [Opencode.message("assistant", tool, finish="tool-calls")]


def swe_agent(records):
    task = next((record for record in records if isinstance(record, str)), "")
    steps = [record for record in records if isinstance(record, dict)]
    return t.swe_agent(task) | {"trajectory": steps, "info": {}}


def atif_step(command):
    """Its ids start again in each run, as those of many converters do."""
    result = {"source_call_id": "c1", "content": "ok"}
    return [t.atif_step(t.atif_call("c1", "bash", command=command), results=[result])]


def v0_step(command):
    id = next(_numbers)
    return [t.v0_action(id, "run", command=command), t.v0_result(id, "run", exit_code=0)]


def v1_step(command):
    result = t.v1_result(command, observation={"exit_code": 0})
    return [t.v1_action(command, "terminal", command=command), result]


SHAPES = {
    "claude": Shape(
        "claude-code",
        lambda task: [claude.user(task)],
        lambda command: [claude.call(command, command=command), claude.result(command)],
    ),
    "codex": Shape(
        "codex", lambda task: [Codex.meta(task), Codex.message("user", task)], codex_step
    ),
    "gemini lines": Shape(
        "gemini", lambda task: [Gemini.header(), Gemini.message("user", task)], gemini_step
    ),
    "gemini document": Shape(
        "gemini",
        lambda task: [Gemini.message("user", task)],
        gemini_step,
        document(lambda messages: Gemini.header(messages=messages)),
    ),
    "opencode export": Shape(
        "opencode",
        lambda task: [Opencode.message("user", task)],
        opencode_step,
        document(lambda messages: Opencode.session(*messages)),
    ),
    "opencode database": Shape(
        "opencode", lambda task: [Opencode.message("user", task)], opencode_step, database
    ),
    "aider": Shape(
        "aider",
        lambda task: [t.aider_start(second=len(task)), t.types(task), t.replies("Yes.")],
        lambda command: [t.types(f"/run {command}"), t.says("ok"), t.types("/ls"), t.says("a.py")],
        lambda texts: "".join(texts).encode(),
    ),
    "swe-agent": Shape(
        "swe-agent", lambda task: [task], lambda c: [t.swe_step(c, "ok")], document(swe_agent)
    ),
    "mini": Shape(
        "mini-swe-agent",
        lambda task: [{"role": "user", "content": task}],
        lambda command: [t.mini_reply(command), t.mini_result(0, "ok")],
        document(lambda messages: {"messages": messages, "trajectory_format": "mini-swe-agent-1"}),
    ),
    "openhands list": Shape(
        "openhands", lambda task: t.openhands_v0(task)[:2], v0_step, document()
    ),
    "openhands lines": Shape("openhands", lambda task: t.openhands_v1(task)[:1], v1_step),
    "atif": Shape(
        "atif",
        lambda task: [t.atif_step(source="user", message=task)],
        atif_step,
        document(lambda steps: t.atif_of(*steps)),
    ),
}
APPENDED = ["claude", "codex", "gemini lines", "aider", "openhands lines"]


class Followed:
    """A session of the steps `one` and `two`, and a reader that is polled after each write."""

    def __init__(self, path, shape):
        self.path, self.shape, self.events = path, shape, []
        self._start, self._step = cache(shape.start), cache(shape.step)
        self._clock = count(1_800_000_000)
        path.write_bytes(self.content("one", "two"))
        self.reader = open_session(path)
        assert self.reader.format == shape.format
        self.poll()

    def content(self, *commands, task="Fix it"):
        start = self._start(task) if task else []
        return self.shape.saved([*start, *(r for c in commands for r in self._step(c))])

    def poll(self):
        self.events += self.reader.poll()

    def write(self, data):
        self.path.write_bytes(data)
        os.utime(self.path, (at := next(self._clock), at))  # The clock of files is coarse.
        self.poll()

    def replace(self, data):
        self.path.with_name("new").write_bytes(data)
        self.path.with_name("new").replace(self.path)
        self.poll()

    def check(self, *commands, prompts=("Fix it",)):
        started = [e.call.command for e in self.events if isinstance(e, ev.CallStarted)]
        steps = Run.of(self.events).steps
        assert started == [step.call.command for step in steps] == list(commands)
        assert all(step.outcome for step in steps)
        told = [e.text for e in self.events if isinstance(e, ev.Prompted)]
        assert [text for text in told if not text.startswith("/")] == list(prompts)
        assert not any(isinstance(event, ev.Skipped) for event in self.events)


@pytest.fixture(params=SHAPES)
def followed(request, session):
    return Followed(session, SHAPES[request.param])


def test_every_format_is_here():
    assert {shape.format for shape in SHAPES.values()} == {one.name for one in formats()}


def test_rewritten_in_place_and_seen_half_written(followed):
    data = followed.content("one", "two", "three")
    for size in (*range(0, len(data), len(data) // 23), len(data)):
        followed.write(data[:size])
    followed.check("one", "two", "three")


def test_rewritten_with_other_line_ends_and_spacing(followed):
    data = followed.content("one", "two", "three")
    is_text = not data.startswith(b"SQLite")
    followed.write(data.replace(b"\n", b"\r\n").replace(b'": ', b'":') if is_text else data)
    followed.check("one", "two", "three")


def test_truncated_to_an_earlier_step_and_continued_from_there(followed):
    followed.write(followed.content("one"))
    followed.write(followed.content("one", "other"))
    followed.check("one", "two", "other")


def test_a_step_gives_way_to_one_of_the_same_size(followed):
    followed.write(followed.content("one", "six"))
    followed.check("one", "two", "six")


@pytest.mark.parametrize("followed", APPENDED, indirect=True)
def test_emptied_while_the_agent_goes_on_appending(followed):
    followed.write(b"")
    followed.write(followed.content("three", task=None))
    followed.check("one", "two", "three")


@pytest.mark.parametrize("followed", ["claude", "codex", "gemini lines"], indirect=True)
def test_its_start_is_trimmed_away(followed):
    followed.write(followed.content("two", "three", task=None))
    followed.check("one", "two", "three")


def test_removed_and_replaced_by_a_longer_copy(followed):
    followed.path.unlink()
    followed.poll()
    followed.replace(followed.content("one", "two", "three"))
    followed.replace(followed.content("one", "two", "three", "four"))
    followed.check("one", "two", "three", "four")


def test_replaced_by_another_run(followed):
    followed.replace(followed.content("first", task="Now this"))
    followed.check("one", "two", "first", prompts=("Fix it", "Now this"))


@pytest.mark.parametrize("junk", [b"\x00\xff" * 99, b"[]", b"{}", b"null", b"\x1f\x8bnot gzip"])
def test_it_is_no_session_for_a_while(followed, junk):
    followed.write(junk)
    followed.events = [event for event in followed.events if not isinstance(event, ev.Skipped)]
    followed.write(followed.content("one", "two", "three"))
    followed.check("one", "two", "three")
