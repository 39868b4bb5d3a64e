"""Which of a task runner's tasks are the build and the tests."""

import re
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

from stepwatch.ecosystems.file_names import ALL_NAMES, any_of
from stepwatch.ecosystems.task_runners import just, make, mise
from stepwatch.ecosystems.task_runners.names import JUSTFILES, MAKEFILES
from stepwatch.ecosystems.tasks import DetectedTask, NamedTask, Purpose, is_installed

MARKERS = (*MAKEFILES, *JUSTFILES, "mise.toml", ".mise.toml")
"""A subfolder with one of these files is a project of its own."""
_LINTER = re.compile(rf"\b{any_of(names.linters for names in ALL_NAMES)}\b")
_TESTER = re.compile(any_of(["test(?!s/)|spec", *(names.testers for names in ALL_NAMES)]))


def tasks(folder: Path) -> list[DetectedTask]:
    """Gives the build and the tests of each task runner that a folder has files for."""
    return [task for runner in _runners(folder) for task in _tasks(*runner)]


def named_tasks(folder: Path) -> Iterator[NamedTask]:
    for _, recipes, command in _runners(folder):
        for name in filter(re.compile(r"\w[\w:-]*").fullmatch, recipes):
            yield NamedTask(name, command(name), re.sub(r"(?m)^[@-]+", "", recipes[name]))


def _runners(folder: Path) -> list[tuple[str, Mapping[str, str], Callable[[str], str]]]:
    """Gives each runner's name, its recipes, and what gives the command for one of them."""
    rules = make.read_recipes(folder)
    return [
        ("make", rules, lambda target: make.command_for(target, folder, rules)),
        ("just", just.read_recipes(folder), lambda name: f"just {name}"),
        ("mise", mise.read_recipes(folder), lambda name: f"mise run {name}"),
    ]


def _tasks(
    runner: str, recipes: Mapping[str, str], command: Callable[[str], str]
) -> list[DetectedTask]:
    """Picks from `recipes`, which maps each task's name to its text and what it depends on."""
    is_missing = not is_installed(runner)
    found = []
    if "build" in recipes:
        found.append(DetectedTask(Purpose.BUILD, runner, command("build"), is_missing))
    for name in ("test", "tests", "check"):
        if name in recipes:
            # By GNU custom `check` runs the tests, but many projects give that name to linters.
            is_doubtful = name == "check" and _only_lints(name, recipes)
            found.append(
                DetectedTask(Purpose.TESTS, runner, command(name), is_missing or is_doubtful)
            )
            break
    return found


def _only_lints(name: str, recipes: Mapping[str, str]) -> bool:
    """Whether a task, with those that it names, runs a linter and no tests."""
    seen = {name}
    waiting = [name]
    while waiting:
        needed = recipes.keys() & re.findall(r"[\w:-]+", recipes[waiting.pop()])
        waiting += needed - seen
        seen |= needed
    text = "\n".join(recipes[task] for task in seen)
    return bool(_LINTER.search(text)) and not _TESTER.search(text)
