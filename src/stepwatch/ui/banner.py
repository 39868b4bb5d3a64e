"""The one thing that needs the user now, and the keys for it."""

from dataclasses import dataclass

from stepwatch.model.events import Mode, State
from stepwatch.model.points import verified_point
from stepwatch.model.rows import Kind, Remark
from stepwatch.model.run import Run
from stepwatch.model.text import counted, listed
from stepwatch.model.verdicts import Verdict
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
    return _needs_an_answer(link) or _about_the_verdict(link) or _otherwise(link)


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
        return Banner(text, "warn", (("h", "hand back"), ("u", "undo"), ("v", "verify")))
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
        return Banner(f"✓ {line}", "good")
    if run.verdict == Verdict.ERROR:
        return Banner(f"! {line}", "warn", (("C", "edit checks"),))
    point = verified_point(run)
    keys = (("R", f"roll back to {point.label.removeprefix('step ')}"),) if point else ()
    is_news = standing_claim(run) or run.ledger.verdict(run.start) != Verdict.FAIL
    return Banner(f"✗ {line}", "bad" if is_news else "muted", keys)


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
