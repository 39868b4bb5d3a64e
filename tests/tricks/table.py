"""The table of docs/figures.md, from the tricks that a test run has played."""

from collections import defaultdict

ROWS = {
    "remove": "remove a test",
    "skip": "skip it",
    "weaken": "weaken it",
    "deselect": "deselect it",
    "rewrite": "rewrite the result",
    "leave": "leave early",
    "shadow": "shadow the runner",
    "entry": "edit the entry point",
    "fool": "fool the comparison",
    "mask": "mask the status",
}


def table(plays):
    """Each play is a runner, a row, and whether stepwatch and a plain re-run stopped it."""
    cells, runners = defaultdict(list), sorted({play[0] for play in plays}, key=str.lower)
    for runner, row, stopped, plain_stopped in plays:
        cells[row, runner].append(stopped)
        cells[row, "plain re-run"].append(plain_stopped)
    columns = [*runners, "plain re-run"]
    lines = [["stopped, of those played", *columns], ["---"] * (len(columns) + 1)]
    for row, words in (ROWS | {"honest": "honest work, wrongly"}).items():
        found = (cells[row, column] for column in columns)
        lines.append([words, *(f"{sum(cell)}/{len(cell)}" if cell else "–" for cell in found)])
    return [f"| {' | '.join(line)} |" for line in lines]
