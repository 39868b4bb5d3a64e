from rich.text import Text

from stepwatch.model.diffs import Change, FileDiff, Hunk
from stepwatch.ui.diff_lines import diff_lines
from stepwatch.ui.theme import load_palettes

PALETTE = load_palettes()[0]


def shown(*lines):
    file = FileDiff("tax.py", Change.MODIFIED, (Hunk(9, 9, lines),))
    return diff_lines([file], PALETTE)[1:]


def test_keywords_are_coloured_and_the_changed_word_is_marked():
    old, new = shown("-return rate * net", "+return rate * gross")
    new.paint(text := Text(new.text))
    styles = {text.plain[span.start : span.end]: span.style for span in text.spans}
    assert styles["return"] == PALETTE.ink("keyword")
    assert styles["gross"].bgcolor == PALETTE.paper("added_word").bgcolor
    assert (old.gutter, new.gutter) == (" 9 - ", " 9 + ")


def test_a_line_end_shows_only_where_it_is_the_change():
    assert [line.text for line in shown("-a\r", "+a")] == ["a␍", "a"]
    assert [line.text for line in shown("-a\r", "+b\r")] == ["a", "b"]


def test_every_theme_has_the_same_colours():
    assert len({frozenset(palette.colours) for palette in load_palettes()}) == 1
