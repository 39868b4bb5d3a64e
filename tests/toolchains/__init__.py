"""The real test runners that are not Python's. `make runners` installs what is missing.

Each module here offers `install()`, and `equip(root)`, which makes a project ready for its runner
and gives the variables that it needs, or None if the runner is not installed.
"""

import importlib
import os
from pathlib import Path

import pytest

FOLDER = Path(os.environ.get("RUNNERS") or Path(__file__).parents[2] / ".runners").absolute()
HOME = Path.home()
"""The real one, where a toolchain may live. Tests run with another."""


def equip(name, root):
    """In CI a missing runner fails the test. Elsewhere it skips it, by name."""
    env = importlib.import_module(f"{__name__}.{name}").equip(root)
    if env is None:
        assert not os.environ.get("CI"), f"{name} is not installed"
        pytest.skip(f"needs {name}: `make runners` installs it")
    return env
