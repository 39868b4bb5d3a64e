"""Python: pytest, unittest and Django's runner, and the environments that they run in."""
