"""The claims of a session, judged while its later turns are still being read."""

from collections.abc import Iterable, Mapping

from stepwatch.model import events as ev
from stepwatch.model.run import Run
from stepwatch.model.wording import Wording
from stepwatch.rules.claims import Claim, claim, is_refutable

_LAG = 100
"""Steps after a turn by which its own have nearly always ended."""


class EarlyClaims:
    """They come out as if all were judged at the end: a later result takes the early ones back."""

    def __init__(self, run: Run, *, every: bool) -> None:
        """Without `every`, it leaves out those that no finding could come of."""
        self._run, self._every = run, every
        self._claims: list[Claim | None] = []
        """By turn."""
        self._wordings: dict[str, Wording] = {}
        self._lag = _LAG

    def catch_up(self, events: Iterable[ev.Event], wordings: Mapping[str, Wording]) -> None:
        """After the run has taken these events in."""
        run, claims = self._run, self._claims
        self._wordings.update(wordings)
        ended = [run.by_call.get(event.id) for event in events if type(event) is ev.CallEnded]
        earliest = min([step.n for step in ended if step], default=len(run.steps) + 1)
        while claims and run.turns[len(claims) - 1].step >= earliest:
            claims.pop()
            self._lag = max(self._lag, 2 * (len(run.steps) - earliest))  # So that this is rare.
        self._judge(len(run.steps) - self._lag)

    def all(self) -> list[Claim]:
        self._judge(len(self._run.steps))
        return [*filter(None, self._claims)]

    def _judge(self, until: int) -> None:
        run, claims = self._run, self._claims
        while len(claims) < len(run.turns) and (turn := run.turns[len(claims)]).step <= until:
            is_wanted = self._every or is_refutable(run, turn)
            claims.append(claim(run, turn, self._wordings.get(turn.message)) if is_wanted else None)
