"""Tool entropy, as a sparkline of the steps up to the selected one."""

from math import log2

from rich.text import Text

from stepwatch.model.run import Run
from stepwatch.model.words import BARS
from stepwatch.rules.alarms import MELTDOWN, entropy, meltdown_onset
from stepwatch.ui.themes.theme import Palette

ONSET = "▲"
_MOST_BITS = log2(5)
_MOST_STEPS = 24


def gauge(run: Run, n: int, width: int, palette: Palette) -> Text:
    """An onset that has left the sparkline is given by its number."""
    if not n:
        return Text()
    onset, muted, warn = meltdown_onset(run), palette.ink("muted"), palette.ink("warn")
    onset = onset if onset and onset <= n else None
    figure, mark = f" {entropy(run, n):.1f}", f" {ONSET}{onset}" if onset else ""
    room = min(width - len(f"entropy {figure}{mark}"), _MOST_STEPS)
    text = Text().append("entropy ", muted)
    for step in range(max(n - room, 0) + 1, n + 1):
        bits = entropy(run, step)
        bar = ONSET if step == onset else BARS[round(bits / _MOST_BITS * (len(BARS) - 1))]
        text.append(bar, warn if bits > MELTDOWN else muted)
    text.append(figure, muted)
    return text.append(mark, warn) if onset and onset <= n - room else text
