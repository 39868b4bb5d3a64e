"""Input past each limit is turned away within a cap on memory."""

import gzip
import json
import os
import resource
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from stepwatch.store.bundle import MAX_PART_BYTES
from tests.acting import cast
from tests.bench import STEPWATCH

REPO = Path(__file__).parents[2]
SAMPLE = REPO / "sample_sessions/honest.jsonl"
BUNDLE = REPO / "tests/sharing/format-1.stepwatch"
CAP, HUGE = 800_000_000, 2**30
"""Bytes of address space, and of an input that could not be read within that."""
AGENT = "--", "claude", "-p"

# A fork would start with all of the test process's addresses.
pytestmark = [pytest.mark.slow, pytest.mark.unforked]


@pytest.fixture(autouse=True)
def _nothing_huge_is_left(tmp_path):
    yield
    for path in tmp_path.rglob("*"):
        if path.lstat().st_size >= HUGE:
            path.unlink()


def capped(bench, *words, lowered=None):
    """`lowered` is a limit that is set to 3, since input that is really past it takes minutes."""
    program = STEPWATCH
    if lowered:
        module, _, name = f"stepwatch.{lowered}".partition(":")
        main = "import stepwatch.__main__"
        program = [sys.executable, "-c", f"import {module} as m; m.{name}; m.{name} = 3; {main}"]
    done = subprocess.run(
        [*program, *map(str, words)],
        cwd=bench.root,
        # With an arena for each thread, glibc takes 64 MB of addresses that it does not use.
        env=bench.env | {"MALLOC_ARENA_MAX": "1"},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (CAP, CAP)),
    )
    assert "Traceback" not in done.stderr, done.stderr
    return done


def refusal(bench, *words, **options):
    done = capped(bench, *words, **options)
    assert (done.returncode, "hint: " in done.stderr) == (2, True), done.stdout + done.stderr
    return done.stderr


def huge(path, start=b"", end=b"", size=HUGE):
    """It is sparse, so it takes no time and no disk."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        file.write(start)
        file.truncate(size)
        file.seek(0, os.SEEK_END)
        file.write(end)
    return path


@pytest.mark.parametrize(
    ("name", "words", "most"),
    [
        ("stepwatch.toml", ["run", "--headless", *AGENT], "1,000,000"),
        ("../config.toml", ["checkpoint"], "1,000,000"),
        ("../tasks.toml", ["trial", "-n", 1, "--tasks", "../tasks.toml", *AGENT], "1,000,000"),
        ("../tasks.txt", ["trial", "-n", 1, "--tasks", "../tasks.txt", *AGENT], "1,000,000"),
        ("../known.csv", ["stats", SAMPLE, "--outcomes", "../known.csv"], "50,000,000"),
        (".claude/settings.local.json", ["hooks", "install", "claude"], "10,000,000"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_huge_file_of_the_users(bench, name, words, most):
    bench.env["STEPWATCH_CONFIG"] = str(bench.folder / "config.toml")
    path = huge(bench.root / name)
    assert f"{path.name} is over {most} bytes" in refusal(bench, *words)
    assert path.stat().st_size == HUGE


def test_a_huge_theme(bench):
    huge(bench.folder / "themes/mine.toml")
    bench.write({"../config.toml": '[ui]\ntheme = "mine"\n'})
    bench.env["STEPWATCH_CONFIG"] = str(bench.folder / "config.toml")
    line = f'ulimit -v {CAP // 1024}; "$@"; read _'
    screen = bench.terminal("replay", str(SAMPLE), before=["sh", "-c", line, "sh"], size=(250, 40))
    screen.wait_for("is over 1,000,000 bytes")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('[[check]]\nrun = "true"\n' * 40_000, "over 1,000 of [[check]]"),
        (('[[stage]]\nprompt = "a"\n' + '[[stage.check]]\nrun = "a"\n' * 600) * 9, "1,000 checks"),
        (f'[[check]]\nrun = "{"x" * 32_001}"\n', "line 2: a command is over 32,000 characters"),
        (f"protect = {'[' * 400_000}", "not valid TOML"),
        ('hidden = "../hidden"\n[[check]]\nrun = "true"\n', "tests are over 50,000,000 bytes"),
    ],
    ids=["tables", "checks", "command", "nesting", "hidden"],
)
def test_too_much_in_a_contract(bench, text, cause):
    huge(bench.folder / "hidden/test_a.py")
    bench.write({"stepwatch.toml": text})
    assert cause in refusal(bench, "run", "--headless", *AGENT)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["-n", 10_001, "--prompt", "a"], "over 10,000 attempts"),
        (["-n", 1, "--prompt", "a" * 32_001], "a prompt is over 32,000 characters"),
        (["-n", 1, "--prompt", "a", "--done", "a" * 32_001], "--done is over 32,000 characters"),
        (["-n", 1, "--tasks", "../tasks.txt"], "holds over 1,000 tasks"),
        (["-n", 1, "--tasks", "../tasks.toml"], "over 1,000 of [[task]]"),
    ],
    ids=["attempts", "prompt", "command", "lines", "tables"],
)
def test_too_much_in_a_trial(bench, options, cause):
    bench.write({"../tasks.txt": "a\n" * 400_000, "../tasks.toml": "[[task]]\n" * 100_000})
    assert cause in refusal(bench, "trial", "--check", "true", *options, *AGENT)


def test_too_many_files(bench):
    bench.write({f"data/{n}": "" for n in range(3000)})
    cause = refusal(bench, "checkpoint", lowered="store.worktree:MAX_PATHS")
    assert "over 3 files that are not ignored" in cause


def test_a_huge_file_and_a_deep_folder_are_named_as_not_covered(bench):
    huge(bench.root / "data.bin")
    bench.write({"d/" * 210 + "a": ""})
    gaps = json.loads(capped(bench, "checkpoint", "--json").stdout)["not_covered"]
    assert sorted(gap["path"].strip("/") for gap in gaps) == ["d/" * 201 + "d", "data.bin"]


def test_a_huge_line_of_a_session_is_skipped_and_the_rest_is_read(bench):
    first, *rest = SAMPLE.read_bytes().splitlines(keepends=True)
    path = huge(bench.folder / "s.jsonl", first, b"".join([b"\n", *rest]))
    log = json.loads(capped(bench, "log", path, "--json").stdout)
    assert (len(log["steps"]), log["skipped"]) == (5, 1)


@pytest.mark.parametrize(
    ("start", "cause"),
    [
        (b"x" * 100, "starts with a line of over 64 MB"),
        (b'{\n  "schema_version": "ATIF-v1.7",\n  "steps": [\n', "holds over 256 MB"),
        (b'{"stepwatch_journal":1}\n', "has a line of over 200,000,000 bytes"),
    ],
    ids=["line", "document", "journal"],
)
def test_a_huge_recording(bench, start, cause):
    """It is so long that a refusal after reading it all would never come."""
    assert cause in refusal(bench, "log", huge(bench.folder / "s.json", start, size=HUGE * 500))


def test_a_small_file_that_unpacks_to_a_huge_one(bench):
    bench.write({"s.gz": gzip.compress(b"\n" * 2**20) * (HUGE >> 20)})
    assert "unpacks to over 256 MB" in refusal(bench, "log", "s.gz")


def test_deep_nesting_in_a_session(bench):
    deep = b'{"a":' * 100_000 + b"1" + b"}" * 100_000
    bench.write({"s.jsonl": SAMPLE.read_bytes() + b'{"type":"user","message":%s}\n' % deep})
    assert json.loads(capped(bench, "log", "s.jsonl", "--json").stdout)["skipped"] == 1
    bench.write({"s.json": b'{\n  "schema_version": "ATIF-v1.7",\n  "steps": [\n%s]}' % deep})
    assert "nested too deeply" in refusal(bench, "log", "s.json")


@pytest.mark.parametrize("part", ["manifest.json", "journal.jsonl", "objects"])
def test_a_bundle_that_states_a_huge_part(bench, part):
    most = MAX_PART_BYTES[part]
    with zipfile.ZipFile(BUNDLE) as old, zipfile.ZipFile(bench.root / "b.stepwatch", "w") as new:
        for name in old.namelist():
            new.writestr(name, old.read(name))
        new.getinfo(part).file_size = most + 1
    assert f"its {part} unpacks to over {most:,} bytes" in refusal(bench, "log", "b.stepwatch")


def test_a_bundle_of_too_many_objects(bench):
    """`test_bundles.py` has those with a huge file, line or checkpoint."""
    assert "over 3 objects" in refusal(bench, "log", BUNDLE, lowered="store.bundle:MAX_OBJECTS")


def test_a_flood_from_a_check_keeps_its_head_and_tail(bench):
    check = f"echo first; head -c {HUGE} /dev/zero; echo last; false"
    bench.commit()
    result = json.loads(capped(bench, "verify", "--check", check, "--json").stdout)["checks"][0]
    output = result["output"]
    assert (result["verdict"], output[:5], output.split()[-1][-4:]) == ("fail", "first", "last")
    assert "characters cut" in output
    assert len(output) < 32_100


def test_a_huge_report_of_a_runner_gives_no_verdict(bench):
    contract = f'[[check]]\nrun = "truncate -s {HUGE} out.xml"\njunit = "out.xml"\n'
    bench.write({"stepwatch.toml": contract})
    bench.commit()
    result = json.loads(capped(bench, "verify", "--json").stdout)["checks"][0]
    assert (result["verdict"], "over 200,000,000 bytes" in result["cause"]) == ("error", True)


def test_a_steps_long_output_is_cut(bench):
    words = "run", "--headless", "--check", "true", *AGENT, "seq 1000000"
    assert capped(cast(bench), *words).returncode == 0
    assert "characters cut" in (journal := bench.project.journals()[0].read_text())
    assert len(journal) < 200_000
