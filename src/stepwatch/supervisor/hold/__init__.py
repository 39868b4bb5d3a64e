"""Answers the agent's hooks: who may go on, and what the model is told."""
