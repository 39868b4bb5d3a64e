"""Reads known results for sessions that stepwatch did not verify, from JSON or CSV."""

import csv
import json
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple
from unicodedata import normalize

from msgspec.structs import replace

from stepwatch.errors import StepwatchError
from stepwatch.model.text import listed, one_line
from stepwatch.stats.digests.digest import Digest, RunResult
from stepwatch.store.toml_file import decode_text

MAX_BYTES = 50_000_000
_NAME_KEYS = "path", "file", "filename", "session", "run", "instance_id", "id", "name"
_RESULT_KEYS = "resolved", "solved", "success", "passed", "outcome", "result", "status", "reward"
_SOLVED_BY_LIST = {
    **dict.fromkeys(("resolved_ids", "resolved"), True),
    **dict.fromkeys(("unresolved_ids", "empty_patch_ids", "unresolved", "no_generation"), False),
}
"""As in SWE-bench's reports."""
_YES = "true yes y 1 pass passed solved resolved success ok"
_NO = "false no n 0 fail failed unsolved unresolved failure"
_SOLVED_BY_WORD: dict[str, bool | None] = {
    **dict.fromkeys(_YES.split(), True),
    **dict.fromkeys(_NO.split(), False),
    **dict.fromkeys(("", "none", "null", "unknown", "unverified", "n/a", "na", "nan", "-"), None),
}
_ENDINGS = re.compile(r"(?:\.(?:traj|jsonl?|gz|md|stepwatch))+$")
_HINT = 'give a list such as [{"path": "a.jsonl", "resolved": true}], or CSV with those columns'


class GivenResult(NamedTuple):
    """One entry of an outcomes file."""

    name: str
    solved: bool | None
    label: str


class OutcomesFile:
    """The file that `--outcomes` names."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._outcomes = [self._outcome(place, row) for place, row in _rows(path, _read_text(path))]
        if not self._outcomes:
            raise StepwatchError(f"{path} gives no outcome", _HINT)

    def _outcome(self, place: str, row: object) -> GivenResult:
        """Reads one entry. `place` names it in an error."""
        if not isinstance(row, Mapping):
            raise StepwatchError(f"{self.path}, {place}: that is no entry", _HINT)
        fields = {_plain_key(key): value for key, value in row.items()}
        name = next((fields[key] for key in _NAME_KEYS if fields.get(key) not in (None, "")), None)
        result = next((key for key in _RESULT_KEYS if key in fields), None)
        if name is None or result is None:
            lacks = "path" if name is None else "resolved"
            raise StepwatchError(f'{self.path}, {place}: it has no "{lacks}"', _HINT)
        word = _result_word(fields[result])
        if word not in _SOLVED_BY_WORD:
            cause = f'{self.path}, {place}: "{result}" cannot be "{one_line(word, 60)}"'
            raise StepwatchError(cause, "it takes true or false, or nothing where that is unknown")
        label = one_line(str(fields.get("label") or ""))
        return GivenResult(_run_name(name), _SOLVED_BY_WORD[word], label)

    def apply(self, digests: Sequence[Digest]) -> tuple[list[Digest], list[str]]:
        """Returns the runs with their given results, and the entries that fit no run."""
        places: dict[str, list[int]] = {}
        for place, digest in enumerate(digests):
            for name in _names_of(digest):
                places.setdefault(normalize("NFC", name), []).append(place)
        given: dict[int, GivenResult] = {}
        unmatched, folder = [], os.path.dirname(os.path.realpath(self.path))
        for outcome in self._outcomes:
            # macOS may keep an accent in a file's name apart from its letter.
            names = (normalize("NFC", name) for name in _names_in(outcome.name, folder))
            found = next((places[name] for name in names if name in places), [])
            if len(found) > 1:
                paths = [digests[n].path + f"#{digests[n].part}".rstrip("#") for n in found]
                raise StepwatchError(
                    f'{self.path}: "{one_line(outcome.name)}" fits several runs: {listed(paths)}',
                    "give more of its path, and #N for the Nth run in a file",
                )
            if not found:
                unmatched.append(outcome.name)
            elif given.setdefault(found[0], outcome).solved != outcome.solved:
                cause = f'{self.path} gives "{one_line(outcome.name)}" as both solved and not'
                raise StepwatchError(cause, "keep one of the two entries")
        return [_with_result(digest, given.get(n)) for n, digest in enumerate(digests)], unmatched


def _with_result(digest: Digest, outcome: GivenResult | None) -> Digest:
    if outcome is None:
        return digest
    digest = replace(digest, label=outcome.label or digest.label)
    if outcome.solved is None:
        return digest
    result = RunResult.SOLVED if outcome.solved else RunResult.FAILED
    return replace(digest, result=result, is_given=True, is_empty=False)


def _names_of(digest: Digest) -> set[str]:
    """Returns all that may name a run: its path, each tail of that, its bare name and its id."""
    parts = digest.path.split("/")
    tails = {"/".join(parts[n:]) for n in range(len(parts))} | {_ENDINGS.sub("", parts[-1])}
    own = {f"{name}#{digest.part}" for name in tails if digest.part}
    return tails | own | {digest.id, *map(os.path.basename, digest.sessions)} - {""}


def _names_in(name: str, folder: str) -> Iterator[str]:
    """Yields the names that an entry may mean, the most exact first."""
    yield os.path.normpath(os.path.join(folder, name))
    yield os.path.abspath(name)
    parts = os.path.normpath(name).split("/")
    yield from ("/".join(parts[n:]) for n in range(len(parts)))
    yield _ENDINGS.sub("", parts[-1])


def _result_word(result: object) -> str:
    """Returns a result as a plain word. A spreadsheet may write 1 as 1.00, 1,0 or 1E+00."""
    word = normalize("NFKC", str(result)).strip().lower()
    with suppress(ValueError):
        number = float(word.replace(",", "."))
        if number in (0, 1):
            return str(int(number))
    return word


def _run_name(name: object) -> str:
    """Returns a name as text, with no `.0` after a whole number and with `/` in a path."""
    text = str(name)
    if isinstance(name, float) and name.is_integer():
        text = text.removesuffix(".0")
    return text.strip().replace("\\", "/")


def _plain_key(name: object) -> str:
    """Returns a key or a column's name in lower case, with `_` between its words."""
    return "_".join(str(name).lower().replace("-", " ").split())


def _read_text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise StepwatchError(f"cannot read {path}: {error.strerror}", "check --outcomes") from None
    if len(data) > MAX_BYTES:
        raise StepwatchError(f"{path} is over {MAX_BYTES:,} bytes", "is it the right file?")
    return decode_text(data)


def _rows(path: Path, text: str) -> Iterator[tuple[str, object]]:
    """Yields the entries of CSV, JSON or JSON lines, each with its place for an error."""
    if not text.lstrip().startswith(("[", "{")):
        yield from _csv_rows(path, text)
        return
    documents, at, decoder = [], 0, json.JSONDecoder()
    try:
        while found := re.compile(r"\S").search(text, at):
            document, at = decoder.raw_decode(text, found.start())
            documents.append(document)
    except (ValueError, RecursionError) as error:
        raise StepwatchError(f"{path} is not valid JSON: {one_line(str(error))}", _HINT) from None
    entries = (entry for document in documents for entry in _entries(document))
    yield from ((f"entry {n}", entry) for n, entry in enumerate(entries, 1))


def _entries(document: object) -> Iterator[object]:
    """Yields the entries of a JSON list, of lists of ids, of one entry, or of a table by name."""
    if isinstance(document, list):
        yield from document
        return
    if not isinstance(document, dict):
        yield document
        return
    lists = [key for key in _SOLVED_BY_LIST if isinstance(document.get(key), list)]
    if lists:
        for key in lists:
            yield from ({"path": name, "resolved": _SOLVED_BY_LIST[key]} for name in document[key])
    elif any(_is_field_of_entry(key, value) for key, value in document.items()):
        yield document
    else:
        for name, value in document.items():
            if isinstance(value, list):
                yield from value
            elif isinstance(value, dict):
                yield value | {"path": name}
            else:
                yield {"resolved": value, "path": name}


def _is_field_of_entry(key: str, value: object) -> bool:
    if _plain_key(key) in _RESULT_KEYS:
        return True
    return _plain_key(key) in _NAME_KEYS and isinstance(value, str)


def _csv_rows(path: Path, text: str) -> Iterator[tuple[str, object]]:
    """Yields the rows under the header, each with its place for an error."""
    lines = [f"{line}\n" for line in text.split("\n")]
    try:
        start, separator, header = _csv_header(path, lines)
        rows = csv.reader(lines[start:], delimiter=separator, skipinitialspace=True)
        for row in rows:
            if any(map(str.strip, row)) and not row[0].startswith(("#", "```")):
                cells = dict(zip(header, row + [""] * len(header), strict=False))
                yield f"line {start + rows.line_num}", cells
    except csv.Error as error:
        raise StepwatchError(f"{path} is not valid CSV: {error}", _HINT) from None


def _csv_header(path: Path, lines: list[str]) -> tuple[int, str, list[str]]:
    """Finds the first line that names both columns: its number, its separator and its keys."""
    for number, line in enumerate(lines[:50], 1):
        for separator in ",;\t|":
            keys = [*map(_plain_key, next(csv.reader([line], delimiter=separator), []))]
            if {*keys} & {*_NAME_KEYS} and {*keys} & {*_RESULT_KEYS}:
                return number, separator, keys
    raise StepwatchError(f'{path} is not JSON, and has no header with "path" and "resolved"', _HINT)
