from rich.text import Text

from stepwatch.model.diffs import Change, FileDiff, Hunk
from stepwatch.ui.text.diff_lines import DiffForm, diff_lines, draw_diff
from stepwatch.ui.themes.files import ThemeFiles

THEME = ThemeFiles.read().themes["dark"]


def shown(*lines):
    file = FileDiff("tax.py", Change.MODIFIED, (Hunk(9, 9, lines),))
    return list(diff_lines([file], THEME)[1:])


def test_keywords_are_coloured_and_the_changed_word_is_marked():
    old, new = shown("-return rate * net", "+return rate * gross")
    new.paint(text := Text(new.text))
    styles = {text.plain[span.start : span.end]: span.style for span in text.spans}
    assert styles["return"] == THEME.fg("keyword")
    assert styles["gross"].bgcolor == THEME.bg("added_word").bgcolor
    assert (old.gutter, new.gutter) == (" 9 - ", " 9 + ")


def test_a_line_end_shows_only_where_it_is_the_change():
    assert [line.text for line in shown("-a\r", "+a")] == ["a␍", "a"]
    assert [line.text for line in shown("-a\r", "+b\r")] == ["a", "b"]


def test_side_by_side_pairs_each_line_with_the_one_that_took_its_place():
    lines = (" a", "-b", "-c", "+B", " d", "+e", "\\ No newline at end of file")
    file = FileDiff("notes", Change.MODIFIED, (Hunk(1, 4, lines),))
    drawn = draw_diff([file], THEME, DiffForm(split=True))
    assert [
        [(half.gutter + half.text).strip() for half in line.halves] for line in drawn.lines[1:]
    ] == [
        ["1   a", "4   a"],
        ["2 - b", "5 + B"],
        ["3 - c", ""],
        ["4   d", "6   d"],
        ["", "7 + e"],
        ["", "No newline at end of file"],
    ]
    assert drawn.changes == [2, 5]
