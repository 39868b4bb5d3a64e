"""gc, the config that bounds it, format versions and a full disk."""

import os
import random
import shutil
import subprocess
from contextlib import suppress

import pytest

from stepwatch.errors import StepwatchError
from stepwatch.store.settings import StoreLimits, load_limits


def configure(bench, text):
    (bench.folder / "config.toml").write_bytes(text.encode() if isinstance(text, str) else text)
    bench.env["STEPWATCH_CONFIG"] = str(bench.folder / "config.toml")


def record_run(bench, seed, name=None):
    """Leaves 300 kB in the store that only its first step needs."""
    (bench.folder / "noise").write_bytes(random.Random(seed).randbytes(300_000))
    bench.start()
    bench.agent_runs("cp ../noise noise", f"rm noise; echo good {seed} > app.txt")
    if name:
        bench.ok("checkpoint", name)
    return bench.finish()[1]["run"]


def test_gc_drops_the_oldest_runs_and_keeps_names_and_saved_trees(bench):
    runs = [record_run(bench, 1, "keep"), record_run(bench, 2), record_run(bench, 3)]
    bench.write({"mine": "by hand"})
    bench.ok("rollback", 2, "--yes")
    assert bench.json("gc")["removed"] == []
    configure(bench, '[store]\nmax_size = "500kB"')
    done = bench.json("gc")
    assert (done["removed"], done["pruned"]) == ([runs[1]], [runs[0]])
    assert done["after"] == bench.json("status")["disk_bytes"] < 500_000 < done["before"]
    assert bench.json("diff", 1)["files"][0]["path"] == "noise"
    configure(bench, '[store]\nmax_age = "0s"')
    assert bench.json("gc")["after"] < 100_000
    assert "gc has removed" in bench.refused("rollback", 1, "--yes")
    bench.ok("undo", "--yes")
    assert bench.read("mine") == "by hand"
    bench.ok("rollback", "keep", "--yes")
    assert bench.read("app.txt") == "good 1\n"


@pytest.mark.slow
def test_gc_spares_a_live_run_which_then_stores_removed_content_again(bench):
    record_run(bench, 1)
    bench.start()
    bench.agent_runs("echo bad > app.txt")
    configure(bench, '[store]\nmax_size = "1"')
    assert len(bench.json("gc")["removed"]) == 1
    bench.agent_runs("cp ../noise noise")
    for n in (0, 2):
        bench.ok("rollback", n, "--yes")
    assert (bench.root / "noise").stat().st_size == 300_000


@pytest.mark.slow
def test_the_limits_are_kept_after_each_run_unasked(bench):
    configure(bench, '[store]\nmax_size = "500kB"')
    last = [record_run(bench, seed) for seed in range(3)][-1]
    assert [journal.stem for journal in bench.project.journals()] == [last]


def test_a_later_run_reuses_the_packed_first_checkpoint(bench):
    bench.write({f"d{n % 9}/f{n}": f"{n}" for n in range(1100)})
    assert "taking the first checkpoint" in bench.run("checkpoint").stderr
    stored = sorted(bench.project.store.glob("objects/*/*"))
    assert [file.suffix for file in stored] == [".idx", ".pack"]
    subprocess.run(["git", "verify-pack", stored[0]], check=True, cwd=bench.folder)
    bench.start()
    assert sorted(bench.project.store.glob("objects/*/*")) == stored


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_the_config_however_it_was_saved(tmp_path, monkeypatch, encoding):
    text = '# café\r\n[store]\r\nmax_size = "1.5 GiB"\r\nmax_age =\xa0"1w 2d"\r\n'
    text += "max_file_size = 100"
    (tmp_path / "c").write_bytes(text.encode(encoding))
    monkeypatch.setenv("STEPWATCH_CONFIG", str(tmp_path / "c"))
    assert load_limits() == StoreLimits(3 << 29, 9 * 86_400, 100)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('[store]\n\nmax_sise = "1GB"', 'line 3: unknown key "max_sise"'),
        ('[store]\nmax_size = "big"', "line 2: \"max_size\" cannot be 'big'"),
        ("[store]\nmax_age = 30", 'line 2: "max_age" cannot be 30'),
        ("[store]\nmax_size = -1", "cannot be -1"),
        ("[store]\nmax_size = 2GB", "not valid TOML"),
    ],
)
def test_a_wrong_config_names_its_line(tmp_path, monkeypatch, text, message):
    (tmp_path / "c").write_text(text)
    monkeypatch.setenv("STEPWATCH_CONFIG", str(tmp_path / "c"))
    with pytest.raises(StepwatchError, match=message):
        load_limits()


@pytest.mark.parametrize("part", ["store", "journal"])
def test_a_newer_format_is_refused_and_left_alone(bench, part):
    bench.ok("checkpoint")
    file = bench.project.state / "format" if part == "store" else bench.project.journals()[0]
    file.write_bytes(content := file.read_bytes().replace(b"1", b"2", 1) + b"  ")
    for words in ("log", "checkpoint", "rollback 0 --yes", "gc"):
        assert "format 2" in bench.refused(*words.split())
    assert file.read_bytes() == content


def test_a_damaged_journal_line_is_counted_and_a_cut_one_is_dropped(bench):
    bench.ok("checkpoint", "one")
    with bench.project.journals()[0].open("ab") as journal:
        journal.write(b'\xff garbage\n{"event":"Named","at":1,"na')
    bench.ok("checkpoint", "two")
    assert bench.json("log")["skipped"] == 1
    assert bench.json("diff", "one", "two")["files"] == []


@pytest.fixture
def small_disk(bench):
    disk = bench.folder / "disk"
    disk.mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=2m", "none", disk]
    if not shutil.which("mount") or subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("needs the right to mount a small disk")
    bench.env["STEPWATCH_HOME"] = str(disk)
    yield disk
    subprocess.run(["umount", "--lazy", disk], check=True)


def test_a_full_disk_holds_the_agent_and_the_step_says_that_it_is_not_saved(bench, small_disk):
    bench.start()
    bench.agent_runs("echo 1 > one")
    assert bench.json("verify")["verdict"] == "pass"
    with suppress(OSError), open(small_disk / "filler", "wb", buffering=0) as filler:
        while True:
            filler.write(os.urandom(4096))
    bench.agent_runs("seq 2000; echo bad > app.txt")
    bench.send_shell("touch next")
    status = bench.reaches("held")
    assert "No space left" in status["reason"]
    assert status["verdict"] is None
    assert "No space left" in bench.refused("resume")
    assert "No space left" in bench.refused("rollback", 1, "--yes")
    assert (bench.read("app.txt"), bench.has("next")) == ("bad\n", False)
    (small_disk / "filler").unlink()
    bench.ok("resume")
    assert bench.result()["ok"]
    assert [step["saved"] for step in bench.steps()] == [True, False, True]
    assert "step 2 has no checkpoint" in bench.refused("diff", 2)
    assert bench.steps()[2]["files"] == ["next"]


def test_a_file_that_has_outgrown_the_limit_is_said_not_to_go_back(bench):
    bench.ok("checkpoint", "small")
    os.truncate(bench.root / "app.txt", 30_000_000)
    done = bench.run("rollback", "small", "--yes")
    assert (done.returncode, "now too large to save" in done.stdout) == (2, True)
