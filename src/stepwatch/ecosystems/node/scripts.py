"""The scripts of package.json, run through the project's own package manager."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from stepwatch.ecosystems.reading import (
    has,
    read_json,
    strings,
    table,
    text_of,
)
from stepwatch.ecosystems.searching import expand
from stepwatch.ecosystems.tasks import DetectedTask, NamedTask, Purpose, argument, is_installed

_LOCKFILES = {
    "pnpm": ("pnpm-lock.yaml", "pnpm-workspace.yaml"),
    "yarn": ("yarn.lock",),
    "bun": ("bun.lock", "bun.lockb"),
    "npm": ("package-lock.json", "npm-shrinkwrap.json"),
}
_IN_EVERY_MEMBER = {
    "npm": "npm run {} --workspaces --if-present",
    "pnpm": "pnpm --recursive run {}",
    "yarn": "yarn workspaces foreach --all --topological run {}",
    "bun": "bun run --filter '*' {}",
}
_MAX_PATTERNS = 100
_MAX_MEMBERS = 500
_PLACEHOLDER = re.compile(r"\s*(?:echo\b[^&;|]*(?:(?:&&|;)\s*exit \d+\s*)?|exit 0|true)?")
_EVIDENT = re.compile(r"""["']?\b(build|test)["']?\s*:\s*["']((?:\\.|[^"\\\n])*)""")
_DECLARED = re.compile(r'"packageManager"\s*:\s*(?:\{\s*"name"\s*:\s*)?"(\w+)')
_YAML_PACKAGES = re.compile(r"^packages:(.*?)(?=^\w|\Z)", re.M | re.S)


def detect(folder: Path) -> list[DetectedTask]:
    """Gives the commands for the scripts `build` and `test`, the folder's own or its members'."""
    if not has(folder, "package.json"):
        return []
    scripts = _scripts(folder)
    manager = _manager(folder)
    members = _members(folder)
    tasks = []
    for purpose, name in ((Purpose.BUILD, "build"), (Purpose.TESTS, "test")):
        script = scripts.get(name, "")
        if _is_real(script):
            command = _run(manager, name)
        else:
            command = _run_in_members(folder, members, manager, name)
        if command:
            tasks.append(DetectedTask(purpose, "node", command, not is_installed(manager), script))
    return tasks


def named_tasks(folder: Path) -> Iterator[NamedTask]:
    scripts = _scripts(folder) if has(folder, "package.json") else {}
    manager = _manager(folder) if scripts else ""
    for name, script in scripts.items():
        if _is_real(script) and re.fullmatch(r"\w[\w:-]*", name):
            yield NamedTask(name, _run(manager, name), script)


def _scripts(folder: Path) -> dict[str, str]:
    manifest = read_json(folder / "package.json")
    if manifest is None:
        return dict(_EVIDENT.findall(text_of(folder / "package.json").partition("scripts")[2]))
    scripts = table(manifest, "scripts")
    return {name: script for name, script in scripts.items() if isinstance(script, str)}


def _is_real(script: str) -> bool:
    """Whether a script does more than npm's "no test specified" and its like."""
    return not _PLACEHOLDER.fullmatch(script)


def _run(manager: str, name: str) -> str:
    # `bun test` is bun's own test runner, not the script.
    return f"{manager} test" if name == "test" and manager != "bun" else f"{manager} run {name}"


def _manager(folder: Path) -> str:
    """Gives the package manager that the folder, or a workspace above it, is made for."""
    for place in (folder, *folder.parents):
        if has(place, "package.json", "pnpm-workspace.yaml"):
            named: list[str] = _DECLARED.findall(text_of(place / "package.json"))
            locked = [name for name, files in _LOCKFILES.items() if has(place, *files)]
            known = [name for name in named + locked if name in _LOCKFILES]
            if known:
                return known[0]
        if os.path.exists(place / ".git"):
            break
    return "npm"


def _members(folder: Path) -> dict[Path, dict[str, str]]:
    """Gives the scripts of each workspace member."""
    workspaces = table(read_json(folder / "package.json")).get("workspaces")
    patterns = strings(table(workspaces).get("packages", workspaces))
    yaml = re.sub(r"#.*", "", text_of(folder / "pnpm-workspace.yaml"))
    for section in _YAML_PACKAGES.findall(yaml):
        patterns += [word for word in re.findall(r"""[^\s,'"\[\]]+""", section) if word != "-"]
    members: set[Path] = set()
    for pattern in patterns[:_MAX_PATTERNS]:
        matched = {file.parent for file in expand(folder, f"{pattern.lstrip('!')}/package.json")}
        if pattern.startswith("!"):
            members -= matched
        else:
            members |= matched
    inside = sorted(path for path in members - {folder} if path.is_relative_to(folder))
    return {path.relative_to(folder): _scripts(path) for path in inside[:_MAX_MEMBERS]}


def _run_in_members(
    folder: Path, members: dict[Path, dict[str, str]], manager: str, name: str
) -> str:
    defined = {path: scripts[name] for path, scripts in members.items() if name in scripts}
    real = [path for path, script in defined.items() if _is_real(script)]
    if not real:
        return ""
    # The manager's own loop would fail on a placeholder, and Yarn 1's on a missing script too.
    classic = manager == "yarn" and not has(folder, ".yarnrc.yml")
    if len(real) == len(defined) and not classic:
        return _IN_EVERY_MEMBER[manager].format(name)
    return " && ".join(f"(cd {argument(path)} && {_run(manager, name)})" for path in real)
