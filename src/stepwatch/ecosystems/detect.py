"""Finds a project's build and tests by reading its files. Nothing of the project is run."""

import os
import re
from collections import Counter
from dataclasses import replace
from pathlib import Path

from stepwatch.ecosystems.reading import has
from stepwatch.ecosystems.roles import FileRole, role_by_name
from stepwatch.ecosystems.searching import is_own_folder, listing
from stepwatch.ecosystems.task_runners import detect as task_runners
from stepwatch.ecosystems.tasks import DetectedTask, Detection, Purpose, argument
from stepwatch.model.contract import Check
from stepwatch.model.text import one_line

_MAX_SUBPROJECTS = 20
_MAX_LABEL = 24
_FOLDERS_OF_PROJECTS = frozenset({"apps", "libs", "modules", "packages", "projects", "services"})


def detect_checks(root: Path) -> tuple[Check, ...]:
    """Gives commands for `sh -c` at the root of a copy of the project, builds first."""
    root = Path(os.path.realpath(root))
    tasks = _tasks(root, root)
    if not _of(Purpose.TESTS, _usable(tasks)):
        below = _subproject_tasks(root)
        if _of(Purpose.TESTS, below):
            tasks = _usable(tasks)
        tasks += [task for task in below if not _of(task.purpose, tasks)]
    elif not _of(Purpose.TESTS, _usable(task_runners.tasks(root))):
        tasks += _tasks_beyond_reach(root, tasks)
    return tuple(check for purpose in Purpose for check in _named(_of(purpose, tasks)))


def _languages() -> list[Detection]:
    # Loading them all is slow, and most commands that import this module detect nothing.
    from stepwatch.ecosystems.registry import ECOSYSTEMS

    return [each.detection for each in ECOSYSTEMS if each.detection]


def _tasks(folder: Path, root: Path) -> list[DetectedTask]:
    """Gives the tasks of one folder. Its task runner's go before its languages' usual ones."""
    own = task_runners.tasks(folder)
    build = _of(Purpose.BUILD, _usable(own))[:1]
    tests = _of(Purpose.TESTS, _usable(own))[:1]
    if tests:
        return build + tests
    usual = _language_tasks(folder, root)
    if not build:
        build = _of(Purpose.BUILD, usual)
    tests = _of(Purpose.TESTS, usual)
    if tests:
        return build + tests
    # With nothing else to go by, a check that cannot start says more than no check.
    if not build:
        build = _of(Purpose.BUILD, own)[:1]
    return build + _of(Purpose.TESTS, own)[:1]


def _language_tasks(folder: Path, root: Path) -> list[DetectedTask]:
    """Gives each language's tasks, unless a script of another already runs its tests."""
    found = [language.tasks(folder, root) for language in _languages()]
    scripts = " ".join(task.script for own in found for task in _of(Purpose.TESTS, _usable(own)))
    tasks = []
    for language, own in zip(_languages(), found, strict=True):
        if not (language.test_command and re.search(language.test_command, scripts)):
            tasks += own
    return tasks


def _subprojects(root: Path) -> list[Path]:
    """Gives the folders that are projects: one level down, or two in a folder like `packages`."""
    markers = [*task_runners.MARKERS, *(name for each in _languages() for name in each.markers)]
    found = []
    for folder in _own_folders(root):
        if has(folder, *markers):
            found.append(folder)
        elif folder.name in _FOLDERS_OF_PROJECTS:
            found += [inner for inner in _own_folders(folder) if has(inner, *markers)]
    return found[:_MAX_SUBPROJECTS]


def _own_folders(folder: Path) -> list[Path]:
    return [Path(entry) for entry in listing(folder) if is_own_folder(entry)]


def _subproject_tasks(root: Path) -> list[DetectedTask]:
    folders = _subprojects(root)
    return [task for folder in folders for task in _from_root(_tasks(folder, root), folder, root)]


def _tasks_beyond_reach(root: Path, own: list[DetectedTask]) -> list[DetectedTask]:
    """Gives the tasks of subprojects that are set up, and whose tests the root's leave out."""
    commands = " ".join(f"{task.command} {task.script}" for task in _of(Purpose.TESTS, own))
    named = re.findall(r"[\w-]+", commands)
    folders = [one for one in _subprojects(root) if one.name not in named]
    folders = [one for one in folders if role_by_name(f"{one.name}/a") == FileRole.SOURCE]
    tasks = []
    for language in _languages() if folders else ():
        is_at_root = bool(_of(Purpose.TESTS, _usable(language.tasks(root, root))))
        if is_at_root and not language.stops_at_subprojects:
            continue
        for folder in folders:
            if has(folder, *language.markers) and language.is_set_up(folder, root):
                found = _usable(language.tasks(folder, root))
                tasks += _from_root(found, folder, root) if _of(Purpose.TESTS, found) else []
    return tasks


def _from_root(tasks: list[DetectedTask], folder: Path, root: Path) -> list[DetectedTask]:
    """Gives a subproject's tasks as they are run from the root, each labelled with its folder."""
    change_folder = f"cd {argument(folder.relative_to(root))}"
    return [
        replace(
            task,
            label=folder.name + (f" {task.label}" if len(_of(task.purpose, tasks)) > 1 else ""),
            command=f"{change_folder} && {task.command}",
        )
        for task in tasks
    ]


def _of(purpose: Purpose, tasks: list[DetectedTask]) -> list[DetectedTask]:
    return [task for task in tasks if task.purpose is purpose]


def _usable(tasks: list[DetectedTask]) -> list[DetectedTask]:
    return [task for task in tasks if not task.is_last_resort]


def _named(tasks: list[DetectedTask]) -> list[Check]:
    """Makes checks of tasks that have one purpose. The purpose alone names a single one."""
    if len(tasks) == 1:
        return [Check(str(tasks[0].purpose), tasks[0].command)]
    checks = []
    seen = Counter[str]()
    for task in tasks:
        label = one_line(task.label, _MAX_LABEL)
        seen[label] += 1
        if seen[label] > 1:
            label += f" {seen[label]}"
        checks.append(Check(f"{task.purpose} ({label})", task.command))
    return checks
