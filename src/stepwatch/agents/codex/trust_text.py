"""Adds and removes the entries of `hooks.state` in `config.toml`, which make Codex trust a hook.

Codex's own editor may drop comments, and tomlkit deletes those that follow a table along with it.
So each entry is a table after the last line, which leaves every other byte alone. TOML allows no
such table under an inline one, and there tomlkit makes the edit.
"""

import json
import re
import tomllib
from collections.abc import Collection, Mapping
from typing import Any

from stepwatch.formats.untyped import fields

_BOM = "\ufeff"
_LINE_END = r"(?:\r?\n)"
_TRUST_SETTING = re.compile(rf'{_LINE_END}[ \t]*(?:trusted_hash *= *"[^"]*"|enabled *= *\w+)')


def with_trust(text: str, hashes: Mapping[str, str]) -> str:
    """Adds an entry for each hook. Raises ValueError if the text is not TOML."""
    text = without_trust(text, hashes)
    line_end = "\r\n" if "\r\n" in text else "\n"
    body = text.rstrip("\r\n")
    lines = [body]
    for key, digest in hashes.items():
        lines += ["", _header(key), f"trusted_hash = {json.dumps(digest)}"]
    extended = line_end.join(lines) + text[len(body) :]
    try:
        hook_states(extended)
    except tomllib.TOMLDecodeError:
        return _edit_inline(text, hashes)
    return extended


def without_trust(text: str, keys: Collection[str]) -> str:
    """Removes these hooks' entries, but no comment. Raises ValueError if the text is not TOML."""
    for key in keys:
        header = re.escape(_header(key))
        table = re.search(rf"{_LINE_END}{{0,2}}{header}(.*(?:\n(?![ \t]*\[).*)*)", text)
        if table:
            text = text[: table.start()] + _TRUST_SETTING.sub("", table[1]) + text[table.end() :]
    inline = hook_states(text).keys() & keys
    if inline:
        return _edit_inline(text, dict.fromkeys(inline))
    return text


def hook_states(text: str) -> Mapping[str, object]:
    return fields(tomllib.loads(text.removeprefix(_BOM)), "hooks", "state")


def _header(key: str) -> str:
    return f"[hooks.state.{json.dumps(key, ensure_ascii=False)}]"


def _edit_inline(text: str, hashes: Mapping[str, str | None]) -> str:
    """Sets each hook's hash in an inline table. None deletes its entry."""
    import tomlkit  # Few configs need it, and every command loads this module.

    bom = _BOM if text.startswith(_BOM) else ""
    document: Any = tomlkit.parse(text.removeprefix(_BOM))
    states = document["hooks"].setdefault("state", tomlkit.inline_table())
    for key, digest in hashes.items():
        if digest is None:
            del states[key]
        else:
            entry = tomlkit.inline_table()
            entry["trusted_hash"] = digest
            states[key] = entry
    return bom + tomlkit.dumps(document)
