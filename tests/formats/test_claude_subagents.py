from pathlib import Path

from stepwatch.formats.claude.session import ClaudeReader
from stepwatch.model import events as ev
from stepwatch.model.run import Run
from tests.formats.sessions import ID, append, call, of_agent, record, result, say, user


def calls(reader: ClaudeReader) -> list[tuple[str, str, str | None]]:
    return [(s.call.id, s.call.agent, s.call.parent) for s in Run.of(reader.poll()).steps]


def file_of(session: Path, agent: str) -> Path:
    return session.with_suffix("") / "subagents" / f"agent-{agent}.jsonl"


def test_steps_merge_in_time_order(session: Path) -> None:
    append(session, call("s1", "Agent", prompt="one"), call("s2", "Agent", prompt="two"))
    append(file_of(session, "y"), *of_agent("y", user("two"), call("a")))
    append(session, call("b"))
    append(file_of(session, "x"), *of_agent("x", user("one"), call("c")))
    assert calls(ClaudeReader(session))[2:] == [
        ("a", "y", "s2"),
        ("b", "main", None),
        ("c", "x", "s1"),
    ]


def test_a_file_that_appears_in_mid_run(session: Path) -> None:
    reader = ClaudeReader(append(session, call("s", "Agent")))
    assert calls(reader) == [("s", "main", None)]
    append(session, result("s", toolUseResult={"agentId": "x"}))
    append(file_of(session, "x"), *of_agent("x", call("a")))
    assert calls(reader) == [("a", "x", "s")]


def test_a_parent_is_not_guessed(session: Path) -> None:
    append(session, call("s1", "Agent", prompt="same"), call("s2", "Agent", prompt="same"))
    append(file_of(session, "x"), *of_agent("x", user("same"), call("a")))
    assert calls(ClaudeReader(session))[-1] == ("a", "x", None)
    file_of(session, "x").with_suffix(".meta.json").write_text('{"toolUseId": "s2"}')
    assert calls(ClaudeReader(session))[-1] == ("a", "x", "s2")


def test_a_subagents_prompt_and_turn_are_not_the_main_agents(session: Path) -> None:
    append(file_of(session, "x"), *of_agent("x", user("go"), say("Done.", stop="end_turn")))
    [event] = ClaudeReader(session).poll(final=True)
    assert event == ev.Said(event.at, "Done.", "x")


def test_old_files_beside_the_session_count_if_they_are_its_own(session: Path) -> None:
    reader = ClaudeReader(append(session, user("go")))
    ours = append(session.with_name("agent-x.jsonl"))
    append(session.with_name("agent-y.jsonl"), *of_agent("y", {**call("b"), "sessionId": "other"}))
    assert calls(reader) == []
    append(ours, *of_agent("x", call("a")))
    assert calls(reader) == [("a", "x", None)]


def test_a_renamed_session_keeps_its_subagents(session: Path) -> None:
    renamed = append(session.with_name("copy.jsonl"), user("go"))
    append(session.parent / ID / "subagents/agent-x.jsonl", *of_agent("x", call("a")))
    assert calls(ClaudeReader(renamed)) == [("a", "x", None)]


def test_progress_records_and_the_subagents_file_count_once(session: Path) -> None:
    append(session, call("s", "Task"))
    inner = call("a")
    data = {"type": "agent_progress", "agentId": "x", "message": {**inner, "uuid": "copy"}}
    reader = ClaudeReader(append(session, record("progress", data=data, parentToolUseID="s")))
    assert calls(reader)[1:] == [("a", "x", "s")]
    append(file_of(session, "x"), *of_agent("x", inner))
    assert calls(reader) == []


def test_the_oldest_subagents_are_chains_in_the_main_file(session: Path) -> None:
    append(
        session,
        call("s", "Task", prompt="look"),
        user("look", isSidechain=True, uuid="x"),
        {**call("a"), "isSidechain": True, "parentUuid": "x"},
    )
    assert calls(ClaudeReader(session))[1:] == [("a", "x", "s")]


def test_a_subagents_file_opened_alone_is_main(session: Path) -> None:
    append(session.with_name("agent-y.jsonl"), *of_agent("y", call("b")))
    for name in ("agent-x.jsonl", "renamed.jsonl"):
        alone = append(session.with_name(name), *of_agent("x", call("a")))
        assert calls(ClaudeReader(alone)) == [("a", "main", None)]
