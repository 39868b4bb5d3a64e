"""`stepwatch export`"""

import os
import sys
from argparse import Namespace
from pathlib import Path

from stepwatch.cli.current_project import this_project
from stepwatch.cli.latest_run import latest_work
from stepwatch.cli.output import print_json, say
from stepwatch.cli.output_file import is_stream, output_path, saving
from stepwatch.errors import StepwatchError
from stepwatch.model.text import counted, listed
from stepwatch.runs.sources import find_source
from stepwatch.sharing.atif import is_ours, write_atif
from stepwatch.sharing.export import left_out, write_bundle
from stepwatch.sharing.redaction import Redactor, redaction_lines, redactions_document
from stepwatch.sharing.shareable import shareable
from stepwatch.store.detached import is_bundle
from stepwatch.store.usage import size_text


def main(args: Namespace) -> int:
    path = output_path(args.output)
    suffix = path.suffix.lower() if path else ""
    if path is None and args.json:
        raise StepwatchError("-o - and --json both need standard output", "give -o a file")
    if suffix in (".md", ".html", ".htm") and not args.format:
        raise StepwatchError("an export is a bundle or ATIF", "`stepwatch report` writes that")
    form = args.format or ("atif" if suffix in (".json", ".atif") else "bundle")
    if path is None and form == "bundle" and sys.stdout.isatty():
        raise StepwatchError("a bundle is no text for a terminal", "give -o a file, or pipe it")
    latest = None if args.source else latest_work(this_project(), "export")[0]
    source = latest.journal if latest else find_source(args.source)
    assert source
    shared = shareable(source)
    recording = shared.recording
    if shared.checkpoints and recording.project is None and form == "bundle":
        raise StepwatchError(
            f"{args.source} is a journal with no store beside it, so its checkpoints are missing",
            "export the run by its id, on the machine that recorded it",
        )
    redactor = Redactor.off() if args.no_redact else Redactor.for_recording(recording)

    def may_replace(there: Path) -> bool:
        return bool(args.force) or is_bundle(there) or is_ours(there)

    with saving(path, may_replace=may_replace) as file:
        if form == "atif":
            write_atif(recording, redactor, file)
        else:
            write_bundle(shared, redactor, file)
        size = file.seek(0, os.SEEK_END)
    private = left_out(shared, redactor)
    document = {
        "file": str(path),
        "format": form,
        "run": recording.run.info.id or None,
        "steps": len(recording.run.steps),
        "bytes": size,
        "redacted": redactions_document(redactor.found),
        "left_out": private,
    }
    if args.json:
        print_json(document)
        return 0
    stream = sys.stderr if is_stream(path) else sys.stdout
    what, steps = "ATIF" if form == "atif" else "a bundle", len(recording.run.steps)
    words = f"{what} of {counted(steps, 'step')}, {size_text(size)}"
    say(f"{path}: {words}" if path else words, "bold", stream)
    for line in redaction_lines(redactor.found) if redactor.is_on else ["Nothing was redacted."]:
        say(line, None, stream)
    if private:
        say(f"Left out, as ignored or as they may hold secrets: {listed(private, 8)}", None, stream)
    if shared.hidden and form == "bundle":
        say("It holds the hidden tests, which verifying it needs.", "yellow", stream)
    return 0
