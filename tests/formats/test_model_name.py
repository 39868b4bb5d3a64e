"""`Tokens.model`: the model that gave most of the main agent's replies, in every format."""

import json
from datetime import UTC, datetime
from pathlib import Path

import pytest

from stepwatch.runs.recordings import open_latest
from tests.formats import sessions as claude
from tests.formats import trajectories as t
from tests.formats.built import Codex, Gemini, Opencode, run_of

USAGE = {"input_tokens": 5, "output_tokens": 1}


def test_claude_counts_replies_and_leaves_out_subagents_and_placeholders(session):
    parts = [
        claude.say("Part.", id="one", model="first", usage={"output_tokens": n}) for n in (1, 2, 3)
    ]
    main = [claude.say("Done.", model="most", usage=USAGE) for _ in range(2)]
    errors = [claude.say("API Error", model="<synthetic>", usage=USAGE) for _ in range(5)]
    helper = claude.of_agent(
        "a", *(claude.say("Hi.", model="small", usage=USAGE) for _ in range(5))
    )
    claude.append(session, claude.user("Go"), *parts, *main, *errors, *helper)
    assert run_of(session).tokens.model == "most"


@pytest.mark.parametrize(
    ("given", "model"),
    [
        ("m", "m"),
        ("<synthetic>", ""),
        ("default", ""),
        (None, ""),
        (7, ""),
        ("a\x1b\udcb2", "a␛\ufffd"),
    ],
)
def test_it_needs_no_count_of_tokens_and_is_plain_text(session, given, model):
    claude.append(session, claude.user("Go"), claude.say("Done.", model=given))
    assert run_of(session).tokens.model == model


def test_it_reaches_the_journal_of_a_live_run(bench):
    bench.start()
    bench.agent_runs("true")
    reply = claude.say("Hello.", model="m") | {"timestamp": datetime.now(UTC).isoformat()}
    claude.append(next(Path.home().glob(".claude/projects/*/*.jsonl")), reply)
    bench.finish()
    assert open_latest(bench.project).run.tokens.model == "m"


def test_codex_follows_a_switch(session):
    first, second = (Codex.record("turn_context", model=name) for name in ("first", "most"))
    assert run_of(session, [Codex.meta(), first]).tokens.model == "first"
    records = [
        Codex.meta(),
        first,
        Codex.tokens(1, 1),
        second,
        Codex.tokens(2, 1),
        Codex.tokens(3, 1),
    ]
    run = run_of(session, records)
    assert (run.tokens.model, run.tokens.input) == ("most", 30)


def test_gemini(session):
    assert run_of(session, Gemini.story("")).tokens.model == "m"
    assert run_of(session, [Gemini.header(), Gemini.reply("No tokens.")]).tokens.model == "m"


def test_opencode(session):
    replies = [Opencode.message("assistant", "Hi.", modelID=name) for name in ("a", "b", "b")]
    assert run_of(session, Opencode.session(*replies)).tokens.model == "b"


def test_mini_prefers_the_model_that_answered_to_the_one_asked_for(session):
    document = t.mini()
    assert t.read(session, document).tokens.model == ""
    document["info"]["config"]["model"] = {"model_name": "asked"}
    assert t.read(session, document).tokens.model == "asked"
    for reply in document["messages"][2::2]:
        reply["extra"]["response"]["model"] = "answered"
    assert t.read(session, document).tokens.model == "answered"


def test_swe_agent(session):
    config = json.dumps({"agent": {"model": {"name": "m"}}})
    assert t.read(session, t.swe_agent()).tokens.model == ""
    assert t.read(session, {**t.swe_agent(), "replay_config": config}).tokens.model == "m"


def test_openhands_version_0(session):
    history = t.openhands_v0()
    run = {"history": history, "metadata": {"llm_config": {"model": "asked"}}}
    assert t.read(session, t.jsonl(run)).tokens.model == "asked"
    history[2]["tool_call_metadata"]["model_response"]["model"] = "answered"
    assert (
        t.read(session, t.jsonl(run)).tokens.model
        == t.read(session, history).tokens.model
        == "answered"
    )


def test_openhands_version_1(tmp_path):
    (tmp_path / "events").mkdir()
    for n, event in enumerate(t.openhands_v1()):
        t.save(tmp_path / "events" / f"event-{n:05}-x.json", event)
    t.save(tmp_path / "base_state.json", {"agent": {"llm": {"model": "m"}}})
    assert t.read(tmp_path).tokens.model == "m"


def test_a_step_of_atif_may_name_another_model_than_its_agent(session):
    usual, other = t.atif_step(message="One."), t.atif_step(message="Two.", model_name="other")
    agent = {"model_name": "usual"}
    assert t.read(session, t.atif_of(other, usual, usual, agent=agent)).tokens.model == "usual"
    assert t.read(session, t.atif_of(usual, other, other, agent=agent)).tokens.model == "other"


@pytest.mark.parametrize(
    "lines",
    [
        ["Model: most using diff edit format"],
        ["Models: most with diff edit format, weak model small"],
        ["Main model: most with architect edit format", "Editor model: e with diff edit format"],
    ],
)
def test_aider_follows_a_switch(session, lines):
    turn = t.types("Go") + t.replies("Done.")
    history = t.aider_start() + turn + t.types("/model most") + t.says(*lines) + turn * 2
    assert t.read(session, history).tokens.model == "most"
