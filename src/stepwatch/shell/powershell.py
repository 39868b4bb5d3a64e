"""Rewrites PowerShell's syntax as a POSIX shell's, so that one parser reads both.

Commands keep their names and parameters. Blocks and brackets become plain sequences, so a command
in any branch counts as run. The result is only for reading.
"""

import re
import shlex

_VARIABLE = r"\$(?:\{(?P<braced>[^}]*)\}|(?P<plain>(?i:env:)?\w+))"
_SUBEXPRESSION = r"\$\((?P<inner>[^()]*)\)"
_SINGLE, _DOUBLE = r"'(?:[^']|'')*+'", r'"(?:[^"`]|`.|"")*+"'
_TOKEN = re.compile(
    r"(?P<blank>[ \t\r,]+|`\r?\n|<#.*?#>|#[^\n]*)"
    r"|@(?P<quote>['\"])\r?\n(?P<here>.*?)\n(?P=quote)@"
    r"|(?P<redirect>[\d*]?>(?:&\d|>)?)"
    r"|(?P<pipe>\|(?!\|)\s*)"
    r"|(?P<list>@?\(\s*(?P<items>(?:(?:" + _SINGLE + "|" + _DOUBLE + r")[\s,]*)+)\))"
    r"|(?P<open>[@$]?[({])|(?P<close>[)}])|(?P<end>&&|\|\||[;\n&])"
    r"|(?P<assigned>\$(?i:env:)?\w+)\s*=\s*"
    rf"|(?P<word>(?:{_SINGLE}|{_DOUBLE}|`.|\$\{{[^}}]*\}}|[^\s,;|&(){{}}>'\"`])+)",
    re.DOTALL,
)
_QUOTED = re.compile(rf"{_SINGLE}|{_DOUBLE}", re.DOTALL)
_WORD_PART = re.compile(rf"{_SINGLE}|{_DOUBLE}|(?:`.|[^'\"])+", re.DOTALL)
_EXPANDED = re.compile(rf"{_VARIABLE}|{_SUBEXPRESSION}|`?(?P<character>.)", re.DOTALL)
_SAME_VARIABLES = {"home": "HOME", "env:userprofile": "HOME", "pwd": "PWD", "psitem": "_"}
_KEYWORD = re.compile(r"(?i:if|elseif|else|foreach|for|while|do|try|catch|finally|return|\.)")
_MAX_NESTED = 20


def as_posix(script: str) -> str:
    return _Rewriter(script).sequence(0)


class _Rewriter:
    def __init__(self, script: str) -> None:
        self._tokens = _TOKEN.finditer(script)

    def sequence(self, depth: int) -> str:
        """Reads up to the bracket that closes this level."""
        statements: list[str] = []
        words: list[str] = []
        assigned = ""
        for token in self._tokens:
            kind = token.lastgroup
            if kind == "close" and depth:
                break
            if kind in ("end", "close"):
                statements.append(_statement(assigned, words))
                words, assigned = [], ""
            elif kind == "assigned" and not words:
                assigned = _variable_name(token[0].partition("=")[0].strip().removeprefix("$"))
            elif kind == "open" and depth < _MAX_NESTED:
                inner = self.sequence(depth + 1)
                if token[0] == "{" or not words:
                    words = _with_block(words, inner)
                else:
                    words.append(f'"$({inner})"')
            elif words or not _KEYWORD.fullmatch(token[0]):
                words += _words(token)
        statements.append(_statement(assigned, words))
        return "\n".join(filter(None, statements)) or ":"


def _with_block(words: list[str], block: str) -> list[str]:
    """Adds a block. After a pipe, it reads each item as `$_`, as `ForEach-Object` has it do."""
    if "|" in words:
        last_pipe = len(words) - words[::-1].index("|")
        if words[last_pipe:] in (["ForEach-Object"], ["foreach"], ["%"]):
            return [*words[:last_pipe], f"while read _; do {block}\ndone"]
    if words and words[-1] != "|":
        return [*words, f'"$({block}\n)"']
    return [*words, f"{{ {block}\n}}\n"]


def _statement(assigned: str, words: list[str]) -> str:
    text = " ".join(words)
    if not assigned:
        return text
    if len(words) == 1 and text.startswith(("'", '"')):
        return f"{assigned}={text}"
    return f'{assigned}="$({text or ":"})"'


def _words(token: re.Match[str]) -> list[str]:
    match token.lastgroup:
        case "here":
            return [shlex.quote(token["here"])]
        case "redirect":
            return [token[0].replace("*", "&")]
        case "pipe":
            return ["|"]
        case "list":
            return [_word(item) for item in _QUOTED.findall(token["items"])]
        case "word" | "assigned":
            return [_word(token[0].strip())]
    return []


def _word(text: str) -> str:
    if text.lower() == "$null":
        return "/dev/null"
    if re.fullmatch(r"[\w./%=:@+-]+", text):
        return text
    if item := re.fullmatch(r"(\$\w+)\.(?i:FullName|Path)", text):
        text = item[1]
    word = "".join(_part(part) for part in _WORD_PART.findall(text))
    return re.sub(r"""\A(['"])~(?=[/'"])""", r'"$HOME"\1', word)


def _part(text: str) -> str:
    """Rewrites one quoted or bare stretch of a word. A backslash separates folders."""
    if text.startswith("'"):
        plain = text[1:-1].replace("''", "'").replace("\\", "/")
        return "'" + plain.replace("'", "'\\''") + "'"
    if text.startswith('"'):
        text = text[1:-1].replace('""', '`"')
    return '"' + _EXPANDED.sub(_expansion, text) + '"'


def _expansion(found: re.Match[str]) -> str:
    if found["inner"] is not None:
        return f"$({as_posix(found['inner'])})"
    if character := found["character"]:
        if character in '"$`':
            return "\\" + character
        return character.replace("\\", "/")
    return "${" + _variable_name(found["braced"] or found["plain"] or "") + "}"


def _variable_name(name: str) -> str:
    """PowerShell's own variables have no case, and those of the environment do."""
    lower = name.lower()
    if lower in _SAME_VARIABLES:
        return _SAME_VARIABLES[lower]
    if lower in ("env:temp", "env:tmp"):
        return "TMPDIR"
    if lower.startswith("env:"):
        lower = name[len("env:") :]
    return re.sub(r"\W", "_", lower, flags=re.ASCII) or "_"
