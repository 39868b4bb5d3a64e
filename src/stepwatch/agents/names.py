"""The list of agents. It imports nothing, so that a help text or a hint can name one for free."""

AGENT_NAMES = (
    "claude",
    "codex",
    "gemini",
    "opencode",
    "mini",
    "aider",
)
"""Each is an agent's command, and a folder here whose `agent.py` has its class as `AGENT`."""

EXAMPLE_AGENT = AGENT_NAMES[0]
