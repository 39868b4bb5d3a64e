"""The lint and type checks that a project declares, and its own environment behind tox and nox."""

import json

import pytest

from stepwatch.ecosystems.declared import declared_checks
from stepwatch.ecosystems.detect import detect_checks
from stepwatch.model.contract import Check
from tests.ecosystems.probed import write


def scripts(**named):
    return {"package.json": json.dumps({"scripts": named})}


def workflow(*lines):
    steps = "".join(f"      - run: {line}\n" for line in lines)
    return {".github/workflows/ci.yml": f"on: push\njobs:\n  a:\n    steps:\n{steps}"}


HOOKS = {".pre-commit-config.yaml": "repos:\n- hooks:\n  - id: ruff\n  - id: mypy\n  - id: typos\n"}
PROJECTS = {
    "scripts": (
        scripts(test="jest", lint="node lint.js", types="tsc --noEmit", fix="eslint --fix ."),
        ["npm run lint", "npm run types"],
    ),
    "what the tests run already": (scripts(test="npm run lint && jest", lint="eslint ."), []),
    "what runs before them": (scripts(test="jest", pretest="eslint .", lint="eslint ."), []),
    "a script of scripts": (
        scripts(check="npm run lint && tsc", lint="eslint .", test="jest"),
        ["npm run check"],
    ),
    "tasks": (
        {"Makefile": "test:\n\tpytest\ncheck:\n\t@ruff check\nformat:\n\tblack .\n"},
        ["make check"],
    ),
    "tox": ({"tox.ini": "[testenv:typing]\ncommands = mypy\n[testenv:docs]\n"}, ["tox -e typing"]),
    "a workflow": (
        workflow("pip install flake8", "flake8 src", "mypy ${{ a }}", "pyright || true", "pytest"),
        ["flake8 src"],
    ),
    "hooks": (
        HOOKS | {".venv/bin/ruff": ""},
        ["ruff check", "pre-commit run mypy --all-files"],
    ),
    "one tool in two places": (
        {"Makefile": "lint:\n\truff check\n\tmypy\n"} | HOOKS | workflow("mypy src"),
        ["make lint"],
    ),
    "damaged files": ({"package.json": "{", "tox.ini": "[", **workflow("[")}, []),
}


@pytest.mark.parametrize(("files", "commands"), PROJECTS.values(), ids=PROJECTS)
def test_what_is_offered(tmp_path, monkeypatch, files, commands):
    monkeypatch.setenv("PATH", "")
    write(tmp_path, files)
    offered = declared_checks(tmp_path, [Check("tests", "npm test")])
    assert [check.run for check in offered] == commands


@pytest.mark.parametrize(
    ("environment", "commands", "expected"),
    [
        (".tox/py", "pytest {posargs}", ".tox/py/bin/python -m pytest -q"),
        (".nox/tests-3-12", "pytest", ".nox/tests-3-12/bin/python -m pytest -q"),
        (".tox/py", "pytest\nsetenv = A = 1", "A=1 .tox/py/bin/python -m pytest -q"),
        (".tox/py", "pytest\nsetenv = A = {toxinidir}", "tox -e py"),
        (".tox/py", "./runtests.py", "tox -e py"),
    ],
)
def test_an_environment_of_tox_or_nox_runs_the_tests(
    tmp_path, monkeypatch, environment, commands, expected
):
    inside = ("bin/python", "bin/tox", "pyvenv.cfg", "lib/python3.12/site-packages/a.py")
    files = {f"{folder}/{name}": "" for folder in (environment, ".tox/docs") for name in inside}
    write(
        tmp_path,
        files
        | {"tox.ini": f"[testenv]\ncommands = {commands}\n", "test_a.py": "def test_a(): pass"},
    )
    (tmp_path / environment / "bin/tox").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path / environment / "bin"))
    assert [check.run for check in detect_checks(tmp_path)] == [expected]
