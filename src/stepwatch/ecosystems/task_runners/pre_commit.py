"""The linters and type checkers among a project's hooks for pre-commit."""

import re
from collections.abc import Iterator
from pathlib import Path

from stepwatch.ecosystems.reading import has, text_of
from stepwatch.ecosystems.tasks import NamedTask, is_installed

_HOOK_ID = re.compile(r"""^[ \t-]*\{?[ \t]*id:[ \t]*["']?([\w.-]+)""", re.MULTILINE)
_WITHOUT_PRE_COMMIT = {
    "ruff": "ruff check",
    "ruff-check": "ruff check",
    "ruff-format": "ruff format --check",
    "black": "black --check .",
    "isort": "isort --check .",
    "flake8": "flake8",
    "mypy": "mypy .",
    "pyright": "pyright",
}
"""By a hook's id, the command that does the same with the project's own copy of the tool."""
_NEEDS_ITS_SETTINGS = ("mypy",)


def hooks(root: Path) -> Iterator[NamedTask]:
    """Yields a task for each hook. A tool that the project has is run itself, which is quicker."""
    has_runner = _is_at_hand("pre-commit", root)
    for id in _HOOK_ID.findall(text_of(root / ".pre-commit-config.yaml")):
        own = _WITHOUT_PRE_COMMIT.get(id)
        command = f"pre-commit run {id} --all-files"
        if own and _is_at_hand(own.split()[0], root):
            command = command if has_runner and id in _NEEDS_ITS_SETTINGS else own
        yield NamedTask(id, command, own or id.replace("-", " "))


def _is_at_hand(program: str, root: Path) -> bool:
    return is_installed(program) or has(root, f".venv/bin/{program}", f"venv/bin/{program}")
