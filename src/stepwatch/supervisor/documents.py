"""The JSON that commands print. Fields may be added; none may change."""

from typing import Any

from stepwatch.model.bisection import Culprit
from stepwatch.model.calls import Call, Outcome
from stepwatch.model.checkpoints import Author, Preview
from stepwatch.model.diffs import FileDiff
from stepwatch.model.findings import Finding
from stepwatch.model.rows import Kind, Step
from stepwatch.model.run import Run
from stepwatch.model.verdicts import Verification
from stepwatch.rules.claims import claim
from stepwatch.rules.culprit import culprit
from stepwatch.rules.findings import findings

Document = dict[str, Any]


def _call(call: Call) -> Document:
    return {"agent": call.agent, "tool": call.tool, "action": call.action, "summary": call.summary}


def status_document(run: Run) -> Document:
    status = run.status
    return {
        "state": status.state,
        "step": len(run.steps),
        "reason": status.reason,
        "run": run.info.id,
        "agent": run.info.agent,
        "in_control": status.in_control,
        "pending": [_call(call) | {"input": call.input} for call in status.pending],
        "background": status.background,
        "verdict": run.verdict,
    }


def finding_document(finding: Finding) -> Document:
    return {
        "kind": finding.kind,
        "level": finding.level,
        "step": finding.step,
        "message": finding.message,
        "path": finding.path or None,
        "line": finding.line or None,
        "lines": finding.lines,
    }


def culprit_fields(run: Run, found: Culprit | None) -> Document:
    """`culprit` is only ever a step of the agent's."""
    if found is None or found.author != Author.STEP:
        return {"culprit": None, "culprit_by": found.author if found else None}
    return {"culprit": found.step, "culprit_by": run.steps[found.step - 1].call.agent}


def log_document(run: Run) -> Document:
    verification = run.ledger.judged(run.checkpoint)
    claims = [claim(run, turn) for turn in run.turns]
    return {
        "format": run.info.format,
        "run": run.info.id or None,
        "label": run.info.label or None,
        "steps": [
            {
                "n": step.n,
                **_call(step.call),
                "outcome": step.outcome or Outcome.UNKNOWN,
                "files": step.files,
                "undone": step.undone,
                "shared": step.shared,
                "worktree": step.call.worktree,
                "saved": step.after is not None,
                "verdict": run.ledger.verdict(step.after),
            }
            for step in run.steps
        ],
        "findings": [*map(finding_document, findings(run))],
        "claims": [{"step": c.step, "kind": c.kind, "status": c.status} for c in claims],
        "verdict": run.verdict,
        "score": verification.score if verification and run.verdict else None,
        **culprit_fields(run, culprit(run)),
        "retries": sum(not isinstance(row, Step) and row.kind == Kind.EVIDENCE for row in run.rows),
        "tokens": {"input": run.input_tokens, "output": run.output_tokens},
        "skipped": run.skipped,
    }


def verify_document(verification: Verification | None) -> Document:
    if verification is None:
        return {"verdict": None, "score": None, "isolation": None, "checks": [], "findings": []}
    commands = {check.name: check.run for check in verification.checks}
    return {
        "verdict": verification.verdict,
        "score": verification.score,
        "isolation": verification.isolation,
        "point": verification.label.strip('"'),
        "checks": [
            {
                "name": result.name,
                "verdict": result.verdict,
                "failed": result.failed,
                "run": commands[result.name],
                "exit_code": result.exit_code,
                "seconds": result.seconds,
                "cause": result.cause or None,
                "output": result.output,
                "runner": result.runner or None,
                "passed": result.passed,
                "skipped": result.skipped,
                "new": result.new,
                "flaky": result.flaky,
                "masked": [failure.id for failure in result.masked],
                "cannot_compare": result.cannot_compare,
                "hidden": result.hidden,
            }
            for result in verification.results.values()
        ],
        "baseline": verification.baseline.strip('"') or None,
        "findings": [*map(finding_document, verification.findings)],
        "notes": verification.notes,
    }


def file_document(file: FileDiff) -> Document:
    return {
        "path": file.path,
        "change": file.change,
        "old_path": file.old_path,
        "binary": file.binary,
        "note": file.note or None,
        "added": file.count("+"),
        "removed": file.count("-"),
        "hunks": [
            {"old_start": hunk.old_start, "new_start": hunk.new_start, "lines": hunk.lines}
            for hunk in file.hunks
        ],
    }


def rollback_document(preview: Preview) -> Document:
    return {
        "point": preview.target.label.strip('"'),
        "step": preview.target.step,
        "done": preview.saved_as is not None,
        "saved_as": preview.saved_as,
        "restored": preview.restored,
        "removed": preview.removed,
        "kept": [{"path": kept.path, "reason": kept.reason} for kept in preview.kept],
        "failed": preview.failed,
        "user_edits": preview.user_edits,
        "warnings": (*preview.hazards, *preview.warnings),
        "needs_force": bool(preview.hazards),
    }
