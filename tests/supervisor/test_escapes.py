"""Which leftover process is an agent, and what the user is told about one."""

import pytest

from stepwatch.model import events as ev
from stepwatch.model.run import Run
from stepwatch.supervisor.process.escapes import hint_for_escape, is_agent_itself


@pytest.mark.parametrize(
    ("line", "has_children", "is_agent"),
    [
        ("claude -p fix", True, True),
        ("node --no-warnings /usr/bin/gemini -p fix", True, True),
        ("python3 -X utf8 -m aider", False, True),
        ("npx -y @openai/codex exec fix", False, True),
        ("python -m http.server 0 -d /logs/claude", False, False),
        ("node /usr/bin/serve /logs/codex", False, False),
        ("timeout 600 tail -f /logs/claude", True, False),
    ],
)
def test_only_the_agents_own_process_counts(line, has_children, is_agent):
    assert is_agent_itself(line.split(), has_children=has_children) == is_agent


@pytest.mark.parametrize(
    ("said", "hint"),
    [
        ("Codex works on by itself, as 12", "make the wrapper wait"),
        ("Claude Code works on in its background service, as session a", "stop that session"),
        ("its hooks are silent", "None"),
    ],
)
def test_the_hint_fits_the_way_that_control_was_lost(said, hint):
    run = Run.of([ev.ControlLost(1.0, f"not in control: {said}")])
    assert str(hint_for_escape(run)).startswith(hint)
