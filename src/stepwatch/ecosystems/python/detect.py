"""A Python project's tests: pytest, Django's runner or unittest."""

import re
from itertools import islice
from pathlib import Path

from stepwatch.ecosystems.python import tox
from stepwatch.ecosystems.python.interpreter import own_environment, own_python, system_python
from stepwatch.ecosystems.reading import has, text_of
from stepwatch.ecosystems.roles import is_named_as_test
from stepwatch.ecosystems.searching import expand, search
from stepwatch.ecosystems.tasks import DetectedTask, Detection, Purpose, argument, is_installed

MANIFESTS = ["pyproject.toml", "setup.py", "setup.cfg", "requirements.txt", "Pipfile", "manage.py"]

_MAX_FILES = 300
_MAX_TEXT = 50_000
_PYTEST_FILES = ("pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml")
_SETTINGS = (*MANIFESTS, *_PYTEST_FILES, "tox.ini", "*requirements*.txt", "requirements/*.txt")
# Text, not TOML or INI, so that a broken file still counts and pytest reports it.
_CONFIGURED = re.compile(r"^[ \t]*+\[?[ \t]*(?:tool[.:]pytest\b|pytest\])", re.M)
_DEPENDED_ON = re.compile(r"""(?:^|["'=])[ \t]*pytest\b""", re.M | re.I)
_FOR_PYTEST = re.compile(
    r"^(?:(?:import|from) pytest\b|(?:async )?def test(?!_suite\b|_main\b)"
    r"|class Test\w*(?:\((?:object)?\))?:)",
    re.M,
)
_FOR_UNITTEST = re.compile(r"TestCase\b|^[ \t]+(?:async )?def test\w*\(\s*self", re.M)


def detect(folder: Path, root: Path) -> list[DetectedTask]:
    """Gives the commands that run a folder's tests."""
    files = {file for pattern in _SETTINGS for file in expand(folder, pattern)[:20]}
    settings = re.sub(r"#.*", "", "\n".join(text_of(file) for file in sorted(files)))
    made_by_tox = [one for one in tox.test_environments(folder) if one.parent.name == ".tox"]
    is_only_env = bool(made_by_tox) and own_environment(folder, root) == made_by_tox[0]
    if is_only_env and is_installed("tox") and tox.does_more_than_a_runner(folder):
        return [DetectedTask(Purpose.TESTS, "tox", f"tox -e {argument(Path(made_by_tox[0].name))}")]
    runs = _runs(folder, settings)
    if not runs:
        return []
    python = own_python(folder, root)
    if python is None:
        python = system_python()
        if _has_src_layout(folder) and "pythonpath" not in settings:
            # With no environment of its own, the package may well not be installed.
            python = f'PYTHONPATH="src${{PYTHONPATH:+:$PYTHONPATH}}" {python}'
    if is_only_env:
        python = tox.plain_variables(folder) + python
    return [
        DetectedTask(Purpose.TESTS, label, f"{python} {arguments}") for label, arguments in runs
    ]


def _runs(folder: Path, settings: str) -> list[tuple[str, str]]:
    """Gives a label and the interpreter's arguments for each run that the tests take."""
    pytest = [("python", "-m pytest -q")]
    if has(folder, *_PYTEST_FILES) or _CONFIGURED.search(settings):
        return pytest
    found = islice(search(folder, _may_be_loaded, (".py",), MANIFESTS), _MAX_FILES)
    texts = {file: text_of(folder / file, _MAX_TEXT) for file in found}
    functions = [file for file, text in texts.items() if _FOR_PYTEST.search(text)]
    classes = [file for file, text in texts.items() if _FOR_UNITTEST.search(text)]
    needs_pytest = bool(functions) or any(file.name == "conftest.py" for file in texts)
    if "django" in text_of(folder / "manage.py").lower() and not needs_pytest:
        return [("python", "manage.py test --noinput")]
    if needs_pytest or _DEPENDED_ON.search(settings):
        tests = {*functions, *classes}
        if not tests or any(map(_pytest_collects, tests)):
            return pytest
        named = [argument(file) for file in functions if file.stem in ("test", "tests")]
        if named:
            return [("python", f"-m pytest -q {' '.join(named)}")]
    return _unittest(folder, classes)


def _may_be_loaded(file: Path) -> bool:
    """Whether a runner may load a file by its name. unittest takes any `test*.py`."""
    if file.stem.startswith("test") or file.name == "conftest.py":
        return True
    return is_named_as_test(file.name) and "_test" in file.stem


def _pytest_collects(file: Path) -> bool:
    return file.stem.startswith("test_") or file.stem.endswith("_test")


def _unittest(folder: Path, files: list[Path]) -> list[tuple[str, str]]:
    """Gives a run for each folder with tests that is no package, which discovery would skip."""
    starts = set()
    for file in files:
        start = file.parent
        while start.parts and has(folder / start, "__init__.py"):
            start = start.parent
        suffix = "" if file.name.startswith("test") else file.name.rpartition("_")[2]
        starts.add((start, suffix))
    runs = []
    for start, suffix in sorted(starts):
        label, options = "python", ""
        if start.parts:
            options += f" -s {argument(start)}"
            if len(starts) > 1:
                label = str(start)
        if suffix:
            options += f" -p '*_{suffix}'"
        runs.append((label, f"-m unittest discover{options}"))
    return runs


def _has_src_layout(folder: Path) -> bool:
    modules = expand(folder, "src/*.py") or expand(folder, "src/*/*.py")
    return bool(modules) and not has(folder, "src/__init__.py")


DETECTION = Detection(
    detect,
    (*MANIFESTS, "pytest.ini"),
    r"\b(?:pytest|unittest|manage\.py test)\b",
    tox.named_tasks,
    is_set_up=lambda folder, root: bool(own_python(folder, root)) or is_installed("pytest"),
)
