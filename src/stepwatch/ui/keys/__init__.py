"""Keys: their names, the user's keymap, and clicks that stand for them."""
