"""Names on a disk that takes `A` and `a` for the same, as far as a Linux disk can show it."""

import os

import pytest

from stepwatch import system
from stepwatch.model.checkpoints import Author
from stepwatch.runs import opening
from stepwatch.runs.requests import RollBack
from stepwatch.runs.rollbacks.rollback import roll_back_files
from stepwatch.store.objects import Objects
from stepwatch.store.trees import walk
from stepwatch.store.worktree import WorkTree


@pytest.fixture
def tree(bench, monkeypatch):
    monkeypatch.setattr(system, "folds_case", lambda folder: True)
    bench.project.prepare()
    (objects := Objects(bench.project.store)).create()
    tree = WorkTree(bench.project, objects, watch=True, size_limit=1000)
    tree.files = lambda: {
        p.decode() for p, e in walk(objects, tree.checkpoint().tree) if not e.is_folder
    }
    yield tree
    tree.close()


def test_the_disk_is_asked(tmp_path):
    (tmp_path / "Name").touch()
    assert system.folds_case(tmp_path) == (tmp_path / "nAME").exists()


def test_ignore_rules_match_as_gits_do(bench, tree):
    bench.write({".gitignore": "build/\n*.log\n", "Build/a": "", "OUT.LOG": "", "kept.log": ""})
    bench.sh(
        "git init -q; git config core.ignoreCase true; git add -f kept.log; mv kept.log Kept.log"
    )
    assert tree.files() == {".gitignore", "app.txt", "Kept.log"}


def test_a_rename_to_another_case_leaves_one_file(bench, tree, monkeypatch):
    assert tree.files() == {"app.txt"}
    bench.sh("mv app.txt App.txt")

    def folding(call):
        def folded_call(path, *rest, **options):
            path = path.replace(b"app.txt", b"App.txt") if isinstance(path, bytes) else path
            return call(path, *rest, **options)

        return folded_call

    for name in ("lstat", "open"):
        monkeypatch.setattr(os, name, folding(getattr(os, name)))
    assert tree.files() == {"App.txt"}


async def test_a_path_may_be_typed_in_any_case(bench, monkeypatch):
    monkeypatch.setattr(system, "folds_case", lambda folder: True)
    bench.write({"Docs/README.md": "old\n"})
    async with opening.open_ended_run(bench.project, None, None) as open_run:
        bench.write({"Docs/README.md": "new\n", "app.txt": "new\n"})
        await open_run.save(Author.USER, thorough=True)
        done = await roll_back_files(open_run, RollBack("0", (b"docs/readme.md",)))
    assert (done.restored, bench.read("app.txt")) == (("Docs/README.md",), "new\n")
