"""`stepwatch report` writes up a run, as Markdown or as one HTML page."""

import sys
from dataclasses import dataclass
from pathlib import Path

import msgspec

from stepwatch.cli.current_project import this_project
from stepwatch.cli.latest_run import latest_run_to_share
from stepwatch.cli.output import print_json, say
from stepwatch.cli.output_file import (
    SharingFlags,
    add_sharing_flags,
    is_stream,
    open_output,
    output_path,
)
from stepwatch.cli.parser import CommandParser
from stepwatch.errors import StepwatchError
from stepwatch.runs.recordings import open_source
from stepwatch.sharing.redaction import Redactor, redaction_lines, redactions_document
from stepwatch.sharing.report import RENDERERS, build_report, is_own_report


@dataclass(frozen=True)
class ReportArguments(SharingFlags):
    json: bool
    format: str | None


def add_arguments(parser: CommandParser) -> None:
    parser.add_json_flag()
    text = "default: html if FILE ends in .html or .htm, else markdown"
    parser.add_argument("--format", choices=("markdown", "html"), help=text)
    add_sharing_flags(parser, output_help="default: standard output", needs_output=False)
    parser.set_body(run, ReportArguments)


def run(args: ReportArguments) -> int:
    path = output_path(args.output)
    format = args.format or _format_for(path)
    changed: int | None = 0
    if args.source:
        recording = open_source(args.source)
    else:
        recording, changed = latest_run_to_share(this_project(), "report")
    redactor = Redactor.off() if args.no_redact else Redactor.for_recording(recording)
    report = build_report(recording, redactor, changed_since=changed)
    data = RENDERERS[format](report).encode(errors="replace")
    if path or not args.json:
        with open_output(
            path, may_replace=lambda existing: args.force or is_own_report(existing)
        ) as file:
            file.write(data)
    if args.json:
        redacted = redactions_document(report.redacted or ())
        where = {"file": str(path) if path else None, "format": format, "redacted": redacted}
        print_json(msgspec.to_builtins(report) | where)
        return 0
    lines = ["secrets were left in"] if args.no_redact else redaction_lines(report.redacted or ())
    if not is_stream(path):
        say("\n".join([f"wrote {path}: {report.title[0].lower()}{report.title[1:]}", *lines]))
    elif report.redacted != ():
        say("\n".join(lines), None, sys.stderr)
    return 0


def _format_for(path: Path | None) -> str:
    """Gives the format that a file's name asks for."""
    suffix = path.suffix.lower() if path else ""
    if suffix == ".json":
        hint = "--json prints a report's facts, and `stepwatch export` writes ATIF"
        raise StepwatchError("a report is Markdown or HTML, and no JSON", hint)
    return "html" if suffix in (".html", ".htm") else "markdown"
