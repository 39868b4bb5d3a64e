"""Finds a project's checks, runs them on a clean copy, and says what that is worth.

A verdict takes three steps: `gather` runs things, `decide` chooses the verdict, and `explain` names
the changes behind it. `verification.py` joins them.
"""
