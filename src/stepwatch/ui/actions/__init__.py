"""What the keys do: one file for each group of the help, with one `@action` for each key."""
