"""Steering a live agent: holding it, typing to it, and going back."""

import re

from tests.ui.pilot import SMALL, WHEEL_UP, program


async def test_pause_step_deny_and_hand_back(cockpit, bench):
    await cockpit.press("space")
    await cockpit.shows("PAUSING")
    for name in "abc":
        bench.send_shell(f"touch {name}")
    await cockpit.shows("Next: Bash touch a")
    await cockpit.press("n")
    await cockpit.shows("Next: Bash touch b")
    await cockpit.press("d")
    assert "The agent reads this" in cockpit.text
    await cockpit.type("not that file\r")
    await cockpit.shows("Next: Bash touch c")
    await cockpit.type("hnever run quick tests\r")  # Typed at once, it is a note and not keys.
    assert "never run quick tests" in (await cockpit.agents_result())["text"]
    assert "not that file" in bench.results()[1]["text"]
    assert [bench.has(name) for name in "abc"] == [True, False, True]


async def test_a_rollback_is_previewed_cancelled_done_and_undone(cockpit, bench):
    await cockpit.agent_runs("touch one", "touch two")
    await cockpit.type("g17\x7f\rr")  # In one burst, and yet each key finds its dialog.
    assert "Roll back to step 1" in await cockpit.shows("Removes 1 path: two")
    await cockpit.press("escape")
    assert (await cockpit.agent_runs("test -e two"))["ok"]
    await cockpit.press("r", "f")
    assert "undone" in cockpit.step_row(2)
    assert not bench.has("two")
    await cockpit.press("u", "enter")
    assert "undone" not in cockpit.step_row(2)
    assert bench.has("two")


async def test_the_row_of_your_edits_names_only_what_still_differs(cockpit, bench):
    await cockpit.agent_runs("ls")
    await cockpit.press("space")
    for command, rows in [
        ("touch .app.txt.swp", ["you edited .app.txt.swp"]),
        ("echo good too >> app.txt; rm .app.txt.swp", ["you edited app.txt"]),
        ("echo good > app.txt", []),
        ("touch more", ["you edited more"]),
    ]:
        bench.sh(command)
        await cockpit.until(lambda rows=rows: re.findall(r"you edited \S+", cockpit.steps) == rows)


async def test_the_editor_and_the_shell_hold_the_agent(cockpit, bench, monkeypatch):
    for editor, words in ("no-such -w", 'no program "no-such". Set $EDITOR'), ("vim 'a", "quotes"):
        monkeypatch.setenv("EDITOR", editor)
        await cockpit.press("e")
        assert words in cockpit.key_bar
        assert "RUNNING" in cockpit.text

    name = "-$(touch ran) {x} 'é';.txt"
    script = 'printf "%s\\n" "$@" > "$PUPPET/opened"; echo edited >> "$3"; exit 3'
    monkeypatch.setenv("VISUAL", f"'{program(bench, 'my vim', script)}' --cmd 'set nu'")
    monkeypatch.setenv("SHELL", str(program(bench, "shell", "touch two")))
    bench.send_write(name, "one\n")
    await cockpit.shows("+ one")
    await cockpit.press("e")
    assert "my vim ended with exit code 3" in cockpit.key_bar
    arguments = bench.printed("opened").splitlines()
    assert arguments == ["--cmd", "set nu", str(bench.project.root / name)]
    assert not bench.has("ran")
    await cockpit.shows("you edited -$(touch")
    await cockpit.press("s")
    await cockpit.shows("Diff · your edits · 2 files")

    await cockpit.click("c checkpoint")
    await cockpit.type("by hand")
    await cockpit.click("enter save")
    assert 'Saved as "by hand"' in await cockpit.shows("checkpoint by hand")


async def test_keys_reach_the_agent_and_an_idle_agent_gets_the_note_typed(cockpit, bench):
    bench.send(prompt="")
    await cockpit.click("puppet ready")
    assert "ctrl+] to leave" in cockpit.text
    await cockpit.type("q r v space\r")
    await cockpit.shows("you: q r v space")
    bench.send(finish="Ready.")
    bench.send(prompt="")
    await cockpit.click("ctrl+] leave;")
    await cockpit.shows("The agent waits for your prompt")
    await cockpit.type("hwake up\r")
    assert "wake up" in (await cockpit.agents_result())["text"]
    await cockpit.click("q quit")
    await cockpit.click("Stop the agent and quit")
    assert cockpit.has_quit
    assert await cockpit.until(lambda: bench.json("status")["state"] == "none")


async def test_the_list_stays_put_on_a_key_or_the_wheel_and_says_so(screens):
    cockpit = await screens.run(size=SMALL)
    await cockpit.agent_runs("echo first")
    await cockpit.press("p")
    await cockpit.agent_runs(*(f"echo more {n}" for n in range(7)))
    assert "Steps · staying put" in cockpit.steps
    assert "Step 1 · no change" in cockpit.diff
    await cockpit.press("p")
    assert "Steps · following" in cockpit.steps
    assert "Step 8 · no change" in cockpit.diff
    await cockpit.wheel("echo more 6", WHEEL_UP, "Do the job")
    await cockpit.agent_runs("echo last")
    assert "Steps · staying put" in cockpit.steps


async def test_after_the_agent_exits_the_run_can_still_be_verified_and_rolled_back(cockpit, bench):
    await cockpit.agent_runs("echo bad > app.txt")
    bench.send(exit=0)
    await cockpit.shows("ENDED")
    await cockpit.shows(" ended ")
    await cockpit.press("v")
    await cockpit.shows("✗ check  fail")
    await cockpit.press("home", "r", "enter")
    assert cockpit.file("app.txt") == "good\n"


async def test_the_panes_fill_any_screen_and_the_agents_keeps_its_size(cockpit):
    screen = cockpit.app.main_screen
    area = screen.cockpit.panes
    for size in (40, 12), SMALL, (120, 30), (110, 40), (160, 45), (200, 60):
        await cockpit.resize(size)
        agents_sizes = set()
        for key in "321":
            await cockpit.press(key)
            agents_sizes.add(screen.terminal.size)
            shown = [
                pane for pane in area.children if pane.display and not pane.has_class("behind")
            ]
            assert screen.focused is not None
            assert sum(pane.region.area for pane in shown) == area.region.area, size
            assert not re.search(r"^ *$", cockpit.text_of("PaneArea"), re.MULTILINE)
        assert len(agents_sizes) == 1, size
