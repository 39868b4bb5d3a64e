"""A project's state folder as format 1 wrote it. Every later version must open it whole."""

import subprocess
from pathlib import Path

import pytest

from tests.acting import document

STATE = Path(__file__).with_name("format-1.tar.gz")
RUN = "000002-20261229-cb51"


@pytest.fixture
def bench(bench):
    """The files are as that run left them, and nothing has grown old."""
    bench.project.state.mkdir(parents=True)
    subprocess.run(["tar", "-xmf", STATE, "-C", bench.project.state], check=True)
    for root in bench.project.state.rglob("root"):
        root.write_bytes(bytes(bench.project.root))
    contract = 'protect = ["locked.txt"]\n[[check]]\nrun = "grep -q good app.txt"\n'
    bench.write({"stepwatch.toml": contract, ".gitignore": ".env\n", ".env": "MODE=dev\n"})
    bench.write({"notes.txt": "one\n"})
    return bench


def test_its_run_is_read_and_its_checkpoints_restore(bench):
    log = bench.json("log")
    assert (log["run"], log["skipped"]) == (RUN, 0)
    assert [(step["outcome"], step["undone"], step["tag"]) for step in log["steps"]] == [
        ("ok", False, None),
        ("denied", True, None),
        ("ok", True, "planning"),
    ]
    assert log["steps"][2]["verdict"] == "fail"
    assert "+bad" in bench.ok("diff", 3)
    bench.ok("undo", "--yes")
    assert (bench.read("app.txt"), bench.read(".env")) == ("bad\n", "MODE=prod\n")
    bench.ok("rollback", 0, "--yes")
    assert (bench.read("app.txt"), bench.has("notes.txt")) == ("good\n", False)
    assert bench.json("verify", "broken")["verdict"] == "fail"


def test_its_trial_is_read_and_its_saved_task_runs(bench):
    trial = bench.json("trial", "--resume", "old")
    assert [one["verdict"] for one in trial["attempts"]] == ["pass", "fail"]
    assert bench.json("stats")["runs"] == 3
    bench.ok("trial", "--adopt", "--yes")
    assert bench.read("app.txt") == "good\nfixed\n"
    tasks = bench.folder / "tasks.toml"
    tasks.write_text(f'[[task]]\nprompt = "Go."\nfrom = "run:{RUN}"\ndone = "test ! -e notes.txt"')
    again = document(bench, "trial", "-n", 1, "--json", "--tasks", tasks, "--", "true")
    assert again["attempts"][0]["verdict"] == "pass"
