"""The panes of the main screen, but for the agent's: the steps, the diff and the checks."""
