"""The folders that ship with stepwatch: inside the package once installed, else in the checkout."""

from pathlib import Path


def shipped(name: str) -> Path:
    """Gives the path of one such folder."""
    package = Path(__file__).parent
    installed = package / "data" / name
    return installed if installed.is_dir() else package.parents[1] / name
