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
from stepwatch.runs import desk, opening
from stepwatch.runs.gc import collect
from stepwatch.runs.requests import RollBack
from stepwatch.store.project import Project
from stepwatch.store.settings import Limits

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
    async with opening.borrowed(project, None, None) as space:
        tell("ready")
        while True:
            n = len(space.run.steps) + 1
            tell("editing", n)
            lay_out(project.root, n)
            tell("checkpoint", n)
            before = space.run.checkpoint
            space.record(ev.CallStarted(time.time(), Call(f"c{n}", "Bash", Action.COMMAND, "edit")))
            files = await space.save(Author.STEP)
            tell("journal", n)
            for _ in range(400):
                space.record(ev.CallEnded(time.time(), f"c{n}", Outcome.OK, "output " * 20))
            space.record(ev.StepSaved(time.time(), f"c{n}", before, files))
            tell("acknowledged", n)
            if random.random() < 0.7:
                target = random.choice([step.n for step in space.run.steps if step.after])
                tell("rollback", n, target)
                await space.save(Author.USER, thorough=True)
                await desk.roll_back(space, RollBack(str(target)))
            elif random.random() < 0.5:
                tell("gc", n)
                collect(project, space.objects, Limits(), space.recorder.journal.path)
                space.tree.start_afresh()


if __name__ == "__main__":
    asyncio.run(work(Project(Path(sys.argv[1])), Random(int(sys.argv[2]))))
