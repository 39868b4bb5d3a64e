"""The agent's processes and its terminal."""
