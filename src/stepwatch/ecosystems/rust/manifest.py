"""Puts the earlier test settings back into a `Cargo.toml`, and leaves its dependencies."""

import copy
import tomllib
from collections.abc import Iterable, MutableMapping
from contextlib import suppress
from typing import Any

_Table = dict[str, Any]
_SWITCHES = ("test", "doctest", "harness", "required-features")
_SETTINGS = {
    "package": ("autotests", "autolib", "autobins"),
    "lib": _SWITCHES,
    "workspace": ("members", "default-members", "exclude"),
    "profile": ("dev", "test", "release"),
}
"""By section, the keys that decide which tests run and what they check."""


def with_settings_of(old: str, new: str) -> str:
    """Gives the new manifest with the old one's test settings. Its other lines stay as they are."""
    try:
        before, now = tomllib.loads(old), tomllib.loads(new)
        if not (before and now):
            return new
        wanted = _merged(before, now)
    except (tomllib.TOMLDecodeError, AttributeError, TypeError):
        return new  # Cargo cannot read it either, and says so.
    return new if wanted == now else _rewritten(new, now, wanted)


def _merged(before: _Table, now: _Table) -> _Table:
    wanted = copy.deepcopy(now)
    _take(before, wanted, ("test", "lints"))
    for section, names in _SETTINGS.items():
        was = before.get(section, {})
        # A package that has moved out of the workspace's root must not be made again.
        is_owed = section != "package" and any(name in was for name in names)
        if section in wanted or is_owed:
            _take(was, wanted.setdefault(section, {}), names)
    if "lints" in before.get("workspace", {}):
        wanted.setdefault("workspace", {})["lints"] = before["workspace"]["lints"]
    for kind in ("bin", "example", "bench"):
        earlier = {target.get("name"): target for target in before.get(kind, ())}
        for target in wanted.get(kind, ()):
            if target.get("name") in earlier:
                _take(earlier[target.get("name")], target, _SWITCHES)
    return wanted


def _take(source: _Table, target: _Table, names: Iterable[str]) -> None:
    """Makes these keys of `target` as they are in `source`, present or not."""
    for name in names:
        if name in source:
            target[name] = source[name]
        else:
            target.pop(name, None)


def _rewritten(text: str, now: _Table, wanted: _Table) -> str:
    """Edits only the values that differ, so that a comparison points at the right lines."""
    import tomlkit

    document = tomlkit.parse(text)
    _update(document, now, wanted)
    edited = tomlkit.dumps(document)
    with suppress(tomllib.TOMLDecodeError):
        if _filled_tables(tomllib.loads(edited)) == _filled_tables(wanted):
            return edited
    # A table that is spread over dotted keys may not survive an edit in place.
    return tomlkit.dumps(wanted)


def _filled_tables(manifest: _Table) -> _Table:
    """Leaves out the empty tables. One with no heading of its own goes with its last key."""
    return {name: value for name, value in manifest.items() if value != {}}


def _update(document: MutableMapping[str, Any], now: _Table, wanted: _Table) -> None:
    for name in now.keys() - wanted.keys():
        del document[name]
    for name, value in wanted.items():
        if value == now.get(name):
            continue
        if isinstance(value, dict) and isinstance(now.get(name), dict):
            _update(document[name], now[name], value)
        else:
            document[name] = value
