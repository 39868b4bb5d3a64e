"""What every session format offers."""

from collections.abc import Iterator
from pathlib import Path
from typing import Protocol

from stepwatch.model.events import Event


class Reader(Protocol):
    format: str
    path: Path
    cwd: str | None
    """The folder that the session was recorded in, once a poll has seen it."""

    def poll(self, *, final: bool = False) -> Iterator[Event]:
        """The events that are new since the last poll.

        `final` says that the file is complete. A last line with no newline is then taken if it
        parses, and ignored, uncounted, if it is cut off. What was held back is let go.
        """
        ...
