"""Finds private keys in PEM, line by line, so that whatever stands around the lines stays."""

import re
from collections.abc import Iterable, Iterator

from stepwatch.sharing.redaction.hits import Hit, Reach, is_cut

_KIND = "private_key"
_MARKER = re.compile(r"----[- ](BEGIN|END) [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?[- ]----")
_BASE64_RUN = re.compile(r"\\{1,8}+[nrt]|((?:[A-Za-z0-9+/=]|\\/)++)")
MAX_GAP = 160
"""What may lie between two lines: quotes, line numbers, a path, headers or the mark of a cut."""
MIN_LINE_LENGTH = 20
MAX_KEY_LENGTH = 65_536

Span = tuple[int, int]


def find_keys(text: str) -> Iterator[Hit]:
    """Yields the markers and the lines of private keys.

    A key may lack either marker, since output is cut and hunks show only a part.
    """
    if "PRIVATE KEY" not in text:
        return
    markers = [*_MARKER.finditer(text)]
    previous_ends = [0, *(marker.end() for marker in markers)]
    next_starts = [*(marker.start() for marker in markers[1:]), len(text)]
    for marker, previous_end, next_start in zip(markers, previous_ends, next_starts, strict=False):
        if marker[1] == "BEGIN":
            lines = _lines_after(text, marker, next_start)
        else:
            lines = _lines_before(text, marker, previous_end)
        if not lines:
            continue
        if text[marker.start() - 1 : marker.start()] == "+":  # In a diff.
            lines = [(start + (text[start] == "+"), end) for start, end in lines]
        # The second line stands for the key, since the first is the same in all keys of a type.
        whole = text[slice(*lines[min(1, len(lines) - 1)])]
        yield Hit(*marker.span(), _KIND, Reach.HERE, whole)
        for start, end in lines:
            reach = Reach.EVERYWHERE if end - start >= MIN_LINE_LENGTH else Reach.HERE
            yield Hit(start, end, _KIND, reach, whole)


def _lines_after(text: str, begin: re.Match[str], limit: int) -> list[Span]:
    """Returns the lines of the key that a BEGIN marker opens."""
    return [*_key_lines(text, _base64_runs(text, begin.end(), limit), begin.span())]


def _lines_before(text: str, end: re.Match[str], limit: int) -> list[Span]:
    """Returns the lines of the key that an END marker closes."""
    runs = [*_base64_runs(text, max(limit, end.start() - MAX_KEY_LENGTH), end.start())]
    lines = sorted(_key_lines(text, reversed(runs), end.span()))
    if lines:
        lines += _last_lines(text, lines[-1][1], end.start())
    return lines


def _base64_runs(text: str, start: int, end: int) -> Iterator[Span]:
    return (match.span() for match in _BASE64_RUN.finditer(text, start, end) if match[1])


def _key_lines(text: str, runs: Iterable[Span], last: Span) -> Iterator[Span]:
    """Yields the runs that are lines of a key, going on from `last` until a gap is too wide."""
    for start, end in runs:
        if max(start - last[1], last[0] - end) > MAX_GAP:
            return
        is_beside_cut = is_cut(text, end) or text[max(start - 2, 0) : start] == "…\n"
        if _is_key_line(text[start:end]) or (is_beside_cut and end - start > 3):
            last = start, end
            yield last


def _is_key_line(run: str) -> bool:
    """Whether a run is a line of a key, and no long name or path, which have few capitals."""
    if len(run) < MIN_LINE_LENGTH:
        return False
    capitals_and_digits = sum(not c.islower() and c != "/" for c in run)
    return capitals_and_digits * 4 > len(run)


def _last_lines(text: str, start: int, end: int) -> Iterator[Span]:
    """Yields the short line at the end of a key, and the checksum of PGP."""
    for span in _base64_runs(text, start, end):
        run = text[slice(*span)].removeprefix("+")
        if not run.isdigit() and (len(run) > 3 or "=" in run[1:]):
            yield span
