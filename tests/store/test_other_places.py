"""A project that was moved, and one that shares its files with another's live run."""

import subprocess

import pytest

from tests.bench import STEPWATCH, until


@pytest.fixture
def saved(bench):
    """A rollback has taken away the user's draft."""
    bench.write({"pyproject.toml": ""})
    bench.ok("checkpoint", "start")
    bench.write({"draft.txt": "mine\n"})
    bench.ok("rollback", "start", "--yes")
    return bench


@pytest.mark.parametrize(
    "move",
    [
        "mv project moved",
        "mv project moved; echo edited | tee moved/*",
        "mv project moved; mkdir project; touch project/pyproject.toml",
        "mv project moved; cp -r moved project; cd project; python -m stepwatch checkpoint",
        "mkdir moved; (cd moved; python -m stepwatch checkpoint); mv -T project moved",
        "cp -a project moved; rm -r project",
        "mv project moved; rm {state}/identity",
    ],
    ids=[
        "renamed",
        "and edited",
        "and replaced",
        "by a clone in use",
        "onto a known path",
        "to another disk",
        "from the first release",
    ],
)
def test_a_moved_project_finds_its_history(saved, move):
    saved.sh(f"cd ..; {move.format(state=saved.project.state)}")
    saved.ok("undo", "--yes", cwd=saved.folder / "moved")
    assert (saved.folder / "moved/draft.txt").read_text() == "mine\n"


@pytest.mark.parametrize("copy", ["cp -a project other", "cp -r project other; rm -r project"])
def test_a_copy_or_a_new_clone_does_not_take_it(saved, copy):
    saved.sh(f"cd ..; {copy}")
    assert "no rollback to undo" in saved.refused("undo", "--yes", cwd=saved.folder / "other")
    assert saved.project.journals()


COMMIT = "git init -q; git add -A; git commit -qm Other"


@pytest.mark.parametrize("away", ["mv project moved", "cp -a project moved; rm -rf project"])
@pytest.mark.parametrize("fill", [f"echo b > pyproject.toml; {COMMIT}", "echo {} > package.json"])
@pytest.mark.slow
def test_another_project_at_the_old_path_starts_with_no_history(saved, away, fill):
    saved.commit()
    saved.ok("checkpoint")
    saved.sh(f"cd ..; {away}; mkdir project; cd project; {fill}")
    assert "unknown point" in saved.refused("rollback", "start", "--yes")
    saved.ok("undo", "--yes", cwd=saved.folder / "moved")
    assert (saved.folder / "moved/draft.txt").read_text() == "mine\n"


@pytest.mark.parametrize(
    "anew",
    [
        "mkdir project",
        "git init -q project",
        "git clone -q old project; cd project; echo b | tee app.txt pyproject.toml",
        f"cp -r old project; cd project; rm -rf .git; {COMMIT}",
    ],
    ids=["empty", "an empty repo", "a clone", "the same files in other commits"],
)
@pytest.mark.slow
def test_the_same_project_made_anew_keeps_the_history(saved, anew):
    saved.commit()
    saved.ok("checkpoint")
    saved.sh(f"cd ..; mv project old; {anew}")
    saved.ok("rollback", "before-rollback-1", "--yes", "--force")
    assert saved.read("draft.txt") == "mine\n"


def test_a_headless_run_ends_when_its_folder_is_moved_and_the_history_follows(bench):
    bench.commit()
    bench.start()
    bench.agent_runs("echo bad > app.txt")
    moved = bench.root.rename(bench.folder / "moved")
    bench.send_shell("true")
    assert bench.process.wait(60) == 3
    bench.ok("rollback", 0, "--yes", cwd=moved)
    assert (moved / "app.txt").read_text() == "good\n"
    assert not bench.project.state.exists()


def test_a_rollback_does_not_reach_into_a_live_run_below(bench):
    bench.write({"sub/pyproject.toml": "", "sub/a": "0\n"})
    bench.commit()
    agent = "echo 1 > a; until test -e ../../end; do sleep 0.05; done"
    argv = [*STEPWATCH, "run", "--headless", "--check", "true", "--", "sh", "-c", agent]
    with subprocess.Popen(argv, cwd=bench.root / "sub", env=bench.env, stdout=-3, stderr=-3):
        try:
            until(lambda: bench.read("sub/a") == "1\n")
            bench.write({"app.txt": "bad\n"})
            assert f"run in {bench.project.root}/sub" in bench.refused("rollback", "git:HEAD", "-y")
            assert bench.read("app.txt") == "bad\n"
            bench.ok("rollback", "git:HEAD", "--yes", "--path", "app.txt")
        finally:
            bench.write({"../end": ""})
    assert (bench.read("app.txt"), bench.read("sub/a")) == ("good\n", "1\n")


def test_nor_into_one_above(bench):
    bench.write({"inner/a": "0\n"})
    bench.sh("cd inner; git init -q; git add -A; git commit -qm Work")
    bench.start()
    bench.agent_runs("echo 1 > inner/a")
    error = bench.refused("rollback", "git:HEAD", "--yes", cwd=bench.root / "inner")
    assert f"run in {bench.project.root}\n" in error
    assert bench.read("inner/a") == "1\n"
