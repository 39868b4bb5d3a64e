"""Prints the things that several commands show."""
