"""Private keys in PEM, line by line, so that whatever stands around the lines stays."""

import re
from collections.abc import Iterable, Iterator

from stepwatch.sharing.redaction.hits import Hit, Reach, is_cut

_KIND = "private_key"
_MARKER = re.compile(r"----[- ](BEGIN|END) [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?[- ]----")
_RUN = re.compile(r"\\{1,8}+[nrt]|((?:[A-Za-z0-9+/=]|\\/)++)")
_GAP = 160
"""What may lie between two lines: quotes, line numbers, a path, headers or the mark of a cut."""
_LINE_LEAST = 20
_KEY_MOST = 65_536

Span = tuple[int, int]


def find_keys(text: str) -> Iterator[Hit]:
    """A key may lack either marker, since output is cut and hunks show only a part."""
    markers = [*_MARKER.finditer(text)] if "PRIVATE KEY" in text else []
    for n, marker in enumerate(markers):
        if marker[1] == "BEGIN":
            limit = markers[n + 1].start() if n + 1 < len(markers) else len(text)
            runs = _runs(text, marker.end(), limit)
        else:
            limit = max(markers[n - 1].end() if n else 0, marker.start() - _KEY_MOST)
            runs = reversed([*_runs(text, limit, marker.start())])
        if not (lines := sorted(_chain(text, runs, marker.span()))):
            continue
        if marker[1] == "END":
            lines += _last_lines(text, lines[-1][1], marker.start())
        if text[marker.start() - 1 : marker.start()] == "+":  # In a diff.
            lines = [(start + (text[start] == "+"), end) for start, end in lines]
        # The first line is the same in all keys of a type.
        whole = text[slice(*lines[min(1, len(lines) - 1)])]
        yield Hit(*marker.span(), _KIND, Reach.HERE, whole)
        for start, end in lines:
            reach = Reach.EVERYWHERE if end - start >= _LINE_LEAST else Reach.HERE
            yield Hit(start, end, _KIND, reach, whole)


def _runs(text: str, start: int, end: int) -> Iterator[Span]:
    return (match.span() for match in _RUN.finditer(text, start, end) if match[1])


def _chain(text: str, runs: Iterable[Span], last: Span) -> Iterator[Span]:
    for start, end in runs:
        if max(start - last[1], last[0] - end) > _GAP:
            return
        is_beside_cut = is_cut(text, end) or text[max(start - 2, 0) : start] == "…\n"
        if _is_line(text[start:end]) or (is_beside_cut and end - start > 3):
            yield (last := (start, end))


def _is_line(run: str) -> bool:
    """Not a long name or a path, which have few capitals."""
    return len(run) >= _LINE_LEAST and sum(not c.islower() and c != "/" for c in run) * 4 > len(run)


def _last_lines(text: str, start: int, end: int) -> list[Span]:
    """The short line at the end, and the checksum of PGP."""
    runs = ((a, b, text[a:b].removeprefix("+")) for a, b in _runs(text, start, end))
    return [(a, b) for a, b, run in runs if not run.isdigit() and (len(run) > 3 or "=" in run[1:])]
