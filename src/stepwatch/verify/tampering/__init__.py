"""Telling tests and their set-up from source, putting them back, and naming what changed them."""
