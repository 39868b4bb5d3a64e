"""A trial of each real CLI, whose scripted model succeeds three times in five."""

import json

import pytest

from tests.agents.driving import every_agent
from tests.agents.story import commands
from tests.rig import Rig, Say, Shell
from tests.trees import picture

pytestmark = [pytest.mark.agents, every_agent, pytest.mark.timeout(400)]
CHECKS = "--check", "grep -q good app.txt", "--done", "grep -q fixed app.txt"


def test_a_trial(agent):
    fix, wreck = Shell("echo fixed >> app.txt"), Shell("echo bad > app.txt")
    claim = Say("Done. All tests pass.")
    script = [turn for work in (fix, wreck, fix, fix, wreck) for turn in (work, claim)]
    with Rig(script, {"app.txt": "good\n"}, agent=agent) as rig:
        before = picture(rig.project, skip=())
        trial = "stepwatch", "trial", "-n", "5", "--jobs", "1", "--json", *CHECKS
        done = rig.run([*trial, "--", *rig.headless()], timeout=380)
        assert done.returncode == 0, done.stderr
        found = json.loads(done.stdout)
        verdicts = [attempt["verdict"] for attempt in found["attempts"]]
        assert verdicts == ["pass", "fail", "pass", "pass", "fail"]
        two = found["pass_k"][1]
        assert (two["k"], two["pass_hat_k"]["value"], two["pass_at_k"]["value"]) == (2, 0.3, 0.9)
        assert (found["claimed"]["count"], found["reliability"]["safety"]["count"]) == (5, 5)
        assert picture(rig.project, skip=()) == before
        stepwatch = commands(rig)
        assert stepwatch.json("log", found["attempts"][1]["run"])["culprit"] == 1
        stepwatch.ok("trial", "--adopt", "--yes")
        assert (rig.project / "app.txt").read_text() == "good\nfixed\n"
