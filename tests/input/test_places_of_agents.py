"""Each real agent in a project and a home with odd names, which its hooks and sessions carry."""

import json

import pytest

from stepwatch.agents.registry import agent_named
from tests.agents.driving import every_agent, files, gate, sent, start_held
from tests.rig import Rig, Say, Shell

pytestmark = [pytest.mark.agents, every_agent, pytest.mark.timeout(300)]


def test_it_is_held_and_taken_back(agent):
    script = [Shell("touch früh"), Shell("touch spät"), gate(), Say("Terminé.")]
    with Rig(script, agent=agent, place="hôme 家/mon café 公共's") as rig:
        process, stepwatch = start_held(rig, step=3, check="test -f früh", LC_ALL="C")
        asked = len(rig.model.requests)
        stepwatch.ok("rollback", 1, "--yes", "-m", "Réessaie.")
        assert process.wait(120) == 0
        assert files(rig) == {"früh"}
        assert json.loads(process.stdout.read())["steps"][0]["files"] == ["früh"]
        if agent_named(rig.agent.name).conversation:
            request = sent(rig.model.requests[asked:][-1])
            assert ("Réessaie." in request, "touch sp" in request) == (True, False)
