"""The line of Python that brings stepwatch into mini-swe-agent's process."""

from pathlib import Path

from stepwatch.agents.hooks import ORPHANED
from stepwatch.agents.mini.dialect import render

BOOT = Path(__file__).parent / "inside/boot.py"


def boot_call(function: str, **settings: str | Path) -> str:
    """Gives an expression that calls a function of `boot.py` with these settings.

    It is in ASCII, since Python reads a .pth file in the locale's encoding.
    """
    given = {name: str(value) for name, value in settings.items()}
    given["orphaned"] = render(ORPHANED).decode()
    return f"__import__('runpy').run_path({str(BOOT)!a})[{function!a}]({given!a})"
