"""The commands that may stand in the arguments of a program that the gates do not know.

Any program may run the rest of its line, so each ending of its words is read as a command too.
The exceptions are the programs that are known to take their words as data.
"""

import re
from collections.abc import Iterator
from itertools import pairwise, takewhile

from stepwatch.shell.arguments import operands, program_name, skip_options
from stepwatch.shell.checks.tools import KINDS
from stepwatch.shell.destructive import PROGRAMS, TASK_RUNNERS
from stepwatch.shell.effects import PACKAGE_MANAGERS, effect
from stepwatch.shell.wrappers import SHELLS

_READERS = """
    echo printf print say logger true false : cd pushd popd read export alias unset set which type
    command whereis whatis hash man info help tldr apropos history grep egrep fgrep zgrep rg ugrep
    ag ack pgrep pkill killall ps locate cat bat head tail less more nl wc cut tr uniq diff cmp jq
    yq ls tree stat file du basename dirname realpath readlink sleep date
"""
READERS = frozenset(_READERS.split())
"""They change no file, and run nothing."""
_OTHERS_WITH_DATA = """
    rm unlink rmdir mkdir shred rimraf trash tee truncate touch mv cp ln install rsync scp dd sed
    gsed awk gawk sort tar zip unzip gzip patch apply_patch chmod chown chgrp curl wget find vi vim
    nvim nano emacs code open gh glab hg svn jj uv sqlite3 duckdb eval trap pwsh powershell
    fd fdfind
"""
_TAKE_DATA = READERS.union(_OTHERS_WITH_DATA.split(), KINDS) - {"build"}
DATA_VERBS = frozenset(
    {"install", "uninstall", "add", "remove", "search", "show", "view", "info", "list", "why"}
    | {"help", "explain", "test", "grep", "commit", "log"}
)
"""Subcommands of any program after which come names or text."""
_BEFORE_DATA = _TAKE_DATA | DATA_VERBS | {"git"}
_RUN_VERB = re.compile(r"(?:\w+:)?(?:run|exec|ssh)|rsh|foreach|--")
_GIT_RUNNERS = ("submodule", "bisect", "rebase")
_RUN_ANY_PROGRAM = PACKAGE_MANAGERS | {"deno", "dotnet", "hatch", "lerna", "lando", "ddev", "sail"}
"""Of the programs with harms of their own, these run another with no word such as `run`."""

CARRIERS = frozenset(
    {"ssh", "docker", "podman", "nerdctl", "docker-compose", "podman-compose", "kubectl", "oc"}
    | {"lxc", "incus", "vagrant", "multipass", "heroku", "fly", "flyctl", "gcloud", "adb"}
)
"""What they run, they run in a container or on another machine."""

_BEFORE_SCRIPT = re.compile(
    r"-[eilq]*[cC]|-x|--|--(?:command|cmd|run|exec|shell|call)|run|exec|sh|shell|foreach"
)
_SCRIPT_OPTION = re.compile(r"--(?:command|cmd|run|exec|shell|call)=(.*)", re.DOTALL)
_TAKE_SCRIPTS = ("tmux", "screen", "concurrently", "parallel", "hyperfine", "watchexec", "entr")
_OTHER_LANGUAGES = ("python", "node", "perl", "ruby", "php")
_PROGRAM_WORD = re.compile(r"[\w./][^\s=]*")
_MAX_WORDS = 30
_KNOWN = PROGRAMS | {"git"}
_ALL_KNOWN = _KNOWN | _TAKE_DATA | CARRIERS
_PACKAGE = re.compile(
    r"(?:.*[#/]|[a-z]+:|\+)?(?P<name>[a-z][a-z0-9-]*?)"
    r"(?:-?cli\d?|-tools|-bin)?(?:[-_.]?v?\d[\d._]*)?(?:[@:=^~<>\[].*)?"
)
"""Such as `nixpkgs#terraform`, `npm:prisma@5`, `twine==5.1` or `amazon/aws-cli:2`."""
_TYPICAL_ARGUMENTS = {
    # A program, and a pattern for the start of arguments that hardly another would be given.
    "git": (
        r"push|branch|stash (?:drop|clear)|reflog|filter-branch|filter-repo|update-ref"
        r"|worktree remove|reset --hard|clean -[dxXq]*f[fdxXq]*"
    ),
    "terraform": r"destroy|apply (?:\S+ )*--?auto-approve|state rm",
    "kubectl": r"delete (?:namespaces?|ns|pvc?|crds?|deploy(?:ments?)?|statefulsets?|sts)(?:/\S+)?",
    "aws": r"s3 r[mb]",
    "docker": r"(?:compose )?down (?:\S+ )*(?:-v|--volumes)|volume (?:rm|prune)",
}
_TYPICAL_START = re.compile(
    "|".join(rf"(?P<{name}>(?:{start})(?: |$))" for name, start in _TYPICAL_ARGUMENTS.items())
)


def takes_data(words: list[str]) -> bool:
    """Whether the program is known to take its arguments as names or text."""
    name = program_name(words[0])
    if name == "git":
        verb = skip_options(words[1:], "-C -c")[:1]
        return not any(each in _GIT_RUNNERS for each in verb)
    if DATA_VERBS.intersection(words[1:2]):
        return True
    if name in PACKAGE_MANAGERS:
        return bool(effect(words))
    return name in _TAKE_DATA or "grep" in name


def subcommands(words: list[str]) -> list[str]:
    """Gives the operands that may name something to do, and are not just files or text."""
    if program_name(words[0]) in CARRIERS or takes_data(words):
        return []
    before_data = takewhile(lambda word: word not in _BEFORE_DATA, words[1:])
    return [word for word in before_data if not word.startswith("-") and " " not in word]


def possible_commands(words: list[str]) -> Iterator[list[str]]:
    """Gives each ending of the words that the program may run as a command."""
    if words[0] in ("test", "["):
        return
    if program := program_in_package(words[0]):
        yield [program, *words[1:]]
    for at in range(_first_passed_on(words), min(len(words), _MAX_WORDS)):
        program = program_in_package(words[at])
        if not (program or _PROGRAM_WORD.fullmatch(words[at])):
            continue
        ending = [program or words[at], *words[at + 1 :]]
        yield ending
        if words[0] == "parallel" and ":::" not in words:  # It reads its input as `xargs` does.
            options = ["-I{}"] if "{}" in words else []
            yield ["xargs", *options, *ending]
        follows_option = words[at - 1].startswith("-") and words[at - 1] != "--"
        may_be_a_value = follows_option or ending[1:2] == ["--"]
        if _keeps_its_words(ending) and not may_be_a_value:
            return


def _keeps_its_words(words: list[str]) -> bool:
    """Whether a program, which a wrapper may be running, is known to run none of its words."""
    name = program_name(words[0])
    return name in _ALL_KNOWN and _first_passed_on(words) >= len(words)


def possible_scripts(words: list[str]) -> Iterator[str]:
    """Gives each argument that the program may hand to a shell whole, as `--run "a b"` does.

    Other quoted text, such as a message or a pattern, is no command.
    """
    name = program_name(words[0])
    if name in (*SHELLS, *_OTHER_LANGUAGES, *CARRIERS) or takes_data(words):
        return
    if name in PROGRAMS and _first_passed_on(words) >= len(words):
        return
    for before, word in pairwise(words):
        if option := _SCRIPT_OPTION.fullmatch(word):
            yield option[1]
        elif " " in word and (name in _TAKE_SCRIPTS or _BEFORE_SCRIPT.fullmatch(before)):
            yield word


def after_run_verb(words: list[str]) -> int:
    """Gives the index after a word such as `run` or `exec`, or the end if there is none."""
    for after, word in enumerate(words[1:], 2):
        if _RUN_VERB.fullmatch(word):
            return after
    return len(words)


def _first_passed_on(words: list[str]) -> int:
    """Gives the index of the first word that may start a command on this machine."""
    name = program_name(words[0])
    if name in CARRIERS or takes_data(words):
        return len(words)
    if name in SHELLS and not operands(words[1:2]):
        return len(words)  # The script of `sh -c` is read as a script.
    if name == "git" or (name in PROGRAMS and name not in _RUN_ANY_PROGRAM):
        return after_run_verb(words)  # Its own subcommands are no programs: `aws s3 rm`.
    return 1


def program_in_package(word: str) -> str | None:
    """Gives the known program that a word names as a package, an image or one of its versions."""
    if program_name(word) in _KNOWN or " " in word or len(word) > 200:
        return None
    package = _PACKAGE.fullmatch(word)
    if package and package["name"] in _KNOWN:
        return package["name"]
    return None


def resembled_program(words: list[str]) -> str | None:
    """Gives the known program whose arguments an unknown one has, as `hub push -f` has git's."""
    name = program_name(words[0]).lower()
    if name in _KNOWN or not name[:1].isalpha() or TASK_RUNNERS.fullmatch(name):
        return None
    arguments = " ".join(skip_options(words[1:], "-C -c -n --namespace --context --profile"))
    typical = _TYPICAL_START.match(arguments)
    return typical.lastgroup if typical else None
