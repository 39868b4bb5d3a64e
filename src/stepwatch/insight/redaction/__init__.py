"""Takes secrets out of what leaves the machine: bundles, ATIF and reports."""

from stepwatch.insight.redaction.listing import Redaction, redaction_lines, redactions_document
from stepwatch.insight.redaction.redactor import Redactor

__all__ = ["Redaction", "Redactor", "redaction_lines", "redactions_document"]
