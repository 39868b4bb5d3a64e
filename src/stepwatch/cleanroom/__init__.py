"""Prepares a clean copy of a checkpoint, and runs a command in it."""
