"""What a checkpoint costs, against the shadow git repo that agents keep for theirs."""

import os
import random
import shutil
import subprocess
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from statistics import median

from benchmarks.results import Result, shuffled
from benchmarks.trees import add_node_modules, disk_size, generate
from stepwatch.store.objects import Objects
from stepwatch.store.project import Project
from stepwatch.store.settings import StoreLimits
from stepwatch.store.worktree import WorkTree

SMALL, LARGE, IGNORED = 1_000, 50_000, 100_000
EDITS, SMALL_FIRSTS, LARGE_FIRSTS = 41, 15, 3


class Ours:
    def __init__(self, root: Path) -> None:
        project = Project(root)
        project.prepare()
        self._objects = Objects(project.store)
        self._objects.create()
        self._tree = WorkTree(
            project, self._objects, watch=True, size_limit=StoreLimits().max_file_size
        )

    @staticmethod
    def store(root: Path) -> Path:
        return Project(root).state

    def checkpoint(self) -> str:
        return self._tree.checkpoint().tree

    def first_checkpoint(self) -> None:
        self._tree.checkpoint()
        self._tree.remember()

    def close(self) -> None:
        self._tree.close()
        self._objects.close()


class Shadow:
    def __init__(self, root: Path) -> None:
        self._root = root
        self._env = {**os.environ, "GIT_DIR": str(self.store(root)), "GIT_WORK_TREE": str(root)}
        self._git("init", "-q")

    @staticmethod
    def store(root: Path) -> Path:
        return root.with_suffix(".shadow")

    def _git(self, *words: str) -> str:
        return subprocess.check_output(["git", *words], cwd=self._root, env=self._env, text=True)

    def checkpoint(self) -> str:
        self._git("add", "-A")
        return self._git("write-tree")

    def first_checkpoint(self) -> None:
        self.checkpoint()

    def close(self) -> None:
        pass


Side = tuple[type[Ours] | type[Shadow], Path]


@contextmanager
def _timed(times: list[float]) -> Iterator[None]:
    start = time.perf_counter()
    yield
    times.append(time.perf_counter() - start)


def _firsts(sides: list[Side], rounds: int) -> tuple[dict[Side, float], dict[Side, float]]:
    """From an empty store; and then again, knowing only what the first left on disk."""
    first, later = defaultdict(list), defaultdict(list)
    for _ in range(rounds):
        for kind, root in shuffled(sides):
            shutil.rmtree(kind.store(root), ignore_errors=True)
            for times in (first, later):
                os.sync()  # Or one side's fsync would pay for what the other left unwritten.
                with _timed(times[kind, root]):
                    store = kind(root)
                    store.first_checkpoint()
                store.close()
    return {s: median(first[s]) for s in sides}, {s: median(later[s]) for s in sides}


def _after_edits(sides: list[Side], files: dict[Path, list[Path]]) -> dict[Side, float]:
    times, chance = defaultdict(list), random.Random(0)
    with ExitStack() as stack:
        stores = {side: stack.enter_context(closing(side[0](side[1]))) for side in sides}
        trees = {side: {store.checkpoint()} for side, store in stores.items()}
        os.sync()
        for number in range(EDITS):
            for choices in files.values():
                with chance.choice(choices).open("a") as file:
                    file.write(f"EDIT = {number}\n")
            for side in shuffled(sides):
                with _timed(times[side]):
                    tree = stores[side].checkpoint()
                trees[side].add(tree)
    if any(len(seen) != EDITS + 1 for seen in trees.values()):
        raise RuntimeError("a checkpoint missed an edit")
    return {side: median(times[side]) for side in sides}


def run(folder: Path) -> list[Result]:
    counts = {folder / "small": SMALL, folder / "heavy": SMALL, folder / "large": LARGE}
    files = {root: generate(root, count) for root, count in counts.items()}
    add_node_modules(folder / "heavy", IGNORED)
    small, heavy, large = ((Ours, root) for root in counts)
    git = Shadow, folder / "large"
    first, _ = _firsts([small, heavy], SMALL_FIRSTS)
    large_first, later = _firsts([large, git], LARGE_FIRSTS)
    first |= large_first
    sizes = [disk_size(kind.store(root)) for kind, root in (large, git)]
    edit = _after_edits([small, heavy, large, git], files)
    return [
        Result("checkpoint, 50k files / shadow git", edit[large], edit[git], 1 / 25),
        Result("checkpoint, 50k files / 1k files", edit[large], edit[small], 2),
        Result("checkpoint, 1k files + 100k ignored / without", edit[heavy], edit[small], 1.2),
        Result("first one, 1k files + 100k ignored / without", first[heavy], first[small], 1.2),
        Result("first one, 50k files / shadow git", first[large], first[git], 1.25),
        Result("its size on disk / shadow git", *sizes, unit="bytes"),
        Result("a later start's first one / the very first", later[large], first[large]),
    ]
