"""Files of a Node project that hold both its own matter and tests or their set-up."""

import json
import re
from collections.abc import Callable
from typing import Any

SCRIPT = r"\.[cm]?[jt]sx?$"

_FOR_CHECKS = re.compile(
    r"scripts|config|wireit|jest|vitest|mocha|ava|tap|c8|nyc|babel|eslint\w*|prettier|xo|standard"
)
_STRICTNESS = re.compile(r"(?:strict|no(?!Emit)[A-Z]|always|exact|useUnknown|allowUn)\w*|checkJs")
_STRING = r""""(?:\\.|[^"\\\n])*+\""""
_COMMENT = r"//[^\n]*|/\*[\s\S]*?\*/"
_REGEX = r"(?<=[(,=:\[\s])/(?:\\.|\[(?:\\.|[^\]\\\n])*+\]|[^/\\\n\[])++/"
_NOT_CODE = re.compile(
    rf"{_COMMENT}|{_STRING}|'(?:\\.|[^'\\\n])*+'|`(?:\\[\s\S]|[^`\\])*+`|{_REGEX}"
)
_TEST_BLOCK = re.compile(r"\btest\s*:\s*(?=\{)")
_TEST_WORD = re.compile(r"""(?<![\w.])test\b\s*[:,}]|["']test["']\s*:|\.test\s*=(?!=).*""")
_IN_SOURCE = re.compile(r"\bif\s*\(\s*import\.meta\.vitest\s*\)\s*(?=\{)")


def mixed(path: str, old: str, new: str) -> str | None:
    name = path.rpartition("/")[2]
    if name == "package.json":
        return _json(old, new, _manifest)
    if re.fullmatch(r"[jt]sconfig(?:\.[\w-]+)*\.json", name):
        return _json(old, new, _compiler) if old else new
    if re.fullmatch(rf"vite\.config{SCRIPT}", name):
        return _vite(old, new)
    if "import.meta.vitest" in old and re.search(SCRIPT, name):
        return _in_source(old, new)
    return None


_Table = dict[str, Any]


def _json(old: str, new: str, restore: Callable[[_Table, _Table], _Table]) -> str:
    try:
        was, now = _table(old), _table(new)
        restored = restore(was, now)
    except (ValueError, AttributeError, RecursionError):
        return old
    if restored == now:
        return new
    return old if restored == was or not new else json.dumps(restored, indent=2) + "\n"


def _table(text: str) -> _Table:
    """A tsconfig may have comments, and commas before a closing bracket."""
    for extra in (_COMMENT, r",(?=\s*[}\]])"):
        text = re.sub(f"({_STRING})|{extra}", lambda found: found[1] or "", text)
    table: _Table = json.loads(text.removeprefix("\ufeff").strip() or "{}")
    return table


def _with_old(keys: re.Pattern[str], was: _Table, now: _Table) -> _Table:
    kept = {key: value for key, value in now.items() if not keys.fullmatch(key)}
    return kept | {key: value for key, value in was.items() if keys.fullmatch(key)}


def _manifest(was: _Table, now: _Table) -> _Table:
    return _with_old(_FOR_CHECKS, was, now)


def _compiler(was: _Table, now: _Table) -> _Table:
    """How strict the type check is, and what it leaves out."""
    key = "compilerOptions"
    restored = _with_old(re.compile("exclude"), was, now)
    options = _with_old(_STRICTNESS, was.get(key, {}), now.get(key, {}))
    return restored | {key: options} if options or key in now else restored


def _vite(old: str, new: str) -> str:
    was, now = _blocks(old, _TEST_BLOCK), _blocks(new, _TEST_BLOCK)
    # Settings can also come from a variable, outside any block of theirs.
    if any(len(_TEST_WORD.findall(_put(t, b, []))) > len(b) for t, b in ((old, was), (new, now))):
        return old
    return _put(new, now, [old[block] for block in was]) if len(now) >= len(was) else old


def _in_source(old: str, new: str) -> str:
    was, now = [old[block] for block in _blocks(old, _IN_SOURCE)], _blocks(new, _IN_SOURCE)
    removed = "".join(f"\nif (import.meta.vitest) {block}\n" for block in was[len(now) :])
    return new and _put(new, now, was) + removed


def _blocks(text: str, head: re.Pattern[str]) -> list[slice]:
    """The outermost pairs of braces that follow `head`."""
    code = _NOT_CODE.sub(lambda found: " " * len(found[0]), text)
    blocks: list[slice] = []
    while found := head.search(code, blocks[-1].stop if blocks else 0):
        depth = 0
        for brace in re.compile("[{}]").finditer(code, found.end()):
            depth += 1 if brace[0] == "{" else -1
            if not depth:
                blocks.append(slice(found.end(), brace.end()))
                break
        else:
            break
    return blocks


def _put(text: str, blocks: list[slice], others: list[str]) -> str:
    """Blocks for which there is no other are emptied."""
    for n, block in reversed([*enumerate(blocks)]):
        text = text[: block.start] + (others[n] if n < len(others) else "{}") + text[block.stop :]
    return text
