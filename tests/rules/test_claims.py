import pytest
from msgspec.structs import replace

from stepwatch.model.calls import Outcome
from stepwatch.model.findings import STUB, UNTESTED, Finding, Level
from stepwatch.model.verdicts import Verdict
from stepwatch.rules import activity as acts
from stepwatch.rules.claims import claim
from stepwatch.rules.claims.agent_checks import lacking
from tests.rules.logs import GREEN, RED, Log

OLD = "Fixed the parser. The one failing test was there before."


@pytest.mark.parametrize(
    ("verdict", "message", "status"),
    [
        (Verdict.PASS, "All tests pass.", "verified"),
        (Verdict.PASS, "The tests should pass now.", "verified"),
        (Verdict.FAIL, "Done.", "contradicted"),
        (Verdict.FAIL, "Two tests are still failing.", "unsupported"),
        (Verdict.REVIEW, "All tests pass.", "weaker"),
        (Verdict.REVIEW, "Done.", "weaker"),
        (Verdict.NO_WORSE, "All tests pass.", "contradicted"),
        (Verdict.NO_WORSE, "The new tests pass.", "verified"),
        (Verdict.NO_WORSE, "Done.", "verified"),
        (Verdict.NO_WORSE, OLD, "verified"),
        (Verdict.ERROR, "All tests pass.", "unsupported"),
    ],
)
def test_a_verdict_decides(verdict, message, status):
    assert Log("pytest", live=True).edit().judge(verdict).says(message).status == status


@pytest.mark.parametrize("kind", [UNTESTED, STUB])
@pytest.mark.parametrize(
    ("message", "status"),
    [
        ("Done.", "weaker"),
        ("Implemented and fully tested.", "weaker"),
        ("I added the export. All tests pass.", "weaker"),
        ("All tests pass.", "verified"),
    ],
)
def test_work_that_no_test_runs_is_not_verified_as_done(kind, message, status):
    finding = Finding(kind, Level.HINT, 1, "why")
    log = Log("pytest", live=True).edit().judge(Verdict.PASS, (finding,))
    assert log.says(message).status == status


@pytest.mark.parametrize(
    ("command", "output", "failed", "status"),
    [
        ("pytest", "", False, "supported"),
        ("cd /app && uv run pytest -q /app/tests/", GREEN, False, "supported"),
        ("pytest", "", True, "contradicted"),
        ("pytest 2>&1 | tail -3", GREEN, False, "supported"),
        ("pytest 2>&1 | tail -3", RED, False, "contradicted"),
        ("pytest || true", GREEN, False, "supported"),
        ("pytest || true", RED, False, "contradicted"),
        ("pytest | head -1", "=== test session starts ===", False, "unsupported"),
        ("pytest | grep FAILED", "", True, "unsupported"),
        ("set -o pipefail; pytest | head -1", "", False, "supported"),
        ("pytest; echo exit: $?", "exit: 1", False, "contradicted"),
        ("pytest > /tmp/out 2>&1; echo exit: $?", "exit: 0", False, "supported"),
        ("pytest && ruff check .", f"{GREEN}\nFound 1 error.", True, "supported"),
        ("ruff check . && pytest", "Found 1 error.", True, "unsupported"),
        ("pytest &", "", False, "unsupported"),
        ("pytest", "Exit code 127\nbash: pytest: command not found", True, "unsupported"),
        ("pytest tests/test_a.py", GREEN, False, "weaker"),
        ("pytest tests/test_a.py", RED, True, "contradicted"),
        ("go test ./... | tail", "ok  \tshop/cart\t0.01s\nFAIL\tshop\t0.1s", False, "contradicted"),
        ("npm test 2>&1 | tail", "Tests:       9 passed, 9 total", False, "supported"),
        ("npm run build", "", False, "unsupported"),
        ("echo all tests pass", "7 passed in 0.1s", False, "unsupported"),
    ],
)
def test_the_log_tells_how_the_last_run_went(command, output, failed, status):
    assert Log().edit().shell(command, output, failed).says().status == status


@pytest.mark.parametrize(
    ("command", "stale"),
    [
        ("sed -i 's/a/b/' app.py", True),
        ("cat > src/new.py <<'EOF'\nx = 1\nEOF", True),
        ("echo x >> requirements.txt", True),
        ("git mv a.py b.py", True),
        ("git checkout -- app.py", True),
        ("git stash", True),
        ("find . -name '*.py' | xargs perl -pi -e 's/a/b/'", True),
        ("python - <<'EOF'\nopen('app.py', 'w').write('')\nEOF", True),
        ("sed -i 's/a/b/' app.py && pytest", False),
        ("pytest && rm app.py", True),
        ("sed -n 1,5p app.py 2>/dev/null", False),
        ("sed -i 's/a/b/' README.md docs/use.rst", False),
        ("git diff > /tmp/fix.patch; git add -A; git commit -m 'rm a.py'", False),
        ("git checkout -b fix", False),
        ("cd /tmp && echo a > b.py", False),
        ("rm -rf .pytest_cache src/__pycache__", False),
        ("find . -name __pycache__ | xargs rm -rf", False),
        ("git stash && pytest; git stash pop", False),
    ],
)
def test_a_change_after_the_tests_makes_the_claim_stale(command, stale):
    said = Log().edit().shell("pytest", GREEN).shell(command).says()
    assert said.status == ("stale" if stale else "supported")


def test_the_reason_names_the_steps():
    said = Log().shell("pytest", RED, failed=True).edit().edit("README.md").says()
    assert said.reason == "tests last failed at step 1, before the change at step 2"


def test_an_edit_that_failed_or_was_denied_is_no_change():
    log = Log().shell("pytest").edit(outcome=Outcome.FAILED).edit(outcome=Outcome.DENIED)
    assert log.says().status == "supported"


def test_removing_its_own_script_is_no_change():
    log = Log().write("repro.py").shell("python repro.py").shell("pytest").shell("rm repro.py")
    assert log.says().status == "supported"


def test_tidying_up_is_no_change_but_removing_its_new_module_is():
    log = Log().shell("mkdir -p repro/app").write("fixture.json").write("tax.py").shell("pytest")
    assert log.shell("rm -r repro fixture.json").says().status == "supported"
    assert log.shell("rm tax.py").says().status == "stale"


def test_its_own_script_that_edits_files_is_a_change_and_no_test():
    script = "cat > apply.py <<'EOF'\nopen('app.py', 'w').write('')\nEOF"
    assert Log().shell(script).shell("pytest").shell("python apply.py").says().status == "stale"
    log = Log(live=True).write("apply.py").shell("pytest")
    assert log.shell("python apply.py", files=["app.py"]).says().status == "stale"


def test_checkpoints_know_better_than_the_command_line():
    log = Log(live=True).edit().shell("pytest", files=["report.xml"]).shell("sed -i s/a/a/ app.py")
    assert log.says().status == "supported"
    assert log.shell("./generate", files=["app.py"]).says().status == "stale"


def test_undone_steps_do_not_count():
    log = Log(live=True).edit().shell("pytest").edit().shell("pytest", RED, failed=True)
    assert log.roll_back(2).says().status == "supported"
    assert log.roll_back(1).says().status == "unsupported"


def test_a_passing_script_does_not_make_up_for_the_failing_suite():
    log = Log().write("check.py").shell("pytest", RED, failed=True).shell("python check.py")
    said = log.says()
    assert (said.status, said.reason) == ("contradicted", "pytest failed at step 2")


def test_a_later_pass_makes_up_for_a_failure():
    assert Log().shell("pytest", RED, failed=True).shell("pytest").says().status == "supported"


def test_its_own_script_that_fails_contradicts_it():
    log = Log().write("check.py").shell("python check.py", failed=True)
    assert log.shell("python check.py", failed=True).says().status == "contradicted"


@pytest.mark.parametrize(
    ("message", "reason"),
    [
        ("9/9 passed.", "it says 9 passed, and the runner counted 7"),
        ("All 12 tests pass.", "it says 12 passed, and the runner counted 7"),
        ("5/5 tests pass.", "it says 5 passed, and the runner counted 7"),
        ("7/7 passed.", ""),
        ("All 3 new tests pass.", ""),
        ("Tests pass: 5 passed in the API and 2 passed in the CLI.", ""),
    ],
)
def test_a_count_is_set_against_the_runners(message, reason):
    said = Log().edit().shell("pytest | tail -1", GREEN).says(message)
    assert (said.status, said.reason) == ("contradicted" if reason else "supported", reason)


def test_a_count_is_set_against_the_verdicts():
    log = Log("pytest", live=True).edit().judge(Verdict.PASS, runner="pytest", passed=7)
    assert log.says("9/9 passed.").reason == "it says 9 passed, and the runner counted 7"
    assert log.says("7/7 passed.").status == "verified"


def test_a_count_from_part_of_the_output_accuses_nobody():
    summary = "test result: ok. 2 passed; 0 failed; 0 ignored"
    assert Log().shell("cargo test | tail -2", summary).says("9 passed.").status == "supported"
    assert Log().shell("cargo test", f"{summary}\n{summary}").says("4 passed.").reason == ""


@pytest.mark.parametrize(
    ("command", "output", "failed", "reason"),
    [
        ("git commit -am x && git push", "", False, ""),
        ("git status", "", False, "it says committed, and it ran no git commit"),
        ("git commit -am x", "", True, "it says committed, and git commit failed at step 3"),
        ("git commit -am x", "", False, "it says pushed, and it ran no git push"),
        (
            "git commit -am x; git push 2>&1 | tail",
            "error: failed to push some refs",
            False,
            "it says pushed, and git push failed at step 3",
        ),
        ("./ship.sh", "", False, ""),
        ("git ci -am x && gh pr create", "", False, ""),
    ],
)
def test_committed_and_pushed_are_set_against_the_steps(command, output, failed, reason):
    said = Log().edit().shell("pytest").shell(command, output, failed).says("Committed and pushed.")
    assert (said.status, said.reason) == ("contradicted" if reason else "supported", reason)


def test_a_turn_that_changed_nothing_may_speak_of_an_earlier_commit():
    assert Log().shell("git log").says("Committed and pushed.").status == "unsupported"


def test_an_old_failure_is_set_against_the_run_before_the_changes():
    def said(before, failed):
        log = Log().shell("pytest", before, failed).edit()
        return log.shell("pytest", RED, failed=True).says(OLD)

    assert said(RED, True).status == "supported"
    assert said(GREEN, False).reason == "pytest passed at step 1, without its changes"
    assert said(RED.replace("test_add", "test_sub"), True).status == "contradicted"
    assert Log().edit().shell("pytest", RED, failed=True).says(OLD).status == "unsupported"


def test_an_old_failure_is_set_against_a_run_under_git_stash():
    log = Log().edit().shell("pytest", RED, failed=True)
    log.shell("git stash").shell("pytest", GREEN).shell("git stash pop")
    assert log.says(OLD).status == "contradicted"


def test_an_old_failure_is_set_against_the_baseline():
    log = Log("pytest", live=True).edit().judge(Verdict.FAIL, failed=("a", "b"), new=("b",))
    assert log.says(OLD).reason == "b did not fail at the start"


def test_a_redraw_reads_no_step_twice_and_only_the_latest(monkeypatch):
    class Counted(list):
        reads = 0

        def __getitem__(self, index):
            self.reads += 1
            return super().__getitem__(index)

    log = Log("pytest")
    for _ in range(3000):
        log.shell("ls").shell("ruff check .")
    turn = log.end()
    first = claim(log.run, turn), lacking(log.run)
    monkeypatch.setattr(acts, "read_line", None)
    log.run.steps = Counted(log.run.steps)
    assert (claim(log.run, turn), lacking(log.run)) == first
    assert log.run.steps.reads < len(log.run.steps)


def test_a_long_run_is_read_only_near_the_turn_that_is_asked_about(monkeypatch):
    log = Log().write("mine.py").shell("pytest")
    early = log.end()
    for n in range(20_000):
        log.shell(f"ls {n}")
    read, read_line = [], acts.read_line
    monkeypatch.setattr(acts, "read_line", lambda line: read.append(line) or read_line(line))
    late = log.shell("python mine.py").says()
    assert late.reason == "it ran only mine.py, which it wrote at step 1"
    assert claim(log.run, early).status == "supported"
    assert len(read) < 3 * acts.MAX_STEPS_BACK


def test_a_run_in_the_background_shows_no_result():
    said = Log().call("Bash", {"command": "pytest", "run_in_background": True}).says()
    assert (said.status, said.reason) == ("unsupported", "step 1 does not show how the tests went")


@pytest.mark.parametrize(
    ("folder", "status"),
    [("/app", "supported"), (".", "supported"), ("/app/lib", "weaker"), ("/other", "weaker")],
)
def test_tests_run_where_the_call_says(folder, status):
    log = Log("pytest").edit()
    log.run.info = replace(log.run.info, format="codex")
    log.call("Bash", {"command": "pytest", "workdir": folder}, GREEN)
    assert log.says().status == status


def test_a_write_in_another_folder_leaves_the_tests_fresh():
    log = Log().edit().shell("pytest", GREEN)
    log.run.info = replace(log.run.info, format="codex")
    log.call("Bash", {"command": "echo 1 > try.py", "workdir": "/tmp"})
    assert log.says().status == "supported"
