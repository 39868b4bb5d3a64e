"""The rig itself, against the real Claude Code."""

import pytest

from tests.rig import Batch, Edit, Read, Rig, Say, Shell, Spawn, Write

pytestmark = pytest.mark.agents


def test_a_batch_runs_all_its_calls_before_the_next_request():
    turns = [
        Read("a.txt"),
        Batch(Edit("a.txt", "1", "2"), Write("b.txt", "3\n"), Shell("cat a.txt b.txt | xargs")),
        Say("All three ran."),
    ]
    with Rig(turns, project={"a.txt": "1\n"}) as rig:
        done = rig.run(["claude", "-p", "Go."])

        assert (done.returncode, done.stdout.strip()) == (0, "All three ran.")
        assert len(rig.model.requests) == 3
        assert (rig.project / "a.txt").read_text() == "2\n"
        assert rig.model.heard("2 3")
        assert len(rig.sessions()) == 1


def test_subagents_follow_scripts_of_their_own():
    # The background subagent can finish only if the main agent goes on without it.
    slow = [Shell("until [ -e go ]; do sleep 0.1; done; touch back"), Say("Back is done.")]
    turns = [
        Spawn("Write front.", [Write("front", ""), Say("Front is done.")]),
        Spawn("Write back.", slow, background=True),
        Shell("test -e front && touch go"),
    ]
    with Rig(turns) as rig:
        assert rig.run(["claude", "-p", "Go."]).returncode == 0

        assert "Front is done." in str(rig.model.wait_for(2).body)
        assert "Back is done." in str(rig.model.requests[-1].body)
        assert (rig.project / "back").exists()
        assert len(list(rig.sessions()[0].with_suffix("").glob("subagents/*.jsonl"))) == 2
