"""A Python project's tests: pytest, Django's runner or unittest."""

import re
from itertools import islice
from pathlib import Path

from stepwatch.ecosystems.detect.files import expand, has, read_text, search
from stepwatch.ecosystems.detect.interpreter import own_python, system_python
from stepwatch.ecosystems.detect.tasks import Role, Task, argument

MANIFESTS = ["pyproject.toml", "setup.py", "setup.cfg", "requirements.txt", "Pipfile", "manage.py"]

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


def detect(folder: Path, root: Path) -> list[Task]:
    files = {file for pattern in _SETTINGS for file in expand(folder, pattern)[:20]}
    settings = re.sub(r"#.*", "", "\n".join(read_text(file) for file in sorted(files)))
    runs = _runs(folder, settings)
    if not runs:
        return []
    python = own_python(folder, root)
    if python is None:
        python = system_python()
        if _has_src_layout(folder) and "pythonpath" not in settings:
            # With no environment of its own, the package may well not be installed.
            python = f'PYTHONPATH="src${{PYTHONPATH:+:$PYTHONPATH}}" {python}'
    return [Task(Role.TESTS, label, f"{python} {arguments}") for label, arguments in runs]


def _runs(folder: Path, settings: str) -> list[tuple[str, str]]:
    """A label and the interpreter's arguments for each run that it takes to cover the tests."""
    pytest = [("python", "-m pytest -q")]
    if has(folder, *_PYTEST_FILES) or _CONFIGURED.search(settings):
        return pytest
    found = islice(search(folder, _is_test, (".py",), MANIFESTS), 300)
    texts = {file: read_text(folder / file, 50_000) for file in found}
    conftest = any(file.name == "conftest.py" for file in texts)
    functions = [file for file, text in texts.items() if _FOR_PYTEST.search(text)]
    classes = [file for file, text in texts.items() if _FOR_UNITTEST.search(text)]
    if "django" in read_text(folder / "manage.py").lower() and not (conftest or functions):
        return [("python", "manage.py test --noinput")]
    tests = sorted({*functions, *classes})
    if conftest or _DEPENDED_ON.search(settings) or functions:
        if not tests or any(map(_pytest_collects, tests)):
            return pytest
        if named := [file for file in functions if file.stem in ("test", "tests")]:
            return [("python", f"-m pytest -q {' '.join(map(argument, named))}")]
    return _unittest(folder, classes)


def _is_test(file: Path) -> bool:
    return file.stem.startswith("test") or file.stem.endswith(("_test", "_tests", "conftest"))


def _pytest_collects(file: Path) -> bool:
    return file.stem.startswith("test_") or file.stem.endswith("_test")


def _unittest(folder: Path, files: list[Path]) -> list[tuple[str, str]]:
    """Discovery enters only packages, so each other folder with tests needs a run of its own."""
    starts = set()
    for file in files:
        start = file.parent
        while start.parts and has(folder / start, "__init__.py"):
            start = start.parent
        suffix = "" if file.name.startswith("test") else file.name.rpartition("_")[2]
        starts.add((start, suffix))
    runs = []
    for start, suffix in sorted(starts):
        options = f" -s {argument(start)}" if start.parts else ""
        options += f" -p '*_{suffix}'" if suffix else ""
        label = str(start) if start.parts and len(starts) > 1 else "python"
        runs.append((label, f"-m unittest discover{options}"))
    return runs


def _has_src_layout(folder: Path) -> bool:
    modules = expand(folder, "src/*.py") or expand(folder, "src/*/*.py")
    return bool(modules) and not has(folder, "src/__init__.py")
