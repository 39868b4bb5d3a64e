"""Tool entropy, as a sparkline of the steps up to the selected one."""

from math import log2

from rich.text import Text

from stepwatch.model.run import Run
from stepwatch.model.words import BARS
from stepwatch.rules.alarms import MELTDOWN, entropy, meltdown_onset
from stepwatch.ui.panes.step_marks import ONSET
from stepwatch.ui.themes.theme import Theme

_MAX_BITS = log2(5)
_MAX_STEPS = 24


def entropy_gauge(run: Run, n: int, width: int, theme: Theme) -> Text:
    """Draws the gauge up to step `n`. An onset that has left it is given by its number."""
    if n == 0:
        return Text()
    muted = theme.fg("muted")
    warn = theme.fg("warn")
    onset = meltdown_onset(run) or 0
    onset_words = f" {ONSET}{onset}" if 0 < onset <= n else ""
    figure = f" {entropy(run, n):.1f}"
    room = min(width - len(f"entropy {figure}{onset_words}"), _MAX_STEPS)
    text = Text().append("entropy ", muted)
    for step in range(max(n - room, 0) + 1, n + 1):
        bits = entropy(run, step)
        bar = BARS[round(bits / _MAX_BITS * (len(BARS) - 1))]
        if step == onset:
            bar = ONSET
        text.append(bar, warn if bits > MELTDOWN else muted)
    text.append(figure, muted)
    if onset <= n - room:
        text.append(onset_words, warn)
    return text
