"""The command line: one file for each command in `commands`, and here what they share."""
