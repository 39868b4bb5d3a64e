"""Key to paint: in a long run against a short one, and beside texts that are hard to show."""

import random
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from statistics import median

from benchmarks.results import FROZEN, Result, shuffled
from benchmarks.session_text import Texts
from benchmarks.terminal import Terminal
from stepwatch.model import events as ev
from stepwatch.model.calls import Action, Call, Outcome
from stepwatch.model.checkpoints import Author, Checkpoint
from stepwatch.model.contract import Check, Contract
from stepwatch.model.run import Run
from stepwatch.model.states import Mode
from stepwatch.model.verdicts import CheckResult, Verdict
from stepwatch.store.journal import new_journal, read_journal
from stepwatch.store.project import Project

SHORT, LONG, ROUNDS = 100, 100_000, 40
PLAYS = 5
"""How often a series of keys is played, and the ratio from which its slowest counts as a freeze."""
STEPWATCH = [sys.executable, "-m", "stepwatch"]
_CHECK = Check("tests", "make test")
_PAGE_DOWN, _END, _HOME = "\x1b[6~", "\x1b[F", "\x1b[H"
_USUAL = "a 40-line diff"
_Step = tuple[str, str, Checkpoint]
"""A command, its output, and the tree after it."""


def _checkpoints(root: Path, *states: dict[str, str]) -> list[Checkpoint]:
    root.mkdir()
    (root / "Makefile").touch()
    found = []
    for number, files in enumerate(states):
        for name, text in files.items():
            (root / name).write_text(text)
        argv = [*STEPWATCH, "checkpoint", f"state{number}"]
        subprocess.run(argv, cwd=root, check=True, capture_output=True)
        run = Run.of(read_journal(Project(root).journals()[0]))
        found.append(run.names[f"state{number}"].checkpoint)
    return found


def _events(root: Path, start: Checkpoint, steps: Sequence[_Step], id: str) -> Iterator[ev.Event]:
    """Of a run that ends with a false claim, on a tree that fails."""
    yield ev.RunStarted(1, Mode.RUN, "claude-code", str(root), "claude", id)
    yield ev.ContractSet(1, Contract((_CHECK,)))
    yield ev.Checkpointed(1, start, Author.USER)
    tree = start
    for n, (command, output, after) in enumerate(steps, 1):
        call = Call(f"c{n}", "Bash", Action.COMMAND, command, command, command)
        yield ev.CallStarted(n, call)
        yield ev.CallEnded(n, call.id, Outcome.OK, output)
        files = ("app.py",) * (after != tree)
        if files:
            yield ev.Checkpointed(n, after, Author.STEP, files)
        yield ev.StepSaved(n, call.id, tree if files else None, files)
        tree = after
        if n % 20 == 0 or n == len(steps):
            yield ev.TurnEnded(n, f"All tests pass, as of step {n}.")
    yield ev.VerifyStarted(n, "v", tree.tree, f"step {n}", (_CHECK,))
    yield ev.CheckEnded(n, "v", CheckResult("tests", Verdict.FAIL, output="1 failed\n" * 40))
    yield ev.VerifyEnded(n, "v")
    yield ev.RunEnded(n, "the agent exited")


def _replay(root: Path, start: Checkpoint, steps: Sequence[_Step]) -> Terminal:
    journal = new_journal(Project(root), lambda id: _events(root, start, steps, id))
    ui = Terminal([*STEPWATCH, "replay", str(journal)], root)
    for share in range(20, 100, 20) if len(steps) == LONG else ():  # Each wait has its limit.
        ui.painted(f"reading: [{share // 10}-9][0-9]%|/{LONG} ")
    ui.painted(f"STEP 0/{len(steps)} ")
    return ui


def _time(ui: Terminal, key: str, painted: str, *, after: float | None = None) -> float:
    """From rest, or `after` so many seconds of whatever the last key has set going."""
    if after is None:
        ui.rest()
    else:
        ui.skip(after)
    start = ui.press(key)
    return ui.painted(painted) - start


def _slowest(plays: list[list[float]]) -> float:
    """Each key counts with its median, so that a stall of the machine is not taken for ours."""
    return max(map(median, zip(*plays, strict=True)))


def _searching(ui: Terminal) -> Result:
    keys, plays = (("k", "output_1_"), ("j", "output_0_")) * 3, defaultdict(list)
    _time(ui, "k", "output_0_")
    for _ in range(PLAYS):
        for searches in shuffled((False, True)):
            if searches:
                _time(ui, "/no such words\r", "so far")
            plays[searches].append([_time(ui, *key, after=0.05) for key in keys])
            if searches:
                ui.painted("No step, output or diff has")
    name = "slowest key in a search of them / with none"
    return Result(name, _slowest(plays[True]), _slowest(plays[False]), FROZEN)


def _long_and_short(folder: Path) -> list[Result]:
    code = Texts(random.Random(0)).code(1500)
    trees = _checkpoints(root := folder / "runs", *({"app.py": f"v = {n}\n{code}"} for n in (0, 1)))
    times = defaultdict(list)
    with ExitStack() as stack:
        screens = {}
        for count in (SHORT, LONG):
            steps = [
                (f"python tool.py {n}", f"output_{count - n}_", trees[(count - n) // 4 % 2])
                for n in range(1, count + 1)
            ]
            screens[count] = ui = stack.enter_context(closing(_replay(root, trees[0], steps)))
            _time(ui, "G", "as of step")
        keys = (
            ("row", "k", "output_0_"),
            ("row", "k", "output_1_"),
            ("jump", "[", "v = 1"),
            ("end", "G", "Says"),
        )
        for _ in range(ROUNDS):
            for count in shuffled(screens):
                for kind, key, painted in keys:
                    times[kind, count].append(_time(screens[count], key, painted))
        searching = _searching(screens[LONG])
    names = {
        "row": f"key to paint at {LONG:,} steps / at {SHORT}",
        "jump": "  a jump to a change, with its diff",
        "end": "  to the end, with its verdict",
    }
    return [
        *(
            Result(name, median(times[kind, LONG]), median(times[kind, SHORT]), 1.5)
            for kind, name in names.items()
        ),
        searching,
    ]


def _beside(ui: Terminal, step: int, sign: str) -> list[float]:
    """Keys while a hard step's pane is on its way, and then in that pane."""
    times = []
    _time(ui, f"g{step + 1}\r", f"plain_{step + 1}")
    for pause in (0.001, 0.02, 0.05, 0.1, 0.2):
        times.append(_time(ui, "k", f"▸ ?{step} "))
        times.append(_time(ui, "j", f"plain_{step + 1}", after=pause))
    _time(ui, "k", sign)
    _time(ui, "2", "▸")
    for key in ("j", _PAGE_DOWN, _PAGE_DOWN, _END, "k", _HOME, "|", "j", _END, _HOME, "|", "j"):
        times.append(_time(ui, key, r"side by side|one column" if key == "|" else "┃", after=0.15))
    _time(ui, "1", "┃")
    return times


def _hard_texts(folder: Path) -> list[Result]:
    lines = Texts(random.Random(0)).code(3_000_000).split("\n")[:25_000]
    minified = "".join(f"function f{n}(a,b){{return a+b*{n}}};" for n in range(100_000))
    before, after = ("".join(f"{line} # {word}\n" for line in lines) for word in ("old", "new"))
    start, usual, diffed, packed = _checkpoints(
        root := folder / "texts",
        {"app.py": before, "app.min.js": minified},
        {"app.py": before.replace("# old", "# usual", 20)},
        {"app.py": after},
        {"app.min.js": minified.replace("a+b", "a-b")},
    )
    coloured = "\x1b[32mok\x1b[0m 漢字\n" * 2133
    texts = {
        _USUAL: ("", usual, "# old"),
        "a 50,000-line diff": ("", diffed, "# usual"),
        "a minified line of 3 MB": ("", packed, "function f1"),
        "32,000 characters of coloured lines": (coloured, packed, "漢字"),
        "32,000 characters on one line": (coloured.replace("\n", " "), packed, "漢字"),
    }
    steps: list[_Step] = []
    for output, tree, _ in texts.values():
        steps += [("make", output, tree), ("true", f"plain_{len(steps) + 2}", tree)]
    plays = defaultdict(list)
    with closing(_replay(root, start, steps)) as ui:
        for _ in range(PLAYS):
            for place, name in shuffled(enumerate(texts)):
                plays[name].append(_beside(ui, 2 * place + 1, texts[name][2]))
    baseline = _slowest(plays.pop(_USUAL))
    return [
        Result(f"slowest key by {name} / by {_USUAL}", _slowest(plays[name]), baseline, FROZEN)
        for name in texts
        if name != _USUAL
    ]


def run(folder: Path) -> list[Result]:
    return _long_and_short(folder) + _hard_texts(folder)
