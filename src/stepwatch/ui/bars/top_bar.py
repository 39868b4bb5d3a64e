"""The top bar and the large counter: how far the run has gone, and whether it still works."""

import time
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from rich.text import Text

from stepwatch.model.policy import DEFAULT_PROFILE
from stepwatch.model.proof import ProofStatus
from stepwatch.model.run import Run
from stepwatch.model.states import Mode, State
from stepwatch.model.text import one_line, percent
from stepwatch.model.verdicts import Verification
from stepwatch.model.words import VERDICT_SIGNS
from stepwatch.rules.claims.agent_checks import lacking
from stepwatch.rules.limits import UNCHECKED_WARNING, allowance
from stepwatch.rules.stages import score
from stepwatch.ui.bars.bar import Bar
from stepwatch.ui.connection import RunConnection
from stepwatch.ui.keys.clicks import clickable
from stepwatch.ui.keys.keymap import Keymap
from stepwatch.ui.panes.steps_pane import StepCounter
from stepwatch.ui.player import Player
from stepwatch.ui.selection import Selection
from stepwatch.ui.themes.theme import STATE_CHIPS, Theme, verdict_colour

_SECONDS_UNTIL_REST = 10.0
_MAX_TREES_SEARCHED = 200


class TopBar(Bar):
    """It also fills the counter, which shows the same facts in the steps' pane."""

    def __init__(
        self, connection: RunConnection, selection: Selection, player: Player, counter: StepCounter
    ) -> None:
        super().__init__()
        self._connection = connection
        self._run = connection.run
        self._selection = selection
        self._player = player
        self._counter = counter

    def draw(self, theme: Theme, keymap: Keymap, *, is_typing: bool) -> None:
        """Draws both. `is_typing` says that the agent's pane has the keys."""
        if self._connection.is_replay:
            self._draw_replay(theme)
            return
        run = self._run
        number = len(run.steps)
        signs = [_state_chip(run, theme), _live_verdict(run, theme)]
        hint = Text()
        if self._connection.is_live and not is_typing:
            hint.append(self._follow_hint(keymap), theme.fg("muted") + clickable("follow"))
        judged = run.verdicts.judged(run.checkpoint) if run.verdict else None
        self._show_row(str(number), signs, _live_usage(run), theme, judged)
        self._counter.show(number, *signs, hint)

    def _follow_hint(self, keymap: Keymap) -> str:
        if self._selection.following:
            return f"{keymap.shown('follow')} stays put"
        return f"{keymap.shown('latest')} follows the run"

    def _draw_replay(self, theme: Theme) -> None:
        run = self._run
        number = self._selection.step_number
        total = str(len(run.steps))
        if self._connection.loading is not None:
            total += "…"
        point = self._selection.point
        judged = run.verdicts.judged(point.checkpoint) if point else None
        verdict = _verdict_text(judged, theme) if self._connection.has_checks else Text()
        signs = [_replay_chip(self._player, theme), verdict]
        self._show_row(f"{number}/{total}", signs, _usage_at(run, number), theme, judged)
        noun = "step" if total == "1" else "steps"
        self._counter.show(number, *signs, Text().append(f"of {total} {noun}", theme.fg("muted")))

    def _show_row(
        self, count: str, signs: list[Text], usage: str, theme: Theme, judged: Verification | None
    ) -> None:
        run = self._run
        width = self.app.size.width
        meters = []
        if self._connection.is_live:
            meters = _meters(run, theme, is_wide=width >= 120)
        proof = _proof_mark(judged, theme, is_wide=width >= 120)
        signs = [*signs[:-1], signs[-1] + proof]
        parts = [Text().append(f"STEP {count}", theme.fg("accent", bold=True)), *meters, *signs]
        is_crowded = bool(run.verdicts.latest or meters) and width < 100 + 20 * len(meters)
        if not is_crowded:
            parts.append(Text().append(usage, theme.fg("muted")))
        right = Text("  ").join([Text(), *filter(None, parts)]) + Text(" ")
        self.show(_identity(run, theme), right)


def _identity(run: Run, theme: Theme) -> Text:
    info = run.info
    agent = "scripted agent" if info.scripted else info.agent
    profile = run.contract.profile_name.replace(DEFAULT_PROFILE, "")
    facts = agent, Path(info.project).name, info.label, profile, _mode_words(run)
    names = (one_line(fact, 30) for fact in facts)
    return Text(" ").append(" · ".join(filter(None, names)), theme.fg("text", bold=True))


def _mode_words(run: Run) -> str:
    if run.status.approximate:
        return "approximate steps"
    if run.info.bundled:
        return "bundle"
    if run.info.mode != Mode.WATCH:
        return ""
    if run.status.in_control or run.ended:
        return "watching"
    return "no hooks"


def _replay_chip(player: Player, theme: Theme) -> Text:
    sign = "▶" if player.is_playing else "‖"
    words = f" {sign} REPLAY ×{player.speed:g} "
    return Text().append(words, theme.chip("accent") + clickable("pause"))


def _state_chip(run: Run, theme: Theme) -> Text:
    if not run.status.in_control and run.info.mode == Mode.RUN:
        return Text().append(" ! NOT IN CONTROL ", theme.chip("bad"))
    words, colour = STATE_CHIPS[run.status.state]
    if run.status.state == State.NONE and not run.ended:
        words = "○ STARTING"
    return Text().append(f" {words} ", theme.chip(colour))


def _verdict_text(verification: Verification | None, theme: Theme) -> Text:
    if verification is None or verification.verdict is None:
        return Text().append("not verified", theme.fg("muted"))
    verdict = verification.verdict
    if verification.is_foreign:
        return Text().append(f"{verdict} elsewhere", theme.fg("muted"))
    style = theme.fg(verdict_colour(verdict), bold=True)
    return Text().append(f"{VERDICT_SIGNS[verdict]} {verdict}", style)


def _proof_mark(verification: Verification | None, theme: Theme, *, is_wide: bool) -> Text:
    """What a green is worth. Only `untested` is a warning."""
    proof = verification.proof if verification and not verification.is_foreign else None
    if proof is None or proof.status == ProofStatus.NO_CODE:
        return Text()
    words = proof.mark
    if proof.status == ProofStatus.PARTLY and not is_wide:
        words = f"{proof.lines - proof.ran:,} untested"
    if proof.status == ProofStatus.UNTESTED:
        return Text().append(f" ! {words}", theme.fg("warn", bold=True))
    return Text().append(f" · {words}", theme.fg("muted"))


def _live_verdict(run: Run, theme: Theme) -> Text:
    """The verdict on the present files, or else the nearest older one, marked as stale."""
    if run.verdict is None:
        return _stale_verdict(run, theme)
    text = _verdict_text(run.verdicts.judged(run.checkpoint), theme)
    failed = [own.check for own in lacking(run) if own.failed]
    if failed:
        text.append(f" ! {one_line(failed[0].name, 12)} failed", theme.fg("warn"))
    return text


def _stale_verdict(run: Run, theme: Theme) -> Text:
    if run.other_worktree.path:
        return _verdict_text(None, theme)
    older = _nearest_verification(run)
    if older is None or older.verdict is None:
        return _verdict_text(None, theme)
    return Text().append(f"stale: {older.verdict} at {one_line(older.label)}", theme.fg("muted"))


def _nearest_verification(run: Run) -> Verification | None:
    """The newest one of files that still stand. The latest may be of some that were rolled back."""
    for checkpoint in islice(run.tree_history.back(), _MAX_TREES_SEARCHED):
        verification = run.verdicts.judged(checkpoint)
        if verification:
            return verification
    return run.verdicts.latest


def _live_usage(run: Run) -> str:
    """The time and the tokens so far. At rest it has no seconds, so that nothing is painted."""
    now = run.last_active_at if run.ended else time.time()
    may_rest = run.status.is_at_rest or run.status.approximate  # With no hooks, nothing tells.
    is_resting = may_rest and time.time() > run.last_event_at + _SECONDS_UNTIL_REST
    return _usage(run, now, run.tokens.total, with_seconds=not is_resting)


def _usage_at(run: Run, n: int) -> str:
    """The time and the tokens up to step `n`."""
    if n == 0:
        return _usage(run, run.info.at, 0)
    step = run.steps[n - 1]
    if n == len(run.steps):
        return _usage(run, step.at, run.tokens.total)
    return _usage(run, step.at, step.tokens)


def _usage(run: Run, now: float, tokens: int, *, with_seconds: bool = True) -> str:
    parts = []
    if run.info.at:
        parts.append(_duration(now - run.info.at, with_seconds=with_seconds))
    if tokens:
        parts.append(f"{_short_count(tokens)} tokens")
    return "  ".join(parts)


def _duration(seconds: float, *, with_seconds: bool) -> str:
    minutes, seconds = divmod(int(max(seconds, 0)), 60)
    hours, minutes = divmod(minutes, 60)
    if hours:
        return f"{hours}h{minutes:02}m"
    if with_seconds:
        return f"{minutes}m{seconds:02}s"
    return f"{minutes}m"


def _short_count(number: int) -> str:
    if number < 1000:
        return str(number)
    if number < 999_500:
        return f"{number / 1000:.0f}k"
    return f"{number / 1e6:.1f}M"


@dataclass(frozen=True)
class _Quota:
    name: str
    used: int
    limit: int
    """0 for none."""

    @property
    def share(self) -> float:
        return self.used / self.limit if self.limit else 0

    def text(self, theme: Theme) -> Text:
        if self.limit:
            words = f"{self.name} {self.used}/{self.limit}"
            is_near_limit = self.share >= 0.8
        else:
            words = f"{self.name} {self.used}"
            is_near_limit = self.used >= UNCHECKED_WARNING
        if is_near_limit:
            return Text().append(words, theme.fg("warn", bold=True))
        return Text().append(words, theme.fg("muted"))


def _meters(run: Run, theme: Theme, *, is_wide: bool) -> list[Text]:
    """The stage, and how much is used of each quota. A narrow screen has room for only one."""
    contract = run.contract
    quotas = []
    if contract.profile.verifies:
        quotas.append(_Quota("unverified", run.usage.unverified, allowance(run) or 0))
    if contract.limits.steps:
        steps_taken = len(run.steps) - run.usage.last_hand_over.step
        quotas.append(_Quota("steps", steps_taken, contract.limits.steps))
    quotas.sort(key=lambda quota: quota.share, reverse=True)
    meters = [quota.text(theme) for quota in quotas if is_wide or quota.used]
    if contract.stages:
        words = f"stage {contract.stage + 1}/{len(contract.stages)} {percent(score(run))}"
        meters.insert(0, Text().append(words, theme.fg("accent")))
    return meters if is_wide else meters[:1]
