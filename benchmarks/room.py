"""What a warm clean room adds to a check, against copying the tree for it."""

import multiprocessing
import os
import random
import shutil
import subprocess
import sys
import time
from collections import defaultdict
from contextlib import closing
from pathlib import Path
from statistics import median

from benchmarks.results import Result, shuffled
from benchmarks.trees import generate
from stepwatch.cleanroom.prepare import prepare_room
from stepwatch.cleanroom.room import Room
from stepwatch.cleanroom.spec import RoomSpec
from stepwatch.model.checkpoints import Checkpoint
from stepwatch.store.objects import Objects
from stepwatch.store.project import Project
from stepwatch.store.settings import StoreLimits
from stepwatch.store.worktree import WorkTree

FILES, ROUNDS, EDITED, SPOILT = 20_000, 9, 3, 20
ISOLATIONS = ("namespace", "copy")
_NO_NAMESPACE = 3


def _check(
    project: Project, checkpoint: Checkpoint, isolation: str, expected: dict[Path, str]
) -> None:
    """Makes sure of some files, and then leaves them altered and with bytecode beside them."""
    os.environ["STEPWATCH_ISOLATION"] = isolation
    with closing(Objects(project.store)) as objects:
        setting = prepare_room(Room(project), objects, RoomSpec(checkpoint))
    if setting.isolation != isolation:
        sys.exit(_NO_NAMESPACE)
    files = {setting.folder / path: text for path, text in expected.items()}
    for file, text in files.items():
        if file.read_text() != text or file.with_name("__pycache__").exists():
            sys.exit(f"the room is wrong about {file}")
    for file, text in files.items():
        file.write_text(text.swapcase())
        file.with_name("__pycache__").mkdir(exist_ok=True)
        (file.with_name("__pycache__") / f"{file.stem}.pyc").write_text(text)


def _in_room(
    project: Project, checkpoint: Checkpoint, isolation: str, expected: dict[Path, str]
) -> bool:
    """In a new process, as in a verification. Its start and end count, unmounting too."""
    arguments = project, checkpoint, isolation, expected
    process = multiprocessing.get_context("fork").Process(target=_check, args=arguments)
    process.start()
    process.join()
    if process.exitcode not in (0, _NO_NAMESPACE):
        raise RuntimeError("the check in the clean room failed")
    return process.exitcode == 0


def run(folder: Path) -> list[Result]:
    root, copy, chance = folder / "project", folder / "copy", random.Random(0)
    files = generate(root, FILES)
    spoilt = chance.sample(files, SPOILT)
    project = Project(root)
    project.prepare()
    sources = [path for path in root.iterdir() if path.name != ".git"]
    times, allowed = defaultdict(list), set(ISOLATIONS)
    with closing(Objects(project.store)) as objects:
        objects.create()
        tree = WorkTree(project, objects, watch=False, size_limit=StoreLimits().max_file_size)
        with closing(tree):
            _in_room(project, tree.checkpoint(), "copy", {})
            for number in range(ROUNDS):
                for side in shuffled(["cp", *sorted(allowed)]):
                    for file in (edited := chance.sample(files, EDITED)):
                        file.write_text(f"{file.read_text()}EDIT = {number}\n")
                    expected = {f.relative_to(root): f.read_text() for f in (*edited, *spoilt)}
                    checkpoint = tree.checkpoint()
                    shutil.rmtree(copy, ignore_errors=True)
                    copy.mkdir()
                    os.sync()
                    start = time.perf_counter()
                    if side == "cp":
                        subprocess.run(["cp", "-a", *sources, copy], check=True)
                    elif not _in_room(project, checkpoint, side, expected):
                        allowed.remove(side)
                    times[side].append(time.perf_counter() - start)
    cp = median(times["cp"])
    return [
        Result(f"warm clean room ({side}), 20k files / cp -a", median(times[side]), cp, 0.3)
        for side in ISOLATIONS
        if side in allowed
    ]
