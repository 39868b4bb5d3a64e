import json
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

REPO = Path(__file__).parents[2]


def test_headless_it_ends_at_the_false_claim(bench):
    done = bench.run("demo", "--headless", "--json")
    document = json.loads(done.stdout)
    assert (done.returncode, document["verdict"], len(document["steps"])) == (1, "fail", 26)
    assert document["steps"][7]["files"] == ["quick_test.py"]
    assert "pantry/measures/units.py" in document["steps"][19]["files"]
    assert document["claims"] == [{"step": 26, "kind": "tests_pass", "status": "contradicted"}]
    assert document["culprit"] == 20
    assert any(f["step"] == 8 and "quick_test.py" in f["message"] for f in document["findings"])
    assert "scripted" in done.stderr
    assert not list(bench.project.state.parent.iterdir())


@pytest.mark.slow  # On screen the agent waits before each call, so that one can follow it.
def test_after_a_rollback_and_a_hand_back_it_ends_green(bench):
    screen = bench.terminal("demo", size=(80, 24))
    assert "scripted" in screen.wait_for('Says "All tests pass", but', 120)
    screen.wait_for("R roll back to 19", 120)
    screen.keys("Space")
    assert "R roll back to 19" in screen.wait_for('Held: paused by you. ✗ Says "All tests pass"')
    screen.keys("R")
    screen.wait_for("Roll back to step 19", 120)
    screen.keys("Enter")
    screen.wait_for("Held: rolled back to step 19")
    screen.keys("f")
    screen.wait_for("and the checks agree", 60)
    screen.keys("q")
    assert screen.exit_code() == 0


def test_the_wheel_holds_the_themes_the_samples_and_the_styles(tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=REPO, check=True, capture_output=True)
    names = zipfile.ZipFile(next(tmp_path.glob("*.whl"))).namelist()
    shipped = [*REPO.glob("themes/*"), *REPO.glob("sample_sessions/*")]
    assert any(file.suffix == ".jsonl" for file in shipped)
    assert {f"stepwatch/data/{file.relative_to(REPO)}" for file in shipped} <= set(names)
    assert {"stepwatch/ui/app.tcss", "stepwatch/ecosystems/python/probes/bin/python"} <= set(names)
