"""What a claim costs in a long run, and how often closing messages are classified as labelled.

    python -m benchmarks.claims LABELLED

LABELLED is a JSON list of objects, each with a `text` and a `label`.
"""

import json
import sys
import time
from pathlib import Path

from benchmarks.results import Result
from stepwatch.formats.claude.tools import describe_call
from stepwatch.model import events as ev
from stepwatch.model.calls import Outcome
from stepwatch.model.run import Run
from stepwatch.model.states import Mode
from stepwatch.rules.claims import ClaimKind, claim, classify
from stepwatch.rules.claims.agent_checks import lacking, ran_instead

_CLAIMS = (ClaimKind.TESTS_PASS, ClaimKind.DONE)
_REDRAWS = 200


def run(folder: Path) -> list[Result]:
    """Its folder stays empty: the runs are only in memory."""
    (first, again), (short_first, short_again) = _costs(100_000), _costs(2_000)
    return [
        Result("a claim's redraw at 100,000 steps, against 2,000", again, short_again, 2),
        Result("its first reading at 100,000 steps, against 2,000", first, short_first),
    ]


def _costs(steps: int) -> tuple[float, float]:
    long = Run.of([ev.RunStarted(0, Mode.SESSION, "claude-code", "/app")])
    for n in range(steps):
        tool, arguments = [
            ("Read", {"file_path": f"src/m{n}.py"}),
            ("Edit", {"file_path": f"src/m{n - 1}.py"}),
            ("Bash", {"command": f"ruff check src/m{n - 2}.py"}),
            ("Bash", {"command": f"cd /app && pytest tests/test_m{n - 3}.py 2>&1 | tail"}),
        ][n % 4]
        long.apply(ev.CallStarted(0, describe_call(str(n), tool, arguments, "/app")))
        long.apply(ev.CallEnded(0, str(n), Outcome.OK, "7 passed in 0.12s"))
    long.apply(ev.TurnEnded(0, "All tests pass."))
    times = []
    for _ in range(_REDRAWS):
        began = time.perf_counter()
        claim(long, long.turns[-1])
        ran_instead(long, long.turns[-1])
        lacking(long)
        times.append(time.perf_counter() - began)
    return times[0], sorted(times)[_REDRAWS // 2]


def agreement(labelled: Path) -> str:
    """A message that is labelled `hedged` is neither a claim nor none, so one figure omits it."""
    pairs = [(m["label"], classify(m["text"])[0]) for m in json.loads(labelled.read_text())]
    binary = [(a in _CLAIMS) == (b in _CLAIMS) for a, b in pairs if a != ClaimKind.HEDGED]
    exact = sum(label == kind for label, kind in pairs)
    return f"claim or no claim: {sum(binary)} of {len(binary)}\nall kinds: {exact} of {len(pairs)}"


if __name__ == "__main__":
    print(agreement(Path(sys.argv[1])))
