"""What a project's settings for tox declare, and the environments that tox and nox have made."""

import configparser
import re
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
    if not isinstance(value, list):
        return str(value)
    words = [_as_text(part) for part in value if not isinstance(part, dict)]
    return ("\n" if any(isinstance(part, list) for part in value) else " ").join(words)


def does_more_than_a_runner(folder: Path) -> bool:
    """Whether tox's tests need its variables, or start in a way of their own."""
    usual = settings(folder).get(DEFAULT, {})
    commands = usual.get("commands", "").strip().split("\n")
    variables = usual.get("setenv", "") + usual.get("set_env", "")
    needs_variables = bool(re.search(r"SETTINGS|PYTHONPATH|_URL", variables))
    return bool(usual) and (needs_variables or not any(map(_ONLY_A_RUNNER.fullmatch, commands)))


def named_tasks(folder: Path) -> Iterator[NamedTask]:
    for name, own in settings(folder).items():
        if re.fullmatch(r"[\w-]+", name):
            yield NamedTask(name, f"tox -e {name}", own.get("commands", ""))
