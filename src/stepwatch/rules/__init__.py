"""Pure functions of a run that notice things about it."""
