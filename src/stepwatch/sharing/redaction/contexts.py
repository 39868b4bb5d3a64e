"""Secrets that are known by their name, or by their place in a URL, a header, a call or a command.

Every pattern starts with a literal and has bounded or possessive repeats, so the cost is linear.
"""

import base64
import re
from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate

from stepwatch.sharing.redaction.assignments import find_assigned
from stepwatch.sharing.redaction.commands import (
    find_in_commands,
    find_in_listed_commands,
    find_in_stores,
)
from stepwatch.sharing.redaction.hits import Hit
from stepwatch.sharing.redaction.names import find_names
from stepwatch.sharing.redaction.pairs import find_in_pair
from stepwatch.sharing.redaction.scan import ScannedText, TextKind, find_matches
from stepwatch.sharing.redaction.statements import find_arguments, find_in_statement
from stepwatch.sharing.redaction.urls import find_url_passwords
from stepwatch.sharing.redaction.uses import find_in_use, find_inserted
from stepwatch.sharing.redaction.values import Grade, grade, is_made_up

MAX_ESCAPE_LEVELS = 3
MAX_REREAD_CHARACTERS = 200
"""A value that is no secret may hold another assignment. A long one is not read again for each."""
_TAKES_A_KEY = {
    cue: re.compile(rf"{cue}{rest}(?=\()")
    for cue, rest in {
        "jwt.": "(?:sign|verify|encode|decode)",
        "hmac": r"(?:\.new|\d*)",
        "bcrypt.": "hash(?:sync|pw)?",
        "fernet": "",
        "secretkeyspec": "",
        "signedstring": "",
        "cookieparser": "",
    }.items()
}
_QUERY_SECRETS = {
    name: re.compile(rf"{name}(?<=[?&-]{name})([a-z0-9%+/_=-]{{16,}}+)")
    for name in ("sig=", "signature=", "key=", "appid=")
}
_CREDENTIALS = r"([a-z0-9._~+/=:|-]{6,8192}+)(?![({\[])"
_HEADERS = {
    "authorization": re.compile(
        r"authorization[\\\"'\]]{0,9} ?[:=,]>? ?[\\\"'`]{0,9}"
        rf"(?:(bearer|basic|token|bot|api-?key|negotiate|key) )?{_CREDENTIALS}"
    ),
    "bearer ": re.compile(rf"(bearer) {_CREDENTIALS}"),
}
_COOKIES = re.compile(r"cookie(?:[\\\"'\]]{0,9} ?[:=] ?| )[\\\"']{0,9}([^\n\"'\\]{8,8192}+)")
_COOKIE = re.compile(r"(?:\A|; ?)([\w.-]{1,80})=([^;\s…]++)")
_COOKIE_ATTRIBUTES = "path", "domain", "expires", "max-age", "samesite"

_ESCAPE = re.compile(r"""(\\["'\\/nrt]|\\u00[2-7][0-9a-fA-F])""")
_URL_ESCAPE = re.compile(r"(%[2-7][0-9A-F])")
_ESCAPED_URL = "%3A%2F%2F"
_CONTROLS = {"n": "\n", "r": "\r", "t": "\t"}
_SIGN_OF_ESCAPING = re.compile(r"""\\["'/n]|\\u00[23]|%3A%2F%2F""")


def find_in_context(
    text: str, text_kind: TextKind, levels: int = MAX_ESCAPE_LEVELS
) -> Iterator[Hit]:
    """Searches a text, and then what its escaped lines stand for, up to `levels` deep.

    Lines are escaped where a file was written into a JSON or shell string, as in a call's input.
    """
    scan = ScannedText(text, text_kind)
    for find in (
        find_url_passwords,
        _in_queries,
        _in_headers,
        _in_cookies,
        find_in_commands,
        _in_calls,
        _by_name,
        find_inserted,
        find_in_stores,
        find_in_listed_commands,
    ):
        yield from filter(None, find(scan))
    if levels:
        for line in _unescaped_lines(text):
            yield from map(line.in_original, find_in_context(line.text, text_kind, levels - 1))


def _by_name(scan: ScannedText) -> Iterator[Hit | None]:
    """Yields the values that belong to a secret's name, in any of the forms that are known."""
    done = 0
    for name in find_names(scan):
        if name.end <= done:
            continue
        hit, end = find_assigned(scan, name)
        if hit or end - name.end > MAX_REREAD_CHARACTERS:
            done = end
        yield hit
        yield from find_in_statement(scan, name)
        yield from find_in_pair(scan, name)
        yield from find_in_use(scan, name)


def _in_calls(scan: ScannedText) -> Iterator[Hit | None]:
    """Yields the keys in calls that sign or encrypt, such as `jwt.sign(data, "…")`."""
    for match in find_matches(_TAKES_A_KEY, scan.lower):
        for value in find_arguments(scan, match.end()):
            if is_made_up(scan.text[value.start : value.end]):
                yield scan.hit(value.start, value.end, "secret", Grade.MIXED)


def _in_queries(scan: ScannedText) -> Iterator[Hit | None]:
    """Yields the signatures and keys in the queries of URLs."""
    if "?" not in scan.text:
        return
    for match in find_matches(_QUERY_SECRETS, scan.lower):
        yield scan.hit(*match.span(1), "token", Grade.RANDOM)


def _in_headers(scan: ScannedText) -> Iterator[Hit | None]:
    """Yields the credentials in `Authorization` headers, and after the word `Bearer`."""
    for match in find_matches(_HEADERS, scan.lower):
        scheme, start = match[1], match.start(2)
        end = start + len(match[2].rstrip(".:"))
        password = basic_password(scan.text[start:end]) if scheme == "basic" else None
        if password is not None:
            if grade(password) >= scan.least_if_certain:
                yield Hit(start, end, "authorization")
            continue
        is_long, is_header = end - start >= 16, match[0].startswith("authorization")
        if not scheme:
            least = Grade.RANDOM
        elif is_header and is_long:
            least = scan.least_if_certain
        elif is_header or is_long:
            least = Grade.MIXED
        else:
            least = Grade.RANDOM
        yield scan.hit(start, end, "authorization", least)


def basic_password(credentials: str) -> str | None:
    """Decodes the password of HTTP's basic scheme. Without one, the user's name is the secret."""
    try:
        user, colon, password = base64.b64decode(credentials + "==").decode().partition(":")
    except ValueError:
        return None
    if not colon:
        return None
    return password or user


def _in_cookies(scan: ScannedText) -> Iterator[Hit | None]:
    """Yields the values in `Cookie` and `Set-Cookie` headers."""
    for match in find_matches({"cookie": _COOKIES}, scan.lower):
        for pair in _COOKIE.finditer(scan.text[match.start(1) : match.end(1)]):
            start, end = (match.start(1) + at for at in pair.span(2))
            if end - start >= 8 and pair[1].lower() not in _COOKIE_ATTRIBUTES:
                yield scan.hit(start, end, "cookie", Grade.MIXED)


class _UnescapedLine:
    """One line with one level of escapes undone, and the way back to its places in the text."""

    def __init__(self, line: str, offset: int) -> None:
        self._offset = offset
        escape = _URL_ESCAPE if _ESCAPED_URL in line else _ESCAPE
        parts = escape.split(line)
        self._escaped_starts = [0, *accumulate(map(len, parts))]
        parts[1::2] = map(_unescaped_character, parts[1::2])
        self._starts = [0, *accumulate(map(len, parts))]
        self.text = "".join(parts)

    def in_original(self, hit: Hit) -> Hit:
        """Returns a hit in `text` as one in the text that the line came from."""
        return hit._replace(start=self._place(hit.start), end=self._place(hit.end))

    def _place(self, at: int) -> int:
        """Converts a place in `text` to the same place in the original."""
        part = bisect_right(self._starts, at) - 1
        return self._offset + self._escaped_starts[part] + at - self._starts[part]


def _unescaped_lines(text: str) -> Iterator[_UnescapedLine]:
    """Yields each line that has an escaped quote, slash, line end or URL."""
    end = 0
    while found := _SIGN_OF_ESCAPING.search(text, end):
        start = text.rfind("\n", 0, found.start()) + 1
        end = text.find("\n", found.end())
        if end < 0:
            end = len(text)
        yield _UnescapedLine(text[start:end], start)


def _unescaped_character(escape: str) -> str:
    if escape.startswith(("%", "\\u")):
        return chr(int(escape[-2:], 16))
    return _CONTROLS.get(escape[1], escape[1])
