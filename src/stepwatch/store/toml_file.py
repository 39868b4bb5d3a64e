"""A TOML file that a person wrote: read however it was saved, with errors that name the line."""

import json
import re
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from stepwatch.errors import StepwatchError
from stepwatch.model.text import one_line

SIZE_MOST = 1_000_000
_BYTES = {"": 1, "b": 1} | {
    f"{prefix}{suffix}": base**power
    for power, prefix in enumerate("kmgt", 1)
    for suffix, base in (("", 1000), ("b", 1000), ("ib", 1024))
}
_SECONDS = {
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


@dataclass(frozen=True)
class TomlFile:
    name: str
    text: str
    data: dict[str, Any]

    @classmethod
    def read(cls, path: Path) -> "TomlFile | None":
        """None if there is no such file."""
        try:
            if path.exists() and not path.is_file():
                raise StepwatchError(f"{path} is not a regular file", "move it out of the way")
            with path.open("rb") as file:
                return cls.parse(str(path), file.read(SIZE_MOST + 1))
        except (FileNotFoundError, NotADirectoryError):
            return None
        except OSError as error:
            raise StepwatchError(
                f"cannot read {path}: {error.strerror}", "check its owner"
            ) from None

    @classmethod
    def parse(cls, name: str, data: bytes) -> "TomlFile":
        if len(data) > SIZE_MOST:
            raise StepwatchError(f"{name} is over {SIZE_MOST:,} bytes", "is it the right file?")
        try:
            text = data.decode(json.detect_encoding(data))
        except UnicodeError:
            text = data.decode("cp1252", "replace")  # What Windows editors call ANSI.
        text = re.sub("\r\n?", "\n", text).rstrip("\x1a")
        text = re.sub(
            r"(?m)^[\w.\xa0 \t-]+=[\xa0 \t]*", lambda key: key[0].replace("\xa0", " "), text
        )
        try:
            return cls(name, text, tomllib.loads(text))
        except (tomllib.TOMLDecodeError, RecursionError, ValueError) as error:
            curly = re.search("[“”‘’]", text)
            hint = "use straight quotes" if curly else 'text needs quotes, as in: key = "value"'
            raise StepwatchError(
                f"{name} is not valid TOML: {one_line(str(error))}", hint
            ) from None

    def top(self, keys: Sequence[str]) -> "Table":
        return Table(self, self.data, "").known(keys)


@dataclass(frozen=True)
class Table:
    file: TomlFile
    data: dict[str, Any]
    title: str

    def error(self, key: str, problem: str, hint: str) -> StepwatchError:
        pattern = rf"(?m)(?:^|[{{,.])[ \t\[\"']*({re.escape(key)})[\"' \t]*[=\].]"
        found = re.search(pattern, self.file.text)
        line = self.file.text.count("\n", 0, found.start(1) if found else 0) + 1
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
        return Table(self.file, value, f"[{key}]").known(keys)

    def size(self, key: str, default: int) -> int:
        return int(self._amount(key, default, _BYTES, 'a size, such as "500MB" or "2GB"'))

    def duration(self, key: str, default: float) -> float:
        return self._amount(key, default, _SECONDS, 'a time, such as "90s", "10m" or "30d"')

    def _amount(self, key: str, default: float, units: dict[str, int], kind: str) -> float:
        if key not in self.data:
            return default
        value = self.data[key]
        text = str(value).lower().strip()
        parts = _AMOUNT.findall(text)
        if not parts or _AMOUNT.sub("", text) or any(unit not in units for _, unit in parts):
            shown = one_line(repr(value), 60)
            raise self.error(key, f'"{key}" cannot be {shown}', f"it takes {kind}")
        return sum(float(number) * units[unit] for number, unit in parts)
