"""Writes a run up for people: one set of facts, as Markdown, and that as one HTML page."""

from pathlib import Path

from stepwatch.sharing.report import markdown, page
from stepwatch.sharing.report.build import build_report
from stepwatch.sharing.report.facts import Report

__all__ = ["RENDERERS", "Report", "build_report", "is_own_report"]

RENDERERS = {"markdown": markdown.render, "html": page.render}


def is_own_report(path: Path) -> bool:
    """Whether a file is a report that stepwatch wrote, which a new one may replace."""
    try:
        with path.open("rb") as file:
            head = file.read(200).decode(errors="replace")
    except OSError:
        return False
    return head.startswith((markdown.OPENING, page.OPENING))
