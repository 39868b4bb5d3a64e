"""The pane that shows the agent's own terminal UI."""
