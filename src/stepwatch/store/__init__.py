"""The journal and the checkpoints, kept outside the work tree."""
