"""Events, and the run that they fold into. Nothing here does I/O."""
