"""One table of actions behind the keys, `?` and the palette; and the user's own keys."""

import re

import pytest

from stepwatch.errors import StepwatchError
from stepwatch.store.settings import config_path
from stepwatch.ui.actions.registry import USUAL_KEYMAP
from stepwatch.ui.dialogs.palette import best_first, palette_entries
from stepwatch.ui.themes.files import ThemeFiles
from tests.bench import CHECK, until
from tests.ui import mouse
from tests.ui.test_step_list import SAMPLES
from tests.ui.test_themes import PAGE


@pytest.fixture
def remap():
    def write(text, encoding="utf-8"):
        config_path().parent.mkdir(parents=True, exist_ok=True)
        config_path().write_bytes(f"[keys]\n{text}\n".encode(encoding))

    return write


def replay(bench, size=(160, 45)):
    screen = bench.terminal("replay", SAMPLES / "false-success.jsonl", size=size)
    screen.wait_for("STEP 0/26")
    return screen


def test_no_key_runs_two_actions():
    names = [name for binding in USUAL_KEYMAP for name in binding.textual_names]
    assert len(names) == len(set(names))


def test_the_palette_finds_each_action_first_by_its_name_and_by_its_key():
    entries = palette_entries(USUAL_KEYMAP, ThemeFiles.read(), "dark")
    for binding in USUAL_KEYMAP:
        for query in (binding.action, binding.shown):
            assert best_first(entries, query)[0].action == binding.action, query


def test_the_help_shows_every_action_at_once_where_there_is_room(bench):
    screen = replay(bench)
    screen.keys("?")
    shown = screen.wait_for("esc close")
    for key in USUAL_KEYMAP:
        assert re.search(f"{re.escape(key.shown)} +{re.escape(key.help[:25])}", shown), key


def test_at_80x24_the_mouse_alone_gets_from_the_help_to_any_action(bench):
    screen = replay(bench, (80, 24))
    mouse.click(screen, "? keys")
    mouse.wheel(screen, "The agent", mouse.WHEEL_DOWN, USUAL_KEYMAP["quit"].help)
    mouse.click(screen, "search and run")
    assert "enter run" in screen.wait_for("Commands")
    mouse.wheel(screen, "space ", mouse.WHEEL_DOWN, "theme colour-blind")
    mouse.click(screen, USUAL_KEYMAP["quit"].help)
    assert screen.exit_code() == 0


def test_the_palette_runs_what_is_typed_and_the_keys_behind_it_reach_its_dialog(bench):
    screen = replay(bench)
    screen.type(":jump\r20\r")
    screen.wait_for("STEP 20/26")
    screen.type(":zzz")
    screen.wait_for('Nothing matches "zzz"')


def test_keys_are_remapped_swapped_and_taken_away(bench, remap):
    remap(
        'back = "right"\nforth = ["left", "ж", "k"]\nlatest = "f5"\nsearch = []\nhelp = ","'
        '\nprevious_match = "Alt+X"\nquit = "Ctrl-X"',
        "utf-16",
    )
    screen = replay(bench)
    shown = screen.wait_for("f5 how it ended")
    assert all(words in shown for words in ("→ back", "← forth", ", keys", "ctrl+x quit"))
    assert "search" not in shown
    screen.keys("G", "/", "q", "C-c", "C-q", "Left", "ж", "k", "Left", "Right")
    screen.wait_for("STEP 3/26")
    screen.keys("F5", "M-x")
    assert "STEP 26/26" in screen.wait_for("Nothing has been searched for. ctrl+p searches")
    screen.keys(",")
    assert re.search(r"f5 +the newest row", screen.wait_for("esc close"))
    screen.keys(",", "C-x")
    assert screen.exit_code() == 0


def test_another_key_leaves_the_agents_pane(bench, remap):
    remap('leave_agent = "ctrl+g"')
    screen = bench.terminal("run", "--", "cat", "-v")
    screen.wait_for("ctrl+g to leave")
    screen.keys("C-]", "Enter")
    until(lambda: screen.screen().count("^]") == 2, "the agent's echo")
    screen.keys("C-g")
    screen.wait_for("space pause")


def test_the_pages_example_is_sound(remap):
    remap(re.search(r"```toml\n\[keys\]\n(.*?)```", PAGE, re.DOTALL)[1])
    keymap = USUAL_KEYMAP.with_config()
    assert (keymap["verify"].shown, keymap["shell"].keys) == ("f5", ())


@pytest.mark.parametrize(
    ("text", "problem", "hint"),
    [
        ('verfy = "V"', 'unknown key "verfy"', '"verify"'),
        ('verify = "entre"', 'unknown key "entre"', '"enter"'),
        ('verify = "crtl+g"', 'unknown modifier "crtl"', '"ctrl"'),
        ('verify = "r"', "both verify and roll_back", "roll_back = []"),
        ('verify = "shift+r"', "both verify and roll_back_to_green", "another key"),
        ('verify = ":"', "both verify and palette", "another key"),
        ('verify = "ctrl+i"', "as tab", "another key"),
        ('verify = "ctrl+1"', "not every terminal", '"f5"'),
        ('verify = "PgDn"', "already moves", "another key"),
        ("verify = true", "cannot be True", "a list"),
        ('leave_agent = "esc"', "the agent needs", '"ctrl+g"'),
        ("palette = []", "needs a key", '"ctrl+p"'),
    ],
)
def test_a_key_that_cannot_work_is_refused_with_its_line(remap, text, problem, hint):
    remap(f'undo = "U"\n{text}')
    with pytest.raises(StepwatchError, match=f"line 3: .*{re.escape(problem)}") as raised:
        USUAL_KEYMAP.with_config()
    assert hint in raised.value.hint


def test_with_a_clash_no_agent_starts_and_no_run_is_left(bench, remap):
    remap('verify = "r"')
    screen = bench.terminal("run", "--check", CHECK, "--", "sh", "-c", "touch started")
    assert screen.exit_code() == 2
    assert "verify and roll_back" in screen.screen().replace("\n", "")
    bench.reaches("none")
    assert not bench.has("started")
