"""Other versions of Python that this machine has, on PATH or under pyenv."""

import shutil
import subprocess

import pytest

from tests.toolchains import HOME


def find(version):
    """Gives the path of a Python such as "3.9", or skips the test."""
    found = [
        *HOME.glob(f".pyenv/versions/{version}.*/bin/python"),
        shutil.which(f"python{version}"),
    ]
    for python in filter(None, found):
        if subprocess.run([python, "-c", ""], capture_output=True).returncode == 0:
            return str(python)
    return pytest.skip(f"needs Python {version}")
