"""The statistics as lines of text, for the terminal and for the screen alike."""
