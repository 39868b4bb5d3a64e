"""A bundle, made on one machine and opened on another."""

import hashlib
import json
import os
import random
import resource
import subprocess
import tempfile
import zipfile
from pathlib import Path

import pytest

from stepwatch.errors import StepwatchError
from stepwatch.runs.recordings import open_source
from tests.acting import act, cast
from tests.bench import STEPWATCH, Commands, until
from tests.trees import picture

SAMPLES = Path(__file__).parents[2] / "sample_sessions"
RELEASED = Path(__file__).with_name("format-1.stepwatch")
TOKEN = "ghp_" + "aB3dE6gH9j" * 3 + "K1m2N4"
PASSWORD = "k7Vq-plum-93xz"


@pytest.fixture
def away(tmp_path):
    """Another machine: its own home, and no checkout."""
    (tmp_path / "away/desk").mkdir(parents=True)
    return Commands(tmp_path / "away/desk", os.environ | {"HOME": str(tmp_path / "away")})


def content(bundle):
    with zipfile.ZipFile(bundle) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def packed(path, parts):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in parts.items():
            archive.writestr(name, data)
    return path


def test_it_replays_diffs_and_verifies_elsewhere_with_no_secret_and_no_ignored_file(bench, away):
    files = {
        ".gitignore": ".env\nnotes/\n",
        ".env": f"DB_PASSWORD={PASSWORD}\nCOLOUR=ultramarine\n",
    }
    cast(bench).write(files | {"notes/plan": "world peace\n", "ci.py": f'KEY = "{TOKEN}"\n'})
    bench.commit()
    proof, bundle = bench.folder / "ran", bench.folder / "run.stepwatch"
    check = f"touch {proof}; grep -q good app.txt"
    steps = "cat .env notes/plan", "cat ci.py", "rm .gitignore", "echo bad > app.txt", "ls"
    home = act(bench, *steps, check=check)
    exported = bench.json("export", "-o", bundle)
    assert exported["left_out"] == [".env", "notes"]
    assert any("ci.py" in one["where"] for one in exported["redacted"])
    shared = b"\n".join([*content(bundle).values(), json.dumps(exported).encode()])
    for secret in (TOKEN, PASSWORD, "ultramarine", "world peace"):
        assert secret.encode() not in shared, secret
    proof.unlink()

    there = away.json("log", bundle)
    for field in ("steps", "claims", "verdict", "culprit", "findings"):
        assert there[field] == home[field]
    assert "where the bundle was made" in away.ok("log", bundle)
    assert away.json("diff", bundle, 4) == bench.json("diff", 4)
    assert [file["path"] for file in away.json("diff", bundle, 3)["files"]] == [".gitignore"]
    refusal = away.refused("verify", bundle)
    assert check in refusal and "Redaction changed ci.py, so" in refusal
    assert (proof.exists(), picture(away.root)) == (False, {})
    assert away.json("verify", bundle, "--yes")["verdict"] == "fail"
    assert away.json("verify", bundle, "--yes", 3)["verdict"] == "pass"
    assert (proof.exists(), picture(away.root)) == (True, {})
    assert away.json("stats", bundle)["failed"] == 1

    away.ok("export", bundle, "-o", "again.stepwatch")
    assert away.json("log", "again.stepwatch")["steps"] == away.json("log", bundle)["steps"]
    bench.ok("export", "-o", bundle, "--no-redact")
    assert TOKEN.encode() in content(bundle)["objects"]
    assert PASSWORD.encode() not in content(bundle)["objects"]
    assert "--force" in bench.refused("export", "-o", "app.txt")


def test_a_checkout_of_its_project_lends_dependencies_and_is_left_alone(bench, away):
    cast(bench).write(
        {".gitignore": "node_modules\n", "node_modules/dep": "1", "package.json": "{}"}
    )
    bench.commit()
    act(bench, "echo more >> app.txt", check="test -f node_modules/dep && touch made")
    bench.ok("export", "-o", bundle := bench.folder / "run.stepwatch")
    assert away.json("verify", bundle, "--yes")["verdict"] == "fail"
    bench.sh(f"git clone -q . {away.root}/theirs && cp -r node_modules {away.root}/theirs")
    before = picture(away.root, skip=())
    assert away.json("verify", bundle, "--yes", cwd=away.root / "theirs")["verdict"] == "pass"
    assert picture(away.root, skip=()) == before


def test_the_screen_asks_before_it_verifies_and_never_rolls_back(bench):
    act(cast(bench), "echo more >> app.txt", check=f"touch {bench.folder}/ran")
    bench.ok("export", "-o", bundle := bench.folder / "run.stepwatch")
    (bench.folder / "ran").unlink()
    screen = bench.terminal("replay", bundle)
    screen.wait_for("echo more")
    screen.keys("r")
    screen.wait_for("came in a bundle")
    screen.keys("G")
    until(lambda: "pass elsewhere" in screen.screen().splitlines()[0])
    screen.keys("v")
    screen.wait_for("runs its code")
    screen.keys("Escape")
    screen.wait_for("othing was run")
    assert not (bench.folder / "ran").exists()
    screen.keys("v")
    screen.wait_for("runs its code")
    screen.keys("Enter")
    until((bench.folder / "ran").exists)
    until(lambda: "✓ pass" in screen.screen().splitlines()[0])


def test_stats_says_that_a_bundles_verdict_was_not_earned_here(away):
    assert "not earned here" in away.run("stats", RELEASED).stderr


def test_export_writes_to_standard_output_and_leaves_pages_to_report(bench):
    session = SAMPLES / "honest.jsonl"
    assert json.loads(bench.ok("export", session, "--format", "atif", "-o", "-"))["steps"]
    assert "stepwatch report" in bench.refused("export", session, "-o", "run.html")
    assert "stepwatch export" in bench.refused("report", session, "-o", "run.json")
    assert os.listdir(bench.root) == ["app.txt"]


@pytest.mark.parametrize("target", ["-", "/dev/stdout"])
def test_standard_output_is_written_to_and_its_file_is_never_replaced(bench, target):
    def into(file, *words):
        argv = [*STEPWATCH, *words, SAMPLES / "honest.jsonl", "-o", target, "--force"]
        subprocess.run(argv, cwd=bench.root, env=bench.env, stdout=file, check=True)

    with tempfile.TemporaryFile(dir=bench.root) as nameless:
        into(nameless, "export", "--format", "atif")
        nameless.seek(0)
        assert json.load(nameless)["steps"]
    assert os.listdir(bench.root) == ["app.txt"]

    with (bench.root / "app.txt").open("a") as notes:
        into(notes, "report")
    assert bench.read("app.txt").startswith("good\n## stepwatch report")

    with (bundle := bench.folder / "run.stepwatch").open("ab") as appended:
        into(appended, "export")
    assert bench.json("log", bundle) == bench.json("log", SAMPLES / "honest.jsonl")


def test_a_bundle_is_not_poured_into_a_terminal(bench):
    ours, theirs = os.openpty()
    with open(ours, "rb"), open(theirs, "wb") as terminal:
        argv = [*STEPWATCH, "export", SAMPLES / "honest.jsonl", "-o", "-"]
        done = subprocess.run(
            argv, env=bench.env, stdout=terminal, stderr=subprocess.PIPE, timeout=60
        )
    assert done.returncode == 2
    assert b"no text for a terminal" in done.stderr


def test_a_raw_session_travels_too(bench, away):
    bench.ok("export", SAMPLES / "loop.jsonl", "-o", bundle := bench.folder / "loop.stepwatch")
    assert away.json("log", bundle) == away.json("log", SAMPLES / "loop.jsonl")
    assert "raw session" in away.refused("verify", bundle, "--yes")


def test_a_bundle_of_format_1_opens_whole(away):
    log = away.json("log", RELEASED)
    assert (len(log["steps"]), log["verdict"], log["culprit"]) == (2, "fail", 2)
    assert "+bad" in away.ok("diff", RELEASED, 2)
    assert away.json("verify", RELEASED, 1, "--yes")["verdict"] == "pass"


def test_no_damage_goes_unnoticed_or_ends_in_a_crash(tmp_path):
    whole, rng = RELEASED.read_bytes(), random.Random(7)
    refused = 0
    for _ in range(150):
        at, kind = rng.randrange(len(whole)), rng.randrange(3)
        flipped = bytes([whole[at] ^ rng.randrange(1, 256)])
        rest = (b"", flipped + whole[at + 1 :], whole[at + rng.randrange(1, 50) :])[kind]
        (tmp_path / "b.stepwatch").write_bytes(whole[:at] + rest)
        try:
            run = open_source(str(tmp_path / "b.stepwatch")).run
        except StepwatchError:
            refused += 1
        else:  # Only a date or the like was hit.
            assert (len(run.steps), run.verdict, run.skipped) == (2, "fail", 0)
    assert refused > 120


def stored(kind, data):
    header = b"%s %d" % (kind, len(data))
    return header + b"\n" + data, hashlib.sha1(header + b"\0" + data).digest()


def with_tree(*entries):
    blob, id = stored(b"blob", b"x")
    return blob + stored(b"tree", b"".join(entry + b"\0" + id for entry in entries))[0]


def nested_trees():
    objects, id = stored(b"tree", b"")
    for _ in range(40):
        tree, id = stored(b"tree", b"40755 a\0" + id + b"40755 b\0" + id)
        objects += tree
    return objects


@pytest.mark.parametrize(
    ("part", "change", "cause"),
    [
        ("manifest.json", lambda old: b'{"stepwatch_bundle": 2, "version": []}', "has format 2"),
        ("manifest.json", lambda old: b" " * 11_000_000, "too large"),
        ("objects", lambda old: old + b"blob 300000000\n", "too large"),
        ("objects", lambda old: old + nested_trees(), "too large"),
        ("objects", lambda old: old + with_tree(b"100644 .."), "unsafe name"),
        ("objects", lambda old: old + with_tree(b"100644 /etc/x"), "unsafe name"),
        ("objects", lambda old: old + with_tree(b"100644 .GIT"), "unsafe name"),
        ("objects", lambda old: old + with_tree(b"120000 a", b"100644 a"), "twice"),
        ("objects", lambda old: b"", "lacks a checkpoint"),
        ("journal.jsonl", lambda old: old + b"{}\n", "is no event"),
        ("journal.jsonl", lambda old: old.replace(b'"tree":"', b'"tree":"--output='), "no id"),
        ("journal.jsonl", lambda old: b"x" * 70_000_000, "too large"),
        ("journal.jsonl", lambda old: b"", "holds no run"),
    ],
)
def test_a_bad_bundle_is_refused_with_its_cause_under_a_memory_cap(away, part, change, cause):
    parts = content(RELEASED)
    bundle = packed(away.root / "bad.stepwatch", parts | {part: change(parts[part])})
    done = subprocess.run(
        [*STEPWATCH, "log", bundle],
        env=away.env,
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (600_000_000,) * 2),
    )
    assert (done.returncode, cause in done.stderr) == (2, True), done.stderr
    assert not list(away.root.parent.glob("**/bundles/*"))
