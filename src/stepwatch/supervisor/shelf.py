"""Keeps a live run small: its older texts move to a file with no name, and read as before.

A shelved field holds a number, the text's place, and its struct becomes a subclass whose attribute
fetches the text. So a shelved struct may be read and `replace`d, but not encoded or compared.
"""

import os
import sys
import tempfile
import weakref
from collections import UserDict, deque
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

from msgspec import Struct
from msgspec.structs import asdict, replace

from stepwatch.model.calls import Call
from stepwatch.model.pulse import Afresh
from stepwatch.model.rows import Kind, Row, Step
from stepwatch.model.run import Run
from stepwatch.model.verdicts import Verification
from stepwatch.rules.alarms import alarms
from stepwatch.supervisor import heap

_ROWS_KEPT, _TURNS_KEPT, _VERIFICATIONS_KEPT = 250, 5, 5
"""The fold moves a late message among the last 200 rows, so those must still be as they came."""
_AT_ONCE = 20
"""Rows. A long history goes bit by bit, so that no step or key waits for it."""
_TRIM_EVERY = 5 * _AT_ONCE
_SHORT = 16
"""Characters that are not worth a read from the disk."""
_SIZE_BITS = 24
_HEARD = Afresh()
"""Stands for a beat that the alarms have had. Nothing reads one twice."""

_S = TypeVar("_S", bound=Struct)
_Kept = str | int
"""A text, or its offset and its size as one number."""


class _File:
    """It stays open for as long as one of its texts is wanted."""

    def __init__(self, folder: Path) -> None:
        self._handle, self._size = -1, 0
        self._kinds: dict[type, type] = {}
        with suppress(OSError), tempfile.TemporaryFile(dir=folder) as file:
            self._handle = os.dup(file.fileno())
            weakref.finalize(self, os.close, self._handle)

    def put(self, text: str) -> _Kept:
        """With no room on the disk, a text stays where it is."""
        if _SHORT < len(text) < 1 << _SIZE_BITS - 2:
            data, offset = text.encode(errors="surrogatepass"), self._size
            with suppress(OSError):
                if os.pwrite(self._handle, data, offset) == len(data):
                    self._size += len(data)
                    return offset << _SIZE_BITS | len(data)
        return text

    def get(self, kept: object) -> Any:
        if not isinstance(kept, int):
            return kept
        offset, size = divmod(kept, 1 << _SIZE_BITS)
        return os.pread(self._handle, size, offset).decode(errors="surrogatepass")

    def fetching(self, kind: type[_S], *fields: str) -> type[_S]:
        """The same struct, with fields that may hold a text's place and still give the text."""

        def field(slot: Any) -> property:
            return property(lambda it: self.get(slot.__get__(it)), slot.__set__)

        if kind not in self._kinds:
            fetched = {name: field(getattr(kind, name)) for name in fields}
            self._kinds[kind] = type(kind.__name__, (kind,), fetched)
        return self._kinds[kind]


class _Texts(UserDict[str, Any]):
    def __init__(self, file: _File, kept: dict[str, _Kept]) -> None:
        self._file, self.data = file, kept

    def __getitem__(self, name: str) -> Any:
        return self._file.get(self.data[name])


class Shelf:
    def __init__(self, run: Run, folder: Path) -> None:
        heap.keep_tight()
        self._run, self._file = run, _File(folder)
        self._rows = self._beats = self._turns = self._verifications = 0
        """How many have been seen to."""
        self._waiting: deque[Verification] = deque()
        self._paths: dict[tuple[str, ...], tuple[str, ...]] = {}

    def tidy(self) -> None:
        """For after each event."""
        run = self._run
        if len(run.rows) >= self._rows + _ROWS_KEPT + _AT_ONCE:
            self._shelve_rows()
        if len(run.turns) > self._turns + _TURNS_KEPT:
            run.turns[self._turns] = self._shelved(run.turns[self._turns], "message")
            self._turns += 1
        known = run.ledger.verifications
        if new := len(known) - self._verifications:
            self._waiting += [*islice(reversed(known.values()), new)][::-1]
            self._verifications = len(known)
        if len(self._waiting) > _VERIFICATIONS_KEPT and not self._waiting[0].running:
            self._shelve_verification(self._waiting.popleft())

    def _shelve_rows(self) -> None:
        run, beats = self._run, self._run.pulse.beats
        alarms(run)
        beats[self._beats :] = [_HEARD] * (len(beats) - self._beats)
        for row in run.rows[self._rows : self._rows + _AT_ONCE]:
            if isinstance(row, Step):
                self._shelve_in_place(row, "_output", row.output)
                row.call, row.files = self._shelved_call(row.call), self._shared(row.files)
                row.batch = "" if row.after else row.batch  # It was for the alarms.
            elif row.kind in (Kind.PROMPT, Kind.MESSAGE, Kind.EVIDENCE):
                self._shelve_in_place(row, "text", row.text)
        self._rows, self._beats = self._rows + _AT_ONCE, len(beats)
        if self._rows % _TRIM_EVERY == 0:
            heap.give_back()

    def _shelve_in_place(self, row: Row, field: str, text: str) -> None:
        """Rows are known by their identity, so none can be replaced."""
        row.__class__ = self._file.fetching(type(row), field)
        setattr(row, field, self._file.put(text))

    def _shared(self, paths: tuple[str, ...]) -> tuple[str, ...]:
        return self._paths.setdefault(paths, paths)

    def _shelved_call(self, call: Call) -> Call:
        put, paths = self._file.put, self._shared(call.paths)
        summary = paths[0] if paths and call.summary == paths[0] else put(call.summary)
        command = summary if call.command == call.summary else call.command and put(call.command)
        fields: dict[str, Any] = {"summary": summary, "input": put(call.input), "command": command}
        kind = self._file.fetching(Call, *fields)
        fields.update(tool=sys.intern(call.tool), paths=paths)
        return kind(**asdict(call) | fields)

    def _shelve_verification(self, verification: Verification) -> None:
        printed = {name: self._file.put(text) for name, text in verification.output.items()}
        verification.output = _Texts(self._file, printed)
        for name, result in verification.results.items():
            failures, masked = (
                tuple(self._shelved(failure, "output") for failure in some)
                for some in (result.failures, result.masked)
            )
            result = replace(result, failures=failures, masked=masked)
            verification.results[name] = self._shelved(result, "output", printed[name])

    def _shelved(self, struct: _S, field: str, kept: _Kept | None = None) -> _S:
        kept = kept or self._file.put(getattr(struct, field))
        return self._file.fetching(type(struct), field)(**asdict(struct) | {field: kept})
