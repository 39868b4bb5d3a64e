"""Texts that are too long for a hook reach the model of every real agent whole."""

import json

import pytest

from tests.agents.driving import (
    every_agent,
    every_agent_that_rewinds,
    gate,
    run,
    sent,
    start_held,
)
from tests.bench import until
from tests.rig import Rig, Say, Shell

pytestmark = [pytest.mark.agents, pytest.mark.timeout(300)]


def long_text(name, lines=1000):
    return "\n".join(f"{name} {n}: keep the 税率 as they are now." for n in range(lines))


def missing(rig, text):
    heard = "\n".join(map(sent, rig.model.requests))
    return sum(line not in heard for line in text.splitlines())


@every_agent
def test_a_reason_and_a_note(agent):
    reason, note = long_text("Reason"), long_text("Note")
    with Rig([gate(), *(Shell(f"touch {name}") for name in "abcd")], agent=agent) as rig:
        process, stepwatch = start_held(rig)
        until(lambda: stepwatch.json("status")["pending"])
        stepwatch.ok("deny", "-m", reason)
        until(lambda: [c["summary"] for c in stepwatch.json("status")["pending"]] == ["touch b"])
        stepwatch.ok("resume", "-m", note)
        assert process.wait(90) == 0
        assert (rig.model.heard(reason), rig.model.heard(note)) == (True, True)


@every_agent
def test_the_prompts_of_stages(agent):
    texts = [long_text("First", 1300), long_text("Second", 1300)]
    stage = '[[stage]]\nprompt = {}\n[[stage.check]]\nrun = "true {}"\n'
    contract = "".join(stage.format(json.dumps(text), n) for n, text in enumerate(texts))
    with Rig([Shell("touch a"), Say("Done.")], {"stepwatch.toml": contract}, agent=agent) as rig:
        assert run(rig)[0] == 0
        assert [missing(rig, text) for text in texts] == [0, 0]


@every_agent_that_rewinds
def test_the_note_of_a_rewind(agent):
    note = long_text("Note", 2750)  # More than a command's argument can hold beside our own words.
    with Rig([Shell("touch a"), gate()], agent=agent) as rig:
        process, stepwatch = start_held(rig, step=2)
        stepwatch.ok("rollback", 1, "--yes", "-m", note)
        assert process.wait(90) == 0
        assert missing(rig, note) == 0


@every_agent_that_rewinds
def test_a_rewind_keeps_the_note_that_came_with_its_last_step(agent):
    later = Shell("until [ -e ~/again ]; do sleep 0.05; done")
    with Rig([gate(), Shell("touch a"), later], agent=agent) as rig:
        process, stepwatch = start_held(rig)
        until(lambda: stepwatch.json("status")["pending"])
        stepwatch.ok("resume", "-m", "Mind the gap.")
        stepwatch.reaches("running", step=3)
        stepwatch.ok("pause")
        (rig.home / "again").touch()
        stepwatch.reaches("held")
        stepwatch.ok("rollback", 2, "--yes", "-m", "Once more.")
        assert process.wait(90) == 0
        request = sent(rig.model.requests[-1])
        assert [part in request for part in ("Mind the gap.", "Once more.", "~/again")] == [
            True,
            True,
            False,
        ]
