"""What the statistics need of each run, and where runs are found."""
