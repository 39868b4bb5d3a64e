"""Text and diffs as lines for the screen, and the widgets that scroll through them."""
