"""Watching an agent that stepwatch did not start."""

from pathlib import Path

from tests.ui.pilot import SMALL


async def test_with_no_hooks_it_says_so_and_one_key_takes_control(screens, bench):
    bench.start_alone()
    bench.agent_runs("echo before > one")
    cockpit = await screens.open("watch", size=SMALL)
    assert "echo before > one" in await cockpit.shows("cannot pause")
    assert "space pause" not in cockpit.key_bar
    await cockpit.press("space")
    assert "no hooks" in cockpit.key_bar.lower()
    await cockpit.press("escape")
    bench.send_shell("echo after > two")
    assert "Approximate" in await cockpit.shows("+ after")

    bench.send(finish="All tests pass.")
    assert "no hooks" in await cockpit.shows('Says "All tests pass"')
    assert "i install hooks" in cockpit.key_bar
    await cockpit.press("i")
    await cockpit.stops_showing("no hooks")
    await cockpit.press("space")
    bench.send_shell("touch three")
    await cockpit.shows("Next: Bash touch three")

    await cockpit.press("q", "enter")  # Enter must not let the held call run.
    assert cockpit.has_quit
    assert bench.json("status")["state"] == "held"
    assert not bench.has("three")
    again = await screens.open()
    await again.press("q")
    assert "Stop watching" in again.text
    await again.press("s")
    assert (await again.agents_result())["ok"]


async def test_a_half_written_line_waits_and_a_damaged_one_is_counted(screens, bench):
    bench.start_alone()
    bench.agent_runs("echo first")
    session = next(Path.home().glob(".claude/projects/*/*.jsonl"))
    cockpit = await screens.open("watch", session)
    await cockpit.shows("echo first")
    run = cockpit.app.main_screen.cockpit.run
    call = '{"type":"tool_use","id":"x","name":"Bash","input":{"command":"echo second"}}'
    line = f'{{"type":"assistant","uuid":"u","message":{{"content":[{call}]}}}}\n'
    with session.open("a", buffering=1) as file:
        file.write("not json\n" + line[:50])
        file.flush()
        await cockpit.until(lambda: run.skipped)
        file.write(line[50:])
    await cockpit.shows("echo second")
    assert run.skipped == 1
