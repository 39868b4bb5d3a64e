"""A TOML file that a person wrote: read however it was saved, with errors that name the line."""

import json
import re
import sys
import tomllib
from collections.abc import Mapping, Sequence
from difflib import get_close_matches
from itertools import pairwise
from pathlib import Path
from typing import Any

from msgspec import Struct

from stepwatch.errors import StepwatchError
from stepwatch.model.text import one_line

MAX_FILE_BYTES = 1_000_000
MAX_TABLES = 1000
"""With one title, such as [[check]] or [[task]]."""
_BYTES = {"": 1, "b": 1} | {
    f"{prefix}{suffix}": base**power
    for power, prefix in enumerate("kmgt", 1)
    for suffix, base in (("", 1000), ("b", 1000), ("ib", 1024))
}
_SECONDS: dict[str, float] = {
    name: seconds
    for seconds, names in (
        (1, "s sec secs second seconds"),
        (60, "m min mins minute minutes"),
        (3600, "h hour hours"),
        (86_400, "d day days"),
        (604_800, "w week weeks"),
    )
    for name in names.split()
}
_AMOUNT = re.compile(r"\s*(\d{1,15}(?:\.\d+)?)\s*([a-z]*)", re.ASCII)

_HINTS_BY_MISTAKE = {
    r"\A\s*```": "remove the lines with ```, which came with the paste",
    "[“”‘’]": "use straight quotes",
    r'= *\[?"[^"\n]*\\[^btnfru"\\\n]': "single quotes keep a backslash as it is",
    "": 'text needs quotes, as in: key = "value"',
}
"""What a file that is not valid may show, and the hint for each."""


def read_bytes(path: Path) -> bytes | None:
    """None if there is no such file. One byte more than the limit is all that is ever read."""
    try:
        if path.exists() and not path.is_file():
            raise StepwatchError(f"{path} is not a regular file", "move it out of the way")
        with path.open("rb") as file:
            return file.read(MAX_FILE_BYTES + 1)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        raise StepwatchError(f"cannot read {path}: {error.strerror}", "check its owner") from None


def decode_text(data: bytes) -> str:
    """However an editor saved it."""
    try:
        text = data.decode(json.detect_encoding(data))
    except UnicodeError:
        text = data.decode("cp1252", "replace")  # What Windows editors call ANSI.
    return re.sub("\r\n?", "\n", text).rstrip("\x1a")


class TomlFile(Struct, frozen=True):
    name: str
    text: str
    data: dict[str, Any]

    @classmethod
    def read(cls, path: Path) -> "TomlFile | None":
        """None if there is no such file."""
        data = read_bytes(path)
        return None if data is None else cls.parse(str(path), data)

    @classmethod
    def parse(cls, name: str, data: bytes) -> "TomlFile":
        if len(data) > MAX_FILE_BYTES:
            raise StepwatchError(
                f"{name} is over {MAX_FILE_BYTES:,} bytes", "is it the right file?"
            )
        text = re.sub(
            r"(?m)^[\w.\xa0 \t-]+=[\xa0 \t]*",
            lambda key: key[0].replace("\xa0", " "),
            decode_text(data),
        )
        try:
            return cls(name, text, tomllib.loads(text))
        except (tomllib.TOMLDecodeError, RecursionError, ValueError) as error:
            hint = next(hint for sign, hint in _HINTS_BY_MISTAKE.items() if re.search(sign, text))
            raise StepwatchError(
                f"{name} is not valid TOML: {one_line(str(error))}", hint
            ) from None

    def top(self, keys: Sequence[str]) -> "Table":
        return Table(self, self.data, "").known(keys)


class Table(Struct, frozen=True):
    file: TomlFile
    data: dict[str, Any]
    title: str
    span: tuple[int, int] = 0, sys.maxsize
    """Where in the text it stands, for one of several tables with the same title."""

    def error(self, key: str, problem: str, hint: str, item: str = "") -> StepwatchError:
        """`item` is the text in a list that is at fault."""
        pattern = rf"(?m)(?:^|[{{,.])[ \t\[\"']*({re.escape(key)})[\"' \t]*[=\].]"
        found = re.compile(pattern).search(self.file.text, *self.span)
        place = found.start(1) if found else self.span[0]
        quoted = re.compile(f"[\"']{re.escape(item)}[\"']").search(self.file.text, place)
        line = self.file.text.count("\n", 0, quoted.start() if item and quoted else place) + 1
        return StepwatchError(f"{self.file.name}, line {line}: {problem}", hint)

    def known(self, keys: Sequence[str]) -> "Table":
        for key in self.data:
            if key not in keys:
                near = get_close_matches(key.lower(), keys, 1)
                hint = f'did you mean "{near[0]}"?' if near else f"the keys are {', '.join(keys)}"
                where = f" in {self.title}" if self.title else ""
                raise self.error(key, f'unknown key "{one_line(key, 60)}"{where}', hint)
        return self

    def table(self, key: str, keys: Sequence[str]) -> "Table":
        value = self.data.get(key, {})
        if not isinstance(value, dict):
            raise self.error(key, f'"{key}" must be a table', f"start it with the line [{key}]")
        head = re.search(rf"(?m)^[ \t]*\[?[ \t]*{key}[ \t]*[\]=.]", self.file.text)
        span = (head.start(), sys.maxsize) if head else self.span
        return Table(self.file, value, f"[{key}]", span).known(keys)

    def tables(self, key: str, keys: Sequence[str]) -> list["Table"]:
        value = self.data.get(key, [])
        name = f"{self.title.strip('[]')}.{key}".lstrip(".")
        if not (isinstance(value, list) and all(isinstance(one, dict) for one in value)):
            raise self.error(
                key, f'"{key}" must be a list of tables', f"start each with [[{name}]]"
            )
        if len(value) > MAX_TABLES:
            raise self.error(key, f"there are over {MAX_TABLES:,} of [[{name}]]", "keep fewer")
        head = re.compile(rf"(?m)^[ \t]*\[\[[ \t]*{re.escape(name)}[ \t]*\]\]")
        heads = head.finditer(self.file.text, *self.span)
        spans = list(pairwise([*(head.start() for head in heads), self.span[1]]))
        spans = spans if len(spans) == len(value) else [self.span] * len(value)
        pairs = zip(value, spans, strict=True)
        return [Table(self.file, one, f"[[{name}]]", span).known(keys) for one, span in pairs]

    def _wrong(self, key: str, kind: str) -> StepwatchError:
        shown = one_line(repr(self.data[key]), 60)
        return self.error(key, f'"{key}" cannot be {shown}', f"it takes {kind}")

    def text(self, key: str, default: str = "") -> str:
        value = self.data.get(key, default)
        if not isinstance(value, str) or "\0" in value:
            raise self._wrong(key, "text in quotes")
        return value

    def texts(self, key: str) -> tuple[str, ...]:
        value = self.data.get(key, [])
        value = [value] if isinstance(value, str) else value
        if not (isinstance(value, list) and all(isinstance(one, str) for one in value)):
            raise self._wrong(key, 'a list, such as ["a", "b"]')
        return tuple(value)

    def choice(self, key: str, words: Sequence[str]) -> str:
        word = self.text(key).strip().lower()
        if key in self.data and word not in words:
            near = get_close_matches(word, words, 1)
            hint = f'did you mean "{near[0]}"?' if near else f"it takes {', '.join(words)}"
            raise self.error(key, f'unknown {key} "{one_line(word, 60)}"', hint)
        return word

    def flag(self, key: str, default: bool = False) -> bool:
        if not isinstance(value := self.data.get(key, default), bool):
            raise self._wrong(key, "true or false, with no quotes")
        return value

    def number(self, key: str, default: float) -> float:
        value = self.data.get(key, default)
        if type(value) not in (int, float) or not 0 <= value < 1e15:
            raise self._wrong(key, "a number from 0, with no quotes")
        return float(value)

    def whole(self, key: str) -> int | None:
        value = self.data.get(key)
        if value is not None and (type(value) is not int or not 0 <= value < 1e15):
            raise self._wrong(key, "a whole number from 0, with no quotes")
        return value

    def size(self, key: str, default: int) -> int:
        return int(self._amount(key, default, _BYTES, 'a size, such as "500MB" or "2GB"'))

    def duration(self, key: str, default: float, *, bare: bool = False) -> float:
        """`bare`: a number with no unit counts as seconds."""
        return self._amount(
            key,
            default,
            _SECONDS | ({"": 1, "ms": 0.001} if bare else {}),
            'a time, such as "90s", "10m" or "30d"',
        )

    def _amount(self, key: str, default: float, units: Mapping[str, float], kind: str) -> float:
        if key not in self.data:
            return default
        value = self.data[key]
        text = str(value).lower().strip()
        parts = _AMOUNT.findall(text)
        if not parts or _AMOUNT.sub("", text) or any(unit not in units for _, unit in parts):
            raise self._wrong(key, kind)
        return sum(float(number) * units[unit] for number, unit in parts)
