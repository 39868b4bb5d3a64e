"""Figures over many runs. Each comes with its count and its 95% interval, or not at all."""
