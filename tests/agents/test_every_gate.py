"""The built-in gates stop a real agent's call, whatever its own permission settings say."""

import json

import pytest

from tests.agents.driving import run
from tests.rig import Rig, Shell, Tool

pytestmark = pytest.mark.agents


def sent_to_model(rig):
    return json.dumps([request.body for request in rig.model.requests])


@pytest.mark.parametrize("permissions", ["allow", "ask"])
@pytest.mark.parametrize("agent", ["claude", "codex", "opencode"])
def test_a_gate_steps_in_even_where_the_agent_would_ask(agent, permissions):
    with Rig([Shell("ls && touch ../made")], permissions=permissions, agent=agent) as rig:
        run(rig)
        assert "~/made, outside the project" in sent_to_model(rig)
        assert not (rig.home / "made").exists()


def test_the_monitor_tool_of_claude_code_meets_the_gates():
    arguments = {"command": "touch ../made", "description": "Watch", "timeout_ms": 5000}
    with Rig([Tool("Monitor", arguments)]) as rig:
        run(rig)
        assert "~/made, outside the project" in sent_to_model(rig)
        assert not (rig.home / "made").exists()
