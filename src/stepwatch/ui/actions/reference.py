"""Prints docs/keys.md, when it is run."""

from stepwatch.ui.actions.registry import USUAL_KEYMAP

_INTRODUCTION = """\
# Keys

`?` shows this list with your own keys, and the command palette runs any action by its name. To
[change a key](themes.md#keys), use that name. In every pane, `↑` `↓` or `k` `j` move by a row, and
`PgUp`, `PgDn`, `Home` and `End` go further. In a replay, `pause` plays and stops.

`python -m stepwatch.ui.actions.reference > docs/keys.md` writes this page from the bindings.
"""


def page() -> str:
    """The manual's page that lists every action with its usual keys."""
    lines = [_INTRODUCTION]
    for group, bindings in USUAL_KEYMAP.by_group().items():
        lines += [f"## {group}", "", "| key | name | does |", "|---|---|---|"]
        for binding in bindings:
            keys = " ".join(f"`{key.shown}`" for key in binding.keys).replace("|", r"\|")
            lines.append(f"| {keys} | `{binding.action}` | {binding.help} |")
        lines.append("")
    return "\n".join(lines)


if __name__ == "__main__":
    print(page(), end="")
