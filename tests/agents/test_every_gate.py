"""The built-in gates stop a real agent's call, whatever its own permission settings say."""

import pytest

from tests.agents.driving import run
from tests.rig import Rig, Shell, Tool

pytestmark = pytest.mark.agents


@pytest.mark.parametrize("agent", ["claude", "codex", "opencode"])
def test_a_gate_steps_in_even_where_the_agent_would_ask(agent):
    with Rig([Shell("ls && touch ../made")], permissions="ask", agent=agent) as rig:
        run(rig)
        assert rig.model.heard("~/made, outside the project")
        assert not (rig.home / "made").exists()


def test_the_monitor_tool_of_claude_code_meets_the_gates():
    arguments = {"command": "touch ../made", "description": "Watch", "timeout_ms": 5000}
    with Rig([Tool("Monitor", arguments)]) as rig:
        run(rig)
        assert rig.model.heard("~/made, outside the project")
        assert not (rig.home / "made").exists()
