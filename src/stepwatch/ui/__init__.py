"""The terminal UI: a client of the supervisor."""
