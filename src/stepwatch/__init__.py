"""Supervise a coding agent. The command line is the interface: no Python name is offered."""

__version__ = "0.1.0"
