"""Finds how far the tests bear on a change: which lines count, and what ran them."""
