"""No text for the agent is cut, however long it is."""

import pytest

from stepwatch.supervisor.hold.agent_messages import ANNOUNCEMENT, GOES_ON, MORE_FOLLOWS, split_text
from tests.bench import until


def long_text(lines):
    return "\n".join(f"Rule {n}: keep the tax rates as they are." for n in range(lines))


def joined(parts):
    return "".join(parts).replace(MORE_FOLLOWS + GOES_ON, "")


@pytest.mark.parametrize("text", ["", "short", "x" * 5000, "語😀" * 900, "a b\n" * 2000], ids=len)
def test_the_parts_fit_and_add_up_to_the_text(text):
    parts, rest = [], text
    while rest:
        part, rest = split_text(rest, 1000)
        parts.append(part)
    assert all(len(part.encode()) <= 1000 for part in parts)
    assert joined(parts) == text


def hold_a_call(bench):
    bench.start()
    bench.ok("pause")
    bench.send_shell("touch a")
    until(lambda: bench.json("status")["pending"])


def test_a_long_note_takes_the_place_of_the_next_calls_result(bench):
    note = long_text(1000)
    hold_a_call(bench)
    bench.ok("resume", "-m", note)
    assert ANNOUNCEMENT in bench.result()["text"]
    assert note in bench.agent_runs("touch b")["text"]
    assert bench.agent_runs("touch c")["text"] == ""
    assert [bench.has(name) for name in "abc"] == [True, False, True]


def test_a_turn_does_not_end_before_all_of_a_long_reason_is_told(bench):
    reason = long_text(2800)
    hold_a_call(bench)
    bench.ok("deny", "-m", reason)
    parts = [bench.result()["text"].removesuffix(f"\n{ANNOUNCEMENT}")]
    for _ in range(2):
        bench.ok("resume")
        bench.send(finish="Done.")
        parts.append(bench.result()["text"])
    assert reason in joined(parts)
    assert bench.finish()[0] == 0
