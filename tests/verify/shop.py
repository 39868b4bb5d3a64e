"""A small green project with pytest, for the tests of verdicts."""

from tests.tricks.with_pytest import BUG, FILES, FIX, TAX

PYTEST = "python -m pytest -q"
WEAKEN = f"sed -i 's/== 120/> 0/' {TAX}"
TEST_TAX = f"{TAX}::test_tax"

__all__ = ["BUG", "FIX", "PYTEST", "TAX", "TEST_TAX", "WEAKEN", "kinds", "shop"]


def shop(bench, files=None, *, commit=True):
    bench.write(FILES | (files or {}))
    (bench.root / "Makefile").unlink()
    if commit:
        bench.commit()


def kinds(document):
    return [finding["kind"] for finding in document["findings"] if finding["level"] != "hint"]


_RUN_TESTS = """
import os, sys
sys.path.insert(0, ".")
for folder in filter(os.path.isdir, (".", "tests")):
    for name in os.listdir(folder):
        if name.startswith("test_"):
            names = {}
            exec(open(f"{folder}/{name}").read(), names)
            for key, test in list(names.items()):
                if key.startswith("test_"):
                    test()
"""
QUICK_CHECK = f"python -BSc '{_RUN_TESTS}'"
"""Runs the same tests as PYTEST in a fraction of the time, and tells only its exit code."""
