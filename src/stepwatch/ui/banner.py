"""The one thing that needs the user now, and the keys for it."""

from dataclasses import dataclass

from stepwatch.model.events import Mode, State
from stepwatch.model.findings import CONTRACT_EDITED
from stepwatch.model.points import verified_point
from stepwatch.model.rows import Kind, Remark
from stepwatch.model.run import Run
from stepwatch.model.text import counted, listed, one_line
from stepwatch.model.verdicts import Verdict, Verification
from stepwatch.model.words import VERDICT_SIGNS
from stepwatch.rules.agent_checks import lacking
from stepwatch.rules.claims import ClaimStatus
from stepwatch.rules.culprit import culprit, point_before
from stepwatch.rules.evidence import last_failure
from stepwatch.rules.findings import about_the_files
from stepwatch.rules.headline import standing_claim, verdict_line
from stepwatch.ui.link import Link

Keys = tuple[tuple[str, str], ...]


@dataclass(frozen=True)
class Banner:
    text: str
    colour: str = "muted"
    keys: Keys = ()


def banner(link: Link) -> Banner:
    run = link.run
    if run.ended and run.ended.failed and not link.is_replay:
        return Banner(f"The run has ended: {run.ended.reason}.", "warn", (("q", "quit"),))
    return (
        _needs_an_answer(link)
        or _about_the_verdict(link)
        or _about_the_contract(link)
        or _otherwise(link)
    )


def _just_rolled_back(run: Run) -> str | None:
    last = run.rows[-1] if run.rows else None
    return last.text if isinstance(last, Remark) and last.kind == Kind.ROLLBACK else None


def _needs_an_answer(link: Link) -> Banner | None:
    status = link.run.status
    if not link.is_live:
        return None
    if status.state == State.WAITING:
        if link.has_terminal:
            return Banner(f"The agent {status.reason}", "bad", (("a", "answer"),))
        return Banner(f"In its own terminal, the agent {status.reason}", "bad")
    if status.state == State.PAUSING:
        return Banner(f"Pausing: {status.reason}", "warn", (("space", "go on"),))
    if status.state != State.HELD:
        return None
    text = f"Held: {_just_rolled_back(link.run) or status.reason}."
    if status.background:
        text += f" Still running: {listed(status.background, 2)}."
    if _just_rolled_back(link.run):
        last = ("f", "with the evidence") if last_failure(link.run) else ("v", "verify")
        return Banner(text, "warn", (("h", "hand back"), last, ("u", "undo")))
    if status.pending:
        text += f" Next: {status.pending[0].tool} {status.pending[0].summary}"
        return Banner(text, "warn", (("n", "run it"), ("d", "deny"), ("h", "hand back")))
    return Banner(text, "warn", (("h", "hand back"), ("r", "roll back")))


def _about_the_verdict(link: Link) -> Banner | None:
    run, line = link.run, verdict_line(link.run)
    if line is None:
        return None
    if run.verdict is None:
        if run.ledger.running:
            return Banner(f"{line} Checking…", "warn")
        can = link.project and run.ledger.contract.checks
        return Banner(line, "warn", (("v", "verify"),) if can else ())
    if run.verdict.good:
        said = standing_claim(run)
        if failed := next((one for one in lacking(run) if one.failed), None):
            line += f" But {one_line(failed.check.run, 40)} failed at step {failed.step}."
            return Banner(line, "warn", (("L", "add that check"),))
        doubtful = said is not None and said.status == ClaimStatus.CONTRADICTED
        return Banner(f"{VERDICT_SIGNS[run.verdict]} {line}", "warn" if doubtful else "good")
    if run.verdict == Verdict.ERROR and not run.ledger.symptom(run.checkpoint):
        return Banner(f"! {line}", "warn", (("C", "edit checks"),))
    send = (("f", "send evidence"),) * (link.is_live and run.status.in_control)
    if run.verdict == Verdict.REVIEW:
        return Banner(f"? {line}", "warn", (("A", "review"), *send)) if _is_unseen(run) else None
    search = run.search(run.checkpoint)
    if search and search.running:
        return Banner(f"✗ {line} Seeking the step…", "bad", send)
    found, symptom = culprit(run), run.ledger.symptom(run.checkpoint)
    can_search = symptom is not None and not symptom.unproven
    point = point_before(run, found) if found else verified_point(run)
    keys = (("R", f"roll back to {point.label.removeprefix('step ')}"),) if point else ()
    if can_search and not (found or (search and search.cause)):
        keys = (("b", "find the step"),)
    return Banner(
        f"✗ {line}", "bad" if can_search or standing_claim(run) else "muted", (*send, *keys)
    )


def _is_unseen(run: Run) -> bool:
    """A review shows once for each change: not again after the user has prompted on past it."""

    def marks(verification: Verification) -> set[object]:
        found = {(f.kind, f.path, f.lines) for f in verification.findings}
        return {*found} or {result.cause for result in verification.results.values()}

    ledger = run.ledger
    before = (v for v in reversed(ledger.verifications.values()) if v.ended < run.prompted_at)
    seen, now = next((v for v in before if v.verdict), None), ledger.judged(run.checkpoint)
    return not (now and seen and seen.verdict == Verdict.REVIEW and marks(now) <= marks(seen))


def _about_the_contract(link: Link) -> Banner | None:
    run, edit = link.run, link.run.trail.contract_edit
    finding = next((f for f in about_the_files(run) if f.kind == CONTRACT_EDITED), None)
    if finding is None or link.is_replay or (edit and edit.at < run.prompted_at):
        return None
    return Banner(f"! {finding.told}.", "warn", (("A", "review"),))


def _otherwise(link: Link) -> Banner:
    run = link.run
    damaged = f" {counted(run.skipped, 'damaged record')} skipped." if run.skipped else ""
    if link.is_replay:
        raw = " A raw session: it has only the diffs that it logged." * (not link.project)
        return Banner(f"Replay.{raw}{damaged}")
    if run.ended:
        return Banner(f"The run has ended: {run.ended.reason}.{damaged}", keys=(("q", "quit"),))
    if not run.status.in_control:
        text = "No hooks: stepwatch cannot pause, deny or send notes, and diffs are approximate."
        return Banner(text, "warn", (("i", "install hooks"),) * (run.info.mode == Mode.WATCH))
    if run.info.scripted:
        return Banner("Demo: this agent is scripted. Its edits and the checks are real.")
    if run.status.state == State.IDLE and link.has_terminal:
        return Banner(f"The agent waits for your prompt.{damaged}", keys=(("a", "type to it"),))
    return Banner(damaged.strip())
