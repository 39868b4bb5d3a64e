"""Follows the session that the agent writes, and fills the run in from it."""
