"""Programs that run another: wrappers such as `timeout`, shells and interpreters."""

import posixpath
import re
from collections.abc import Sequence
from itertools import pairwise

from stepwatch.shell.arguments import leading_options, program_name, skip_options

SHELLS = ("sh", "bash", "zsh", "dash", "ksh")
_UV_OPTIONS = (
    "--with --with-editable --with-requirements --from --python -p --project --directory"
    " --package --extra --group --env-file --index"
)
_WRAPPERS = {
    # Programs that run the rest of the line, and those of their options that take a value.
    "env": "-u -C --unset --chdir",
    "sudo": "-u -g -C -D --user",
    "timeout": "-s -k --signal --kill-after",
    "gtimeout": "-s -k --signal --kill-after",
    "time": "-f -o",
    "nice": "-n",
    "nohup": "",
    "exec": "-a",
    "command": "",
    "stdbuf": "-i -o -e",
    "xargs": "-n -I -P -L -d -a -s",
    "xvfb-run": "-n -s --server-args",
    "cross-env": "",
    "npx": "-p --package",
    "bunx": "-p --package",
    "pnpx": "",
    "uvx": _UV_OPTIONS,
    "uv run": _UV_OPTIONS,
    "poetry run": "",
    "pipenv run": "",
    "pipx run": "--spec",
    "pdm run": "",
    "hatch run": "",
    "pixi run": "-e --environment",
    "rye run": "",
    "conda run": "-n -p --name --prefix",
    "micromamba run": "-n -p --name --prefix",
    "coverage run": "--source --rcfile --include --omit",
    "bundle exec": "",
    "npm exec": "-w --workspace",
    "pnpm exec": "",
    "pnpm dlx": "",
    "yarn exec": "",
    "yarn dlx": "",
    "bun x": "",
}
_MAY_WRAP = {wrapper.split()[0] for wrapper in _WRAPPERS} | {"mise", "python"}
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=(?!=\d)")  # `uvx twine==5` names a version.
_MAX_WRAPPERS = 8
_INTERPRETERS = (*SHELLS, "python", "node", "tsx", "ts-node", "ruby", "perl", "php", "bun", "deno")
_GNU_TOOLS = """
    find xargs rm rmdir unlink shred mv cp ln install dd truncate tee touch chmod chown chgrp tar
    sort uniq tac tr cat ls grep echo printf env nice nohup stdbuf
"""
_PREFIXED = frozenset(f"g{name}" for name in _GNU_TOOLS.split())


def unwrapped(words: list[str]) -> list[str]:
    """Gives the words from the program on, without assignments and known wrappers."""
    for _ in range(_MAX_WRAPPERS):
        while words and _ASSIGNMENT.match(words[0]):
            words = words[1:]
        if not words or program_name(words[0]) not in _MAY_WRAP:
            break
        inner = _wrapped_by(program_name(words[0]), words[1:])
        if inner is None:
            break
        words = inner
    return words


def _wrapped_by(name: str, rest: list[str]) -> list[str] | None:
    """Gives the command that a program runs, or None if these arguments make it no wrapper."""
    if name == "command" and rest[:1] in (["-v"], ["-V"]):
        return None
    if name.endswith("timeout"):
        return skip_options(rest, _WRAPPERS[name])[1:]  # Its first operand is the duration.
    if name in _WRAPPERS:
        return skip_options(rest, _WRAPPERS[name])
    if name == "python" and "-m" in leading_options(rest, "-W -X"):
        return rest[rest.index("-m") + 1 :]
    match skip_options(rest, "--directory --project -C --filter"):
        case [verb, *after] if f"{name} {verb}" in _WRAPPERS:
            return skip_options(after, _WRAPPERS[f"{name} {verb}"])
        case ["exec" | "x", *_] if name == "mise" and "--" in rest:
            return rest[rest.index("--") + 1 :]
    return None


def inline_script(words: list[str]) -> str | None:
    """Gives the script that `sh -c` or `eval` runs. None for any other command."""
    name = program_name(words[0])
    if name == "eval":
        return " ".join(words[1:])
    if name in SHELLS and (rest := skip_options(words[1:], "-o -O -eo -euo")):
        options = words[1 : -len(rest)]
        if any(re.fullmatch(r"-[a-z]*c[a-z]*", option) for option in options):
            return rest[0]
    return None


def script_of(words: Sequence[str]) -> list[str]:
    """Gives the file that a command runs as a program, with its arguments. Empty if none."""
    name, rest = program_name(words[0]), list(words[1:])
    if name in ("go", "deno", "bun") and rest[:1] == ["run"]:
        rest = rest[1:]
    elif name not in _INTERPRETERS:
        is_file = "/" in words[0] or name.endswith(".py")
        return list(words) if is_file else []
    script = skip_options(rest, "-W -X -I -r -o --import --require --loader")
    options = set(rest[: len(rest) - len(script)])
    if options & {"-", "-n", "--check"}:
        return []
    if name not in SHELLS and options & {"-c", "-e", "-p"}:
        return []
    if name in ("go", "deno", "bun") and script and "." not in script[0][1:]:
        return []
    return script


def inline_code(words: Sequence[str], heredoc: str) -> str:
    """Gives the program that an interpreter is given on the line itself."""
    if program_name(words[0]) not in _INTERPRETERS:
        return ""
    for option, value in pairwise(words):
        if option in ("-c", "-e", "--eval"):
            return value
    if script_of(words):
        return ""
    return heredoc


def without_prefix(program: str) -> str:
    """Takes the `g` off a GNU tool's name, such as `gfind`, and leaves any other as it is."""
    folder, name = posixpath.split(program)
    if name in _PREFIXED:
        return posixpath.join(folder, name[1:])
    return program
