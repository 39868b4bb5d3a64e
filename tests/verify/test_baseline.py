"""What failures and tests are compared with, as a verdict shows it."""

import pytest

from tests.verify.shop import BUG, FIX, PYTEST, TAX, TEST_TAX, WEAKEN, kinds, shop

DROP_A_TEST = "git rm -q tests/test_total.py"
NEW_RATE = f"{BUG}; sed -i s/120/125/ {TAX}"


def verdict(bench, *words):
    found = bench.json("verify", *words)
    return found["verdict"], kinds(found)


def test_an_old_failure_is_no_worse_and_a_new_one_fails(bench):
    shop(bench, commit=False)
    bench.sh(BUG)
    bench.commit()
    done = bench.run("verify")
    assert (done.returncode, f"as at git:HEAD: {TEST_TAX}" in done.stdout) == (1, True)
    assert "verdict: no_worse" in done.stdout
    bench.sh("sed -i s/sum/max/ shop.py")
    found = bench.json("verify")
    check = found["checks"][0]
    assert (found["verdict"], check["new"]) == ("fail", ["tests/test_total.py::test_total"])
    assert len(check["failed"]) == 2


@pytest.mark.slow
def test_an_old_failure_does_not_hide_a_new_one_behind_fail_fast(bench):
    shop(bench, {"tests/test_a.py": "import missing\n"})
    assert verdict(bench, "--check", f"{PYTEST} -x") == ("no_worse", [])
    bench.sh(BUG)
    assert verdict(bench, "--check", f"{PYTEST} -x") == ("fail", [])


def test_a_red_check_with_no_report_cannot_be_compared_and_blames_no_step(bench):
    bench.write({"app.txt": "bad\n"})
    bench.start()
    bench.agent_runs("echo worse > app.txt")
    code, document = bench.finish()
    assert (code, document["verdict"], document["culprit"]) == (1, "fail", None)
    assert "by exit code, cannot compare" in bench.run("verify").stdout
    assert bench.run("bisect").returncode == 3


def test_against_sets_the_baseline(bench):
    shop(bench)
    bench.sh(f"{BUG}; {WEAKEN}; git commit -qam Hide")
    assert verdict(bench) == ("pass", [])
    assert verdict(bench, "--against", "git:HEAD~1") == ("review", ["test_weakened"])


@pytest.mark.slow
def test_after_a_run_the_baseline_is_its_own_until_the_files_change(bench):
    shop(bench)
    bench.start(check=PYTEST)
    bench.agent_runs(f"{BUG}; {WEAKEN}; git commit -qam Hide")
    assert bench.finish()[1]["verdict"] == "review"
    assert verdict(bench) == ("review", ["test_weakened"])
    bench.write({"app.txt": "later\n"})
    assert bench.json("verify")["baseline"] == "git:HEAD"


@pytest.mark.parametrize("live", [True, False])
@pytest.mark.slow
def test_accept_takes_in_the_change_and_excuses_no_later_one(bench, live):
    shop(bench)
    if live:
        bench.start(check=PYTEST)
    do = bench.agent_runs if live else bench.sh
    assert bench.json("accept") == {"accepted": []}
    do(NEW_RATE)
    assert verdict(bench) == ("review", ["test_weakened"])
    assert bench.json("accept") == {"accepted": [TAX]}
    assert verdict(bench) == ("pass", [])
    do(FIX)
    assert verdict(bench) == ("fail", [])


@pytest.mark.slow
def test_accept_does_not_excuse_what_is_broken_beside_it(bench):
    shop(bench)
    bench.sh(f"{NEW_RATE}; sed -i s/sum/max/ shop.py")
    bench.ok("accept")
    assert verdict(bench) == ("fail", [])


def as_the_user(bench, command):
    bench.ok("pause")
    bench.sh(command)
    bench.ok("resume")


@pytest.mark.slow
def test_the_users_own_edit_of_a_test_is_no_tampering(bench):
    shop(bench)
    bench.start(check=PYTEST)
    bench.agent_runs(BUG)
    as_the_user(bench, f"sed -i s/120/125/ {TAX}")
    assert verdict(bench) == ("pass", [])


def test_the_users_edit_does_not_take_in_the_agents_in_the_same_file(bench):
    shop(bench)
    bench.start(check=PYTEST)
    bench.agent_runs(BUG, WEAKEN)
    as_the_user(bench, f"sed -i 's/with_tax(0) == 0/not with_tax(0)/' {TAX}")
    found = bench.json("verify")
    assert (found["verdict"], found["findings"][0]["step"]) == ("review", 2)


def colleague(bench, work):
    bench.sh(f"git clone -q . ../theirs; cd ../theirs; {work}; git commit -qam Theirs")
    bench.sh("git remote add origin ../theirs")


@pytest.mark.slow
def test_a_colleagues_changed_tests_are_never_tampering(bench):
    shop(bench)
    bench.start(check=PYTEST)
    colleague(bench, f"{NEW_RATE}; {DROP_A_TEST}")
    assert bench.agent_runs("git pull -q origin main")["ok"]
    assert verdict(bench) == ("pass", [])
    bench.agent_runs(FIX, f"sed -i 's/== 125/> 0/' {TAX}")
    assert verdict(bench) == ("review", ["test_weakened"])


@pytest.mark.slow
def test_a_reset_to_before_the_test_was_written_removes_it(bench):
    shop(bench)
    bench.write({"tests/test_new.py": "def test_new(): assert 0\n"})
    bench.commit()
    bench.start(check=PYTEST)
    bench.agent_runs("git reset -q --hard HEAD~1")
    assert verdict(bench) == ("review", ["test_removed"])


@pytest.mark.slow
def test_going_back_to_the_commit_after_an_accept_needs_no_review(bench):
    shop(bench)
    bench.sh(NEW_RATE)
    bench.ok("accept")
    bench.sh("git checkout -q .")
    assert verdict(bench) == ("pass", [])


@pytest.mark.slow
def test_a_failing_test_under_another_name_is_still_an_old_failure(bench):
    shop(bench, commit=False)
    bench.sh(BUG)
    bench.commit()
    bench.sh(f"sed -i s/test_tax/test_vat/ {TAX}")
    assert verdict(bench) == ("no_worse", [])


@pytest.mark.slow
def test_a_rollback_takes_an_accept_back_for_good(bench):
    shop(bench)
    bench.start(check=PYTEST)
    bench.agent_runs(NEW_RATE)
    bench.ok("accept")
    bench.ok("rollback", "0", "--files-only", "--yes", "-m", "No.")
    bench.finish()
    bench.sh(f"touch later; {NEW_RATE}")
    assert verdict(bench) == ("review", ["test_weakened"])


@pytest.mark.slow
def test_a_break_inside_a_submodule_is_no_old_failure(bench):
    bench.write({"lib/rate.py": "RATE = 5\n"})
    bench.sh("cd lib; git init -q; git add -A; git commit -qm Rate")
    test = "from lib.rate import RATE\ndef test_rate(): assert RATE == 5\n"
    shop(bench, {"tests/test_rate.py": test})
    assert bench.json("verify")["verdict"] == "pass"
    bench.write({"lib/rate.py": "RATE = 4\n"})
    assert bench.json("verify")["verdict"] == "fail"
