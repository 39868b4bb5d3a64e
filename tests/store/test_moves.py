"""A rollback leaves what was moved into sight, and still takes back what was renamed or made."""

from pathlib import Path

import pytest

from stepwatch import system
from stepwatch.model.previews import MOVED_IN
from stepwatch.runs.rollbacks.moves import moves_from_outside
from stepwatch.store.arrivals import ArrivalSigns, was_moved_in
from tests.store.test_exact import limit_files_to
from tests.store.test_program_data import add_rows, rows
from tests.trees import picture


@pytest.mark.parametrize(
    ("true", "expected"),
    [
        ("born written logged", True),
        ("born logged", True),  # And edited since.
        ("born written bytes logged", True),  # Such as an empty file in a moved folder.
        ("born saved logged", False),
        ("born written linked logged", False),
        ("written logged", False),  # `tar x`
        ("written logged gone", True),  # From another disk.
        ("written bytes logged gone", False),  # `cp -p`
        ("logged gone", False),
        ("born written", True),  # Saved by a release that kept no log.
        ("born written bytes", False),
        ("born", False),
    ],
)
def test_what_shows_a_move(true, expected):
    names = ("born", "written", "saved", "bytes", "linked", "logged")
    signs = ArrivalSigns(*(name in true for name in names))
    assert was_moved_in(signs, is_source_gone="gone" in true) == expected


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("mv ~/Downloads/x.csv .", True),
        ("mkdir in && mv -t in /mnt/x.csv", True),
        ("mv ../x.csv a", True),
        ("mv a /work/app/b", False),
        ("mv a /mnt/a", False),
        ("cp -p /mnt/a .", False),
    ],
)
def test_a_command_that_moves_from_outside(command, expected):
    assert moves_from_outside(command, Path("/work/app")) == expected


@pytest.fixture
def project(bench):
    if system.birth_time(bench.root) is None:
        pytest.skip("this disk records no birth times")
    bench.write({".gitignore": "/data/\n", "src/a.py": "a\n", "src/empty": ""})
    bench.write({"data/x.csv": "rows\n", "data/empty": "", "../outside/y.csv": "more rows\n"})
    bench.sh("mkdir data/later; tar cf ../old.tar -C .. outside")
    bench.commit()
    return bench


def moved_in(document):
    return [kept["path"] for kept in document["kept"] if kept["reason"] == MOVED_IN]


@pytest.mark.parametrize("point", ["0", "start", "git:HEAD"])
def test_an_ignored_folder_that_was_moved_stays(project, point):
    project.ok("checkpoint", "start")
    project.sh("mv data sets; echo more >> sets/x.csv")
    expected = picture(project.root)
    project.sh("echo made > sets/new.csv; echo bad > app.txt")
    before = picture(project.root)
    done = project.json("rollback", point, "--yes")
    assert moved_in(done) == ["sets/empty", "sets/later", "sets/x.csv"]
    assert picture(project.root) == expected
    project.ok("undo", "--yes")
    assert picture(project.root) == before
    project.ok("rollback", point, "--yes", "--path", "sets")
    assert not project.has("sets")


@pytest.mark.parametrize(
    ("command", "kept"),
    [
        ("mv ../outside/y.csv .", "y.csv"),
        ("mv data/x.csv src", "src/x.csv"),
        ("mv data/x.csv x; echo edited >> x", "x"),
    ],
)
@pytest.mark.parametrize("words", [["0"], ["1", "--only"]])
@pytest.mark.slow
def test_so_does_a_file_that_a_step_moved_in(project, command, kept, words):
    project.start()
    project.agent_runs(command)
    assert moved_in(project.json("rollback", *words, "--yes")) == [kept]
    assert project.has(kept)


def test_and_one_that_was_copied_and_removed_as_between_two_disks(project):
    project.ok("checkpoint")
    project.sh("cp -a data sets; rm -r data")
    assert moved_in(project.json("rollback", 0, "--yes")) == ["sets/x.csv"]


def test_a_file_that_was_saved_once_and_ignored_at_the_point_stays(project):
    project.write({".gitignore": ""})
    project.ok("checkpoint")
    project.write({".gitignore": "/data/\n"})
    project.ok("checkpoint", "ignored")
    project.ok("run", "--headless", "--check", "true", "--", "mv", "data", "sets")
    assert "Look in what stays: sets\n" in project.ok("rollback", "ignored", "--yes")
    assert project.read("sets/x.csv") == "rows\n"


def test_renames_copies_and_archives_go_back_exactly(project):
    project.ok("checkpoint")
    before = picture(project.root)
    project.sh("git mv src lib; echo edited >> lib/a.py; sed -i.bak s/x/y/ app.txt")
    project.sh("cp -p data/x.csv ../outside/y.csv .; tar xf ../old.tar; ln -s data link")
    assert moved_in(project.json("rollback", 0, "--yes")) == []
    assert picture(project.root) == before


def test_a_file_that_was_moved_over_a_saved_one_is_named(project):
    project.ok("checkpoint")
    project.sh("mv ../outside/y.csv app.txt")
    assert "undo returns it: app.txt" in project.ok("rollback", 0, "--yes")
    assert project.read("app.txt") == "good\n"


@pytest.mark.parametrize(("folder", "verb"), [("src", "was"), ("data", "may have been")])
def test_a_moved_database_is_named_with_its_older_copy(project, folder, verb):
    add_rows(project.root / "a.db", 1)
    project.ok("checkpoint")
    project.sh(f"mv a.db {folder}")
    add_rows(project.root / folder / "a.db", 2)
    for flag in ("--dry-run", "--yes"):
        assert f"a.db {verb} moved to {folder}/a.db" in project.ok("rollback", 0, flag)
    assert (rows(project.root / "a.db"), rows(project.root / folder / "a.db")) == (1, 3)


@pytest.fixture
def with_large_file(project):
    project.env |= limit_files_to("1 kB")
    project.write({"big.bin": "x" * 2000})
    project.commit()
    return project


def test_a_large_file_that_was_renamed_is_pointed_to(with_large_file):
    with_large_file.ok("checkpoint")
    with_large_file.sh("mv big.bin src/huge.bin")
    assert "Look in what stays: src/huge.bin\n" in with_large_file.ok("rollback", 0, "--yes")


@pytest.mark.parametrize("change", ["rm big.bin", "echo small > big.bin"])
def test_undo_takes_out_a_large_file_that_came_from_a_commit(with_large_file, change):
    bench = with_large_file
    bench.sh(change)
    before = picture(bench.root)
    bench.ok("rollback", "git:HEAD", "--yes")
    assert bench.read("big.bin") == "x" * 2000
    assert bench.json("undo", "--yes")["kept"] == [
        {"path": "data", "reason": "not saved: ignored folder"}
    ]
    assert picture(bench.root) == before
    bench.ok("rollback", "git:HEAD", "--yes")
    bench.write({"big.bin": "y" * 2000})
    assert bench.run("undo", "--yes").returncode == (2 if "small" in change else 0)
    assert bench.read("big.bin") == "y" * 2000
