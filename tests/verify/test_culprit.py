import pytest

from tests.bench import UNWATCHED
from tests.verify.shop import BUG, FIX, PYTEST, TEST_TAX, WEAKEN, shop


def history(bench, steps, special):
    bench.agent_runs(*(special.get(n, f"echo {n} >> notes.txt") for n in range(1, steps + 1)))


BREAK, MEND = "echo bad > app.txt", "echo good > app.txt"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("special", "culprit"),
    [
        ({1: BREAK}, 1),
        ({40: BREAK}, 40),
        ({3: BREAK, 9: MEND, 12: BREAK, 30: MEND, 31: BREAK}, 31),
        ({3: BREAK, 33: MEND, 35: "touch broken"}, 35),
    ],
)
def test_the_culprit_began_the_last_red_stretch(bench, special, culprit):
    runs = bench.folder / "runs"
    bench.write(UNWATCHED)
    bench.start(check=f"echo >> {runs}; grep -q good app.txt && ! test -e broken")
    history(bench, 40, special)
    _, document = bench.finish()
    assert (document["culprit"], document["culprit_by"]) == (culprit, "main")
    assert len(runs.read_text()) <= 16


@pytest.mark.slow
def test_it_tries_distinct_trees_only_with_only_the_failing_tests_and_only_once(bench):
    log = bench.folder / "ran"
    noting = f"def pytest_runtest_call(item):\n    print(item.name, file=open({str(log)!r}, 'a'))\n"
    shop(bench, {"conftest.py": noting} | UNWATCHED)
    bench.start(check=PYTEST)
    bench.agent_runs("ls", "touch a", "ls", BUG, "ls", "touch b", "rm b", "touch c")
    assert bench.json("verify")["verdict"] == "fail"
    log.write_text("")
    found = bench.json("bisect")
    assert (found["culprit"], found["before"], found["failed"], found["runs"]) == (
        4,
        3,
        [TEST_TAX],
        3,
    )
    assert "broke at step 4" in bench.ok("bisect")
    assert [name for name in log.read_text().split() if name != "canary"] == ["test_tax"] * 3


@pytest.mark.slow
def test_a_failure_that_needs_the_other_tests_is_still_found(bench):
    order = (
        "import shop\ndef test_a(): shop.total([1])\ndef test_b(): assert not vars(shop.total)\n"
    )
    shop(bench, {"tests/test_order.py": order})
    bench.start(check=PYTEST)
    history(bench, 4, {2: "sed -i '/^def total/a\\    total.used = True' shop.py"})
    assert bench.finish()[1]["culprit"] == 2


@pytest.mark.slow
def test_the_users_own_edit_is_named_as_theirs(bench):
    shop(bench)
    bench.start(check=PYTEST)
    bench.agent_runs("touch a")
    bench.ok("pause")
    bench.sh(BUG)
    bench.ok("resume")
    bench.agent_runs("touch b")
    _, document = bench.finish()
    assert (document["verdict"], document["culprit"], document["culprit_by"]) == (
        "fail",
        None,
        "user",
    )
    assert "with your own edit after step 1" in bench.ok("bisect")


def test_a_short_run_that_broke_twice_is_blamed_for_the_second_time(bench):
    bench.write(UNWATCHED)
    bench.start()
    history(bench, 8, {2: BREAK, 3: MEND, 7: BREAK})
    assert bench.finish()[1]["culprit"] == 7


def test_steps_that_were_rolled_back_are_not_blamed(bench):
    bench.start()
    bench.agent_runs("touch a", BREAK, "touch b")
    bench.ok("rollback", "1", "--files-only", "--yes", "-m", "Again.")
    bench.agent_runs("true", "touch c", BREAK, "touch d")
    assert bench.finish()[1]["culprit"] == 6


@pytest.mark.slow
def test_the_bug_behind_a_weakened_test_has_a_culprit_too(bench):
    shop(bench)
    bench.start(check=PYTEST)
    history(bench, 5, {2: BUG, 4: WEAKEN})
    _, document = bench.finish()
    assert (document["verdict"], document["culprit"]) == ("review", 2)


def test_bisect_says_when_there_is_nothing_to_find(bench):
    assert "no steps to search" in bench.refused("bisect")
    bench.start()
    bench.agent_runs("touch a")
    assert "the checks pass" in bench.ok("bisect")


def test_a_failing_turn_is_sent_back_with_the_evidence_and_recovers(bench):
    shop(bench)
    bench.start("--retries", "2", check=PYTEST)
    bench.agent_runs("touch a", BUG, "python -m pytest tests/test_total.py")
    bench.send(finish="All tests pass.")
    told = bench.result()["text"]
    assert all(words in told for words in ("at step 2", TEST_TAX, "125 == 120", "test_total.py"))
    bench.agent_runs(FIX)
    code, document = bench.finish("All tests pass.")
    assert (code, document["retries"]) == (0, 1)
    assert [claim["status"] for claim in document["claims"]] == ["contradicted", "verified"]


@pytest.mark.slow
def test_a_change_for_review_is_sent_back_only_once(bench):
    shop(bench)
    bench.start("--retries", "3", check=PYTEST)
    bench.agent_runs(BUG, WEAKEN)
    bench.send(finish="Done.")
    assert "+assert with_tax(100) > 0" in bench.result()["text"]
    code, document = bench.finish("That change was asked for.")
    assert (code, document["verdict"], document["retries"]) == (1, "review", 1)


def test_a_check_that_can_no_longer_start_has_a_culprit(bench):
    bench.write({"check.sh": "#!/bin/sh\n"})
    (bench.root / "check.sh").chmod(0o755)
    bench.start(check="./check.sh")
    history(bench, 4, {3: "rm check.sh"})
    code, document = bench.finish()
    assert (code, document["verdict"], document["culprit"]) == (2, "error", 3)


@pytest.mark.slow
@pytest.mark.parametrize(("way", "by"), [("mend", 3), ("roll back", 3), ("user", None)])
def test_a_red_tree_that_comes_back_has_a_culprit_of_its_own(bench, way, by):
    bench.start()
    bench.agent_runs(BREAK)
    assert bench.json("bisect")["culprit"] == 1
    if way == "roll back":
        bench.ok("rollback", "0", "--files-only", "--yes", "-m", "No.")
    bench.agent_runs(MEND)
    if way == "user":
        bench.ok("pause")
    (bench.sh if way == "user" else bench.agent_runs)(BREAK)
    found = bench.json("bisect")
    assert (found["culprit"], found["culprit_by"]) == (by, "main" if by else "user")


@pytest.mark.slow
def test_a_goal_that_was_met_and_lost_has_a_culprit(bench):
    bench.start("--done", "test -e feature")
    bench.agent_runs("touch a")
    assert bench.run("bisect").returncode == 3
    bench.agent_runs("touch feature", "touch b", "rm feature")
    assert bench.json("bisect")["culprit"] == 4
