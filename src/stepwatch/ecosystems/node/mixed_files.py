"""Files of a Node project that hold both its own matter and tests or their set-up."""

import json
import re
from collections.abc import Callable
from functools import partial
from itertools import pairwise
from typing import Any

from tree_sitter import Node

from stepwatch.ecosystems.node.grammars import JSON, grammar_for
from stepwatch.ecosystems.node.names import SCRIPT
from stepwatch.ecosystems.syntax import descendants, inner, parse, replaced, span, text

_FOR_CHECKS = re.compile(
    r"scripts|config|wireit|jest|vitest|mocha|ava|tap|c8|nyc|babel|eslint\w*|prettier|xo|standard"
)
_STRICTNESS = re.compile(r"(?:strict|no(?!Emit)[A-Z]|always|exact|useUnknown|allowUn)\w*|checkJs")
_EXCLUDE = re.compile("exclude")
_Table = dict[str, Any]


def restore(path: str, old: str, new: str) -> str | None:
    """Gives a file with its tests or its settings for the checks as they were, if it has any."""
    name = path.rpartition("/")[2]
    if name == "package.json":
        return _restored_json(old, new, partial(_with_old_keys, _FOR_CHECKS))
    if re.fullmatch(r"[jt]sconfig(?:\.[\w-]+)*\.json", name):
        return _restored_json(old, new, _with_old_strictness) if old else new
    if re.fullmatch(rf"vite\.config{SCRIPT}", name):
        return _restored_vite_config(name, old, new)
    if "import.meta.vitest" in old and re.search(SCRIPT, name):
        return _restored_source(name, old, new)
    return None


def _restored_json(old: str, new: str, merge: Callable[[_Table, _Table], _Table]) -> str:
    try:
        was, now = _read_lenient_json(old), _read_lenient_json(new)
        restored = merge(was, now)
    except (ValueError, AttributeError, RecursionError):
        return old
    if restored == now:
        return new
    if restored == was or not new:
        return old
    return json.dumps(restored, indent=2) + "\n"


def _read_lenient_json(source: str) -> _Table:
    """Reads JSON that may have comments, and commas before a closing bracket, as a tsconfig may."""
    nodes = list(descendants(parse(JSON, source)))
    tokens = [node for node in nodes if not node.children and node.type != "comment"]
    extras = [node for node in nodes if node.type == "comment"]
    real = (token for token in tokens if not token.is_missing)
    extras += [a for a, b in pairwise(real) if text(a) == "," and b.type in ("}", "]")]
    strict = replaced(source, [(*span(node), "") for node in extras])
    document: _Table = json.loads(strict.removeprefix("\ufeff").strip() or "{}")
    return document


def _with_old_keys(keys: re.Pattern[str], was: _Table, now: _Table) -> _Table:
    kept = {key: value for key, value in now.items() if not keys.fullmatch(key)}
    return kept | {key: value for key, value in was.items() if keys.fullmatch(key)}


def _with_old_strictness(was: _Table, now: _Table) -> _Table:
    """Puts back how strict the type check is, and what it leaves out."""
    key = "compilerOptions"
    restored = _with_old_keys(_EXCLUDE, was, now)
    options = _with_old_keys(_STRICTNESS, was.get(key, {}), now.get(key, {}))
    if options or key in now:
        restored[key] = options
    return restored


def _restored_vite_config(name: str, old: str, new: str) -> str:
    """Puts back the `test` blocks, or the whole file where that would not be all of them."""
    was, now = _test_blocks(name, old), _test_blocks(name, new)
    if was is None or now is None or len(now) < len(was):
        return old
    return _with_blocks(new, now, [old[slice(*span(block))] for block in was])


def _test_blocks(name: str, source: str) -> list[Node] | None:
    """Gives the outermost objects under a key `test`. None if settings may lie elsewhere too."""
    root = parse(grammar_for(name), source)
    if root.has_error:
        return None
    blocks = []
    for node in descendants(root, stop=_sets_test):
        if _sets_test(node):
            value = node.child_by_field_name("value")
            if value is None or value.type != "object":
                return None
            blocks.append(value)
    return blocks


def _sets_test(node: Node) -> bool:
    """Whether a node gives a value to a property called `test`."""
    match node.type:
        case "pair":
            return text(node.child_by_field_name("key")).strip("[]\"'`") == "test"
        case "shorthand_property_identifier":
            return text(node) == "test"
        case "assignment_expression":
            return text(node.child_by_field_name("left")).endswith(".test")
    return False


def _restored_source(name: str, old: str, new: str) -> str:
    """Puts back the blocks under `if (import.meta.vitest)`."""
    if not new:
        return new
    was = [old[slice(*span(block))] for block in _in_source_blocks(name, old)]
    now = _in_source_blocks(name, new)
    removed = "".join(f"\nif (import.meta.vitest) {block}\n" for block in was[len(now) :])
    return _with_blocks(new, now, was) + removed


def _in_source_blocks(name: str, source: str) -> list[Node]:
    def holds_tests(node: Node) -> bool:
        if node.type != "if_statement":
            return False
        return text(inner(node.child_by_field_name("condition"))) == "import.meta.vitest"

    nodes = descendants(parse(grammar_for(name), source), stop=holds_tests)
    blocks = (node.child_by_field_name("consequence") for node in filter(holds_tests, nodes))
    return [block for block in blocks if block]


def _with_blocks(source: str, blocks: list[Node], others: list[str]) -> str:
    """Replaces each block by the text in the same place of `others`, or else empties it."""
    texts = others + ["{}"] * len(blocks)
    return replaced(
        source, [(*span(block), new) for block, new in zip(blocks, texts, strict=False)]
    )
