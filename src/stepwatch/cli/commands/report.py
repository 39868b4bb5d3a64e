"""`stepwatch report`"""

import sys
from argparse import Namespace

import msgspec

from stepwatch.cli.current_project import this_project
from stepwatch.cli.latest_run import latest_work
from stepwatch.cli.output import print_json, say
from stepwatch.cli.output_file import is_stream, output_path, saving
from stepwatch.errors import StepwatchError
from stepwatch.runs.history import open_source
from stepwatch.sharing.redaction import Redactor, redaction_lines, redactions_document
from stepwatch.sharing.report import RENDERERS, gather, is_ours


def main(args: Namespace) -> int:
    path = output_path(args.output)
    is_page = path is not None and path.suffix.lower() in (".html", ".htm")
    format = args.format or ("html" if is_page else "markdown")
    if path and path.suffix.lower() == ".json" and not args.format:
        hint = "--json prints a report's facts, and `stepwatch export` writes ATIF"
        raise StepwatchError("a report is Markdown or HTML, and no JSON", hint)
    recording, changed = (
        (open_source(args.source), 0) if args.source else latest_work(this_project(), "report")
    )
    redactor = Redactor.off() if args.no_redact else Redactor.for_recording(recording)
    report = gather(recording, redactor, changed_since=changed)
    data = RENDERERS[format](report).encode(errors="replace")
    if path or not args.json:
        with saving(path, may_replace=lambda there: args.force or is_ours(there)) as file:
            file.write(data)
    if args.json:
        redacted = redactions_document(report.redacted or ())
        where = {"file": str(path) if path else None, "format": format, "redacted": redacted}
        print_json(msgspec.to_builtins(report) | where)
        return 0
    lines = ["secrets were left in"] if args.no_redact else redaction_lines(report.redacted or ())
    if not is_stream(path):
        say("\n".join([f"wrote {path}: {report.title[0].lower()}{report.title[1:]}", *lines]))
        return 0
    if report.redacted != ():
        say("\n".join(lines), None, sys.stderr)
    return 0
