"""What a detector finds, and which of a task runner's tasks are the build and the tests."""

import re
import shlex
import shutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

_LINTER = re.compile(
    r"\b(?:ruff|flake8|pylint|mypy|pyright|black|isort|pre-commit|eslint|prettier|biome|tsc"
    r"|clippy|cargo (?:check|fmt)|go vet|gofmt|golangci-lint|shellcheck)\b"
)
_TESTER = re.compile(r"test(?!s/)|jest|mocha|spec|\b[tn]ox\b")


class Role(StrEnum):
    BUILD = "build"
    TESTS = "tests"


@dataclass(frozen=True)
class Task:
    role: Role
    label: str
    """Tells it from other tasks of the same role."""
    command: str
    last_resort: bool = False
    """Its runner is not installed, or it seems to run no tests."""
    script: str = ""
    """What the command runs in turn, where that is known."""


def runner_tasks(
    runner: str, recipes: Mapping[str, str], command: Callable[[str], str]
) -> list[Task]:
    """`recipes` maps each task's name to its text, with the tasks that it depends on."""
    missing = not installed(runner)
    tasks = [Task(Role.BUILD, runner, command("build"), missing)] if "build" in recipes else []
    if name := next((name for name in ("test", "tests", "check") if name in recipes), None):
        doubtful = name == "check" and _only_lints(name, recipes)
        tasks.append(Task(Role.TESTS, runner, command(name), missing or doubtful))
    return tasks


def _only_lints(name: str, recipes: Mapping[str, str]) -> bool:
    """By GNU custom `check` runs the tests, but many projects give that name to their linters."""
    seen, waiting = {name}, [name]
    while waiting:
        needed = {
            word for word in re.findall(r"[\w:-]+", recipes[waiting.pop()]) if word in recipes
        }
        waiting += needed - seen
        seen |= needed
    text = "\n".join(recipes[task] for task in seen)
    return bool(_LINTER.search(text)) and not _TESTER.search(text)


def installed(program: str) -> bool:
    return shutil.which(program) is not None


def argument(path: Path) -> str:
    """A path as one shell word that no program takes for an option."""
    text = str(path)
    return shlex.quote(f"./{text}" if text.startswith("-") else text)
