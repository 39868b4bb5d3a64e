"""Which of the nine actions a step is, shell commands included.

This names a step for people, and is asked of every step of a session, so it goes by words and not
by a parse. What it cannot tell stays a command. Nothing that guards files may rest on it.
"""

import re
from functools import lru_cache

from stepwatch.model.calls import Action, Call

_BY_WEIGHT = (None, Action.NAVIGATE, Action.READ, Action.SEARCH, Action.FETCH, Action.WRITE)
_NOTHING, _NAVIGATE, _READ, _SEARCH, _FETCH, _WRITE, _COMMAND = range(7)
_PROGRAMS = {
    name: weight
    for weight, names in {
        _NOTHING: "echo printf true : set export for done fi } [ [[ test basename dirname",
        _NAVIGATE: "cd pushd popd pwd ls ll tree eza exa du realpath readlink",
        _READ: "cat bat head tail less more nl wc sed gsed awk jq yq cut sort uniq tr column tac od"
        " xxd hexdump strings stat file diff cmp zcat git gh perl",
        _SEARCH: "grep egrep fgrep zgrep rg ag ack find fd fdfind locate which whereis",
        _FETCH: "curl wget",
        _WRITE: "tee touch mkdir patch apply_patch applypatch",
    }.items()
    for name in names.split()
}
_GIT = {
    verb: weight
    for weight, verbs in {
        _NAVIGATE: "ls-files ls-tree rev-parse",
        _READ: "status diff log show blame shortlog cat-file describe rev-list merge-base",
        _SEARCH: "grep",
        _FETCH: "fetch ls-remote",
        _WRITE: "apply",
    }.items()
    for verb in verbs.split()
}
_LEADS = r"(?:[({!]\s*|(?:do|then|else|elif|if|time|sudo|command|timeout \S+|\w+=[^\s;&|(`]*)\s+)*"
_PROGRAM = re.compile(rf"\s*{_LEADS}(?:xargs(?: -[Inp] \S+| -\S+)* )?(?:/\S*bin/)?([^\s;&|<>)]*)")
_WRAPPED = re.compile(r"""(?:/\S*bin/)?(?:ba|z|da)?sh -\w*c (['"])(.*)\1\s*""", re.DOTALL)
_TEXT = re.compile(
    r"""'[^']*'|"[^"\\]*(?:\\.[^"\\]*)*"|\\.|#(?<!\S#)[^\n]*|<<<"""
    r"""|<<-?[ \t]*['"\\]?([\w.-]+)['"]?([^\n]*)(?:.*?\n\t*\1[ \t]*(?=\n|\Z)|.*)""",
    re.DOTALL,
)
"""Quotes, escapes, comments and heredocs."""
_NO_FILE = re.compile(r"\d?>&[\d-]|(?:2>>?\s*|[&1]?>>?\s*/dev/)[^\s;&|)]+")
_SEPARATOR = re.compile(r"(&&|\|\||&(?!>)|[;|\n`]|[$<]\()")
_IN_PLACE = re.compile(r"\s(?:-[nErsuzp0lwa]*i|--in-place)")
_EDITS_IN_PLACE = re.compile(r"\s(?:-i|--inplace)\b")
_SENDS = re.compile(
    r"\s(?:-[sSLkfiv]*(?:[dFT]|X ?(?!GET|HEAD| ))|--(?:data|form|json|upload|post|request(?! GET)))"
)
_RUNS = re.compile(r"\s(?:-delete|-(?:exec|execdir|ok|x|X|-exec)\s+(\S+))")
_GIT_VERB = re.compile(r"(?:\s+(?:-[Cc]\s+\S+|-\S+))*\s*(\S*)")
_GH_LOOKS = re.compile(r"\s+(?:\w+ (?:view|list|diff|checks|status)|search)\b")


def action_of(call: Call) -> Action:
    """Of several programs in a line the weightiest counts, and a command outweighs all else."""
    if call.command is None or call.action != Action.COMMAND:
        return call.action
    return _of_line(call.command)


@lru_cache(maxsize=4096)
def _of_line(line: str) -> Action:
    if wrapped := _WRAPPED.fullmatch(line):
        line = wrapped[2]
    first = _program(line)[0]
    if first and first not in _PROGRAMS and not first.startswith("#"):
        return Action.COMMAND
    line = _TEXT.sub(_blank, line)
    if ">" in line:
        line = _NO_FILE.sub("", line)
    parts, most = _SEPARATOR.split(line), _NOTHING
    for before, part in zip(["", *parts[1::2]], parts[::2], strict=True):
        weight = _weigh(part)
        if weight == _COMMAND:
            return Action.COMMAND
        if weight > most and not (before == "|" and weight == _READ):  # `ls | head` reads no file.
            most = weight
    return _BY_WEIGHT[most] or Action.COMMAND


def _blank(quoted: re.Match[str]) -> str:
    text = quoted[0]
    if quoted[1]:
        return _TEXT.sub(_blank, quoted[2][:1000])
    if text[0] == "#" or text == "\\\n":
        return " "
    return "$(?)" if text[0] == '"' and "$(" in text.replace("\\$", "") else "_"


def _program(part: str) -> tuple[str, str]:
    found = _PROGRAM.match(part)
    assert found
    return found[1], part[found.end() :]


def _weigh(part: str) -> int:
    name, rest = _program(part)
    weight = _PROGRAMS.get(name, _COMMAND if name else _NOTHING)
    match name:
        case "git":
            verb = _GIT_VERB.match(rest)
            weight = _GIT.get(verb[1] if verb else "", _COMMAND)
        case "gh":
            weight = _FETCH if _GH_LOOKS.match(rest) else _COMMAND
        case "sed" | "gsed" | "perl":
            weight = _WRITE if _IN_PLACE.search(rest) else _COMMAND if name == "perl" else _READ
        case "awk" | "yq" if _EDITS_IN_PLACE.search(rest):
            weight = _WRITE
        case "curl" | "wget" if _SENDS.search(rest):
            weight = _COMMAND
        case "find" | "fd" | "fdfind":
            for runs in _RUNS.finditer(rest):
                weight = max(weight, _weigh(rest[runs.start(1) :][:200]) if runs[1] else _COMMAND)
    return max(weight, _WRITE) if ">" in rest else weight
