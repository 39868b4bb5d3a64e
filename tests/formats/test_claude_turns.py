from pathlib import Path
from typing import Any

import pytest

from stepwatch.formats.claude.session import ClaudeReader
from stepwatch.model import events as ev
from tests.formats.sessions import Record, append, call, queue, record, reply, result, say, user


def story(session: Path, *records: Record, final: bool = True) -> list[str]:
    told = []
    for event in ClaudeReader(append(session, *records)).poll(final=final):
        match event:
            case ev.Prompted():
                told.append(f"> {event.text}")
            case ev.TurnEnded():
                told.append("interrupted" if event.interrupted else f"end: {event.message}")
            case ev.Compacted():
                told.append("compacted")
    return told


@pytest.mark.parametrize(
    ("content", "typed"),
    [
        ("Fix <b>this</b>", "Fix <b>this</b>"),
        ("<command-name>/fix</command-name>\n<command-args>a b</command-args>", "/fix a b"),
        ("<command-message>…</command-message><command-name>/init</command-name>", "/init"),
        ("<bash-input>ls</bash-input>", "!ls"),
        ("<ide_selection>x</ide_selection>\nWhy?", "Why?"),
        ([{"type": "image"}], "[image]"),
    ],
)
def test_a_prompt_is_what_the_user_typed(session: Path, content: Any, typed: str) -> None:
    [event] = ClaudeReader(append(session, user(content, promptId="p"))).poll()
    assert event == ev.Prompted(event.at, typed, "p")


def test_what_nobody_typed_is_no_prompt(session: Path) -> None:
    assert story(
        session,
        user("A skill's text", isMeta=True),
        record("system", subtype="compact_boundary"),
        user("So far…", isCompactSummary=True),
        user("<local-command-stdout>ok</local-command-stdout>"),
        user("<task-notification>done</task-notification>"),
        user("Hello", origin={"kind": "peer"}),
        result("a"),
    ) == ["compacted"]


@pytest.mark.parametrize("traces", ["r", "a", "ra", "ar"])
def test_a_prompt_typed_in_mid_turn_counts_once(session: Path, traces: str) -> None:
    attachment = {"type": "queued_command", "prompt": "also", "commandMode": "prompt"}
    start = [queue("enqueue", content="go"), queue("dequeue"), user("go"), call("a")]
    made = {"r": queue("remove"), "a": record("attachment", attachment=attachment)}
    records = [*start, queue("enqueue", content="also"), *(made[trace] for trace in traces)]
    assert story(session, *records) == ["> go", "> also"]


def test_a_prompt_typed_in_mid_turn_has_the_id_that_its_hook_had(session: Path) -> None:
    append(session, user("go", promptId="p"), queue("enqueue", content="also"), queue("remove"))
    *_, event = ClaudeReader(session).poll()
    assert event == ev.Prompted(event.at, "also", "p")


def test_a_prompt_taken_back_was_never_given(session: Path) -> None:
    assert story(session, queue("enqueue", content="no"), queue("popAll"), queue("remove")) == []


def test_a_turn_ends_once_however_many_records_say_so(session: Path) -> None:
    assert story(
        session,
        reply({"type": "thinking"}, id="m", stop="end_turn"),
        say("One.", id="m", stop="end_turn"),
        say("Two.", id="m", stop="end_turn"),
        record("system", subtype="stop_hook_summary"),
        record("system", subtype="turn_duration"),
        user("more"),
    ) == ["end: One.\nTwo.", "> more"]


def test_a_stop_reason_ends_a_live_turn(session: Path) -> None:
    assert story(session, say("Done.", stop="end_turn"), final=False) == ["end: Done."]


def test_an_old_turn_ends_at_the_next_prompt_or_the_files_end(session: Path) -> None:
    records = [say("Looking."), call("a"), result("a"), say("Done."), user("more"), say("Again.")]
    assert story(session, *records, final=False) == ["end: Done.", "> more"]
    assert story(session) == ["end: Done.", "> more", "end: Again."]


def test_a_session_cut_off_in_mid_turn_claims_nothing(session: Path) -> None:
    assert story(session, say("Looking."), call("a"), say("Next.", stop="tool_use")) == []


def test_an_interrupt_ends_the_turn(session: Path) -> None:
    assert story(
        session,
        user("go"),
        say("All tests p"),
        user([{"type": "text", "text": "[Request interrupted by user]"}]),
        record("system", subtype="turn_duration"),
        say("No response requested.", model="<synthetic>", stop="stop_sequence"),
    ) == ["> go", "interrupted"]
