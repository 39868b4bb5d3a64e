"""The process that owns a run, and the way that clients talk to it."""
