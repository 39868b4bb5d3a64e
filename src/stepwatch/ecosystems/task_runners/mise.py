"""mise's tasks, from its config files and its folders of scripts."""

import os
import re
from pathlib import Path

from stepwatch.ecosystems.reading import (
    read_toml,
    strings,
    table,
    text_of,
)
from stepwatch.ecosystems.searching import expand, listing

# mise.local.toml is left out: it is kept out of git, so a clean copy lacks it.
_CONFIGS = (
    "mise.toml",
    ".mise.toml",
    "mise/config.toml",
    ".mise/config.toml",
    ".config/mise.toml",
    ".config/mise/config.toml",
    ".config/mise/conf.d/*.toml",
)
_TASK_FOLDERS = ["mise-tasks", ".mise-tasks", "mise/tasks", ".mise/tasks", ".config/mise/tasks"]
_MAX_INCLUDES = 100
_HEADER = re.compile(r"""^[ \t]*\[tasks\.["']?([\w-]+)["']?(?:\]|[ \t]*$)""", re.M)
_TASKS_TABLE = re.compile(r"^\[tasks\](.*?)(?=^\[|\Z)", re.M | re.S)
_KEY = re.compile(r"""^[ \t]*["']?([\w-]+)["']?[ \t]*[=.]""", re.M)


def read_recipes(folder: Path) -> dict[str, str]:
    """Gives the text of each task."""
    recipes: dict[str, str] = {}
    includes: list[str] = []
    for file in (file for pattern in _CONFIGS for file in expand(folder, pattern)):
        config = read_toml(file)
        if config is None:
            recipes |= _evident(text_of(file))
        else:
            recipes |= _listed(table(config, "tasks"))
        includes += strings(table(config, "task_config").get("includes"))
    for include in includes[:_MAX_INCLUDES] or _TASK_FOLDERS:
        path = folder / include
        if path.suffix == ".toml":
            recipes |= _listed(table(read_toml(path)))
        else:
            recipes |= _scripts(path)
    return recipes


def _listed(tasks: dict[str, object]) -> dict[str, str]:
    recipes = {}
    for name, task in tasks.items():
        fields = table(task)
        parts = (task, fields.get("run"), fields.get("depends"))
        recipes[name] = "\n".join(text for part in parts for text in strings(part))
        recipes |= dict.fromkeys(strings(fields.get("alias")), recipes[name])
    return recipes


def _evident(broken: str) -> dict[str, str]:
    """Gives the tasks that a file evidently has, though it does not parse."""
    keys = [key for section in _TASKS_TABLE.findall(broken) for key in _KEY.findall(section)]
    return dict.fromkeys(_HEADER.findall(broken) + keys, "")


def _scripts(folder: Path) -> dict[str, str]:
    recipes = {}
    for entry in listing(folder):
        script = Path(entry, "_default") if os.path.isdir(entry) else Path(entry)
        if os.access(script, os.X_OK):
            recipes[Path(entry).stem] = text_of(script, 10_000)
    return recipes
