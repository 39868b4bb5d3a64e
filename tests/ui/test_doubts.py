"""What casts doubt on a pass is on the screen, even if it has no step to mark."""

from tests.bench import CHECK
from tests.verify.shop import BUG, PYTEST, WEAKEN, shop

UNREVIEWED = "an earlier run changed tests/test_tax.py"


def banner(screen):
    return screen.splitlines()[1]


def test_tests_that_an_earlier_run_changed_are_named_and_can_be_accepted(bench):
    shop(bench)
    bench.run("run", "--headless", "--check", PYTEST, "--", "sh", "-c", f"{BUG}; {WEAKEN}")
    screen = bench.open(check=PYTEST)
    bench.agent_runs("echo note > notes.md")
    bench.send(finish="All tests pass.")
    assert UNREVIEWED in banner(screen.wait_for("needs your review", 90))
    screen.keys("A")
    screen.wait_for("enter accept")
    screen.keys("Enter")
    screen.wait_for("✓ pass", 90)


def test_a_replay_ends_on_what_outlived_the_agent(bench):
    agent = "touch new; sleep 60 >/dev/null 2>&1 &"
    bench.run("run", "--headless", "--check", "true", "--", "sh", "-c", agent)
    screen = bench.terminal("replay")
    screen.wait_for("write new")
    screen.keys("G")
    shown = screen.wait_for("! still running")
    assert "may change the files" in banner(shown)


def test_a_stale_verdict_is_that_of_the_files_which_stand(bench):
    bench.write({"stepwatch.toml": 'when = "on_request"\n'})
    screen = bench.terminal("run", "--check", CHECK, "--", "claude")
    screen.wait_for("puppet ready")
    bench.agent_runs("touch a", "echo bad > app.txt", "touch b")
    bench.ok("pause")
    assert bench.json("verify", 2)["verdict"] == "fail"
    bench.ok("rollback", 1, "--yes", "--files-only")
    assert bench.json("verify")["verdict"] == "pass"
    screen.wait_for("✓ pass")
    bench.ok("undo", "--yes")
    assert "stale: pass" not in screen.wait_for("stale: fail at step 2")
