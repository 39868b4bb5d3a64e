"""Seeded property tests, against a plain copy of the tree. ROUNDS=N makes them longer."""

import os
import re
import sqlite3
import subprocess
import sys
import tempfile
from collections import Counter
from contextlib import closing
from random import Random

import pytest

from stepwatch import system
from stepwatch.model import events as ev
from stepwatch.model.checkpoints import Author, Point
from stepwatch.model.contract import Contract
from stepwatch.model.states import Mode
from stepwatch.model.text import path_text
from stepwatch.runs import opening
from stepwatch.runs.open_run import OpenRun
from stepwatch.runs.requests import RollBack
from stepwatch.runs.rollbacks.rollback import roll_back_files
from stepwatch.store.project import Project
from stepwatch.store.settings import StoreLimits
from stepwatch.store.trees import walk
from stepwatch.store.worktree import WorkTree
from tests.bench import until
from tests.store.shuffle import change
from tests.trees import picture

ROUNDS = int(os.environ.get("ROUNDS", 60))


@pytest.fixture
def open_run(tmp_path, request, monkeypatch):
    if getattr(request, "param", None) == "watchdog":
        monkeypatch.setattr(system, "IS_LINUX", False)
    (tmp_path / "outside").mkdir()
    (tmp_path / "in/project").mkdir(parents=True)
    project = Project(tmp_path / "in/project")
    project.prepare()
    recorder = opening.begin_run(project, ev.RunStarted(0, Mode.MANUAL, "stepwatch"), Contract())
    open_run = OpenRun(project, recorder, StoreLimits(), watch=True)
    yield open_run
    open_run.close()
    assert os.listdir(tmp_path / "outside") == []
    assert os.listdir(tmp_path / "in") == ["project"]


async def go_back(open_run, where):
    await open_run.save(Author.USER, thorough=True)
    return await roll_back_files(open_run, RollBack(where))


def outside_of(tree, paths):
    """The part of a picture that is neither at, under nor above any of these paths."""
    marks = [f"{path}/" for path in paths]
    return {
        path: content
        for path, content in tree.items()
        if not any(
            f"{path_text(path)}/".startswith(m) or m.startswith(f"{path_text(path)}/")
            for m in marks
        )
    }


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.slow)


@pytest.mark.parametrize("rules", [False, True])
@pytest.mark.parametrize(
    ("open_run", "seed"),
    [("inotify", 0), *(slow("inotify", n) for n in range(1, 6)), slow("watchdog", 6)],
    indirect=["open_run"],
)
async def test_rollbacks_and_undos_are_exact(open_run, seed, rules, record_property):
    random, root, points, counts = Random(seed), open_run.project.root, [], Counter()
    for _ in range(ROUNDS):
        counts.update(change(root, random, rules=rules) for _ in range(random.randint(1, 4)))
        await open_run.save(Author.USER)
        checkpoint, now = open_run.run.checkpoint, picture(root)
        scanner = WorkTree(open_run.project, open_run.objects, watch=False, size_limit=10**6)
        assert checkpoint == scanner.checkpoint(), "file events missed a change"
        gaps = [
            path_text(p) for p, entry in walk(open_run.objects, checkpoint.ignored) if entry.gap
        ]
        points.append((Point("then", checkpoint, None), now, gaps))
        if random.random() < 0.4:
            point, then, unsaved = random.choice(points)
            done = await go_back(open_run, point)
            kept = [kept.path for kept in done.kept]
            assert rules or not (kept or unsaved)
            assert not done.failed
            after = picture(root)
            assert outside_of(after, kept + unsaved) == outside_of(then, kept + unsaved)
            counts["rollback"] += 1
            if random.random() < 0.6:
                await go_back(open_run, None)
                restored = picture(root)
                assert {path: restored.get(path) for path in now} == now, "something was lost"
                assert restored == now
                counts["undo"] += 1
    record_property("random trees", dict(counts))
    assert counts["undo"]


WRITER = """
import sqlite3, sys, time
database = sqlite3.connect("app.db", isolation_level=None)
database.execute(f"pragma journal_mode={sys.argv[1]}")
database.execute("pragma synchronous=off")
database.execute("create table rows(number, filler)")
for number in range(1, 10**9):
    database.execute("insert into rows values(?, ?)", (number, "x" * 200))
    print(number, flush=True)
    time.sleep(0.002)
"""


@pytest.mark.slow
@pytest.mark.parametrize("is_ignored", [True, False])
@pytest.mark.parametrize("journal", ["wal", "delete"])
async def test_a_live_database_loses_no_committed_row(
    open_run, journal, is_ignored, record_property
):
    random, root, points = Random(f"{journal} {is_ignored}"), open_run.project.root, []
    (root / "source").mkdir()
    (root / ".gitignore").write_text("app.db*\n" * is_ignored)
    await open_run.save(Author.USER)
    points.append((Point("then", open_run.run.checkpoint, None), picture(root / "source")))
    counts, argv = Counter(), [sys.executable, "-c", WRITER, journal]
    with tempfile.TemporaryFile() as said, subprocess.Popen(argv, cwd=root, stdout=said) as writer:
        try:
            until(lambda: os.fstat(said.fileno()).st_size)
            for _ in range(ROUNDS):
                change(root / "source", random, rules=False)
                await open_run.save(Author.USER)
                points.append(
                    (Point("then", open_run.run.checkpoint, None), picture(root / "source"))
                )
                point, then = random.choice(points)
                if random.random() < 0.2:  # Even by name, it does not go back while it is open.
                    await open_run.save(Author.USER, thorough=True)
                    await roll_back_files(open_run, RollBack(point, (b"app.db",)))
                    counts["by name"] += 1
                else:
                    await go_back(open_run, point)
                    assert picture(root / "source") == then
                    counts["rollback"] += 1
                if random.random() < 0.5 and open_run.run.rollbacks:
                    await go_back(open_run, None)
                    counts["undo"] += 1
            assert writer.poll() is None, "the writer has failed"
        finally:
            writer.kill()
        writer.wait()
        said.seek(0)
        committed = int(said.read().split()[-1])
    with closing(sqlite3.connect(root / "app.db")) as database:
        assert database.execute("pragma integrity_check").fetchone() == ("ok",)
        numbers = [number for (number,) in database.execute("select number from rows")]
    assert numbers[:committed] == list(range(1, committed + 1))
    record_property("live database", dict(counts, rows=committed))


PIECES = [
    "a",
    "b",
    "*",
    "?",
    "**",
    "[ab]",
    "[!a]",
    "[a-c]",
    ".",
    "/",
    "/",
    "x.o",
    "\\*",
    " ",
    "[[:alpha:]]",
]


@pytest.mark.parametrize("seed", [0, slow(1), slow(2)])
async def test_the_same_files_are_ignored_as_by_git(open_run, seed):
    random, root = Random(seed), open_run.project.root
    subprocess.run(["git", "init", "-q"], cwd=root, check=True)
    for folder in ("", "a/", "b/", "a/a/", "a/b/", "b/c/a/"):
        (root / folder).mkdir(parents=True, exist_ok=True)
        for name in ("ab", "c.a", "x.o", "*", "a "):
            (root / folder / name).touch()
    for _ in range(ROUNDS):
        for file in (".gitignore", "a/.gitignore", ".git/info/exclude"):
            lines = [
                random.choice(["", "", "!"])
                + "".join(random.choices(PIECES, k=random.randint(1, 4)))
                for _ in range(4)
            ]
            # Against its manual, git takes the stars in `a**` for `/**`.
            (root / file).write_text("\n".join(n for n in lines if not re.search(r"[^/!*]\*\*", n)))
        listing = subprocess.check_output(
            ["git", "ls-files", "-zo", "--exclude-standard"], cwd=root
        )
        tree = (await open_run.look(thorough=True)).tree
        ours = {path for path, entry in walk(open_run.objects, tree) if not entry.is_folder}
        assert ours == set(listing.split(b"\0")[:-1])
