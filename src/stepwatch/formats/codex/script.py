"""The calls that a code-mode script spells out. The script is only read, never run."""

import re
from dataclasses import dataclass

_TOKEN = re.compile(
    r"""//.*|/\*(?s:.*?)(?:\*/|\Z)
      | ("(?:[^"\\\n]++|\\(?s:.))*+"?|'(?:[^'\\\n]++|\\(?s:.))*+'?|`(?:[^`\\]++|\\(?s:.))*+`?
      | [\w$]+|\S)""",
    re.VERBOSE,
)
_ESCAPE = re.compile(r"\\(?:u([0-9a-fA-F]{4})|x([0-9a-fA-F]{2})|(.))", re.DOTALL)
_LETTERS = {"n": "\n", "t": "\t", "r": "\r", "b": "\b", "f": "\f", "0": "\0", "\n": ""}
_MAX_DEPTH = 6
_MAX_ARGUMENT_TOKENS = 1000
"""Tokens that are read of one call's arguments."""
_MAX_CALLS = 500
"""Calls that are read of one script. Those that leave an event are steps all the same."""


@dataclass(frozen=True, eq=False)
class ScriptCall:
    number: int
    tool: str
    arguments: object
    """With None for whatever the script computes."""


def script_calls(script: str) -> list[ScriptCall]:
    tokens = [token for token in _TOKEN.findall(script) if token]
    constants: dict[str, object] = {}
    calls: list[ScriptCall] = []
    for at, token in enumerate(tokens):
        if len(calls) == _MAX_CALLS:
            break
        if token not in ("const", "tools"):
            continue
        match tokens[at : at + 4]:
            case ["const", name, "=", first] if (
                len(constants) < _MAX_CALLS and first[0] in "\"'`{S"
            ):
                constants[name] = _value(tokens[at + 3 : at + _MAX_ARGUMENT_TOKENS], constants)
            case ["tools", ".", tool, "("]:
                arguments = _value(tokens[at + 4 : at + _MAX_ARGUMENT_TOKENS], constants)
                calls.append(ScriptCall(len(calls) + 1, tool, arguments))
    return calls


def _value(tokens: list[str], constants: dict[str, object], depth: int = 0) -> object:
    """Reads the literal that the tokens start with. What the script computes is None."""
    if not tokens or depth > _MAX_DEPTH:
        return None
    first = tokens[0]
    if first == "[":
        return [_value(entry, constants, depth + 1) for entry in _entries(tokens)]
    if first == "{":
        return {
            entry[0].strip("\"'"): _value(entry[2:] or entry, constants, depth + 1)
            for entry in _entries(tokens)
        }
    if tokens[:3] == ["String", ".", "raw"] and len(tokens) > 3:
        return None if "${" in tokens[3] else tokens[3][1:-1]
    is_expression = tokens[1:2] in (["+"], ["."], ["("], ["["])
    is_template = first[0] == "`" and "${" in first
    if is_expression or is_template:
        return None
    if first[0] in "\"'`":
        plain = _ESCAPE.sub(_unescaped, first[1:-1])
        return plain.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    if first.isdecimal() and len(first) < 16:
        return int(first)
    return constants.get(first)


def _entries(tokens: list[str]) -> list[list[str]]:
    """Splits the object or array that the tokens start with into the tokens of each entry."""
    entries: list[list[str]] = [[]]
    depth = 0
    for token in tokens[1:]:
        if token in ("{", "[", "("):
            depth += 1
        elif token in ("}", "]", ")"):
            depth -= 1
        if depth < 0:
            break
        if token == "," and not depth:
            entries.append([])
        else:
            entries[-1].append(token)
    return [entry for entry in entries if entry]


def _unescaped(escape: re.Match[str]) -> str:
    code = escape[1] or escape[2]
    return chr(int(code, 16)) if code else _LETTERS.get(escape[3], escape[3])
