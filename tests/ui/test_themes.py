"""The shipped themes can be read by all, and users can add their own."""

import math
import re
from itertools import combinations, product
from pathlib import Path

import pytest
from textual.color import Color, rgb_to_lab

from stepwatch.store.settings import config_path
from stepwatch.ui.themes.files import SECTIONS, SHIPPED, ThemeFiles, own_folder
from tests.ui.pilot import SMALL

PAGE = (Path(__file__).parents[2] / "docs/themes.md").read_text()
INKS = "text", "muted", "accent", "good", "warn", "bad", *SECTIONS["verdicts"]
# Machado, Oliveira and Fernandes (2009), at full severity, for linear RGB.
BLINDNESS = {
    "protanopia": ((0.152, 1.053, -0.205), (0.115, 0.786, 0.099), (-0.004, -0.048, 1.052)),
    "deuteranopia": ((0.367, 0.861, -0.228), (0.280, 0.673, 0.047), (-0.012, 0.043, 0.969)),
    "tritanopia": ((1.256, -0.077, -0.179), (-0.078, 0.931, 0.148), (0.005, 0.691, 0.304)),
}


def linear(colour):
    parts = Color.parse(colour).normalized
    return [c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in parts]


def weighed(weights, colour):
    return sum(weight * part for weight, part in zip(weights, linear(colour), strict=True))


def contrast(*colours):
    dark, light = sorted(weighed((0.2126, 0.7152, 0.0722), colour) for colour in colours)
    return (light + 0.05) / (dark + 0.05)


def seen_with(blindness, colour):
    parts = (min(max(weighed(row, colour), 0), 1) for row in BLINDNESS[blindness])
    return rgb_to_lab(Color(*(round(255 * part ** (1 / 2.2)) for part in parts)))


def write_theme(name, text, encoding="utf-8"):
    own_folder().mkdir(parents=True, exist_ok=True)
    (own_folder() / name).write_bytes(text.encode(encoding))


def wears(cockpit, name):
    """Whether the theme's background is there, and nothing is left of another theme."""
    themes = ThemeFiles.read().themes
    own = set(themes[name].colours.values())
    others = {colour for theme in themes.values() for colour in theme.colours.values()} - own
    painted = cockpit.colours
    return themes[name].colours["background"] in painted and not painted & others


@pytest.mark.parametrize("name", SHIPPED)
def test_text_has_the_contrast_that_the_page_gives(name):
    least = float(re.search(rf"^\| `{name}` .* ([\d.]+):1 \|", PAGE, re.MULTILINE)[1])
    colours, code = ThemeFiles.read().themes[name].colours, ("text", *SECTIONS["syntax"])
    assert {*colours} == {key for keys in SECTIONS.values() for key in keys}
    marks = "added_word", "removed_word", "match"
    wanted = dict.fromkeys(product(INKS, ("background", "panel", "selection")), least)
    wanted |= dict.fromkeys(product(code, ("background", "selection", "added", "removed")), least)
    wanted |= dict.fromkeys(product(code, marks), least * 2 / 3)
    wanted |= dict.fromkeys(
        [("good", "added"), ("bad", "removed"), *product(["text"], marks)], least
    )
    found = {pair: contrast(*map(colours.get, pair)) for pair in wanted}
    assert {pair: round(ratio, 1) for pair, ratio in found.items() if ratio < wanted[pair]} == {}


def test_good_and_bad_stay_apart_for_the_colour_blind_as_they_do_not_in_the_usual_theme():
    def nearest(theme):
        colours = ThemeFiles.read().themes[theme].colours
        pairs = [*combinations(("good", "warn", "bad"), 2), ("added_word", "removed_word")]
        return min(
            math.dist(*(seen_with(blindness, colours[name]) for name in pair))
            for blindness, pair in product(BLINDNESS, pairs)
        )

    assert nearest("colour-blind") > 20 > nearest("dark")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_pages_example_takes_the_rest_from_its_base(encoding):
    example = re.search("```toml\n(.*?)```", PAGE, re.DOTALL)[1]
    write_theme("моя тема.toml", f"# Тема\n{example}".replace("\n", "\r\n"), encoding)
    mine, light = map(ThemeFiles.read().themes.get, ("моя тема", "light"))
    changed = {"accent": "#008080", "bad": "#b3261e", "fail": "#b3261e"}
    assert mine.colours == light.colours | changed | {"no_worse": light.colours["good"]}
    assert not mine.dark


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('[colours]\n\naccent = "tael"', 'line 3: "tael" is not a solid colour'),
        ('[colours]\naccent = "#00808080"', "is not a solid colour"),
        ('[colors]\naccent = "teal"', 'did you mean "colours"?'),
        ('base = "ligth"', 'did you mean "light"?'),
        ("[diff]\nadded = #102030", "not valid TOML"),
        ("#" * 1_000_001, "over 1,000,000 bytes"),
    ],
    ids=range(6),
)
def test_a_mistake_is_named_and_costs_only_that_theme(text, words):
    write_theme("mine.toml", text)
    themes = ThemeFiles.read()
    assert words in f"{themes.broken['mine'].message} {themes.broken['mine'].hint}"
    assert tuple(themes.themes) == SHIPPED


async def test_a_theme_is_switched_live_and_kept_until_the_config_names_another(screens):
    cockpit = await screens.sample("honest", size=SMALL)
    await cockpit.press("]")
    for name in SHIPPED[1:]:
        await cockpit.press("t")
        await cockpit.until(lambda name=name: wears(cockpit, name), name)
    write_theme("mine.toml", 'base = "light"\n[colours]\nbackground = "#fff8e7"')
    await cockpit.type(":theme mine")
    await cockpit.shows("theme mine  switch to this theme")
    await cockpit.until(lambda: "#fff8e7" in cockpit.colours, "the theme to be tried on")
    await cockpit.press("escape")
    await cockpit.until(lambda: wears(cockpit, "colour-blind"), "the theme from before")
    await cockpit.type(":mine\r")
    assert cockpit.key_bar == "Theme: mine"
    await cockpit.until(lambda: wears(cockpit, "mine"), "the chosen theme")
    assert wears(await screens.sample("honest", size=SMALL), "mine")
    config_path().write_text('[ui]\ntheme = "High-Contrast"')
    assert ThemeFiles.read().chosen() == "high-contrast"


async def test_a_broken_theme_is_named_on_screen(screens):
    write_theme("mine.toml", '[colours]\naccent = "tael"')
    cockpit = await screens.sample("honest", size=(250, 24))
    assert 'mine.toml, line 2: "tael" is not a solid colour' in cockpit.key_bar
    write_theme("later.toml", '[colours]\nbad = "nope"')
    await cockpit.press("t")
    assert 'later.toml, line 2: "nope"' in cockpit.key_bar
