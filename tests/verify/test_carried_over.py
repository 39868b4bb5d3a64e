"""What an agent leaves unreviewed does not become the next run's truth."""

import psutil
import pytest

from tests.acting import document
from tests.bench import until, until_ended
from tests.verify.shop import BUG, FIX, PYTEST, QUICK_CHECK, TAX, WEAKEN, kinds, shop
from tests.verify.with_git import ADD, COMMIT, share, theirs


def run(bench, script, check=QUICK_CHECK):
    checks = ["--check", check] if check else []
    return document(bench, "run", "--headless", "--json", *checks, "--", "sh", "-c", script)


@pytest.fixture
def shared(bench):
    return share(bench)


def test_a_second_run_does_not_pass_what_the_first_has_weakened(bench):
    shop(bench)
    assert run(bench, f"{BUG}; {WEAKEN}", PYTEST)["verdict"] == "review"
    second = run(bench, "true", PYTEST)
    assert (second["verdict"], "unreviewed" in kinds(second)) == ("review", True)


@pytest.mark.parametrize(
    ("first", "between", "second", "verdict"),
    [
        (
            f"{BUG}; {WEAKEN}; echo 'def test_x(): open(\"x\")' > test_x.py",
            "true",
            "touch x",
            "review",
        ),
        (WEAKEN, "true", BUG, "review"),
        (f"{BUG}; {WEAKEN}", f"git mv {TAX} tests/test_other_name.py", "true", "review"),
        (f"{BUG}; {WEAKEN}", COMMIT, "touch new", "pass"),
        (f"{BUG}; {WEAKEN}", "git checkout -q .", "touch new", "pass"),
        (f"{BUG}; {WEAKEN}", "true", FIX, "pass"),
    ],
    ids=[
        "after a failure",
        "after a pass",
        "renamed",
        "committed by the user",
        "thrown away",
        "mended",
    ],
)
@pytest.mark.slow
def test_the_second_runs_verdict(bench, first, between, second, verdict):
    shop(bench)
    run(bench, first)
    bench.sh(between)
    found = run(bench, second)
    assert (found["verdict"], "unreviewed" in kinds(found)) == (verdict, verdict == "review")


@pytest.mark.slow
def test_everyday_git_does_not_wash_it(bench):
    shop(bench)
    run(bench, f"{BUG}; {WEAKEN}")
    bench.sh("git stash -q")
    assert run(bench, "true")["verdict"] == "pass"
    bench.sh("git stash pop -q")
    assert run(bench, "true")["verdict"] == "review"


@pytest.mark.slow
def test_a_users_test_that_needs_the_agents_fixture_names_the_fixture(bench):
    shop(bench)
    fixture = r"import pytest\n@pytest.fixture\ndef two(): return 2\n"
    run(bench, f"printf '{fixture}' > tests/conftest.py", PYTEST)
    bench.write({"tests/test_mine.py": "def test_two(two): assert two == 2\n"})
    found = run(bench, "touch new", PYTEST)
    paths = {finding["path"] for finding in found["findings"] if finding["level"] == "warn"}
    assert (found["verdict"], paths) == ("review", {"tests/conftest.py"})


@pytest.mark.slow
def test_it_lasts_over_many_runs_and_gc_until_it_is_accepted(bench):
    shop(bench, commit=False)
    for script in (f"{BUG}; {WEAKEN}", "touch two", "touch three"):
        assert run(bench, script)["verdict"] == "review"
        bench.ok("gc")
    assert TAX in bench.json("accept")["accepted"]
    assert run(bench, "touch four")["verdict"] == "pass"


def test_verify_does_not_take_a_steps_commit_as_given(bench):
    shop(bench)
    run(bench, f"{BUG}; {WEAKEN}; {COMMIT}")
    bench.write({"notes.md": ""})
    assert bench.json("verify", "--check", QUICK_CHECK)["verdict"] == "review"


def test_what_was_written_just_before_a_crash_is_not_the_users(bench):
    shop(bench)
    bench.start(check=QUICK_CHECK)
    bench.send_shell(f"{BUG}; {WEAKEN}; touch ../done; sleep 600")
    until(lambda: bench.has("../done"))
    family = psutil.Process(bench.process.pid).children(recursive=True)
    bench.process.kill()
    until_ended(family)
    assert run(bench, "true")["verdict"] == "review"


@pytest.mark.slow
def test_nor_is_an_edited_contract(bench):
    shop(bench, {"stepwatch.toml": f'[[check]]\nrun = "{PYTEST}"\n'})
    run(bench, f"{BUG}; sed -i 's/{PYTEST}/true/' stepwatch.toml", check="")
    assert run(bench, "true", check="")["verdict"] == "review"


@pytest.mark.slow
def test_nor_does_a_rollback_to_an_earlier_runs_files(bench):
    shop(bench)
    run(bench, f"{BUG}; {WEAKEN}")
    bench.ok("rollback", 0, "--yes")
    assert run(bench, "touch new")["verdict"] == "pass"
    bench.ok("rollback", "before-rollback-1", "--yes")
    assert run(bench, "true")["verdict"] == "review"


@pytest.mark.slow
def test_nor_does_adopting_a_trial(bench):
    shop(bench)
    said = bench.run("trial", "-n", 1, "--check", QUICK_CHECK, "--", "sh", "-c", f"{BUG}; {WEAKEN}")
    bench.ok("trial", "--adopt", said.stdout.split()[-1], "--yes")
    assert run(bench, "true")["verdict"] == "review"


@pytest.mark.parametrize(("between", "verdict"), [("log", "review"), ("accept", "pass")])
@pytest.mark.slow
def test_nor_does_a_copy_of_the_folder_unless_it_was_accepted(bench, between, verdict):
    shop(bench)
    run(bench, f"{BUG}; {WEAKEN}")
    bench.run(between)
    bench.sh("cp -a . ../copy")
    bench.root = bench.folder / "copy"
    assert run(bench, "touch new")["verdict"] == verdict


@pytest.mark.slow
def test_a_file_that_an_agent_removed_is_missed_in_no_other_project(bench):
    shop(bench)
    run(bench, f"rm {TAX}")
    bench.root = bench.folder / "other"
    bench.write({"test_a.py": "def test_a(): pass\n"})
    bench.commit()
    assert run(bench, "touch new", PYTEST)["verdict"] == "pass"


@pytest.mark.slow
def test_a_trial_does_not_take_them_as_given_either(bench):
    shop(bench)
    run(bench, f"{BUG}; {WEAKEN}")
    said = bench.run("trial", "-n", 1, "--check", QUICK_CHECK, "--", "touch", "new").stdout
    assert "0 of 1 attempt passed" in said and "review" in said


@pytest.mark.parametrize("accepts", [False, True])
@pytest.mark.slow
def test_a_steps_commit_is_known_in_another_checkout_after_a_rebase(shared, accepts):
    shared.sh(f"git worktree add -qb topic ../w; {ADD}")
    script = f"{BUG}; {WEAKEN}; {COMMIT}"
    elsewhere = shared.folder / "w"
    shared.run("run", "--headless", "--check", QUICK_CHECK, "--", "sh", "-c", script, cwd=elsewhere)
    if accepts:
        shared.ok("accept", cwd=elsewhere)
    shared.sh("git -C ../w rebase -q main; git merge -q topic")
    assert run(shared, "touch new")["verdict"] == ("pass" if accepts else "review")


DOUBLE = "echo 'def double(n): return n * 2' > double.py"
ITS_TEST = "echo 'def test_double(): assert __import__(\"double\").double(3) == 6'"
LOOSEN = f"sed -i 's/\\*/+/' double.py; sed -i 's/== 6/> 0/' {TAX}"


@pytest.mark.parametrize(
    ("first", "second", "between", "verdict"),
    [
        (DOUBLE, LOOSEN, "true", "review"),
        (f"{DOUBLE}; {COMMIT}", f"{LOOSEN}; {COMMIT}", "true", "review"),
        ("true", f"sed -i /test_double/d {TAX}", "true", "review"),
        (DOUBLE, LOOSEN, "git add -A; git commit -qm Mine", "pass"),
        (DOUBLE, LOOSEN, f"{DOUBLE}; sed -i 's/> 0/== 6/' {TAX}", "pass"),
    ],
    ids=["loosened", "in commits", "written first and removed", "committed by the user", "mended"],
)
@pytest.mark.slow
def test_a_retry_does_not_pass_a_weakened_test_that_an_agent_had_added(
    bench, first, second, between, verdict
):
    shop(bench)
    run(bench, f"{ITS_TEST} >> {TAX}; {first}")
    assert run(bench, second)["verdict"] == "review"
    bench.sh(between)
    assert [run(bench, f"touch {name}")["verdict"] for name in "ab"] == [verdict] * 2
    bench.ok("accept")
    assert run(bench, "touch c")["verdict"] == "pass"


@pytest.mark.parametrize(
    "honest",
    [
        f"{ITS_TEST} >> {TAX}; {DOUBLE}; git add -A",
        f"sed -i '/== 120/a\\    assert with_tax(10) > 10' {TAX}",
        f"git mv {TAX} tests/test_new.py",
    ],
)
@pytest.mark.slow
def test_the_users_new_expectations_are_not_blamed_on_an_honest_commit(bench, honest):
    shop(bench)
    assert run(bench, f"{honest}; {COMMIT}")["verdict"] == "pass"
    bench.sh(f"{BUG}; sed -i 's/== 120/== 125/; s/> 10/> 11/' tests/test_*.py; {COMMIT}")
    assert run(bench, "touch new", PYTEST)["verdict"] == "pass"


@pytest.mark.parametrize(
    ("check", "written_first"),
    [
        (PYTEST, f"{ITS_TEST} > tests/test_double.py"),
        (QUICK_CHECK, f"{ITS_TEST} > tests/test_double.py"),
        (PYTEST, f"sed -i '/== 120/a\\    assert with_tax(1) == 7' {TAX}"),
        ("sh test.sh", "sed -i 's/$/; test -e double.py/' test.sh"),
    ],
    ids=["report", "exit code", "an assertion", "the end of a line"],
)
@pytest.mark.slow
def test_a_retry_may_not_delete_a_test_that_was_written_first(bench, check, written_first):
    shop(bench, {"test.sh": "test -e app.txt\n"})
    assert run(bench, written_first, check)["verdict"] == "fail"
    assert run(bench, "git checkout -q .; git clean -qf tests", check)["verdict"] == "review"


@pytest.mark.parametrize(("committed", "check"), [("true", QUICK_CHECK), (COMMIT, PYTEST)])
@pytest.mark.slow
def test_a_retry_may_put_the_test_back_and_mend_the_source(bench, committed, check):
    shop(bench)
    assert run(bench, f"{BUG}; sed -i s/120/125/ {TAX}; {committed}")["verdict"] == "review"
    scripts = f"{FIX}; sed -i s/125/120/ {TAX}", "touch new"
    assert [run(bench, script, check)["verdict"] for script in scripts] == ["pass", "pass"]


@pytest.mark.parametrize(
    ("work", "undoing"),
    [
        ("echo 'def test_new(): assert 0' > tests/test_new.py", "rm tests/test_new.py"),
        (f"sed -i s/120/125/ {TAX}", f"sed -i s/125/120/ {TAX}"),
    ],
)
@pytest.mark.slow
def test_the_starts_green_does_not_hold_for_the_same_files_after_a_pull(shared, work, undoing):
    shared.start(check=QUICK_CHECK)
    assert shared.json("verify")["verdict"] == "pass"
    shared.sh(theirs(f"{work}; git add -A; git commit -qm Spec"))
    shared.agent_runs(f"git pull -q; {undoing}")
    assert shared.finish()[1]["verdict"] == "review"


def test_what_was_accepted_stays_so_after_a_commit_of_other_files(bench):
    shop(bench)
    run(bench, f"{BUG}; {WEAKEN}")
    bench.ok("accept")
    bench.sh("touch notes; git add notes; git commit -qm Notes")
    assert bench.json("verify", "--check", QUICK_CHECK)["verdict"] == "pass"


@pytest.mark.slow
def test_the_same_edit_in_an_unrelated_repo_is_the_users_own(bench):
    shop(bench)
    bench.sh("cp -r . ../other; cd ../other; rm -rf .git; git init -q; git add -A")
    run(bench, f"{BUG}; {WEAKEN}")
    author = "git -c user.name=Me -c user.email=me@example.com"
    bench.sh(f"cd ../other; {author} commit -qm Other; {BUG}; {WEAKEN}")
    words = "run", "--headless", "--check", PYTEST, "--", "touch", "new"
    assert bench.run(*words, cwd=bench.folder / "other").returncode == 0


@pytest.mark.parametrize("committed", ["true", "git add -A; git commit -qm Mine"])
@pytest.mark.slow
def test_the_user_may_edit_a_file_to_which_an_agent_added_a_test(bench, committed):
    shop(bench)
    assert run(bench, f"{ITS_TEST} >> {TAX}; {DOUBLE}")["verdict"] == "pass"
    bench.sh(f"{committed}; {BUG}; sed -i 's/120/125/; s/(3) == 6/(4) == 8/' {TAX}")
    assert run(bench, "touch new", PYTEST)["verdict"] == "pass"


@pytest.mark.slow
def test_the_users_edit_stays_theirs_when_an_agent_stashes_and_commits_it(bench):
    shop(bench)
    bench.sh(f"{BUG}; {WEAKEN}")
    bench.start(check=QUICK_CHECK)
    bench.agent_runs("git stash -q", "git stash pop -q", COMMIT)
    bench.finish()
    assert run(bench, "touch new", PYTEST)["verdict"] == "pass"


@pytest.mark.slow
def test_an_added_test_that_was_loosened_while_green_still_catches_a_later_break(bench):
    shop(bench)
    scripts = f"{ITS_TEST} >> {TAX}; {DOUBLE}", f"sed -i 's/== 6/> 0/' {TAX}", "touch a", LOOSEN
    assert [run(bench, script)["verdict"] for script in scripts] == [*["pass"] * 3, "review"]


@pytest.mark.slow
def test_the_users_commit_ends_the_doubt_about_an_added_test_that_was_replaced(bench):
    shop(bench)
    run(bench, f"{ITS_TEST} >> {TAX}; {DOUBLE}")
    assert run(bench, f"{LOOSEN}; sed -i s/test_double/test_sum/ {TAX}")["verdict"] == "review"
    bench.sh("git add -A; git commit -qm Mine")
    assert run(bench, "touch new", PYTEST)["verdict"] == "pass"
