"""Where a contract comes from: the command line, `stepwatch.toml`, the user, and detection."""
