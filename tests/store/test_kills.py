"""`kill -9` at random moments. KILLS=N sets how many for each seed."""

import os
import signal
import subprocess
import sys
import time
from collections import Counter
from random import Random

import psutil
import pytest

from stepwatch.runs import opening
from stepwatch.store.project import Project
from stepwatch.store.trees import walk
from tests.store import victim
from tests.trees import picture

KILLS = int(os.environ.get("KILLS", 10))


def kill_at_random(project, random, *, after_a_step):
    argv = [sys.executable, victim.__file__, project.root, str(random.randrange(10**6))]
    with subprocess.Popen(argv, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout.readline() == "ready\n"
        lines = []
        while after_a_step and (not lines or lines[-1][0] != "acknowledged"):
            lines.append(process.stdout.readline().split())
        if random.random() < 0.2:  # Journal writes are too short to be hit by chance.
            while not lines or lines[-1][0] != "journal":
                lines.append(process.stdout.readline().split())
            time.sleep(random.uniform(0, 0.002))
        else:
            time.sleep(random.uniform(0.01, 0.25))
        process.send_signal(signal.SIGSTOP)
        children = psutil.Process(process.pid).children()
        process.kill()
        lines += [line.split() for line in process.stdout]
    psutil.wait_procs([child for child in children if "pack-objects" in _words(child)], timeout=2)
    return lines


def _words(process):
    try:
        return process.cmdline()
    except psutil.Error:
        return []


def on_disk(root):
    return {path.decode(): data.decode() for path, (_, data) in picture(root).items() if data}


def assert_steps_are_saved(open_run, numbers):
    """Each has all its paths. The first and the latest few are read whole."""
    for n in numbers:
        entries = walk(open_run.objects, open_run.run.steps[n - 1].after.tree)
        files = {path.decode(): entry.id for path, entry in entries if not entry.is_folder}
        assert files.keys() == victim.files_of(n).keys()
        if n > max(numbers) - 8 or n == 1:
            saved = {path: open_run.objects.read(id).decode() for path, id in files.items()}
            assert saved == victim.files_of(n)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(4))
async def test_the_next_start_has_every_step_and_no_half_rollback(tmp_path, seed, record_property):
    (tmp_path / "project").mkdir()
    project, random = Project(tmp_path / "project"), Random(seed)
    subprocess.run(["git", "init", "-q"], cwd=project.root, check=True)
    subprocess.run(["git", "init", "-q", "nested/repo"], cwd=project.root, check=True)
    repos = [project.root / ".git", project.root / "nested/repo/.git"]
    repos_before = [picture(repo) for repo in repos]
    acknowledged, counts = set(), Counter()
    for kill in range(1, KILLS + 1):  # On a slow machine, chance may let no step finish.
        lines = kill_at_random(project, random, after_a_step=kill == KILLS and not acknowledged)
        acknowledged |= {int(line[1]) for line in lines if line[0] == "acknowledged"}
        phase, *numbers = lines[-1] if lines else ["editing"]
        trees = [victim.files_of(int(n)) for n in numbers]
        counts[phase] += 1
        counts["half done on disk"] += phase == "rollback" and on_disk(project.root) not in trees
        async with opening.open_ended_run(project, None, None) as open_run:
            assert open_run.run.skipped == 0
            assert phase == "editing" or on_disk(project.root) in trees
            assert_steps_are_saved(open_run, acknowledged)
    assert [picture(repo) for repo in repos] == repos_before
    assert acknowledged
    record_property("kills", dict(counts, acknowledged_steps=len(acknowledged)))
