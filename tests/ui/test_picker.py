"""Choosing among runs and sessions."""

import pytest

from stepwatch.cli.main import parse
from stepwatch.errors import StepwatchError
from tests.bench import Bench
from tests.ui.pilot import SMALL


async def test_it_lists_waiting_runs_then_this_projects_and_opens_what_is_searched(
    screens, bench, tmp_path_factory
):
    bench.start("--label", "Mend the [b]parser")
    bench.agent_runs("echo bad > app.txt", "ls")
    bench.finish()
    bench.start_alone()
    bench.agent_runs("echo raw")
    with Bench(tmp_path_factory.mktemp("other"), "elsewhere") as other:
        other.start("--label", "Tidy up")
        other.ok("pause")
        other.send_shell("touch held")
        other.reaches("held")
        picker = await screens.picker(size=SMALL)
        rows = [line[2:] for line in picker.text.splitlines() if " claude " in line]
        assert [row.split()[1:] for row in rows] == [
            ["‖", "HELD", "claude", "elsewhere", "0", "Tidy", "up"],
            ["claude", "project", "1", "Do", "the", "job."],
            ["✗", "fail", "claude", "project", "2", "Mend", "the", "[b]parser"],
        ]
        assert "Enter attaches to this live run" in picker.text
        await picker.type("FAIL pars")
        assert "1 of 3" in picker.text
        await picker.press("enter")
    assert len(picker.app.return_value.open().run.steps) == 2


async def test_the_mouse_switches_the_theme_and_opens_a_run(screens, bench):
    bench.ok("checkpoint")
    picker = await screens.picker(size=SMALL)
    await picker.click("ctrl+t theme")
    assert "Theme: light" in picker.text
    await picker.click("project  ")
    assert picker.app.return_value is not None


async def test_with_nothing_recorded_it_says_how_to_start(screens):
    with pytest.raises(StepwatchError) as raised:
        parse([])()
    assert "stepwatch demo" in raised.value.hint


async def test_it_finds_aiders_history_under_the_name_in_its_config(screens, bench):
    chat = "# aider chat started at 2026-01-01 10:00:00\n\n#### Add a cart\n\nDone.\n"
    config = "\ufeffchat-history-file: notes/chat.md  # mine\r\n"
    bench.write({".aider.conf.yml": config, "notes/chat.md": chat})
    picker = await screens.picker()
    assert "aider" in await picker.shows("Add a cart")


async def test_a_file_with_several_runs_offers_a_choice_and_log_takes_them_all(screens, bench):
    run = "# aider chat started at 2026-01-0{0} 10:00:00\n\n#### {1}\n\nReply {0}.\n\n"
    bench.write({"chat.md": run.format(1, "Add a cart") + run.format(2, "Mend the tax")})
    log = bench.ok("log", "chat.md")
    assert "Add a cart" in log
    assert "Mend the tax" in log
    picker = await screens.picker("replay", "chat.md")
    await picker.press("down", "enter")
    texts = [row.text for row in picker.app.return_value.open().run.rows]
    assert "Reply 1." in texts
    assert "Mend the tax" not in texts
