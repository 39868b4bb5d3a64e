"""A TOML file that a person wrote: read however it was saved, with errors that name the line."""

import re
import tomllib
from collections.abc import Mapping, Sequence
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from msgspec import Struct

from stepwatch.decoding import decode
from stepwatch.errors import StepwatchError
from stepwatch.model.text import one_line

MAX_FILE_BYTES = 1_000_000
MAX_TABLES = 1000
"""Tables with one title, such as [[check]] or [[task]]."""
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
    "\0": "save it as UTF-8",
    "[“”‘’]": "use straight quotes",
    r'= *\[?"[^"\n]*\\[^btnfru"\\\n]': "single quotes keep a backslash as it is",
    "": 'text needs quotes, as in: key = "value"',
}
"""What a file that is not valid may show, and the hint for each."""


def read_bytes(path: Path) -> bytes | None:
    """Reads a file, up to one byte past the limit. None if there is no such file."""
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
    """Gives a saved file's text with `\\n` line ends, and without DOS's end-of-file sign."""
    return re.sub("\r\n?", "\n", decode(data)).rstrip("\x1a")


def _without_hard_spaces(text: str) -> str:
    """Replaces the no-break spaces around keys, which come with a paste from a web page."""
    return re.sub(r"(?m)^[\w.\xa0 \t-]+=[\xa0 \t]*", lambda key: key[0].replace("\xa0", " "), text)


def _hint_for(word: str, known: Sequence[str], otherwise: str) -> str:
    """Suggests the known word that is nearest to a wrong one, or else lists them all."""
    near = get_close_matches(word, known, 1)
    if near:
        return f'did you mean "{near[0]}"?'
    return f"{otherwise} {', '.join(known)}"


def _is_list_of(value: object, kind: type) -> bool:
    return isinstance(value, list) and all(isinstance(one, kind) for one in value)


class TomlFile(Struct, frozen=True):
    """A parsed file. It keeps its text, in which an error looks for its line."""

    name: str
    text: str
    data: dict[str, Any]

    @classmethod
    def read(cls, path: Path) -> "TomlFile | None":
        """Reads and parses a file. None if there is no such file."""
        data = read_bytes(path)
        if data is None:
            return None
        return cls.parse(str(path), data)

    @classmethod
    def parse(cls, name: str, data: bytes) -> "TomlFile":
        if len(data) > MAX_FILE_BYTES:
            raise StepwatchError(
                f"{name} is over {MAX_FILE_BYTES:,} bytes", "is it the right file?"
            )
        text = _without_hard_spaces(decode_text(data))
        try:
            return cls(name, text, tomllib.loads(text))
        except (tomllib.TOMLDecodeError, RecursionError, ValueError) as error:
            hint = next(hint for sign, hint in _HINTS_BY_MISTAKE.items() if re.search(sign, text))
            raise StepwatchError(
                f"{name} is not valid TOML: {one_line(str(error))}", hint
            ) from None

    def top(self, keys: Sequence[str]) -> "Table":
        """Gives the file's outermost table, which may have only these keys."""
        return Table(self, self.data, "").known(keys)


class Table(Struct, frozen=True):
    """One table of a file. Each getter checks its value, and raises an error with the line."""

    file: TomlFile
    data: dict[str, Any]
    title: str
    path: tuple[str | int, ...] = ()
    """The keys that lead to it, with a position for each list of tables."""

    def error(self, key: str, problem: str, hint: str, item: str = "") -> StepwatchError:
        """Makes an error that names a key's line. `item` is the text in a list that is at fault."""
        from stepwatch.store.toml_lines import line_of

        line = line_of(self.file.text, (*self.path, key), item)
        return StepwatchError(f"{self.file.name}, line {line}: {problem}", hint)

    def known(self, keys: Sequence[str]) -> "Table":
        """Gives this table, once it is sure that it has no other keys than these."""
        for key in self.data:
            if key not in keys:
                where = f" in {self.title}" if self.title else ""
                problem = f'unknown key "{one_line(key, 60)}"{where}'
                raise self.error(key, problem, _hint_for(key.lower(), keys, "the keys are"))
        return self

    def table(self, key: str, keys: Sequence[str]) -> "Table":
        value = self.data.get(key, {})
        if not isinstance(value, dict):
            raise self.error(key, f'"{key}" must be a table', f"start it with the line [{key}]")
        return Table(self.file, value, f"[{key}]", (*self.path, key)).known(keys)

    def tables(self, key: str, keys: Sequence[str]) -> list["Table"]:
        value = self.data.get(key, [])
        name = f"{self.title.strip('[]')}.{key}".lstrip(".")
        if not _is_list_of(value, dict):
            raise self.error(
                key, f'"{key}" must be a list of tables', f"start each with [[{name}]]"
            )
        if len(value) > MAX_TABLES:
            raise self.error(key, f"there are over {MAX_TABLES:,} of [[{name}]]", "keep fewer")
        return [
            Table(self.file, one, f"[[{name}]]", (*self.path, key, position)).known(keys)
            for position, one in enumerate(value)
        ]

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
        if isinstance(value, str):
            return (value,)
        if not _is_list_of(value, str):
            raise self._wrong(key, 'a list, such as ["a", "b"]')
        return tuple(value)

    def choice(self, key: str, words: Sequence[str]) -> str:
        word = self.text(key).strip().lower()
        if key in self.data and word not in words:
            hint = _hint_for(word, words, "it takes")
            raise self.error(key, f'unknown {key} "{one_line(word, 60)}"', hint)
        return word

    def flag(self, key: str, default: bool = False) -> bool:
        value = self.data.get(key, default)
        if not isinstance(value, bool):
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
        """Gives a time in seconds. With `bare`, a number with no unit counts as seconds."""
        units = _SECONDS
        if bare:
            units = _SECONDS | {"": 1, "ms": 0.001}
        return self._amount(key, default, units, 'a time, such as "90s", "10m" or "30d"')

    def _amount(self, key: str, default: float, units: Mapping[str, float], kind: str) -> float:
        if key not in self.data:
            return default
        value = self.data[key]
        text = str(value).lower().strip()
        parts = _AMOUNT.findall(text)
        if not parts or _AMOUNT.sub("", text) or any(unit not in units for _, unit in parts):
            raise self._wrong(key, kind)
        return sum(float(number) * units[unit] for number, unit in parts)
