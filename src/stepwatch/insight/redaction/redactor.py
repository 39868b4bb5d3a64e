"""Finds secrets, remembers them, and puts a placeholder of its own in the place of each."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Self, TypeVar

from stepwatch.insight.redaction.contexts import basic_password, find_in_context
from stepwatch.insight.redaction.encodings import decode
from stepwatch.insight.redaction.hits import MARK, PLACEHOLDER, Hit
from stepwatch.insight.redaction.keys import find_keys
from stepwatch.insight.redaction.known import Known
from stepwatch.insight.redaction.listing import Redaction
from stepwatch.insight.redaction.private_files import PrivateFiles
from stepwatch.insight.redaction.scan import Setting, setting_of
from stepwatch.insight.redaction.settings import holds_settings, secret_words, secrets_in
from stepwatch.insight.redaction.shapes import find_shapes
from stepwatch.insight.redaction.strings import Field, map_strings
from stepwatch.insight.redaction.values import Grade, grade, kind_of_name, reach_of
from stepwatch.model.calls import Call
from stepwatch.store.journal import read_journal
from stepwatch.supervisor.history import Recording

T = TypeVar("T")

_SHORTEST = 6


@dataclass
class _Secret:
    kind: str
    placeholder: str
    places: Counter[str] = field(default_factory=Counter)


class Redactor:
    def __init__(self, *, is_on: bool = True) -> None:
        self.is_on = is_on
        self._known, self._private = Known(), PrivateFiles()
        self._clean: set[tuple[int, int, Setting]] = set()
        """Most texts are seen twice, to learn and to redact, and most have nothing to find."""
        self._secrets: dict[str, _Secret] = {}
        self._number = 0
        """The highest in any placeholder, those of an earlier redaction included."""

    @classmethod
    def off(cls) -> Self:
        return cls(is_on=False)

    @classmethod
    def for_recording(cls, recording: Recording) -> Self:
        """It knows the run's secrets already, so it also finds them before their first context."""
        redactor = cls()
        redactor._private = PrivateFiles(recording)
        for path, texts in redactor._private.texts.items():
            for text in texts:
                redactor._discover(text, setting_of(path))
                redactor._learn_private(text, path)
        journal = recording.journal
        for part in read_journal(journal) if journal else recording.run.rows:
            map_strings(part, redactor._learn_field)
        for name, value in sorted(os.environ.items()):
            redactor._discover(f"{name}={value}", Setting.CONFIG)
            kind = kind_of_name(name)
            if kind and grade(value) >= (Grade.RANDOM if kind == "key" else Grade.WORDS):
                redactor._known.add(value, kind, reach_of(value))
        return redactor

    @property
    def found(self) -> list[Redaction]:
        return [
            Redaction(one.kind, one.placeholder, one.places.total(), tuple(one.places))
            for one in self._secrets.values()
            if one.places
        ]

    def learn(self, data: bytes, path: str) -> None:
        """Notes a file's secrets, so that they are found in whatever is redacted before it."""
        if self.is_on and (decoded := decode(data)):
            self._discover(decoded.text, setting_of(path))

    def text(self, text: str, where: str) -> str:
        return self._field(text, Field(), where) if self.is_on else text

    def file(self, data: bytes, path: str) -> bytes:
        """The same object if it holds no secret."""
        if not self.is_on:
            return data
        if not (decoded := decode(data)):
            return self._binary(data, path)
        hits = self._discover(decoded.text, setting_of(path))
        hits = [*self._known.find(decoded.text, in_file=True), *hits]
        hits += self._private.find_in_file(decoded.text, path)
        text = self._replace(decoded.text, hits, path)
        return data if text is decoded.text else decoded.encode(text)

    def name(self, name: str) -> str:
        """Redacts the name of a file, as `struct` does in a path."""
        return self._field(name, Field("path"), "a file's name") if self.is_on else name

    def summary(self, call: Call, where: str) -> str:
        """For one who shows nothing else of the call."""
        field = Field("summary", (call,))
        return self._field(call.summary, field, where) if self.is_on else call.summary

    def struct(self, value: T, where: str) -> T:
        """Any struct, or a tuple, list or dict of them."""
        return map_strings(value, partial(self._field, where=where)) if self.is_on else value

    def _field(self, text: str, field: Field, where: str) -> str:
        if len(text) < _SHORTEST:
            return text
        hits = self._discover(text, _setting(field))
        known = *self._known.find(text, in_file=field.is_exact), *self._known.find_cut(text)
        return self._replace(text, [*known, *hits, *self._private.find(text, field)], where)

    def _learn_field(self, text: str, field: Field) -> str:
        if len(text) >= _SHORTEST:
            self._discover(text, _setting(field))
            if (path := self._private.content_of(field)) and holds_settings(path):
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

    def _discover(self, text: str, setting: Setting) -> list[Hit]:
        if MARK in text:
            self._number = max([self._number, *map(int, PLACEHOLDER.findall(text))])
        if (key := (hash(text), len(text), setting)) in self._clean:
            return []
        hits = [*find_keys(text), *find_shapes(text), *find_in_context(text, setting)]
        if not hits:
            self._clean.add(key)
        self._remember(text, hits)
        return hits

    def _remember(self, text: str, hits: Iterable[Hit]) -> None:
        for start, end, kind, reach, part_of in hits:
            self._known.add(text[start:end], kind, reach, part_of)
            if kind == "authorization" and (password := basic_password(text[start:end])):
                self._known.add(password, "password", reach_of(password))

    def _binary(self, data: bytes, path: str) -> bytes:
        """Its length stays, since a binary file is full of offsets."""
        text = data.decode(errors="surrogateescape")
        hits = [*self._known.find(text, in_file=True), *find_shapes(text), *find_keys(text)]
        new = self._replace(text, hits, path, same_size=True)
        data = data if new is text else new.encode(errors="surrogateescape")
        for first in 0, 1:  # Every other byte of UTF-16, in either order, is the text itself.
            text = data[first::2].decode("ascii", "surrogateescape")
            hits = [*self._known.find(text, in_file=True)]
            hits = [hit for hit in hits if data[first + 2 * hit.start + 1] == 0]
            if (new := self._replace(text, hits, path, same_size=True)) is not text:
                wide = bytearray(data)
                wide[first::2] = new.encode("ascii", "surrogateescape")
                data = bytes(wide)
        return data

    def _replace(self, text: str, hits: list[Hit], where: str, *, same_size: bool = False) -> str:
        """With no `where`, nothing is counted."""
        if hits and where:  # A file may be named after a token.
            inside = [*self._known.find(where, in_file=True), *find_shapes(where)]
            where = self._replace(where, inside, "")
        parts, done = [], 0
        for start, end, kind, _, part_of in _apart(text, hits):
            secret = self._secret(self._known.whole(part_of or text[start:end]), kind)
            secret.places.update([where] * bool(where))
            word = secret.placeholder
            if same_size:
                size = len(text[start:end].encode(errors="surrogateescape"))
                word = word.ljust(size, "_") if size >= len(word) else "_" * size
            parts += [text[done:start], word]
            done = end
        return "".join([*parts, text[done:]]) if parts else text

    def _secret(self, value: str, kind: str) -> _Secret:
        if value not in self._secrets:
            self._number += 1
            self._secrets[value] = _Secret(kind, f"{MARK}{kind.upper()}_{self._number}")
        return self._secrets[value]


def _setting(field: Field) -> Setting:
    return Setting.FILE if field.is_exact else Setting.TEXT


def _apart(text: str, hits: Iterable[Hit]) -> Iterator[Hit]:
    """In order, with those that overlap made one, and none inside a placeholder."""
    ordered = sorted(hits, key=lambda hit: (hit.start, -hit.end))
    taken = PLACEHOLDER.finditer(text) if ordered and MARK in text else ()
    inside = {at for match in taken for at in range(*match.span())}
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
