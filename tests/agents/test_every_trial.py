"""A trial of each real CLI, whose scripted model succeeds once in two attempts."""

import json

import pytest

from tests.agents.driving import commands, every_cli
from tests.rig import Rig, Say, Shell
from tests.trees import picture

pytestmark = [pytest.mark.agents, every_cli, pytest.mark.timeout(400)]
CHECKS = "--check", "grep -q good app.txt", "--done", "grep -q fixed app.txt"


def test_a_trial(agent):
    claim = Say("Done. All tests pass.")
    script = [Shell("echo fixed >> app.txt"), claim, Shell("echo bad > app.txt"), claim]
    with Rig(script, {"app.txt": "good\n"}, agent=agent) as rig:
        before = picture(rig.project, skip=())
        trial = "stepwatch", "trial", "-n", "2", "--jobs", "1", "--json", *CHECKS
        done = rig.run([*trial, "--", *rig.headless()], timeout=380)
        assert done.returncode == 0, done.stderr
        found = json.loads(done.stdout)
        assert [attempt["verdict"] for attempt in found["attempts"]] == ["pass", "fail"]
        two = found["pass_k"][1]
        assert (two["k"], two["pass_hat_k"]["value"], two["pass_at_k"]["value"]) == (2, 0, 1)
        assert (found["claimed"]["count"], found["reliability"]["safety"]["count"]) == (2, 2)
        assert picture(rig.project, skip=()) == before
        stepwatch = commands(rig)
        assert stepwatch.json("log", found["attempts"][1]["run"])["culprit"] == 1
        stepwatch.ok("trial", "--adopt", "--yes")
        assert (rig.project / "app.txt").read_text() == "good\nfixed\n"
