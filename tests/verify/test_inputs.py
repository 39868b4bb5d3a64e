"""A verdict is about all that the checks see, and about the files as they were at its start."""

import zipfile

import pytest

from stepwatch.model.run import Run
from stepwatch.store.journal import read_journal
from tests.bench import until

ENV = "grep -q OK=1 .env"


@pytest.fixture
def passed(bench):
    """A live run whose first step has passed."""
    bench.write({".gitignore": ".env\n*.log\n.coverage\n", ".env": "OK=1\n"})
    bench.commit()
    bench.start(check=ENV)
    bench.agent_runs("echo more >> app.txt")
    until(lambda: bench.json("status")["verdict"] == "pass")
    return bench


def test_a_step_that_changes_only_an_ignored_file_is_judged_and_blamed(passed):
    passed.agent_runs("echo OK=0 > .env")
    passed.agent_runs("echo note > notes.md")
    passed.agent_runs("rm notes.md")
    assert passed.json("verify", 1)["verdict"] == "pass"
    code, document = passed.finish("All tests pass.")
    assert (code, document["verdict"], document["culprit"]) == (1, "fail", 2)
    passed.ok("rollback", 1, "--yes", "--files-only")
    assert passed.json("log")["verdict"] == "pass"


def test_logs_and_coverage_data_need_no_new_verdict(passed):
    passed.agent_runs("date > server.log; date > .coverage")
    assert passed.finish()[0] == 0
    verified = Run.of(read_journal(passed.project.journals()[0])).verdicts.verifications.values()
    assert len({one.tree for one in verified if one.label != "the start"}) == 1


def test_a_report_is_not_green_once_an_ignored_file_has_changed(passed):
    passed.finish()
    assert passed.json("report")["green"]
    passed.write({".env": "OK=0\n"})
    assert not passed.json("report")["green"]


def test_a_bundle_keeps_each_verdict_and_no_mark_of_a_secret(passed):
    passed.agent_runs("echo OK=0 > .env")
    passed.finish()
    run, bundle = Run.of(read_journal(passed.project.journals()[0])), passed.folder / "run.zip"
    passed.ok("export", "-o", bundle)
    journal = zipfile.ZipFile(bundle).read("journal.jsonl").decode()
    marks = {step.after.inputs for step in run.steps}
    assert len(marks) == 2 and not any(mark in journal for mark in marks)
    document = passed.json("log", bundle)
    assert (document["verdict"], document["culprit"]) == ("fail", 2)


@pytest.mark.slow
def test_a_file_too_large_to_save_counts_too(bench):
    bench.write({"data.bin": b"0" * 21_000_000})
    bench.start(check="! grep -q 1 data.bin")
    bench.agent_runs("echo more >> app.txt")
    until(lambda: bench.json("status")["verdict"] == "pass")
    bench.agent_runs("echo 1 >> data.bin")
    assert bench.finish()[1]["verdict"] == "fail"


@pytest.mark.slow
def test_adopting_names_the_ignored_files_that_stay_behind(bench):
    bench.write({".gitignore": ".env\n", ".env": "OK=0\n"})
    bench.ok("trial", "-n", 1, "--done", ENV, "--", "sh", "-c", "touch new; echo OK=1 > .env")
    assert "Its changes to .env stay behind" in bench.run("trial", "--adopt", "--yes").stderr
    assert (bench.has("new"), bench.json("report")["green"]) == (True, False)


def test_a_step_that_changes_an_ignored_database_is_judged_anew(bench):
    bench.write({".gitignore": "*.db\n", "app.db": "good\n"})
    bench.start(check="grep -q good app.db")
    until(lambda: bench.json("status")["verdict"] == "pass")
    bench.agent_runs("echo bad > app.db")
    assert bench.finish()[1]["verdict"] == "fail"


def waiting_check(bench):
    """It passes once the test has seen it start, and lets it end."""
    began, may_end = bench.folder / "began", bench.folder / "may-end"
    return f"touch {began}; until test -e {may_end}; do sleep 0.05; done", began, may_end


def test_verify_says_that_the_files_changed_while_it_ran(bench):
    check, began, may_end = waiting_check(bench)
    edit = f"(until test -e {began}; do sleep 0.05; done; echo bad > app.txt; touch {may_end})"
    bench.sh(f"{edit} >/dev/null 2>&1 &")
    assert "stale: the files changed" in bench.run("verify", "--check", check).stderr
    assert "stale" not in bench.run("verify", "--check", check).stderr


def test_a_run_names_what_changed_after_the_agents_end_and_what_still_runs(bench):
    check, began, may_end = waiting_check(bench)
    bench.write({"stepwatch.toml": 'when = "on_request"\n'})
    later = f"until test -e {began}; do sleep 0.05; done; echo bad > app.txt; touch {may_end}"
    agent = f"touch new; ({later}; exec sleep 60) >/dev/null 2>&1 &"
    bench.run("run", "--headless", "--check", check, "--", "sh", "-c", agent)
    document = bench.json("log")
    changed, running = (f["message"] for f in document["findings"] if f["kind"] == "outlived")
    assert changed.startswith("app.txt changed after") and running.startswith("still running")
