"""Finds secrets, remembers them, and puts a placeholder of its own in the place of each."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from typing import Any, Self, TypeVar

from msgspec import Struct

from stepwatch.model.calls import Call
from stepwatch.model.text import counted, listed
from stepwatch.runs.recordings import Recording
from stepwatch.sharing.redaction.binaries import (
    DatabaseRows,
    has_secret,
    is_binary,
    is_database,
    joined_pages,
    read_database,
)
from stepwatch.sharing.redaction.contexts import basic_password, find_in_context
from stepwatch.sharing.redaction.encodings import decode
from stepwatch.sharing.redaction.fields import Field, map_strings
from stepwatch.sharing.redaction.hits import PLACEHOLDER, PLACEHOLDER_START, Hit
from stepwatch.sharing.redaction.known_values import KnownValues
from stepwatch.sharing.redaction.names import kind_of_name
from stepwatch.sharing.redaction.private_files import PrivateFiles
from stepwatch.sharing.redaction.private_keys import find_keys
from stepwatch.sharing.redaction.private_values import holds_settings, secret_words, secrets_in
from stepwatch.sharing.redaction.scan import TextKind, text_kind_of
from stepwatch.sharing.redaction.shapes import find_shapes
from stepwatch.sharing.redaction.values import Grade, grade, is_generated, reach_of
from stepwatch.store.journal import read_journal

T = TypeVar("T")

MIN_TEXT_LENGTH = 6
MAX_DATABASE_VALUES = 1000
"""So many values of one database are looked for elsewhere."""

MAX_PLACES = 50


class Redaction(Struct, frozen=True):
    """One secret that was replaced. It tells nothing of the secret but its kind and its places."""

    kind: str
    placeholder: str
    count: int
    where: tuple[str, ...]


@dataclass
class _Secret:
    kind: str
    placeholder: str
    places: Counter[str] = field(default_factory=Counter)


class Redactor:
    """Replaces secrets in texts and files. The same secret gets the same placeholder in all."""

    def __init__(self, *, is_on: bool = True) -> None:
        self.is_on = is_on
        self._known, self._private = KnownValues(), PrivateFiles()
        self._clean: set[tuple[int, int, TextKind]] = set()
        """Most texts are seen twice, to learn and to redact, and most have nothing to find."""
        self._secrets: dict[str, _Secret] = {}
        self._databases: dict[tuple[int, int], bool] = {}
        """Whether each database that was read has a secret in its rows."""
        self.left_out: set[bytes] = set()
        """The binary files that an export left out, since it found a secret in them."""
        self._number = 0
        """The highest in any placeholder, those of an earlier redaction included."""

    @classmethod
    def off(cls) -> Self:
        """Returns a redactor that changes nothing, for `--no-redact`."""
        return cls(is_on=False)

    @classmethod
    def for_recording(cls, recording: Recording) -> Self:
        """Returns a redactor that has learnt the secrets of a run and of the environment.

        It then also finds a secret where it stands before the first context that gives it away.
        """
        redactor = cls()
        redactor._private = PrivateFiles(recording)
        for path, texts in redactor._private.texts.items():
            for text in texts:
                redactor._discover(text, text_kind_of(path))
                redactor._learn_private(text, path)
        journal = recording.journal
        parts = read_journal(journal) if journal else recording.run.rows
        for part in parts:
            map_strings(part, redactor._learn_field)
        for name, value in sorted(os.environ.items()):
            redactor._discover(f"{name}={value}", TextKind.CONFIG)
            kind = kind_of_name(name)
            least = Grade.RANDOM if kind == "key" else Grade.WORDS
            if kind and grade(value) >= least:
                redactor._known.add(value, kind, reach_of(value))
        return redactor

    @property
    def found(self) -> list[Redaction]:
        """The secrets that have been replaced so far."""
        return [
            Redaction(one.kind, one.placeholder, one.places.total(), tuple(one.places))
            for one in self._secrets.values()
            if one.places
        ]

    def learn(self, data: bytes, path: str) -> None:
        """Notes a file's secrets, so that they are found in whatever is redacted before it."""
        if not self.is_on:
            return
        if is_database(data):
            self._database_has_secret(data)
        elif decoded := decode(data):
            self._discover(decoded.text, text_kind_of(path))

    def must_leave_out(self, data: bytes) -> bool:
        """Whether this is a binary file with a secret, which no placeholder can safely replace."""
        if not self.is_on or not is_binary(data):
            return False
        if has_secret(data, self._known):
            return True
        if not is_database(data):
            return False
        return self._database_has_secret(data) or has_secret(joined_pages(data), self._known)

    def text(self, text: str, where: str) -> str:
        """Redacts a text that only people read. `where` names its place, for `found`."""
        return self._redact_field(text, Field(), where)

    def file(self, data: bytes, path: str) -> bytes:
        """Redacts a text file. Returns the same object if nothing changes.

        A binary file is never changed: ask `must_leave_out` first.
        """
        if not self.is_on or not (decoded := decode(data)):
            return data
        hits = self._discover(decoded.text, text_kind_of(path))
        hits = [*self._known.find(decoded.text, in_file=True), *hits]
        hits += self._private.find_in_file(decoded.text, path)
        text = self._replace(decoded.text, hits, path)
        return data if text is decoded.text else decoded.encode(text)

    def name(self, name: str) -> str:
        """Redacts the name of a file, as `struct` does in a path."""
        return self._redact_field(name, Field("path"), "a file's name")

    def summary(self, call: Call, where: str) -> str:
        """Redacts a call's summary, with what is known of the files that the call names."""
        return self._redact_field(call.summary, Field("summary", (call,)), where)

    def struct(self, value: T, where: str) -> T:
        """Redacts every string in a struct, or in a tuple, list or dict of them."""
        if not self.is_on:
            return value
        return map_strings(value, partial(self._redact_field, where=where))

    def _redact_field(self, text: str, field: Field, where: str) -> str:
        if not self.is_on or len(text) < MIN_TEXT_LENGTH:
            return text
        hits = self._discover(text, _text_kind_of_field(field))
        known = *self._known.find(text, in_file=field.is_exact), *self._known.find_cut(text)
        return self._replace(text, [*known, *hits, *self._private.find(text, field)], where)

    def _learn_field(self, text: str, field: Field) -> str:
        """Notes the secrets in one string of the run, and returns the string unchanged."""
        if len(text) >= MIN_TEXT_LENGTH:
            self._discover(text, _text_kind_of_field(field))
            path = self._private.content_of(field)
            if path and holds_settings(path):
                self._learn_private(text, path)
            for value in self._private.values_in(text, field):
                self._remember(value, secret_words(value))
        return text

    def _learn_private(self, text: str, path: str) -> None:
        """Notes what is to be found again of a private file's content."""
        self._remember(text, secrets_in(text, path))
        if self._private.is_secret(path):
            self._remember(text, secret_words(text))
            self._private.learn_lines(text, path)

    def _discover(self, text: str, text_kind: TextKind) -> list[Hit]:
        """Finds the secrets that a text gives away by shape or context, and notes them."""
        if PLACEHOLDER_START in text:
            self._number = max([self._number, *map(int, PLACEHOLDER.findall(text))])
        key = hash(text), len(text), text_kind
        if key in self._clean:
            return []
        hits = [*find_keys(text), *find_shapes(text), *find_in_context(text, text_kind)]
        if not hits:
            self._clean.add(key)
        self._remember(text, hits)
        return hits

    def _remember(self, text: str, hits: Iterable[Hit]) -> None:
        """Adds the values of hits to the known ones."""
        for start, end, kind, reach, part_of in hits:
            self._known.add(text[start:end], kind, reach, part_of)
            password = basic_password(text[start:end]) if kind == "authorization" else None
            if password:
                self._known.add(password, "password", reach_of(password))

    def _database_has_secret(self, data: bytes) -> bool:
        """Whether a row has a secret, or the rows cannot be read. Reads each database once."""
        key = hash(data), len(data)
        if key not in self._databases:
            contents = read_database(data)
            self._databases[key] = not contents or self._learn_rows(contents)
        return self._databases[key]

    def _learn_rows(self, contents: DatabaseRows) -> bool:
        """Notes the secrets in a database's rows, and returns whether there are any."""
        for value, kind in islice(contents.secrets.items(), MAX_DATABASE_VALUES):
            if is_generated(value):
                self._known.add(value, kind, reach_of(value))
        if self._discover(contents.text, TextKind.FILE) or contents.secrets:
            return True
        return has_secret(contents.text.encode(errors="surrogateescape"), self._known)

    def _replace(self, text: str, hits: list[Hit], where: str) -> str:
        """Puts placeholders in the place of hits. With no `where`, nothing is counted."""
        if not hits:
            return text
        if where:  # A file may be named after a token.
            inside = [*self._known.find(where, in_file=True), *find_shapes(where)]
            where = self._replace(where, inside, "")
        parts, done = [], 0
        for start, end, kind, _, part_of in _without_overlaps(text, hits):
            secret = self._secret(self._known.whole(part_of or text[start:end]), kind)
            if where:
                secret.places[where] += 1
            parts += [text[done:start], secret.placeholder]
            done = end
        return "".join([*parts, text[done:]]) if parts else text

    def _secret(self, value: str, kind: str) -> _Secret:
        """Returns the record of a secret, and gives a new one the next number."""
        if value not in self._secrets:
            self._number += 1
            placeholder = f"{PLACEHOLDER_START}{kind.upper()}_{self._number}"
            self._secrets[value] = _Secret(kind, placeholder)
        return self._secrets[value]


def _text_kind_of_field(field: Field) -> TextKind:
    return TextKind.FILE if field.is_exact else TextKind.TEXT


def _without_overlaps(text: str, hits: Iterable[Hit]) -> Iterator[Hit]:
    """Yields the hits in order, with those that overlap made one, and none inside a placeholder."""
    ordered = sorted(hits, key=lambda hit: (hit.start, -hit.end))
    inside = {at for match in PLACEHOLDER.finditer(text) for at in range(*match.span())}
    last: Hit | None = None
    for hit in ordered:
        if hit.start in inside or hit.end - 1 in inside:
            continue
        if last and hit.start < last.end:
            last = last._replace(end=max(last.end, hit.end))
            continue
        if last:
            yield last
        last = hit
    if last:
        yield last


def redactions_document(found: Sequence[Redaction]) -> list[dict[str, Any]]:
    """Lists what was redacted, for JSON."""
    return [
        {
            "kind": one.kind,
            "placeholder": one.placeholder,
            "count": one.count,
            "where": [*one.where[:MAX_PLACES]],
        }
        for one in found
    ]


def redaction_lines(found: Sequence[Redaction], most: int = 20) -> list[str]:
    """Lists what was redacted, for the terminal."""
    if not found:
        return ["no secrets found to redact"]
    lines = [
        f"  {one.placeholder}: {counted(one.count, 'time')}, in {listed(one.where)}"
        for one in found[:most]
    ]
    if len(found) > most:
        lines.append(f"  and {len(found) - most:,} more; --json lists all")
    return [f"redacted {counted(len(found), 'secret')}:", *lines]
