"""Makes steps, checkpoints, rollbacks and collections without end, until it is killed.

It prints what it is about to do, and what has been acknowledged.
"""

import asyncio
import os
import sys
import time
from pathlib import Path
from random import Random

from stepwatch.model import events as ev
from stepwatch.model.calls import Action, Call, Outcome
from stepwatch.model.checkpoints import Author
from stepwatch.runs import opening
from stepwatch.runs.gc import collect
from stepwatch.runs.requests import RollBack
from stepwatch.runs.rollbacks.rollback import roll_back_files
from stepwatch.store.project import Project
from stepwatch.store.settings import StoreLimits

FILES = 40


def files_of(n):
    """The tree after step `n`: some files differ from the last, and some folders come and go."""
    return {f"d{(k + n) % 5}/f{k}": f"{k} {n // (k % 3 + 1)}\n" * 50 for k in range(FILES)}


def lay_out(root, n):
    wanted = files_of(n)
    for file in root.glob("d?/*"):
        if str(file.relative_to(root)) not in wanted:
            file.unlink()
    for name, text in wanted.items():
        (root / name).parent.mkdir(exist_ok=True)
        (root / name).write_text(text)


def tell(*words):
    os.write(1, " ".join(map(str, words)).encode() + b"\n")


async def work(project, random):
    async with opening.open_ended_run(project, None, None) as open_run:
        tell("ready")
        while True:
            n = len(open_run.run.steps) + 1
            tell("editing", n)
            lay_out(project.root, n)
            tell("checkpoint", n)
            before = open_run.run.checkpoint
            open_run.record(
                ev.CallStarted(time.time(), Call(f"c{n}", "Bash", Action.COMMAND, "edit"))
            )
            files = await open_run.save(Author.STEP)
            tell("journal", n)
            for _ in range(400):
                open_run.record(ev.CallEnded(time.time(), f"c{n}", Outcome.OK, "output " * 20))
            open_run.record(ev.StepSaved(time.time(), f"c{n}", before, files))
            tell("acknowledged", n)
            if random.random() < 0.7:
                target = random.choice([step.n for step in open_run.run.steps if step.after])
                tell("rollback", n, target)
                await open_run.save(Author.USER, thorough=True)
                await roll_back_files(open_run, RollBack(str(target)))
            elif random.random() < 0.5:
                tell("gc", n)
                collect(project, open_run.objects, StoreLimits(), open_run.recorder.journal.path)
                open_run.tree.start_afresh()


if __name__ == "__main__":
    asyncio.run(work(Project(Path(sys.argv[1])), Random(int(sys.argv[2]))))
