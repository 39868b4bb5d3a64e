"""Finds a project's build and tests by reading its files. Nothing of the project is run."""

import os
import re
from collections import Counter
from dataclasses import replace
from pathlib import Path

from stepwatch.ecosystems.detect import cargo, go, just, make, mise, node, python
from stepwatch.ecosystems.detect.files import has, is_own_folder, listing
from stepwatch.ecosystems.detect.tasks import Role, Task, argument
from stepwatch.model.contract import Check
from stepwatch.model.text import one_line

__all__ = ["detect_checks"]

_MOST_SUBPROJECTS = 20
_PROJECT_FILES = (
    *python.MANIFESTS,
    *make.NAMES,
    *just.NAMES,
    *("mise.toml", ".mise.toml", "pytest.ini", "package.json", "Cargo.toml", "go.mod"),
)
_RUNS_PYTHON_TESTS = re.compile(r"\b(?:pytest|unittest|manage\.py test)\b")


def detect_checks(root: Path) -> tuple[Check, ...]:
    """Commands for `sh -c` at the root of a copy of the project, builds first."""
    root = Path(os.path.realpath(root))
    tasks = _tasks(root, root)
    if not _of(Role.TESTS, _usable(tasks)):
        below = _subproject_tasks(root)
        if _of(Role.TESTS, below):
            tasks = _usable(tasks)
        tasks += [task for task in below if not _of(task.role, tasks)]
    return tuple(check for role in Role for check in _named(_of(role, tasks)))


def _tasks(folder: Path, root: Path) -> list[Task]:
    own = [*make.detect(folder), *just.detect(folder), *mise.detect(folder)]
    build, tests = (_of(role, _usable(own))[:1] for role in Role)
    if tests:
        return build + tests
    usual = _language_tasks(folder, root)
    build, tests = build or _of(Role.BUILD, usual), _of(Role.TESTS, usual)
    if tests:
        return build + tests
    # With nothing else to go by, a check that cannot start says more than no check.
    return (build or _of(Role.BUILD, own)[:1]) + _of(Role.TESTS, own)[:1]


def _language_tasks(folder: Path, root: Path) -> list[Task]:
    """Each language's tasks, but for those that a script of package.json already runs."""
    for_node = node.detect(folder)
    script = " ".join(task.script for task in _of(Role.TESTS, _usable(for_node)))
    return [
        *([] if _RUNS_PYTHON_TESTS.search(script) else python.detect(folder, root)),
        *for_node,
        *([] if "cargo test" in script else cargo.detect(folder)),
        *([] if re.search(r"\bgo test", script) else go.detect(folder)),
    ]


def _subproject_tasks(root: Path) -> list[Task]:
    folders = [Path(entry) for entry in listing(root) if is_own_folder(entry)]
    projects = [folder for folder in folders if has(folder, *_PROJECT_FILES)]
    tasks = []
    for folder in projects[:_MOST_SUBPROJECTS]:
        found = _tasks(folder, root)
        for task in found:
            label = f"{folder.name} {task.label}" if _of(task.role, found)[1:] else folder.name
            command = f"cd {argument(Path(folder.name))} && {task.command}"
            tasks.append(replace(task, label=label, command=command))
    return tasks


def _of(role: Role, tasks: list[Task]) -> list[Task]:
    return [task for task in tasks if task.role is role]


def _usable(tasks: list[Task]) -> list[Task]:
    return [task for task in tasks if not task.last_resort]


def _named(tasks: list[Task]) -> list[Check]:
    """Tasks of one role: the role alone names a single one."""
    checks, seen = [], Counter[str]()
    for task in tasks:
        label = one_line(task.label, 24)
        seen[label] += 1
        label += f" {seen[label]}" if seen[label] > 1 else ""
        name = f"{task.role} ({label})" if len(tasks) > 1 else str(task.role)
        checks.append(Check(name, task.command))
    return checks
