"""Imports a module late, and quickly."""

import gc
import importlib
from types import ModuleType


def load(module: str) -> ModuleType:
    """Imports a module without garbage collection, since all that an import makes is kept."""
    gc.disable()
    try:
        return importlib.import_module(module)
    finally:
        gc.freeze()
        gc.enable()
