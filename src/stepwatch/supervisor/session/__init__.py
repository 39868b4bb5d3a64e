"""Follows what the agent writes about itself, and an agent that fires no hooks."""
