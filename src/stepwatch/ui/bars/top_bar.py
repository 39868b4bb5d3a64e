"""The words of the top bar and the counter: how far it has gone, and whether it still works."""

import time
from itertools import islice
from pathlib import Path

from rich.text import Text

from stepwatch.model.policy import DEFAULT_PROFILE
from stepwatch.model.rows import Step
from stepwatch.model.run import Run
from stepwatch.model.states import Mode, State
from stepwatch.model.text import counted, one_line, percent
from stepwatch.model.verdicts import Verification
from stepwatch.model.words import VERDICT_SIGNS
from stepwatch.rules.claims.agent_checks import lacking
from stepwatch.rules.limits import UNCHECKED_WARNING, allowance
from stepwatch.rules.stages import score
from stepwatch.ui.bars.bar import clicks
from stepwatch.ui.connection import Link
from stepwatch.ui.search import Search
from stepwatch.ui.themes.theme import Palette, verdict_colour

_RESTS_AFTER = 10.0
STATES = {
    State.RUNNING: ("▶ RUNNING", "accent"),
    State.PAUSING: ("◐ PAUSING", "warn"),
    State.HELD: ("‖ HELD", "warn"),
    State.WAITING: ("? WAITING", "bad"),
    State.IDLE: ("● IDLE", "muted"),
    State.NONE: ("■ ENDED", "muted"),
}


def is_resting(run: Run) -> bool:
    """The clock then shows no seconds, so that an idle screen is not painted each second."""
    may_rest = run.status.is_at_rest or run.status.approximate  # With no hooks, nothing tells.
    return may_rest and time.time() > run.touched_at + _RESTS_AFTER


def duration(seconds: float, *, roughly: bool = False) -> str:
    minutes, seconds = divmod(int(max(seconds, 0)), 60)
    hours, minutes = divmod(minutes, 60)
    return f"{hours}h{minutes:02}m" if hours else f"{minutes}m" + f"{seconds:02}s" * (not roughly)


def short_count(number: int) -> str:
    if number < 1000:
        return str(number)
    return f"{number / 1000:.0f}k" if number < 999_500 else f"{number / 1e6:.1f}M"


def verdict_text(verification: Verification | None, palette: Palette) -> Text:
    if not (verification and (verdict := verification.verdict)):
        return Text().append("not verified", palette.ink("muted"))
    if verification.is_foreign:
        return Text().append(f"{verdict} elsewhere", palette.ink("muted"))
    style = palette.ink(verdict_colour(verdict), bold=True)
    return Text().append(f"{VERDICT_SIGNS[verdict]} {verdict}", style)


def _nearest_verification(run: Run) -> Verification | None:
    """The latest may be of files that a rollback has left behind. This is asked at every redraw."""
    nearby = map(run.ledger.judged, islice(run.trail.back(), 200))
    return next(filter(None, nearby), run.ledger.latest)


def live_verdict(run: Run, palette: Palette) -> Text:
    older = _nearest_verification(run) if run.verdict is None else None
    if older and older.verdict and not run.whereabouts.away:
        return Text().append(
            f"stale: {older.verdict} at {one_line(older.label)}", palette.ink("muted")
        )
    text = verdict_text(run.ledger.judged(run.checkpoint) if run.verdict else None, palette)
    if run.verdict and (failed := next((one for one in lacking(run) if one.failed), None)):
        text.append(f" ! {one_line(failed.check.name, 12)} failed", palette.ink("warn"))
    return text


def replay_chip(playing: bool, speed: float, palette: Palette) -> Text:
    words = f" {'▶' if playing else '‖'} REPLAY ×{speed:g} "
    return Text().append(words, palette.chip("accent") + clicks("pause"))


def state_chip(run: Run, palette: Palette) -> Text:
    words, colour = STATES[run.status.state]
    if run.status.state == State.NONE and not run.ended:
        words = "○ STARTING"
    if not run.status.in_control and run.info.mode == Mode.RUN:
        words, colour = "! NOT IN CONTROL", "bad"
    return Text().append(f" {words} ", palette.chip(colour))


def _mode_words(run: Run) -> str:
    if run.status.approximate:
        return "approximate steps"
    if run.info.bundled:
        return "bundle"
    if run.info.mode != Mode.WATCH:
        return ""
    return "watching" if run.status.in_control or run.ended else "no hooks"


def identity(run: Run, palette: Palette) -> Text:
    info = run.info
    agent = "scripted agent" if info.scripted else info.agent
    profile = run.ledger.contract.profile.replace(DEFAULT_PROFILE, "")
    words = agent, Path(info.project).name, info.label, profile, _mode_words(run)
    names = (one_line(name, 30) for name in words)
    return Text(" ").append(" · ".join(filter(None, names)), palette.ink("text", bold=True))


def _usage(run: Run, step: Step | None, *, replay: bool) -> str:
    """Time and tokens: so far, or in a replay, up to the step."""
    start, tokens = run.info.at, run.tokens.total
    now = run.last_at if run.ended else time.time()
    if replay:
        is_last = step is not None and step.n == len(run.steps)
        now, tokens = (step.at, tokens if is_last else step.tokens) if step else (start, 0)
    clock = duration(now - start, roughly=not replay and is_resting(run)) if start else ""
    parts = [clock, f"{short_count(tokens)} tokens" * bool(tokens)]
    return "  ".join(filter(None, parts))


def _meters(run: Run, palette: Palette, *, wide: bool) -> list[Text]:
    """The stage, and how much is used of the budget and of a limit on steps."""
    contract, meter, found = run.ledger.contract, run.meter, []
    if contract.stages:
        words = f"stage {contract.stage + 1}/{len(contract.stages)}"
        found.append(Text().append(f"{words} {percent(score(run))}", palette.ink("accent")))
    used = {}
    if contract.manner.verifies:
        used["unverified"] = meter.unverified, allowance(run)
    if contract.limits.steps:
        used["steps"] = len(run.steps) - meter.handed.step, contract.limits.steps
    shown = [(name, *one) for name, one in used.items() if wide or one[0]]
    shown.sort(key=lambda one: one[1] / one[2] if one[2] else 0, reverse=True)
    for name, count, most in shown if wide else shown[: 1 - len(found)]:
        is_near = count >= (0.8 * most if most else UNCHECKED_WARNING)
        words = f"{name} {count}/{most}" if most else f"{name} {count}"
        ink = palette.ink("warn", bold=True) if is_near else palette.ink("muted")
        found.append(Text().append(words, ink))
    return found


def top_right(
    link: Link, number: int, count: str, signs: tuple[Text, Text], width: int, palette: Palette
) -> Text:
    """`signs` are the state and the verdict, and `count` is step `number` in words."""
    run = link.run
    usage = _usage(run, run.steps[number - 1] if number else None, replay=link.is_replay)
    meters = _meters(run, palette, wide=width >= 120) if link.is_live else []
    parts = [Text().append(f"STEP {count}", palette.ink("accent", bold=True)), *meters, *signs]
    if width >= 100 + 20 * len(meters) or not (run.ledger.latest or meters):
        parts.append(Text().append(usage, palette.ink("muted")))
    return Text("  ").join([Text(), *filter(None, parts)]) + Text(" ")


def search_state(search: Search, palette: Palette) -> Text:
    rows = counted(len(search.rows), "row")
    state = rows if search.progress is None else f"{rows} so far, {search.progress:.0%}"
    text = Text(" ").append(f'"{one_line(search.words, 20)}"', palette.ink("text", bold=True))
    return text.append(f" in {state} ", palette.ink("muted"))
