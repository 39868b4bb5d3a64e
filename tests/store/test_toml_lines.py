"""An error in a TOML file names the line that is marked `# here`."""

import pytest

from stepwatch.store.toml_lines import line_of

CASES = {
    "a key": ("a = 1\nb = true # here\n", ("b",)),
    "a quoted key": ('a = 1\n"b c" = 2 # here', ("b c",)),
    "a dotted key": ("x = 1\nui.a = 1\nui.b = 2 # here\n", ("ui", "b")),
    "a table of dotted keys": ("x = 1\nui.a = 1 # here\nui.b = 2\n", ("ui",)),
    "the same key in another table": ("[a]\nx = 1\n[b]\nx = 2 # here\n", ("b", "x")),
    "a table with no title of its own": ("x = 1\n[a.b] # here\ny = 1\n", ("a",)),
    "a list of tables": ("x = 1\n[[c]] # here\n[[c]]\n", ("c",)),
    "tables in turn": ("[[c]]\nx = 1\n[[g]]\nx = 1\n[[c]]\nx = 1 # here\n", ("c", 1, "x")),
    "nested tables": ("[[s]]\n[[s.c]]\nx = 1\n[[s]]\n[[s.c]]\nx = 1 # here", ("s", 1, "c", 0, "x")),
    "an absent key": ("[[c]]\nx = 1\n[[c]] # here\ny = 1\n", ("c", 1, "x")),
    "after a look-alike in a text": ('a = """\nb = \\\n1"""\nb = 2 # here\n', ("b",)),
    "a value of several lines": ("a = 1\nb = [ # here\n1,\n2]\n", ("b",)),
    "an inline table": ("a = 1\nb = {x = 1} # here\n", ("b", "x")),
    "inline tables in a list": ("c = [\n{x = 1},\n{y = 1}, # here\n]\n", ("c", 1, "y")),
    "an item": ("a = 'z'\nb = [\n'y',\n'z', # here\n]\n", ("b",), "z"),
    "an empty file": ("# here\n", ("a",)),
}


@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_the_line_of(case):
    text = case[0]
    assert line_of(*case) == text.partition("# here")[0].count("\n") + 1
