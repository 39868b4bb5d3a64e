"""The JSON that commands print. Fields may be added; none may change."""

from collections.abc import Iterable
from typing import Any

import msgspec

from stepwatch.model.bisection import Culprit
from stepwatch.model.calls import Call, Outcome
from stepwatch.model.checkpoints import Author, Preview
from stepwatch.model.diffs import FileDiff
from stepwatch.model.findings import Finding
from stepwatch.model.rows import RemarkKind, Step
from stepwatch.model.run import Run
from stepwatch.model.verdicts import Verification
from stepwatch.rules.claims import claim
from stepwatch.rules.culprit import culprit
from stepwatch.rules.failure_classes import Suggestion, class_of, for_run
from stepwatch.rules.findings import findings
from stepwatch.rules.limits import allowance
from stepwatch.rules.stages import score
from stepwatch.shell.actions import action_of

Document = dict[str, Any]


def _call(call: Call) -> Document:
    action = action_of(call)
    return {"agent": call.agent, "tool": call.tool, "action": action, "summary": call.summary}


def _stages(run: Run) -> Document:
    stages = []
    for place, stage in enumerate(run.contract.stages):
        record = run.stage(place)
        stages.append({"name": stage.name, "state": record.state, "attempts": record.attempts})
    return {"stages": stages, "stage_score": score(run) if stages else None}


def status_document(run: Run) -> Document:
    status = run.status
    return {
        "state": status.state,
        "step": len(run.steps),
        "reason": status.reason,
        "run": run.info.id,
        "agent": run.info.agent,
        "in_control": status.in_control,
        "approximate": status.approximate or not status.in_control,
        "pending": [_call(call) | {"input": call.input} for call in status.pending],
        "profile": run.contract.profile.name,
        "rule": status.rule or None,
        "unverified": run.usage.unverified,
        "budget": allowance(run),
        **_stages(run),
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


def proof_document(verification: Verification | None) -> Document | None:
    if verification is None or verification.proof is None:
        return None
    document: Document = msgspec.to_builtins(verification.proof)
    return document


def culprit_fields(run: Run, found: Culprit | None) -> Document:
    """Says who broke the checks, and which step did if it was the agent."""
    if found is None or found.author != Author.STEP:
        return {"culprit": None, "culprit_by": found.author if found else None}
    return {"culprit": found.step, "culprit_by": run.steps[found.step - 1].call.agent}


def _step(run: Run, step: Step, suggested: list[Suggestion] | None) -> Document:
    return {
        "n": step.n,
        **_call(step.call),
        "outcome": step.outcome or Outcome.UNKNOWN,
        "files": step.files,
        "undone": step.undone,
        "shared": step.shared,
        "approximate": step.approximate,
        "worktree": step.call.worktree,
        "saved": step.after is not None,
        "verdict": run.verdicts.verdict(step.after),
        "tag": step.tag or None,
        "failure_class": class_of(step, suggested) if suggested or step.tag else None,
    }


def log_document(
    run: Run, *, lazily: bool = False, of_gates: Iterable[Finding] | None = None
) -> Document:
    """Gives what `log --json` prints. With `lazily` its steps are an iterator, to save memory."""
    suggested = for_run(run)
    steps = (_step(run, step, suggested.get(step.n)) for step in run.steps)
    verification = run.verdicts.judged(run.checkpoint)
    claims = [claim(run, turn) for turn in run.turns]
    return {
        "format": run.info.format,
        "run": run.info.id or None,
        "label": run.info.label or None,
        "steps": steps if lazily else [*steps],
        "findings": [*map(finding_document, findings(run, claims, of_gates))],
        "failure_classes": [
            {"class": one.kind, "step": n, "evidence": one.evidence}
            for n, found in suggested.items()
            for one in found
        ],
        "claims": [{"step": c.step, "kind": c.kind, "status": c.status} for c in claims],
        "verdict": run.verdict,
        "score": verification.score if verification and run.verdict else None,
        "proof": proof_document(verification if run.verdict else None),
        **culprit_fields(run, culprit(run)),
        "retries": sum(
            not isinstance(row, Step) and row.kind == RemarkKind.EVIDENCE for row in run.rows
        ),
        "tokens": {"input": run.tokens.input, "output": run.tokens.output},
        "skipped": run.skipped,
        "profile": run.contract.profile.name if run.info.id else None,
        "ended": run.ended.reason if run.ended and run.info.id else None,
        **_stages(run),
    }


def verify_document(verification: Verification | None) -> Document:
    if verification is None:
        return {
            "verdict": None,
            "score": None,
            "isolation": None,
            "checks": [],
            "findings": [],
            "proof": None,
        }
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
                "partial": result.partial,
            }
            for result in verification.results.values()
        ],
        "baseline": verification.baseline.strip('"') or None,
        "findings": [*map(finding_document, verification.findings)],
        "notes": verification.relevant_notes,
        "proof": proof_document(verification),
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
        "ignored": preview.ignored,
        "kept": [{"path": kept.path, "reason": kept.reason} for kept in preview.kept],
        "failed": preview.failed,
        "user_edits": preview.user_edits,
        "warnings": (*preview.hazards, *preview.warnings),
        "rewinds": preview.rewinds,
        "conversation": preview.conversation or None,
        "needs_force": bool(preview.hazards),
    }
