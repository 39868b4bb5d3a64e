"""The recipes of a justfile that can run unattended and with no arguments."""

import re
from collections.abc import Iterator
from pathlib import Path

from stepwatch import system
from stepwatch.ecosystems.reading import text_of
from stepwatch.ecosystems.task_runners.names import JUSTFILES

_MAX_IMPORTS = 100
_LONG_STRING = re.compile(r"('''|\"\"\"|```).*?\1", re.S)
_STRING = re.compile(r"""'[^']*'|"(?:\\.|[^"\\])*"|`[^`]*`""")
_DEFAULT = re.compile(r"\s*+=\s*(?:\w*\(.*?\)+|\S+)")
_RECIPE = re.compile(r"@?([\w-]++)([^:#]*):(?!=)(.*)")
_ALIAS = re.compile(r"alias\s+([\w-]+)\s*:=\s*([\w-]+)")
_IMPORT = re.compile(r"""import\??\s+['"](.+?)['"]""")
_SYSTEMS = {"linux", "macos", "unix", "windows", "openbsd"}
_THIS_SYSTEM = {"unix", "macos" if system.IS_MACOS else "linux"}


def read_recipes(folder: Path) -> dict[str, str]:
    """Gives the text of each recipe, also under its aliases."""
    lines = [line for name in JUSTFILES for line in _lines(folder / name, set())]
    recipes = {name: "\n".join(body) for name, body in _recipes(lines).items()}
    for line in lines:
        alias = _ALIAS.match(line)
        if alias and alias[2] in recipes:
            recipes[alias[1]] = alias[2]
    return recipes


def _lines(file: Path, seen: set[Path]) -> Iterator[str]:
    """Yields the lines of a justfile, with those of its imports."""
    if file in seen or len(seen) > _MAX_IMPORTS:
        return
    seen.add(file)
    for line in _LONG_STRING.sub("''", text_of(file)).replace("\\\n", " ").split("\n"):
        imported = _IMPORT.match(line)
        if imported:
            yield from _lines(file.parent / imported[1], seen)
        else:
            yield line[:2_000]


def _recipes(lines: list[str]) -> dict[str, list[str]]:
    recipes: dict[str, list[str]] = {}
    attributes: set[str] = set()
    body: list[str] = []
    for line in lines:
        bare = _STRING.sub("''", line)
        if line.startswith((" ", "\t")):
            body.append(line)
        elif line.startswith("["):
            attributes.update(re.findall(r"\w+", bare))
        elif line and not line.startswith("#"):
            body = []
            recipe = _RECIPE.match(bare)
            if recipe and _can_run(recipe[2], attributes):
                body = recipes[recipe[1]] = [recipe[3]]
            attributes = set()
    return recipes


def _can_run(parameters: str, attributes: set[str]) -> bool:
    """Whether a recipe runs on this system with no argument and no question."""
    optional = all(
        word.startswith("*") or word.endswith("=") for word in _DEFAULT.sub("=", parameters).split()
    )
    elsewhere = attributes & _SYSTEMS and not attributes & _THIS_SYSTEM
    return optional and not elsewhere and "confirm" not in attributes
