"""One task, run several times, each time in a copy of its own."""
