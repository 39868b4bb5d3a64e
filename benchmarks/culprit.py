"""How many test runs it takes to find the culprit among 200 steps that each change the files."""

import random
from pathlib import Path

from benchmarks.results import Result
from tests.bench import UNWATCHED, Bench
from tests.verify.shop import BUG, FIX, PYTEST, shop

STEPS, RUNS_MOST = 200, 16


def _histories() -> dict[str, dict[int, str]]:
    """The last entry of each is its culprit."""
    chance = random.Random(0)
    toggles = sorted(chance.sample(range(1, STEPS), 7))
    return {
        "one break": {chance.randrange(1, STEPS): BUG},
        "a break in the first step": {1: BUG},
        "red and green four times": {n: FIX if i % 2 else BUG for i, n in enumerate(toggles)},
        "mended, then broken another way": {
            40: BUG,
            150: FIX,
            153: "sed -i 's/price + /-/' shop.py",
        },
    }


def _runs(folder: Path, history: dict[int, str]) -> int:
    """Every start of pytest counts: the verdict's own, the baseline's and the second chance too."""
    count = folder / "runs"
    with Bench(folder) as bench:
        shop(bench)
        bench.write(UNWATCHED)
        bench.start(check=f"echo >> {count}; {PYTEST}")
        for n in range(1, STEPS + 1):
            bench.agent_runs(history.get(n, f"echo 'STEP_{n} = {n}' >> shop.py"))
        found = bench.finish(patience=600)[1]["culprit"]
    assert found == max(history), f"it blamed step {found}, not {max(history)}"
    return len(count.read_text())


def run(folder: Path) -> list[Result]:
    results = []
    for number, (name, history) in enumerate(_histories().items()):
        (scratch := folder / str(number)).mkdir()
        measure = f"test runs for the culprit, {name} / one for each step"
        results.append(Result(measure, _runs(scratch, history), STEPS, RUNS_MOST / STEPS, "runs"))
    return results
