"""The list of keys: for `?`, and, when this module is run, for docs/keys.md."""

import textwrap
from itertools import combinations, pairwise, zip_longest

from rich.cells import cell_len, set_cell_size
from rich.text import Text

from stepwatch.ui.keys.keymap import KEYS
from stepwatch.ui.keys.table import TABLE
from stepwatch.ui.themes.theme import Palette

_NARROWEST_COLUMN = 45
_GAP, _INDENT = 3, 8
_FIXED = {
    "Moving": [("↑ ↓", "a row, as do k and j"), ("PgUp", "a page; also PgDn, Home, End")],
}
_PAGE = """\
# Keys

`?` shows this list with your own keys, and the command palette runs any action by its name. To
[change a key](themes.md#keys), use that name. In every pane, `↑` `↓` or `k` `j` move by a row, and
`PgUp`, `PgDn`, `Home` and `End` go further. In a replay, `pause` plays and stops.

`python -m stepwatch.ui.keys.reference > docs/keys.md` writes this page from the bindings.
"""


def sheet(palette: Palette, width: int) -> list[Text]:
    """Every action under its heading, in as many columns as fit."""
    count = min(max((width + _GAP) // (_NARROWEST_COLUMN + _GAP), 1), 3)
    each = (width + _GAP) // count - _GAP
    columns = _columns([_block(group, palette, each) for group in TABLE], count)
    for cell in (cell for column in columns for cell in column):
        cell.truncate(each, pad=True)
    rows = zip_longest(*columns, fillvalue=Text(" " * each))
    return [Text(" " * _GAP).join(cells) for cells in rows][:-1]


def _block(group: str, palette: Palette, width: int) -> list[Text]:
    heading = Text().append(f"{group} ", palette.ink("text", bold=True))
    rows = [heading.append("─" * width, palette.ink("border"))]
    entries = [(KEYS[action].shown, KEYS[action].help) for action in TABLE[group]]
    indent = max(_INDENT, *(cell_len(key) + 2 for key, _ in entries))
    for key, help in [*_FIXED.get(group, ()), *entries]:
        lead = Text().append(set_cell_size(key, indent), palette.ink("accent", bold=True))
        for words in textwrap.wrap(help, max(width - indent, 20)):
            rows.append(lead.append(words, palette.ink("text")))
            lead = Text(" " * indent)
    return [*rows, Text()]


def _columns(blocks: list[list[Text]], count: int) -> list[list[Text]]:
    """Whole blocks in their order, split so that the longest column is shortest."""

    def split(cuts: tuple[int, ...]) -> list[list[Text]]:
        spans = pairwise((0, *cuts, len(blocks)))
        return [[row for block in blocks[start:end] for row in block] for start, end in spans]

    ways = map(split, combinations(range(1, len(blocks)), count - 1))
    return min(ways, key=lambda columns: max(map(len, columns)))


def page() -> str:
    lines = [_PAGE]
    for group, actions in TABLE.items():
        lines += [f"## {group}", "", "| key | name | does |", "|---|---|---|"]
        for key in map(KEYS.__getitem__, actions):
            pressed = " ".join(f"`{one.shown}`" for one in key.pressed).replace("|", r"\|")
            lines.append(f"| {pressed} | `{key.action}` | {key.help} |")
        lines.append("")
    return "\n".join(lines)


if __name__ == "__main__":
    print(page(), end="")
