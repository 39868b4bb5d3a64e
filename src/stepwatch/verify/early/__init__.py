"""Finds a red in seconds, by running the likely failures first."""
