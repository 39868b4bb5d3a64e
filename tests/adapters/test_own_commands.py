import pytest

from stepwatch.agents.registry import agent_named


@pytest.mark.parametrize(
    ("command", "place"),
    [
        ("python -m stepwatch hooks remove mini", 0),
        ("/venv/bin/python /venv/bin/stepwatch hooks install mini", 0),
        ("uv run --project ../stepwatch mini", 5),
        ("env -C ../stepwatch mini", 4),
        ("python /venv/bin/mini", 2),
    ],
)
def test_a_command_of_stepwatch_that_names_an_agent_is_not_that_agent(command, place):
    assert agent_named("mini").flags_start(command.split()) == place
