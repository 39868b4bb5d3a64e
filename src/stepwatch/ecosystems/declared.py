"""Finds the lint and type checks that a project declares. Nothing of the project is run."""

import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from stepwatch.ecosystems.file_names import ALL_NAMES, any_of
from stepwatch.ecosystems.reading import text_of
from stepwatch.ecosystems.searching import expand
from stepwatch.ecosystems.task_runners import detect as task_runners
from stepwatch.ecosystems.task_runners import pre_commit, workflows
from stepwatch.ecosystems.tasks import NamedTask
from stepwatch.model.contract import Check, free_name
from stepwatch.model.text import one_line
from stepwatch.shell import CheckKind, check_kind

_STATIC = CheckKind.LINT, CheckKind.TYPES, CheckKind.FORMAT
_TOOL = re.compile(
    rf"(?<![\w.-])(?:ruff format|{any_of(names.linters for names in ALL_NAMES)})(?![\w.=-])"
)
_REWRITES = re.compile(r"--(?:fix|write)\b")
_MAX_OFFERED = 12
_MAX_WORKFLOWS = 20


def declared_checks(root: Path, chosen: Iterable[Check] = ()) -> tuple[Check, ...]:
    """Gives a check for each tool that the project declares, unless a chosen check runs it.

    The project's own tasks go first, then its CI workflows, and then its hooks for pre-commit.
    """
    tasks = list(_named_tasks(root))
    hooks = list(pre_commit.hooks(root))
    scripts = {"pre-commit": "\n".join(hook.script for hook in hooks)}
    for task in tasks:
        scripts[task.name] = f"{scripts.get(task.name, '')}\n{task.script}"
    covered = {tool for check in chosen for tool in _tools(_expanded(check.run, scripts))}
    covered.update(word for check in chosen for word in _tasks_named(check.run, scripts))
    offered: tuple[Check, ...] = ()
    known_hooks = [hook for hook in hooks if _tools(hook.script)]
    candidates = [*filter(_is_static, tasks), *_in_workflows(root), *known_hooks]
    for task in candidates:
        tools = _tools(_expanded(task.script, scripts)) or _tasks_named(task.command, scripts)
        if tools and not covered.issuperset(tools) and len(offered) < _MAX_OFFERED:
            covered.update(tools)
            name = free_name(one_line(task.name or min(tools), 40), offered)
            offered += (Check(name, task.command),)
    return offered


def _named_tasks(root: Path) -> Iterator[NamedTask]:
    from stepwatch.ecosystems.registry import ECOSYSTEMS  # It loads every language.

    yield from task_runners.named_tasks(root)
    for ecosystem in ECOSYSTEMS:
        if ecosystem.detection:
            yield from ecosystem.detection.named_tasks(root)


def _is_static(task: NamedTask) -> bool:
    """Whether a task only checks code, by its name or else by what it runs."""
    by_script = check_kind(task.script)
    by_name = check_kind(f"make {task.name}")
    if by_script == CheckKind.TESTS or "fix" in task.name or "watch" in task.name:
        return False
    is_hook = task.name.startswith(("pre", "post")) and "commit" not in task.name
    rewrites = bool(_REWRITES.search(task.script))
    return not is_hook and (by_name in _STATIC or (by_script in _STATIC and not rewrites))


def _in_workflows(root: Path) -> Iterator[NamedTask]:
    files = [file for pattern in workflows.PATTERNS for file in expand(root, pattern)]
    for file in files[:_MAX_WORKFLOWS]:
        text = text_of(file)
        for command in workflows.read_workflow(text) if _TOOL.search(text) else ():
            is_plain = command.can_fail and not command.folder and "$" not in command.line
            if is_plain and check_kind(command.line) in _STATIC:
                yield NamedTask("", command.line, command.line)


def _tasks_named(text: str, scripts: Mapping[str, str]) -> set[str]:
    """Gives the tasks that a text names, with those that they name, and those run around them."""
    found: set[str] = set()
    waiting = [text]
    while waiting:
        words = set(re.findall(r"[\w:-]+", waiting.pop()))
        words |= {f"{when}{word}" for word in words for when in ("pre", "post")}
        new = (words & scripts.keys()) - found
        found |= new
        waiting += [_TOOL.sub("", scripts[name].replace(" check", " ")) for name in new]
    return found


def _expanded(text: str, scripts: Mapping[str, str]) -> str:
    names = _tasks_named(re.sub(r"(ruff|biome|ty) (check|lint|format)\b", "", text), scripts)
    return "\n".join([text, *(scripts[name] for name in names)])


def _tools(text: str) -> set[str]:
    return set(_TOOL.findall(text))
