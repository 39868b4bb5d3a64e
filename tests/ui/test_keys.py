"""The actions behind the keys, `?` and the palette; and the user's own keys."""

import pkgutil
import re
from importlib import import_module

import pytest

from stepwatch.errors import StepwatchError
from stepwatch.store.settings import config_path
from stepwatch.ui import actions
from stepwatch.ui.actions import registry
from stepwatch.ui.actions.action import KeyAction
from stepwatch.ui.actions.registry import ACTIONS, USUAL_KEYMAP
from stepwatch.ui.dialogs.palette import best_first, palette_entries
from stepwatch.ui.themes.files import ThemeFiles
from tests.ui.pilot import SMALL, WHEEL_DOWN
from tests.ui.test_themes import PAGE


@pytest.fixture
def remap():
    def write(text, encoding="utf-8"):
        config_path().parent.mkdir(parents=True, exist_ok=True)
        config_path().write_bytes(f"[keys]\n{text}\n".encode(encoding))

    return write


def test_no_key_runs_two_actions():
    names = [name for binding in USUAL_KEYMAP for name in binding.textual_names]
    assert len(names) == len(set(names))


def test_the_palette_finds_each_action_first_by_its_name_and_by_its_key():
    entries = palette_entries(USUAL_KEYMAP, ThemeFiles.read(), "dark")
    for binding in USUAL_KEYMAP:
        for query in (binding.action, binding.shown):
            assert best_first(entries, query)[0].action == binding.action, query


def test_each_action_has_a_name_of_its_own():
    defined = [value for group in registry.GROUPS for value in vars(group).values()]
    assert len([value for value in defined if isinstance(value, KeyAction)]) == len(ACTIONS)


async def test_the_help_shows_every_action_at_once_where_there_is_room(screens):
    cockpit = await screens.sample()
    await cockpit.press("?")
    shown = cockpit.text
    for key in USUAL_KEYMAP:
        assert re.search(f"{re.escape(key.shown)} +{re.escape(key.help[:25])}", shown), key


async def test_on_a_small_screen_the_mouse_alone_gets_from_the_help_to_any_action(screens):
    cockpit = await screens.sample(size=SMALL)
    await cockpit.click("? keys")
    await cockpit.wheel("The agent", WHEEL_DOWN, USUAL_KEYMAP["quit"].help)
    await cockpit.click("search and run")
    assert "enter run" in await cockpit.shows("Commands")
    await cockpit.wheel("space ", WHEEL_DOWN, "theme colour-blind")
    await cockpit.click(USUAL_KEYMAP["quit"].help)
    await cockpit.until(lambda: cockpit.has_quit)


async def test_the_palette_runs_what_is_typed_and_the_keys_behind_it_reach_its_dialog(screens):
    cockpit = await screens.sample()
    await cockpit.type(":jump\r20\r")
    assert "STEP 20/26" in cockpit.text
    await cockpit.type(":zzz")
    await cockpit.shows('Nothing matches "zzz"')


async def test_keys_are_remapped_swapped_and_taken_away(screens, remap):
    remap(
        'back = "right"\nforth = ["left", "ж", "k"]\nlatest = "f5"\nsearch = []\nhelp = ","'
        '\nprevious_match = "Alt+X"\nquit = "Ctrl-X"',
        "utf-16",
    )
    cockpit = await screens.sample()
    assert "f5 how it ended" in cockpit.banner
    assert "→ back ← forth" in cockpit.key_bar
    assert cockpit.key_bar.endswith(", keys ctrl+x quit")
    assert "search" not in cockpit.key_bar
    await cockpit.press("G", "/", "q", "ctrl+c", "ctrl+q", "left", "ж", "k", "left", "right")
    assert "STEP 3/26" in cockpit.text
    await cockpit.press("f5", "alt+x")
    assert "STEP 26/26" in cockpit.text
    assert "Nothing has been searched for. ctrl+p searches" in cockpit.key_bar
    await cockpit.press(",")
    assert re.search(r"f5 +the newest row", cockpit.text)
    await cockpit.press(",", "ctrl+x")
    assert cockpit.has_quit


async def test_another_key_leaves_the_agents_pane_and_a_click_on_its_tab_enters(screens, remap):
    remap('leave_agent = "ctrl+g"')
    cockpit = await screens.open("run", "--", "cat", "-v", size=SMALL)
    await cockpit.shows("ctrl+g to leave")
    await cockpit.type("\x1d\r")
    await cockpit.until(lambda: cockpit.text.count("^]") == 2, "the agent's echo")
    await cockpit.press("ctrl+g")
    assert "^]" not in await cockpit.shows("space pause")
    await cockpit.click("a Agent")
    assert "[a Agent]" in await cockpit.shows("^]")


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


def test_every_action_is_in_a_group_that_the_registry_lists():
    modules = pkgutil.iter_modules(actions.__path__, f"{actions.__name__}.")
    values = [value for each in modules for value in vars(import_module(each.name)).values()]
    assert {value.name for value in values if isinstance(value, KeyAction)} == set(ACTIONS)
