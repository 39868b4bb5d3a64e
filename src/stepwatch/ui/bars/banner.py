"""The one thing that needs the user now, and the keys for it."""

import time
from collections.abc import Hashable
from dataclasses import dataclass
from functools import lru_cache

from stepwatch.model.checkpoints import Point
from stepwatch.model.findings import BUDGET, CONTRACT_EDITED, PROTECTED_EDITED, SIGN_OFF, Level
from stepwatch.model.points import verified_point
from stepwatch.model.rows import Kind, Remark
from stepwatch.model.run import Run
from stepwatch.model.states import Mode, State
from stepwatch.model.text import counted, listed, one_line
from stepwatch.model.verdicts import Verdict, Verification
from stepwatch.model.words import NEEDS_REVIEW, NO_HOOKS, VERDICT_SIGNS
from stepwatch.rules.alarms import stall
from stepwatch.rules.claims import ClaimStatus
from stepwatch.rules.claims.agent_checks import lacking
from stepwatch.rules.culprit import culprit, point_before
from stepwatch.rules.evidence import last_failure
from stepwatch.rules.findings import about_the_files, findings_at
from stepwatch.rules.headline import standing_claim, verdict_line
from stepwatch.rules.stages import has_failed_stage, is_unfinished, left_open
from stepwatch.ui.bars.key_bar import Keys
from stepwatch.ui.connection import Link
from stepwatch.ui.sentences import capitalised

_RED = BUDGET, "new_failure"


@dataclass(frozen=True)
class Banner:
    text: str
    colour: str = "muted"
    keys: Keys = ()


def banner(link: Link) -> Banner:
    run = link.run
    if run.ended and run.ended.failed:
        return Banner(f"The run has ended: {run.ended.reason}.", "warn", (("quit", "quit"),))
    if why := left_open(run):
        return Banner(f"! The task is not done: {why}.", "warn", (("quit", "quit"),))
    return (
        _needs_an_answer(link)
        or _about_control(link)
        or _about_a_failed_stage(link)
        or (None if run.ledger.symptom(run.checkpoint) else _about_the_rules(link))
        or unless_in_doubt(run, about_the_verdict(link) or _about_the_contract(link))
        or _otherwise(link)
    )


def unless_in_doubt(run: Run, told: Banner | None) -> Banner | None:
    """A warning about the whole run has no row to mark, so it outranks all but bad news."""
    if run.meter.doubt and (told is None or told.colour in ("good", "muted")):
        return Banner(f"! {run.meter.doubt.told}.", "warn", (("verify_pane", "see all"),))
    return told


def _just_rolled_back(run: Run) -> str | None:
    rows = (r for r in reversed(run.rows) if not (isinstance(r, Remark) and r.kind == Kind.STAGE))
    last = next(rows, None)
    return last.text if isinstance(last, Remark) and last.kind == Kind.ROLLBACK else None


def _needs_an_answer(link: Link) -> Banner | None:
    status = link.run.status
    if not link.is_live:
        return None
    if status.state == State.WAITING:
        if link.has_terminal:
            return Banner(f"The agent {status.reason}", "bad", (("agent", "answer"),))
        return Banner(f"In its own terminal, the agent {status.reason}", "bad")
    if status.rule and not _just_rolled_back(link.run):
        return _held_by_rule(link.run)
    if status.state == State.PAUSING:
        return Banner(f"Pausing: {status.reason}", "warn", (("pause", "go on"),))
    return _held_by_you(link) if status.state == State.HELD else None


def _held_by_you(link: Link) -> Banner:
    status = link.run.status
    text = f"Held: {_just_rolled_back(link.run) or status.reason}."
    if status.background:
        text += f" Still running: {listed(status.background, 2)}."
    if status.approximate:
        text += " A long stop can lose a model reply."
        return Banner(
            text, "warn", (("pause", "go on"), ("step", "one step"), ("roll_back", "roll back"))
        )
    if _just_rolled_back(link.run):
        last = (
            ("send_evidence", "with what went wrong")
            if last_failure(link.run)
            else ("verify", "verify")
        )
        return Banner(text, "warn", (("hand_back", "hand back"), last, ("undo", "undo")))
    told = about_the_verdict(link)
    failure = told if told and told.colour == "bad" else None
    if status.pending:
        text += f" Next: {status.pending[0].tool} {status.pending[0].summary}"
        back = [key for key in failure.keys if key[0] != "send_evidence"] if failure else []
        return Banner(
            text, "warn", (("step", "run it"), ("deny", "deny"), ("hand_back", "hand back"), *back)
        )
    if failure:
        return Banner(f"{text} {failure.text}", "bad", (*failure.keys, ("hand_back", "hand back")))
    return Banner(text, "warn", (("hand_back", "hand back"), ("roll_back", "roll back")))


def _about_a_failed_stage(link: Link) -> Banner | None:
    run, place = link.run, link.run.ledger.contract.stage
    if not (link.is_live and has_failed_stage(run)):
        return None
    if run.status.state != State.IDLE or (run.verdict and run.verdict.good):
        return None
    text = f"✗ Stage {place + 1} has failed, with no retry left. {verdict_line(run) or ''}"
    return Banner(
        text,
        "bad",
        (
            ("send_evidence", "send evidence"),
            ("hand_back", "note"),
            ("roll_back_to_green", "roll back"),
        ),
    )


def _held_by_rule(run: Run) -> Banner:
    status = run.status
    why = run.meter.hold.message if run.meter.hold else status.reason
    text = f"{'Held' if status.state == State.HELD else 'Holding'}: {why}."
    if asked := next((call for call in status.pending if call.id == status.question), None):
        keys: Keys = (
            ("pause", "allow once"),
            ("deny", "deny"),
            ("hand_back", "note"),
            ("mute", "mute"),
        )
        return Banner(f"{capitalised(why)}. Next: {asked.summary}", "bad", keys)
    if status.rule == SIGN_OFF:
        keys = ("pause", "sign off"), ("hand_back", "ask for changes"), ("roll_back", "roll back")
        return Banner(text, "warn", keys)
    note = (("hand_back", "with a note"),) * (not status.approximate)
    back = (
        ("roll_back_to_green", "roll back")
        if status.rule in _RED and _verified(run)
        else ("roll_back", "roll back")
    )
    back = ("restore", "restore") if status.rule == PROTECTED_EDITED else back
    return Banner(text, "warn", (("pause", "go on"), *note, back, ("mute", "mute")))


def _about_the_rules(link: Link) -> Banner | None:
    """The last warning, until the user has next spoken or it is ten steps old."""
    run = link.run
    if not link.is_live:
        return None
    for n in range(len(run.steps), max(run.meter.handed.step, len(run.steps) - 10), -1):
        if run.steps[n - 1].undone or _just_rolled_back(run):
            break
        for finding in reversed(findings_at(run, n)):
            if finding.level != Level.HINT:
                keys = (("restore", "restore"),) * (finding.kind == PROTECTED_EDITED)
                return Banner(f"! Step {n}: {finding.message}.", "warn", keys)
    if quiet := stall(run, time.time()):
        return Banner(f"{capitalised(quiet.message)}.")
    return None


def _about_control(link: Link) -> Banner | None:
    """Only a verdict that is bad outranks it. The top bar says it all along."""
    run, status = link.run, link.run.status
    if not link.is_live or (
        run.verdict and not run.verdict.good and run.ledger.symptom(run.checkpoint)
    ):
        return None
    if not status.in_control and run.info.mode == Mode.RUN:
        text = "Not in control: the agent is at work and its hooks are silent. It cannot be paused."
        return Banner(text, "bad", (("quit", "stop it"),))
    if status.awaits_restart:
        return Banner(f"Not in control yet: {status.reason}.", "warn")
    return Banner(NO_HOOKS) if status.approximate and not (run.turns or run.meter.doubt) else None


def about_the_verdict(link: Link) -> Banner | None:
    run, line = link.run, verdict_line(link.run)
    if line is None:
        return None
    if run.verdict is None:
        if run.ledger.running:
            return Banner(f"{line} Checking…", "warn")
        can = link.project and run.ledger.contract.checks and not run.whereabouts.away
        return Banner(line, "warn", (("verify", "verify"),) if can else ())
    if run.verdict.good:
        said = standing_claim(run)
        if failed := next((one for one in lacking(run) if one.failed), None):
            line += f" But {one_line(failed.check.run, 40)} failed at step {failed.step}."
            return Banner(line, "warn", (("add_check", "add that check"),))
        doubtful = said is not None and said.status == ClaimStatus.CONTRADICTED
        return Banner(f"{VERDICT_SIGNS[run.verdict]} {line}", "warn" if doubtful else "good")
    if run.verdict == Verdict.ERROR and not run.ledger.symptom(run.checkpoint):
        return Banner(f"! {line}", "warn", (("edit_checks", "edit checks"),))
    send = (("send_evidence", "send evidence"),) * (
        link.is_live and run.status.in_control and not run.status.approximate
    )
    if run.verdict == Verdict.REVIEW:
        return (
            Banner(f"? {line}", "warn", (("accept", "review"), *send)) if _is_unseen(run) else None
        )
    search = run.search(run.checkpoint)
    if search and search.running:
        return Banner(f"✗ {line} Seeking the step…", "bad", send)
    found, symptom = culprit(run), run.ledger.symptom(run.checkpoint)
    can_search = symptom is not None and not symptom.unproven
    keys: Keys = ()
    if can_search and not (found or (search and search.cause)):
        keys = (("bisect", "find the step"),)
    elif point := point_before(run, found) if found else _verified(run):
        keys = (("roll_back_to_green", f"roll back to {point.label.removeprefix('step ')}"),)
    return Banner(
        f"✗ {line}", "bad" if can_search or standing_claim(run) else "muted", (*send, *keys)
    )


def _verified(run: Run) -> Point | None:
    """It may lie any number of rows back, so it is sought again only after a change."""
    ledger = run.ledger
    verdicts = len(ledger.verifications), len(ledger.running), ledger.latest is None
    return _verified_at(run, (len(run.rows), run.checkpoint, ledger.contract.stage, verdicts))


@lru_cache(maxsize=1)
def _verified_at(run: Run, _: Hashable) -> Point | None:
    return verified_point(run)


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
    if finding is None or (edit and edit.at < run.prompted_at):
        return None
    return Banner(f"! {finding.told}.", "warn", (("accept", "review"),))


def damage(run: Run) -> str:
    return f" {counted(run.skipped, 'damaged record')} skipped." if run.skipped else ""


def _otherwise(link: Link) -> Banner:
    run = link.run
    damaged = damage(run)
    if run.ended:
        if run.ended.reason == NEEDS_REVIEW:
            text = "The run has ended with no checks, and needs your review."
            return Banner(text, "warn", (("widen", "widen the diff"), ("quit", "quit")))
        return Banner(f"The run has ended: {run.ended.reason}.{damaged}", keys=(("quit", "quit"),))
    if not run.status.in_control:
        text = "No hooks: stepwatch cannot pause, deny or send notes, and diffs are approximate."
        return Banner(
            text, "warn", (("install_hooks", "install hooks"),) * (run.info.mode == Mode.WATCH)
        )
    if run.status.approximate:
        return Banner(NO_HOOKS)
    if run.info.scripted:
        return Banner("Demo: this agent is scripted. Its edits and the checks are real.")
    if run.status.state == State.RUNNING and run.status.reason:
        return Banner(f"{capitalised(run.status.reason)}…")
    if run.status.state == State.IDLE and is_unfinished(run) and not run.turns:
        text = "The first stage goes to the agent with your first prompt."
        return Banner(text, keys=(("hand_back", "start it now"),) * link.has_terminal)
    if run.status.state == State.IDLE and run.turns and not run.ledger.contract.manner.verifies:
        return Banner("No checks run in this profile: its work needs your review.", "warn")
    if run.status.state == State.IDLE and link.has_terminal:
        return Banner(f"The agent waits for your prompt.{damaged}", keys=(("agent", "type to it"),))
    return Banner(damaged.strip() or "Nothing needs you now.")
