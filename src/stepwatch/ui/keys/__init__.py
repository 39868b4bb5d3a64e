"""Keys: their names, the user's keymap, and the manual's page that lists them."""
