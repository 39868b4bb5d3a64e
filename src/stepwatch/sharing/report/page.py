"""Turns a report's Markdown into one HTML page, which needs no network and has no script."""

import base64
import hashlib
import re
from collections.abc import Iterable, Iterator, Sequence
from html import escape
from importlib import resources

from markdown_it import MarkdownIt
from markdown_it.token import Token

from stepwatch.model.text import counted
from stepwatch.sharing.report import words
from stepwatch.sharing.report.facts import Report
from stepwatch.sharing.report.markdown import FOR_A_PAGE, MarkdownWriter
from stepwatch.sharing.report.svg_chart import svg_chart

OPENING = '<!doctype html>\n<meta charset="utf-8">\n<meta name="generator" content="stepwatch">\n'
_SYNTAX = "heading", "list", "table", "blockquote", "fence", "backticks", "emphasis"
"""All that a report uses. With no rule for HTML, links or images, no text can become one."""
_LINE_CLASSES = {"+": "add", "-": "del", "@": "hunk"}
_HUNK = re.compile(r"@@ -(\d{1,9}),\d+ \+(\d{1,9}),")


def render(report: Report) -> str:
    """Writes the whole page. Its policy lets the browser use its own style, and nothing else."""
    css = resources.files(__package__).joinpath("page.css").read_text(encoding="utf-8")
    digest = base64.b64encode(hashlib.sha256(css.encode()).digest()).decode()
    policy = f"default-src 'none'; style-src 'sha256-{digest}'; base-uri 'none'; form-action 'none'"
    trust = "trusted" if report.is_trusted else ""
    return (
        f'{OPENING}<meta http-equiv="Content-Security-Policy" content="{policy}">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        f"<title>{escape(report.title)} · stepwatch</title>\n<style>{css}</style>\n"
        f'<main class="{trust}" lang="en">\n{"".join(_body(report))}</main>\n'
    )


def _body(report: Report) -> Iterator[str]:
    """Yields the Markdown's sections as HTML, with a drawn chart and a list of all steps."""
    writer = MarkdownWriter(report, FOR_A_PAGE)
    yield f'<header class="{_tone(report)}">\n{to_html(writer.head())}</header>\n'
    yield to_html(writer.task())
    chart = svg_chart(report)
    if chart:
        yield f"<h2>{words.chart_title(report)}</h2>\n{chart}\n"
    yield to_html(writer.evidence())
    if report.steps:
        yield f"<h2>Every step</h2>\n<details><summary>{counted(len(report.steps), 'step')}"
        yield f"</summary>\n{to_html([writer.every_step()])}</details>\n"
    started = [f"Started on {report.started[:10]}."] if report.started else []
    yield f"<footer>\n{to_html([*started, *writer.footer()])}</footer>\n"


def _tone(report: Report) -> str:
    """Returns the class that gives the head of the page its colour."""
    if report.green:
        return "good"
    if report.is_red:
        return "bad"
    return "open" if report.is_trusted else "unknown"


def to_html(blocks: Iterable[str]) -> str:
    """Renders blocks of a report's Markdown."""
    parser = MarkdownIt("zero", {"highlight": _highlight}).enable(_SYNTAX)
    tokens = parser.parse("\n\n".join(blocks))
    _raise_headings(tokens)
    return str(parser.renderer.render(tokens, parser.options, {}))


def _raise_headings(tokens: Sequence[Token]) -> None:
    """Makes each heading one level higher. In a pull request they leave room for its title."""
    for token in tokens:
        if token.type in ("heading_open", "heading_close"):
            token.tag = f"h{int(token.tag[1]) - 1}"


def _highlight(text: str, language: str, _attributes: str) -> str:
    """Returns a diff as coloured and numbered lines. For "" the parser escapes the text itself."""
    if language != "diff":
        return ""
    spans = []
    for number, line in _numbered(text.removesuffix("\n").split("\n")):
        style = _LINE_CLASSES.get(line[:1], "")
        spans.append(f'<span class="{style}" data-n="{number or ""}">{escape(line)}\n</span>')
    return "".join(spans)


def _numbered(lines: Iterable[str]) -> Iterator[tuple[int, str]]:
    """Yields a diff's lines with their numbers: in the old file if removed, else in the new one."""
    old = new = 0
    for line in lines:
        hunk = _HUNK.match(line)
        if hunk:
            old, new = map(int, hunk.groups())
        if line.startswith("-"):
            yield old, line
            old += 1
        elif line.startswith("+"):
            yield new, line
            new += 1
        elif line.startswith(" "):
            yield new, line
            old, new = old + 1, new + 1
        else:
            yield 0, line
