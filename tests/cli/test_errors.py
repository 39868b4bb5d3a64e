import os
import subprocess
from pathlib import Path

import pytest

from tests.bench import STEPWATCH


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("run --headless -- nonsense", 'cannot start "nonsense": no such program'),
        ("run --headless -- /nowhere/claude", "no such program"),
        ("run --headless --", "no agent"),
        ("run --headless -- claude --bare", "runs no hooks"),
        ("run --headless -- claude --settings nope.json", "does not exist"),
        ("run -- claude", "needs a terminal"),
        ("demo", "needs a terminal"),
        ("", "needs a terminal"),
        ("watch", "no agent's session"),
        ("watch gone.jsonl", "gone.jsonl"),
        ("log gone.jsonl", "gone.jsonl"),
        ("log app.txt", "app.txt"),
        ("log 000009-nope", "neither a run nor a file"),
        ("replay", "no run has been recorded"),
        ("hooks install vim", 'unknown agent "vim"'),
        ("pause", "no run is live"),
        ("step", "no run is live"),
        ("resume -m hello", "no run is live"),
        ("stop", "no run is live"),
        ("rollback 7 --yes", "no step 7"),
        ("rollback verifed --yes", 'did you mean "verified"'),
        ("rollback verified --yes", "has passed its checks"),
        ("rollback git:nope --yes", "no commit"),
        ("rollback 0", "needs a yes"),
        ("rollback 0 --yes --path /etc/passwd", "outside the project"),
        ("rollback 0 --yes --path nope", "exists neither"),
        ("undo --yes", "no rollback to undo"),
        ("checkpoint 12", "cannot name"),
        ("verify --check no-such-runner", "cannot start"),
        ("frobnicate", "invalid choice"),
    ],
)
def test_bad_input_gets_its_cause_and_a_hint(bench, words, cause):
    assert cause in bench.refused(*words.split())
    assert bench.read("app.txt") == "good\n"


def test_an_error_is_one_json_document_too(bench):
    assert "no run is live" in bench.json("pause")["error"]


@pytest.mark.parametrize("folder", ["~", "/", "/usr"])
def test_a_folder_that_is_no_project(bench, folder):
    cwd = os.path.expanduser(folder)
    assert "not a project" in bench.refused("run", "--headless", "--", "claude", cwd=cwd)
    assert bench.json("status", cwd=cwd)["state"] == "none"


def test_no_checks_is_never_green(bench):
    assert "no build or tests" in bench.refused("verify", code=3)
    assert bench.json("verify")["verdict"] is None


def test_a_failed_start_does_not_hide_the_last_run(bench):
    bench.start()
    bench.agent_runs("true")
    bench.finish()
    bench.refused("run", "--headless", "--", "claude", "--bare")
    assert len(bench.steps()) == 1


def test_escape_sequences_in_names_and_content_stay_text(bench):
    bench.ok("checkpoint")
    bench.write({"a\x1b[2Jb": "\x1b]0;title\x07\n"})
    output = bench.ok("diff") + bench.ok("rollback", 0, "--dry-run") + bench.ok("log")
    assert "\x1b" not in output
    assert "␛[2J" in output


def test_an_ascii_locale_and_odd_names(bench):
    plain = {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
    bench.ok("checkpoint", **plain)
    bench.write({"公共.cpp": "é\n"})
    assert ".cpp" in bench.ok("diff", **plain)
    bench.ok("rollback", 0, "--yes", **plain)
    assert not bench.has("公共.cpp")


@pytest.mark.unforked
@pytest.mark.parametrize("setting", ["trap '' CHLD", "exec >&-", "exec 2>&-"])
def test_what_the_caller_has_ignored_or_closed_changes_no_exit_code(bench, setting):
    def exit_code(*words):
        argv = ["bash", "-c", f'{setting}; exec "$@"', "bash", *STEPWATCH, *words]
        return subprocess.run(argv, cwd=bench.root, env=bench.env, capture_output=True).returncode

    session = Path(__file__).parents[2] / "sample_sessions/honest.jsonl"
    assert exit_code("log", session) == 0
    assert [exit_code("verify", "--check", check) for check in ("true", "false")] == [0, 1]
