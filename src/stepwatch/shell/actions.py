"""Which of the nine actions a step is, shell commands included.

This names a step for people. What it cannot tell stays a command, and nothing that guards files
may rest on it.
"""

import re
from collections.abc import Sequence
from functools import lru_cache

from stepwatch.model.calls import Action, Call
from stepwatch.shell.arguments import program_name, skip_options
from stepwatch.shell.line import Invocation, read_line

_BY_WEIGHT = (
    *(None, Action.NAVIGATE, Action.READ, Action.SEARCH),
    *(Action.FETCH, Action.WRITE, Action.COMMAND),
)
"""The weightiest program names its line. None is for those that do nothing worth a name."""
_PROGRAMS = {
    name: action
    for action, names in {
        None: "echo printf true : set test basename dirname",
        Action.NAVIGATE: "cd pushd popd pwd ls ll tree eza exa du realpath readlink",
        Action.READ: "cat bat head tail less more nl wc sed gsed awk jq yq cut sort uniq tr column"
        " tac od xxd hexdump strings stat file diff cmp zcat",
        Action.SEARCH: "grep egrep fgrep zgrep rg ag ack find fd fdfind locate which whereis",
        Action.FETCH: "curl wget",
        Action.WRITE: "tee touch mkdir patch apply_patch applypatch",
    }.items()
    for name in names.split()
}
_GIT_VERBS = {
    verb: action
    for action, verbs in {
        Action.NAVIGATE: "ls-files ls-tree rev-parse",
        Action.READ: "status diff log show blame shortlog cat-file describe rev-list merge-base",
        Action.SEARCH: "grep",
        Action.FETCH: "fetch ls-remote",
        Action.WRITE: "apply",
    }.items()
    for verb in verbs.split()
}
_IN_PLACE = re.compile(r"-[nErsuzp0lwa]*i|--in-place")
_SENDS = re.compile(
    r"\s(?:-[sSLkfiv]*(?:[dFT]|X ?(?!GET|HEAD| ))|--(?:data|form|json|upload|post|request(?! GET)))"
)
_RUNS_PROGRAM = ("-exec", "-execdir", "-ok", "-x", "-X", "--exec")
_MAX_RUN_WORDS = 20
_GH_LOOKS = re.compile(r"(?:\w+ (?:view|list|diff|checks|status)|search)\b")


def action_of(call: Call) -> Action:
    """Gives the action that names a call, which for a shell line depends on its programs."""
    if call.command is None or call.action != Action.COMMAND:
        return call.action
    return _of_line(call.command)


@lru_cache(maxsize=4096)
def _of_line(line: str) -> Action:
    actions = map(_of_invocation, read_line(line).invocations)
    return max(actions, key=_BY_WEIGHT.index, default=None) or Action.COMMAND


def _of_invocation(invocation: Invocation) -> Action | None:
    action = _of_program(invocation.words)
    writes_file = any(not path.startswith("/dev/") for _, path in invocation.targets)
    if writes_file and action != Action.COMMAND:
        return Action.WRITE
    if action == Action.READ and invocation.reads_pipe:  # `ls | head` reads no file.
        return None
    return action


def _of_program(words: Sequence[str]) -> Action | None:
    name, rest = program_name(words[0]), list(words[1:])
    match name:
        case "git" if from_verb := skip_options(rest, "-C -c"):
            return _GIT_VERBS.get(from_verb[0], Action.COMMAND)
        case "gh" if _GH_LOOKS.match(" ".join(rest)):
            return Action.FETCH
        case "sed" | "gsed" | "perl" if any(map(_IN_PLACE.match, rest)):
            return Action.WRITE
        case "awk" | "yq" if "-i" in rest or "--inplace" in rest:
            return Action.WRITE
        case "curl" | "wget" if _SENDS.search(" ".join(words)):
            return Action.COMMAND
        case "find" | "fd" | "fdfind":
            return _of_search(rest)
    return _PROGRAMS.get(name, Action.COMMAND)


def _of_search(arguments: list[str]) -> Action | None:
    """Gives the action of a search for files, or that of a weightier program that it runs."""
    if "-delete" in arguments:
        return Action.COMMAND
    actions: list[Action | None] = [Action.SEARCH]
    for place, word in enumerate(arguments[:-1], 1):
        if word in _RUNS_PROGRAM:
            program, *rest = arguments[place : place + _MAX_RUN_WORDS]
            actions.append(_of_program([program, *(w for w in rest if w not in _RUNS_PROGRAM)]))
    return max(actions, key=_BY_WEIGHT.index)
