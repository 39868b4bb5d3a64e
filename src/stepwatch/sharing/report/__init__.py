"""A run written up for people: one set of facts, as Markdown or as one HTML page."""

from pathlib import Path

from stepwatch.sharing.report import markdown, page
from stepwatch.sharing.report.facts import Report
from stepwatch.sharing.report.gather import gather

__all__ = ["RENDERERS", "Report", "gather", "is_ours"]

RENDERERS = {"markdown": markdown.render, "html": page.render}


def is_ours(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            head = file.read(200).decode(errors="replace")
    except OSError:
        return False
    return head.startswith((markdown.OPENING, page.OPENING))
