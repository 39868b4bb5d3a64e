"""The colours: a theme, its files, and the choice among them."""
