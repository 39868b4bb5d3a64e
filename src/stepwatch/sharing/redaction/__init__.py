"""Takes secrets out of what leaves the machine: bundles, ATIF and reports."""

from stepwatch.sharing.redaction.redactor import (
    Redaction,
    Redactor,
    redaction_lines,
    redactions_document,
)
from stepwatch.sharing.redaction.secret_files import is_secret_file, secret_files

__all__ = [
    "Redaction",
    "Redactor",
    "is_secret_file",
    "redaction_lines",
    "redactions_document",
    "secret_files",
]
