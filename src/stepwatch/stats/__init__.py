"""Figures over many runs, and trials."""
