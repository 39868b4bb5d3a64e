"""The words of the top bar and the counter: how far it has gone, and whether it still works."""

import time
from pathlib import Path

from rich.text import Text

from stepwatch.model.events import Mode, State
from stepwatch.model.rows import Step
from stepwatch.model.run import Run
from stepwatch.model.text import one_line
from stepwatch.model.verdicts import Verdict
from stepwatch.model.words import VERDICT_SIGNS
from stepwatch.rules.agent_checks import lacking
from stepwatch.ui.theme import Palette, verdict_colour

STATES = {
    State.RUNNING: ("▶ RUNNING", "accent"),
    State.PAUSING: ("◐ PAUSING", "warn"),
    State.HELD: ("‖ HELD", "warn"),
    State.WAITING: ("? WAITING", "bad"),
    State.IDLE: ("● IDLE", "muted"),
    State.NONE: ("■ ENDED", "muted"),
}


def duration(seconds: float) -> str:
    minutes, seconds = divmod(int(max(seconds, 0)), 60)
    hours, minutes = divmod(minutes, 60)
    return f"{hours}h{minutes:02}m" if hours else f"{minutes}m{seconds:02}s"


def short_count(number: int) -> str:
    if number < 1000:
        return str(number)
    return f"{number / 1000:.0f}k" if number < 999_500 else f"{number / 1e6:.1f}M"


def _verdict(verdict: Verdict | None, palette: Palette) -> Text:
    if verdict is None:
        return Text().append("not verified", palette.ink("muted"))
    style = palette.ink(verdict_colour(verdict), bold=True)
    return Text().append(f"{VERDICT_SIGNS[verdict]} {verdict}", style)


def live_verdict(run: Run, palette: Palette) -> Text:
    older = run.ledger.latest
    if run.verdict is None and older and older.verdict:
        return Text().append(
            f"stale: {older.verdict} at {one_line(older.label)}", palette.ink("muted")
        )
    text = _verdict(run.verdict, palette)
    if run.verdict and (failed := next((one for one in lacking(run) if one.failed), None)):
        text.append(f" ! {one_line(failed.check.name, 12)} failed", palette.ink("warn"))
    return text


def step_verdict(run: Run, step: Step | None, palette: Palette) -> Text:
    return _verdict(run.ledger.verdict(step.after if step else run.start), palette)


def state_chip(run: Run, palette: Palette) -> Text:
    words, colour = STATES[run.status.state]
    if run.status.state == State.NONE and not run.ended:
        words = "○ STARTING"
    return Text().append(f" {words} ", palette.chip(colour))


def identity(run: Run, palette: Palette) -> Text:
    info = run.info
    agent = "scripted agent" if info.scripted else info.agent
    mode = "watching" if info.mode == Mode.WATCH else ""
    names = (one_line(name, 30) for name in (agent, Path(info.project).name, info.label, mode))
    return Text(" ").append(" · ".join(filter(None, names)), palette.ink("text", bold=True))


def usage(run: Run, step: Step | None, *, replay: bool) -> str:
    """Time and tokens: so far, or in a replay, up to the step."""
    start, tokens = run.info.at, run.input_tokens + run.output_tokens
    now = run.last_at if run.ended else time.time()
    if replay:
        is_last = step is not None and step.n == len(run.steps)
        now, tokens = (step.at, tokens if is_last else step.tokens) if step else (start, 0)
    parts = [duration(now - start) if start else "", f"{short_count(tokens)} tokens" * bool(tokens)]
    return "  ".join(filter(None, parts))
