"""The programs that a shell command line runs. Nothing is expanded or executed."""

import re
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import TYPE_CHECKING

from stepwatch.model.text import clip

if TYPE_CHECKING:
    from tree_sitter import Language, Node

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
_PYTHON = re.compile(r"(?:python|pypy)[\d.]*|py")
_DEEPEST = 8


def simple_commands(command: str) -> list[list[str]] | None:
    """Each command's words, unquoted, in source order; None if the line does not parse.

    Leading assignments and redirections are left out. Commands in substitutions are included;
    the text of a heredoc is not.
    """
    root = parsed(command)
    if root is None:
        return None
    commands, stack = [], [root]
    while stack:
        node = stack.pop()
        if node.type == "command" and (name := node.child_by_field_name("name")):
            commands.append([word_of(word) for word in (name, *arguments_of(node))])
        stack.extend(reversed(node.named_children))
    return commands


def programs(command: str, depth: int = 0) -> Iterator[list[str]]:
    """The simple commands, seen through wrappers such as `timeout`, `uv run` and `bash -c`."""
    for words in simple_commands(command) or ():
        words = unwrapped(words)
        script = inline_script(words) if words else None
        if script is not None and depth < _DEEPEST:
            yield from programs(script, depth + 1)
        elif words:
            yield words


@lru_cache(maxsize=1024)
def program_name(word: str) -> str:
    name = word.rpartition("/")[2]
    return "python" if _PYTHON.fullmatch(name) else name.partition("@")[0]


def skip_options(words: list[str], valued: str = "") -> list[str]:
    """From the first operand on. `valued` lists the options that take the next word."""
    with_value, n = _options(valued), 0
    while n < len(words) and words[n].startswith(("-", "+")):
        n += 2 if words[n] in with_value else 1
    return words[n:]


def operands(words: list[str], valued: str = "") -> list[str]:
    with_value = _options(valued)
    return [
        word
        for before, word in zip(["", *words], words, strict=False)
        if not word.startswith(("-", "+")) and before not in with_value
    ]


@lru_cache(maxsize=256)
def _options(names: str) -> frozenset[str]:
    return frozenset(names.split())


def unwrapped(words: list[str]) -> list[str]:
    for _ in range(_DEEPEST):
        while words and _ASSIGNMENT.match(words[0]):
            words = words[1:]
        if not words:
            break
        name, rest = program_name(words[0]), words[1:]
        if name not in _MAY_WRAP:
            break
        after = skip_options(rest, "--directory --project -C --filter")
        if name == "command" and rest[:1] in (["-v"], ["-V"]):
            break
        if name in _WRAPPERS:
            words = skip_options(rest, _WRAPPERS[name])[name.endswith("timeout") :]
        elif after and f"{name} {after[0]}" in _WRAPPERS:
            words = skip_options(after[1:], _WRAPPERS[f"{name} {after[0]}"])
        elif name == "mise" and after[:1] in (["exec"], ["x"]) and "--" in rest:
            words = rest[rest.index("--") + 1 :]
        elif name == "python" and "-m" in rest[: len(rest) - len(skip_options(rest, "-W -X"))]:
            words = rest[rest.index("-m") + 1 :]
        else:
            break
    return words


def inline_script(words: list[str]) -> str | None:
    name = program_name(words[0])
    if name == "eval":
        return " ".join(words[1:])
    if name in SHELLS and (rest := skip_options(words[1:], "-o -O -eo -euo")):
        options = words[1 : -len(rest)]
        if any(re.fullmatch(r"-[a-z]*c[a-z]*", option) for option in options):
            return rest[0]
    return None


def parsed(script: str) -> "Node | None":
    import tree_sitter

    root = tree_sitter.Parser(_bash()).parse(clip(script, len(script)).encode() + b"\n").root_node
    return None if root.has_error else root


@cache
def _bash() -> "Language":
    import tree_sitter_bash
    from tree_sitter import Language

    return Language(tree_sitter_bash.language())


def arguments_of(command: "Node") -> list["Node"]:
    """The grammar takes the words that follow a redirection for more of its targets."""
    arguments = command.children_by_field_name("argument")
    if (parent := command.parent) and parent.type == "redirected_statement":
        for redirect in parent.children_by_field_name("redirect"):
            arguments += redirect.children_by_field_name("destination")[1:]
    return arguments


def word_of(node: "Node") -> str:
    kind = node.type
    if kind in ("command_name", "concatenation"):
        return "".join(map(word_of, node.children))
    text = (node.text or b"").decode(errors="replace")
    match kind:
        case "word":
            return re.sub(r"\\(.)", r"\1", text) if "\\" in text else text
        case "raw_string":
            return text[1:-1]
        case "ansi_c_string":
            return text[2:-1]
        case "string":
            return unquoted(text)
    return text


def unquoted(text: str) -> str:
    """What stands between double quotes."""
    return re.sub(r'\\(?:\n|(["$`\\]))', r"\1", text[1:-1]) if "\\" in text else text[1:-1]
