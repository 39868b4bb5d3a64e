"""How a room comes to hold a checkpoint, the installed dependencies and a git history."""
