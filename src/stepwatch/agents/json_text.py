"""Edits JSON as text, so that all but the edited item stays as it was typed.

The text may have comments, trailing commas and a BOM. `append` and `delete` undo each other
exactly, unless the list or object was empty.

Python's own decoder finds the items. The grammar of tree-sitter-json would not do: it rejects
trailing commas and the valid `1e+5`, and reads a comment past a line that ends in CR.
"""

import json
import re
from typing import NamedTuple

_STRING = r'"(?:[^"\\]|\\.)*+"'
_COMMENT = re.compile(rf"{_STRING}|(//[^\r\n]*|/\*.*?\*/|\A\ufeff)", re.DOTALL)
_TRAILING_COMMA = re.compile(rf"{_STRING}|(,)(?=\s*[\]}}])", re.DOTALL)
_SEPARATORS = re.compile(r"[\s,:]*")
_LINE_END = re.compile(r"\r\n|\n|\r")
_INDENT = re.compile(r"[ \t]*")
_INDENTED_ITEM = re.compile(r'[\r\n]([ \t]+)"')
_DECODER = json.JSONDecoder()


class JsonItem(NamedTuple):
    """A member of an object, an element of a list, or the whole document."""

    key: str | None
    value: object
    start: int
    """Where its key starts, or its value if it has no key."""
    value_start: int
    end: int


class JsonText:
    """A JSON document's text. Each edit gives a new one."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.uncommented = _blank(_COMMENT, text)
        """The text with spaces for its comments."""
        self.strict = _blank(_TRAILING_COMMA, self.uncommented)
        """Standard JSON, with every character in its place, so that errors name the right line."""

    def find(self, *path: str | int) -> JsonItem | None:
        """Returns the item at a path of keys and indexes. Of equal keys the last one counts."""
        item = self._item_at(None, len(self.strict) - len(self.strict.lstrip()))
        for step in path:
            children = self.children(item)
            if isinstance(step, int):
                matching = children[step : step + 1]
            else:
                matching = [child for child in children if child.key == step]
            if not matching:
                return None
            item = matching[-1]
        return item

    def children(self, parent: JsonItem) -> list[JsonItem]:
        """Returns the items of a list or an object. Any other value has none."""
        if not isinstance(parent.value, dict | list):
            return []
        children = []
        at = self._next_token(parent.value_start + 1)
        while at < parent.end - 1:
            child = self._item_at(None, at)
            if isinstance(parent.value, dict):
                key = str(child.value)
                child = self._item_at(key, self._next_token(child.end))._replace(start=at)
            children.append(child)
            at = self._next_token(child.end)
        return children

    def inside(self, parent: JsonItem) -> str:
        """Returns the text between the brackets of a list or an object."""
        return self.text[parent.value_start + 1 : parent.end - 1]

    def with_inside(self, parent: JsonItem, inside: str) -> "JsonText":
        """Replaces the text between the brackets of a list or an object."""
        return JsonText(self.text[: parent.value_start + 1] + inside + self.text[parent.end - 1 :])

    def append(self, parent: JsonItem, key: str | None, value: object) -> "JsonText":
        """Adds a last item to a list or an object, laid out like those before it."""
        children = self.children(parent)
        # The new item goes after any comment, since that belongs to the item before it.
        at = parent.value_start + 1 + len(self.inside(parent).rstrip())
        comment_end = _INDENT.match(self.text, at)
        if comment_end and _LINE_END.match(self.text, comment_end.end()):
            at = comment_end.end()
        before, after = self.text[:at], self.text[at:]
        has_lines = _LINE_END.search(self.inside(parent)) is not None
        outer = self._indent_at(parent.start)
        if not children:
            added = self._on_own_lines(key, value, outer + self._indent_unit())
            closing = "" if has_lines else self.line_end() + outer
            return JsonText(before + added + closing + after)

        last = children[-1]
        if has_lines:
            added = self._on_own_lines(key, value, self._indent_at(last.start))
        else:
            added = " " + _encode(key, value, indent=None)
        if self._comma_after(last) is not None:
            return JsonText(before + added + "," + after)
        return JsonText(before[: last.end] + "," + before[last.end :] + added + after)

    def delete(self, parent: JsonItem, item: JsonItem) -> "JsonText":
        """Takes an item out, with its comma and its line. Comments inside and around it stay."""
        text = self.text
        comma = self._comma_after(item)
        if comma is not None:
            text = text[:comma] + text[comma + 1 :]

        comments = [m[1] for m in _COMMENT.finditer(text, item.start, item.end) if m[1]]
        new_line = self.line_end() + self._indent_at(item.start)
        before, after = text[: item.start], text[item.end :]
        if comments:
            before += "".join(comment + new_line for comment in comments)
        unindented = before.rstrip(" \t")
        line_above = unindented.removesuffix("\n").removesuffix("\r")
        rest = after.lstrip(" \t")
        can_close_above = rest.startswith(("]", "}")) and not _ends_in_line_comment(line_above)
        if line_above == unindented or _LINE_END.match(rest) or can_close_above:
            before = line_above

        earlier = [child for child in self.children(parent) if child.start < item.start]
        if comma is None and earlier:
            previous_comma = self.uncommented.index(",", earlier[-1].end)
            before = before[:previous_comma] + before[previous_comma + 1 :]
        return JsonText(before + after)

    def line_end(self) -> str:
        """Returns the line ending that the text uses."""
        found = _LINE_END.search(self.text)
        return found[0] if found else "\n"

    def _item_at(self, key: str | None, at: int) -> JsonItem:
        value, end = _DECODER.raw_decode(self.strict, at)
        return JsonItem(key, value, at, at, end)

    def _next_token(self, at: int) -> int:
        separators = _SEPARATORS.match(self.strict, at)
        assert separators
        return separators.end()

    def _comma_after(self, item: JsonItem) -> int | None:
        at = self.uncommented.find(",", item.end, self._next_token(item.end))
        return at if at >= 0 else None

    def _indent_at(self, at: int) -> str:
        line_start = max(self.text.rfind("\n", 0, at), self.text.rfind("\r", 0, at)) + 1
        indent = _INDENT.match(self.text, line_start)
        assert indent
        return indent[0]

    def _indent_unit(self) -> str:
        found = _INDENTED_ITEM.search(self.text)
        return found[1] if found else "  "

    def _on_own_lines(self, key: str | None, value: object, indent: str) -> str:
        lines = _encode(key, value, self._indent_unit()).split("\n")
        return "".join(self.line_end() + indent + line for line in lines)


def _encode(key: str | None, value: object, indent: str | None) -> str:
    text = json.dumps(value, indent=indent)
    if key is None:
        return text
    return f"{json.dumps(key)}: {text}"


def _ends_in_line_comment(text: str) -> bool:
    return any(m.end() == len(text) and m[0].startswith("//") for m in _COMMENT.finditer(text))


def _blank(pattern: re.Pattern[str], text: str) -> str:
    """Puts spaces in the place of the pattern's group, and keeps the line ends."""

    def blanked(match: re.Match[str]) -> str:
        return re.sub(r"[^\r\n]", " ", match[0]) if match[1] else match[0]

    return pattern.sub(blanked, text)
