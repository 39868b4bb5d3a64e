"""The files that tests and failures are compared with."""
