"""What a project's settings for tox declare, and the environments that tox and nox have made."""

import configparser
import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from stepwatch.ecosystems.python.environments import site_folders
from stepwatch.ecosystems.reading import read_toml, table, text_of
from stepwatch.ecosystems.searching import listing
from stepwatch.ecosystems.tasks import NamedTask

DEFAULT = ""
"""It stands for the settings that all of tox's environments start from."""
_FOR_TESTS = re.compile(r"py[\d.]*(?:-|$)|tests?\b|unit|\d\.\d+")
_ONLY_A_RUNNER = re.compile(
    r"(?:\S*python\S* -m |coverage run -m )?(?:pytest|py\.test|unittest)\b.*"
)


def test_environments(folder: Path) -> list[Path]:
    """Gives the environments that were made to run tests in, the last one made first."""
    found = [Path(entry) for name in (".tox", ".nox") for entry in listing(folder / name)]
    usable = [one for one in found if _FOR_TESTS.match(one.name) and site_folders(one)]
    return sorted(usable, key=lambda one: (one / "bin").stat().st_mtime, reverse=True)


def settings(folder: Path) -> dict[str, dict[str, str]]:
    """Gives each environment's settings as text, by its name."""
    parser = configparser.RawConfigParser(strict=False)
    with suppress(configparser.Error):
        parser.read_string(text_of(folder / "tox.ini"))
    found = {
        title.partition(":")[2]: dict(parser[title])
        for title in parser
        if title.partition(":")[0] == "testenv"
    }
    in_manifest = table(read_toml(folder / "pyproject.toml"), "tool", "tox")
    for top in (table(read_toml(folder / "tox.toml")), in_manifest):
        for name, own in {DEFAULT: top.get("env_run_base"), **table(top, "env")}.items():
            if table(own):
                found.setdefault(name, {key: _as_text(value) for key, value in table(own).items()})
    return found


def _as_text(value: object) -> str:
    if isinstance(value, dict):
        return "\n".join(f"{name} = {text}" for name, text in value.items())
    if not isinstance(value, list):
        return str(value)
    words = [_as_text(part) for part in value if not isinstance(part, dict)]
    return ("\n" if any(isinstance(part, list) for part in value) else " ").join(words)


def does_more_than_a_runner(folder: Path) -> bool:
    """Whether tox's tests need variables that only it can fill in, or start in their own way."""
    usual = settings(folder).get(DEFAULT, {})
    commands = usual.get("commands", "").strip().split("\n")
    needs_its_paths = any("{" in value for value in _variables(usual).values())
    return bool(usual) and (needs_its_paths or not any(map(_ONLY_A_RUNNER.fullmatch, commands)))


def plain_variables(folder: Path) -> str:
    """Gives the variables that tox sets to a fixed text, as they stand before a command."""
    found = _variables(settings(folder).get(DEFAULT, {})).items()
    return "".join(f"{name}={shlex.quote(value)} " for name, value in found if "{" not in value)


def _variables(own: dict[str, str]) -> dict[str, str]:
    text = own.get("setenv") or own.get("set_env", "")
    found = re.findall(r"(?m)^(\w+) *= *(.*)", text)
    return {name: value for name, value in found if not name.startswith(("COVERAGE", "PIP"))}


def named_tasks(folder: Path) -> Iterator[NamedTask]:
    for name, own in settings(folder).items():
        if re.fullmatch(r"[\w-]+", name):
            yield NamedTask(name, f"tox -e {name}", own.get("commands", ""))
