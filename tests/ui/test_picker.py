import pytest

from tests.bench import Bench
from tests.ui import mouse


@pytest.fixture
def other(tmp_path_factory):
    with Bench(tmp_path_factory.mktemp("other"), "elsewhere") as other:
        yield other


def test_it_lists_waiting_runs_then_this_projects_and_opens_what_is_searched(bench, other):
    bench.start("--label", "Mend the [b]parser")
    bench.agent_runs("echo bad > app.txt", "ls")
    bench.finish()
    bench.start_alone()
    bench.agent_runs("echo raw")
    other.start("--label", "Tidy up")
    other.ok("pause")
    other.send_shell("touch held")
    other.reaches("held")
    screen = bench.terminal(size=(80, 24))
    screen.wait_for("3 of 3")
    rows = [line[2:] for line in screen.wait_gone("reading").splitlines() if " claude " in line]
    assert [row.split()[1:] for row in rows] == [
        ["‖", "HELD", "claude", "elsewhere", "0", "Tidy", "up"],
        ["claude", "project", "1", "Do", "the", "job."],
        ["✗", "fail", "claude", "project", "2", "Mend", "the", "[b]parser"],
    ]
    screen.type("FAIL pars")
    screen.wait_for("1 of 3")
    screen.keys("Enter")
    screen.wait_for("echo bad")
    assert "REPLAY" in screen.screen()


def test_a_live_run_of_another_project_is_attached(bench, other):
    other.start()
    other.agent_runs("touch there")
    screen = bench.terminal()
    screen.wait_for("RUNNING")
    screen.keys("Enter")
    screen.wait_for("touch there")
    screen.wait_for("space pause")


def test_the_mouse_switches_the_theme_and_opens_a_run(bench):
    bench.start("--label", "Tidy up")
    bench.agent_runs("touch there")
    bench.finish()
    screen = bench.terminal(size=(80, 24))
    mouse.click(screen, "ctrl+t theme")
    screen.wait_for("Theme: light")
    mouse.click(screen, "Tidy up")
    assert "touch there" in screen.wait_for("space play")


def test_with_nothing_recorded_it_says_how_to_start(bench):
    screen = bench.terminal()
    assert screen.exit_code() == 2
    assert "stepwatch demo" in screen.screen()


def test_it_finds_aiders_history_under_the_name_in_its_config(bench):
    chat = "# aider chat started at 2026-01-01 10:00:00\n\n#### Add a cart\n\nDone.\n"
    config = "\ufeffchat-history-file: notes/chat.md  # mine\r\n"
    bench.write({".aider.conf.yml": config, "notes/chat.md": chat})
    assert "aider" in bench.terminal().wait_for("Add a cart")


def test_a_file_with_several_runs_offers_a_choice_and_log_takes_them_all(bench):
    run = "# aider chat started at 2026-01-0{0} 10:00:00\n\n#### {1}\n\nReply {0}.\n\n"
    bench.write({"chat.md": run.format(1, "Add a cart") + run.format(2, "Mend the tax")})
    assert all(words in bench.ok("log", "chat.md") for words in ("Add a cart", "Mend the tax"))
    screen = bench.terminal("replay", "chat.md")
    screen.wait_for("Add a cart")
    screen.keys("Down", "Enter")
    assert "Mend the tax" not in screen.wait_for("Reply 1.")
