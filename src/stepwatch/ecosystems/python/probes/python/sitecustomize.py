"""Loaded by every Python that a check starts.

The files in this folder run in the project's Python, which may be an old one, and they import
nothing of stepwatch's.
"""

import importlib.machinery
import os
import sys

importlib.import_module("stepwatch_probes")


def _load_the_hidden_one() -> None:
    """This file stands in front of any `sitecustomize` that the machine or the project has."""
    # A plain copy has two of this folder on its path, and they would load each other for ever.
    others = [e for e in sys.path if not os.path.isdir(os.path.join(e, "stepwatch_probes"))]
    spec = importlib.machinery.PathFinder.find_spec("sitecustomize", others)
    if spec and spec.loader:
        from importlib.util import module_from_spec  # It loads much that a bare Python lacks.

        spec.loader.exec_module(module_from_spec(spec))


_load_the_hidden_one()
