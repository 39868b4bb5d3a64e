"""HTML in which every string is text, unless this module made it."""

from collections.abc import Iterable
from html import escape

from stepwatch.model.text import inert


class Html(str):
    pass


Content = str | Iterable["Content"] | None


def joined(*children: Content) -> Html:
    parts: list[str] = []
    for child in children:
        if isinstance(child, str):
            parts.append(child if isinstance(child, Html) else escape(inert(child)))
        elif child is not None:
            parts.append(joined(*child))
    return Html("".join(parts))


def tag(selector: str, *children: Content, **attributes: object) -> Html:
    """`selector` is a name and its classes, as in `p.note`. An attribute of None is left out."""
    name, *classes = selector.split(".")
    pairs = {"class": " ".join(filter(None, classes)) or None, **attributes}
    opening = "".join(
        f' {key.replace("_", "-")}="{escape(inert(str(value)))}"'
        for key, value in pairs.items()
        if value is not None
    )
    return Html(f"<{name}{opening}>{joined(*children)}</{name}>")
