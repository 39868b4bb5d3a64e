"""The variables with which stepwatch runs against the stand-in for macOS."""

import os
import sys
from pathlib import Path

STAND_IN = Path(__file__).with_name("stand_in")


def macos_variables(env):
    """Gives none on a Mac, which needs no stand-in."""
    if sys.platform == "darwin":
        return {}
    return {"PYTHONPATH": str(STAND_IN), "PATH": f"{STAND_IN}{os.pathsep}{env['PATH']}"}
