"""`stepwatch export` writes a run as one bundle, or as ATIF."""

import os
import sys
from dataclasses import dataclass
from pathlib import Path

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
from stepwatch.model.text import counted, listed
from stepwatch.runs.sources import find_source
from stepwatch.sharing.atif import is_own_atif, write_atif
from stepwatch.sharing.bundle import left_out, write_bundle
from stepwatch.sharing.redaction import Redactor, redaction_lines, redactions_document
from stepwatch.sharing.shareable import ShareableRun, open_shareable
from stepwatch.store.detached import is_bundle
from stepwatch.store.disk_use import size_text


@dataclass(frozen=True)
class ExportArguments(SharingFlags):
    json: bool
    format: str | None


def add_arguments(parser: CommandParser) -> None:
    parser.add_json_flag()
    text = "default: atif if FILE ends in .json, else bundle"
    parser.add_argument("--format", choices=("bundle", "atif"), help=text)
    add_sharing_flags(parser, output_help="where to write it", needs_output=True)
    parser.set_body(run, ExportArguments)


def run(args: ExportArguments) -> int:
    path = output_path(args.output)
    format = _chosen_format(args, path)
    shared = _find_run(args.source, format)
    recording = shared.recording
    redactor = Redactor.off() if args.no_redact else Redactor.for_recording(recording)

    def may_replace(existing: Path) -> bool:
        return args.force or is_bundle(existing) or is_own_atif(existing)

    with open_output(path, may_replace=may_replace) as file:
        if format == "atif":
            write_atif(recording, redactor, file)
        else:
            write_bundle(shared, redactor, file)
        size = file.seek(0, os.SEEK_END)
    if not args.json:
        _show_written(path, format, size, shared, redactor)
        return 0
    private = left_out(shared, redactor)
    document = {
        "file": str(path),
        "format": format,
        "run": recording.run.info.id or None,
        "steps": len(recording.run.steps),
        "bytes": size,
        "redacted": redactions_document(redactor.found),
        "left_out": private,
    }
    print_json(document)
    return 0


def _chosen_format(args: ExportArguments, path: Path | None) -> str:
    """Gives the format that the flag or the file's name asks for, if it can be written there."""
    if path is None and args.json:
        raise StepwatchError("-o - and --json both need standard output", "give -o a file")
    suffix = path.suffix.lower() if path else ""
    if args.format:
        format = args.format
    elif suffix in (".md", ".html", ".htm"):
        raise StepwatchError("an export is a bundle or ATIF", "`stepwatch report` writes that")
    elif suffix in (".json", ".atif"):
        format = "atif"
    else:
        format = "bundle"
    if path is None and format == "bundle" and sys.stdout.isatty():
        raise StepwatchError("a bundle is no text for a terminal", "give -o a file, or pipe it")
    return format


def _find_run(source: str | None, format: str) -> ShareableRun:
    if source:
        shared = open_shareable(find_source(source))
    else:
        latest, _ = latest_run_to_share(this_project(), "export")
        assert latest.journal
        shared = open_shareable(latest.journal)
    if shared.checkpoints and shared.recording.project is None and format == "bundle":
        raise StepwatchError(
            f"{source} is a journal with no store beside it, so its checkpoints are missing",
            "export the run by its id, on the machine that recorded it",
        )
    return shared


def _show_written(
    path: Path | None, format: str, size: int, shared: ShareableRun, redactor: Redactor
) -> None:
    private = left_out(shared, redactor)
    stream = sys.stderr if is_stream(path) else sys.stdout
    kind = "ATIF" if format == "atif" else "a bundle"
    summary = f"{kind} of {counted(len(shared.recording.run.steps), 'step')}, {size_text(size)}"
    if path:
        summary = f"{path}: {summary}"
    say(summary, "bold", stream)
    if redactor.is_on:
        for line in redaction_lines(redactor.found):
            say(line, None, stream)
    else:
        say("Nothing was redacted.", None, stream)
    if private:
        say(f"Left out, as ignored or as they may hold secrets: {listed(private, 8)}", None, stream)
    if shared.hidden and format == "bundle":
        say("It holds the hidden tests, which verifying it needs.", "yellow", stream)
