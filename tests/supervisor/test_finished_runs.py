"""A finished run, whose project has moved on since."""

import pytest

from tests.bench import until


@pytest.fixture
def finished(bench):
    bench.start()
    bench.agent_runs("touch one", "touch two")
    bench.finish()
    bench.write({"pulled.txt": "a colleague's\n"})
    bench.record = bench.project.journals()[0].read_bytes()
    return bench


def is_as_it_was(bench):
    return bench.project.journals()[0].read_bytes() == bench.record


def test_looking_changes_nothing(finished):
    for words in ("rollback 1 --dry-run", "rollback 1 -m Go --dry-run", "diff 1 now", "report"):
        finished.ok(*words.split())
    for words in ("rollback 1", "rollback 9 --yes", "undo --yes"):
        finished.refused(*words.split())
    assert is_as_it_was(finished)


def replay(bench):
    screen = bench.terminal("replay", bench.project.journals()[0].stem)
    screen.wait_for("REPLAY")
    return screen


@pytest.mark.slow
def test_a_cancelled_dialog_changes_nothing(finished):
    screen = replay(finished)
    screen.keys("G")
    for key, title in ("h", "Take the run up"), ("r", "Roll back to"):
        screen.keys(key)
        screen.wait_for(title)
        screen.keys("Escape")
        screen.wait_gone(title)
    assert is_as_it_was(finished)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("keys", "start", "left"),
    [
        ((), "the files as they are now", {"one", "two", "pulled.txt"}),
        (("G",), "the files as they are now", {"one", "two", "pulled.txt"}),
        (("n",), "step 1", {"one"}),
    ],
)
def test_going_on_starts_from_now_unless_an_earlier_step_is_picked(finished, keys, start, left):
    screen = replay(finished)
    screen.keys(*keys, "h")
    screen.wait_for(f"Take the run up from {start}")
    screen.keys("Enter")
    screen.wait_for("A note for the agent")
    screen.keys("Enter")
    until(lambda: finished.json("status")["state"] != "none")
    assert {file.name for file in finished.root.iterdir()} == {"app.txt", *left}
