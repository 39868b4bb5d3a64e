"""Puts the earlier test settings back into a `Cargo.toml`, and leaves its dependencies."""

import copy
import json
import re
import tomllib
from itertools import pairwise
from typing import Any

_Table = dict[str, Any]
_SWITCHES = ("test", "doctest", "harness", "required-features")
_SETTINGS = (
    ("test",),
    ("lints",),
    *(("package", name) for name in ("autotests", "autolib", "autobins")),
    *(("lib", name) for name in _SWITCHES),
    *(("workspace", name) for name in ("members", "default-members", "exclude")),
    *(("profile", name) for name in ("dev", "test", "release")),
)
_SECTION = re.compile(r"^[ \t]*\[+[ \t]*[\"']?([\w-]+)[^\n=]*\][ \t]*(?:#.*)?\r?$", re.MULTILINE)


def with_settings_of(old: str, new: str) -> str:
    try:
        before, now = tomllib.loads(old), tomllib.loads(new)
    except tomllib.TOMLDecodeError:
        return new  # Cargo cannot read it either, and says so.
    if not (before and now):
        return new
    try:
        wanted = _merged(before, now)
    except (AttributeError, TypeError):
        return new
    if wanted == now:
        return new
    text = _rewritten(new, now, wanted)
    try:
        if tomllib.loads(text) == wanted:
            return text
    except tomllib.TOMLDecodeError:
        pass
    # Settings can also hide in dotted keys, outside any section of theirs.
    return "".join(f"{_key(name)} = {_value(value)}\n" for name, value in wanted.items())


def _merged(before: _Table, now: _Table) -> _Table:
    wanted = copy.deepcopy(now)
    for *section, name in _SETTINGS:
        was = before.get(section[0], {}) if section else before
        if not section:
            _take(was, wanted, name)
        # A package that has moved out of the workspace's root must not be made again.
        elif section[0] in wanted or (name in was and section != ["package"]):
            _take(was, wanted.setdefault(section[0], {}), name)
    if "lints" in before.get("workspace", {}):
        wanted.setdefault("workspace", {})["lints"] = before["workspace"]["lints"]
    for kind in ("bin", "example", "bench"):
        earlier = {target.get("name"): target for target in before.get(kind, ())}
        for target in wanted.get(kind, ()):
            if target.get("name") in earlier:
                for name in _SWITCHES:
                    _take(earlier[target.get("name")], target, name)
    return wanted


def _take(source: _Table, target: _Table, name: str) -> None:
    if name in source:
        target[name] = source[name]
    else:
        target.pop(name, None)


def _rewritten(text: str, now: _Table, wanted: _Table) -> str:
    """Only the sections that differ, so that a comparison points at the right lines."""
    changed = {name: None for name in now | wanted if now.get(name) != wanted.get(name)}
    starts = [(0, ""), *((m.start(), m[1]) for m in _SECTION.finditer(text)), (len(text), "")]
    parts, written = [], set()
    for (start, name), (end, _) in pairwise(starts):
        if name not in changed:
            parts.append(text[start:end])
        elif name not in written:
            parts.append(_sections(name, wanted.get(name)))
            written.add(name)
    parts += (f"\n{_sections(name, wanted.get(name))}" for name in changed if name not in written)
    return "".join(parts)


def _sections(title: str, value: Any, brackets: str = "[{}]\n") -> str:
    if isinstance(value, list):
        return "".join(_sections(title, table, "[[{}]]\n") for table in value)
    if not isinstance(value, dict):
        return ""
    below = {k: v for k, v in value.items() if isinstance(v, dict) and "." not in title}
    lines = [f"{_key(k)} = {_value(v)}\n" for k, v in value.items() if k not in below]
    own = brackets.format(title) + "".join(lines) + "\n" if lines or not below else ""
    return own + "".join(_sections(f"{title}.{_key(k)}", v) for k, v in below.items())


def _key(name: str) -> str:
    return name if re.fullmatch(r"[A-Za-z0-9_-]+", name) else _value(name)


def _value(value: Any) -> str:
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{_key(k)} = {_value(v)}" for k, v in value.items()) + " }"
    if isinstance(value, list):
        return f"[{', '.join(map(_value, value))}]"
    if isinstance(value, str | bool):
        return json.dumps(value, ensure_ascii=False).replace("\x7f", r"\u007f")
    return str(value)
