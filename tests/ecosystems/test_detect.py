"""Small projects of each kind, and the checks that are found in them."""

import base64
import hashlib
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from stepwatch.ecosystems import searching
from stepwatch.ecosystems.detect import detect_checks

PYTEST = "python -m pytest -q"
FUNCTION = "from app import VALUE\n\ndef test_value():\n    assert VALUE == 1\n"
CASE = """\
import unittest
from app import VALUE

class Value(unittest.TestCase):
    def test_value(self):
        self.assertEqual(VALUE, 1)
"""
NODE_TEST = """\
require("node:test")("value", () => require("assert").equal(require("../app.js"), 1));
"""
PLACEHOLDER = 'echo "Error: no test specified" && exit 1'
PYTHON_PROJECT = {"tests/test_app.py": FUNCTION}


def package(test=None, build=None, **fields):
    scripts = {name: run for name, run in (("test", test), ("build", build)) if run}
    return json.dumps({"scripts": scripts, **fields}, indent=2)


class Project:
    """A folder, and a PATH on which the tools are stubs."""

    def __init__(self, scratch: Path) -> None:
        self.root, self.bin = scratch / "project", scratch / "bin"
        self.real_path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
        (self.root / ".git").mkdir(parents=True)
        self.bin.mkdir()
        self.install("python", "make", "just", "mise", "npm", "pnpm", "yarn", "bun")

    def install(self, *tools):
        for tool in tools:
            (self.bin / tool).touch(0o755)

    def uninstall(self, tool):
        (self.bin / tool).unlink()

    def write(self, contents):
        for name, content in contents.items():
            file = self.root / name
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(content if isinstance(content, bytes) else content.encode())
            if file.read_bytes().startswith(b"#!"):
                file.chmod(0o755)

    def checks(self, contents=None):
        self.write(contents or {})
        return [(check.name, check.run) for check in detect_checks(self.root)]

    def commands(self, contents=None):
        return [command for _, command in self.checks(contents)]

    def passes(self, command):
        env = {**os.environ, "PATH": self.real_path, "CI": "1", "PYTHONDONTWRITEBYTECODE": "1"}
        shell = ["/bin/sh", "-c", command]
        done = subprocess.run(shell, cwd=self.root, env=env, stdin=subprocess.DEVNULL)
        return done.returncode == 0


@pytest.fixture
def project(tmp_path, monkeypatch):
    project = Project(tmp_path)
    monkeypatch.setenv("PATH", str(project.bin))
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    return project


@pytest.mark.parametrize(
    ("makefile", "commands"),
    [
        ("test:\n\tx\nbuild:\n\ty\n", ["make build", "make test"]),
        ("lint test docs: deps\n\tx\n", ["make test"]),
        ("lint \\\n  test: deps\n\tx\n", ["make test"]),
        ("check:\n\tx\ntests:\n\tx\n", ["make tests"]),
        ("check:: ; A=1 ./run\n", ["make check"]),
        ("test: ## Run with A=1\n\tx\n", ["make test"]),
        ("test: $(SOURCES:.c=.o)\n\tx\n", ["make test"]),
        ("GOALS = lint\nGOALS += test\n$(GOALS):\n\tx\n", ["make test"]),
        ("ifdef CI\ntest:\n\tx\nendif\n", ["make test"]),
        (".PHONY: test\n", []),
        ("test := 1\nbuild = a:b\n", []),
        ("test: DEBUG = 1\n", []),
        ("# test:\nall:\n\ttest: x\nunit-test:\n", []),
        ("define HELP\ntest: runs the tests\nendef\n", []),
        ("build:\n\tmkdir -p $@\n", []),
    ],
)
def test_make_targets(project, makefile, commands):
    assert project.commands({"Makefile": makefile}) == commands


def test_make_follows_includes_even_in_a_circle(project):
    makefile = "DIR := mk\n-include absent.mk $(wildcard $(DIR)/*.mk)\n"
    contents = {"Makefile": makefile, "mk/a.mk": "include Makefile\ntest:\n"}
    assert project.commands(contents) == ["make test"]


def test_gnumakefile_hides_makefile(project):
    assert project.commands({"GNUmakefile": "check:\n", "Makefile": "test:\n"}) == ["make check"]


def test_nothing_of_the_project_runs(project, monkeypatch):
    monkeypatch.setenv("PATH", project.real_path)
    project.checks({"Makefile": f"X := $(shell touch {project.root}/ran)\ntest:\n"})
    assert not (project.root / "ran").exists()


def test_a_check_target_that_only_lints_does_not_stand_for_the_tests(project):
    assert project.commands({"Makefile": "check: lint\nlint:\n\truff check\n"}) == ["make check"]
    assert project.commands(PYTHON_PROJECT) == [PYTEST]
    both = "check: lint unit\nlint:\n\truff check\nunit:\n\tpytest\n"
    assert project.commands({"Makefile": both}) == ["make check"]


@pytest.mark.parametrize(
    ("justfile", "found"),
    [
        ("test:\n  x\n", True),
        ("@test *args: build-it\n  x\n", True),
        ("test url='http://a b' $mode=(a + 'b') +rest=\"x\":\n  x\n", True),
        ("alias test := unit\nunit:\n  x\n", True),
        ("import 'more.just'\n", True),
        ("[unix]\ntest:\n  x\n", True),
        ("test name:\n  x\n", False),
        ("test +names:\n  x\n", False),
        ("test := 'x'\n", False),
        ("help := '''\ntest: x\n'''\n", False),
        ("[windows]\ntest:\n  x\n", False),
        ("[confirm]\ntest:\n  x\n", False),
    ],
)
def test_just_recipes(project, justfile, found):
    commands = project.commands({"Justfile": justfile, "more.just": "test:\n  x\n"})
    assert commands == (["just test"] if found else [])


@pytest.mark.parametrize(
    "contents",
    [
        {"mise.toml": "[tasks.test]\nrun = 'x'\n"},
        {".mise.toml": "[tasks]\ntest = 'x'\n"},
        {".config/mise/conf.d/a.toml": "[tasks.unit]\nalias = 'test'\nrun = ['x']\n"},
        {"mise.toml": "task_config.includes = ['t.toml']\n", "t.toml": "test = 'x'\n"},
        {"mise-tasks/test.sh": "#!/bin/sh\n"},
        {".mise/tasks/test/_default": "#!/bin/sh\n"},
        {"mise.toml": "[tasks.test]\nrun = 'x\n"},
    ],
)
def test_mise_tasks(project, contents):
    assert project.commands(contents) == ["mise run test"]


@pytest.mark.parametrize(
    ("lockfile", "commands"),
    [
        ("package-lock.json", ["npm run build", "npm test"]),
        ("pnpm-lock.yaml", ["pnpm run build", "pnpm test"]),
        ("yarn.lock", ["yarn run build", "yarn test"]),
        ("bun.lockb", ["bun run build", "bun run test"]),
    ],
)
def test_scripts_run_through_the_lockfiles_manager(project, lockfile, commands):
    assert project.commands({"package.json": package("x", "y"), lockfile: ""}) == commands


def test_the_declared_manager_outranks_a_lockfile(project):
    manifest = package("x", packageManager="pnpm@9.1.0")
    assert project.commands({"package.json": manifest, "yarn.lock": ""}) == ["pnpm test"]


def test_a_member_of_a_monorepo_uses_the_lockfile_above(project):
    project.write({"package.json": "{}", "yarn.lock": "", "apps/web/package.json": package("x")})
    assert [check.run for check in detect_checks(project.root / "apps/web")] == ["yarn test"]


def test_workspaces_with_no_root_script(project):
    root = {"package.json": package(workspaces=["libs/*"]), "libs/a b/package.json": package("x")}
    assert project.commands(root) == ["npm run test --workspaces --if-present"]
    idle = {"libs/c/package.json": package(PLACEHOLDER)}
    assert project.commands(idle) == ["(cd 'libs/a b' && npm test)"]
    pnpm = {"package.json": "{}", "pnpm-workspace.yaml": "packages:\n- 'libs/**'\n- '!libs/c'\n"}
    assert project.commands(pnpm) == ["pnpm --recursive run test"]


@pytest.mark.parametrize(
    ("contents", "commands"),
    [
        ({}, []),
        ({"test/a.js": NODE_TEST}, ["node --test"]),
        ({"lib/a.spec.mjs": NODE_TEST}, ["node --test lib/*.spec.mjs"]),
        ({"a.test.js": "test('x')", "node_modules/.bin/jest": ""}, ["node_modules/.bin/jest"]),
        ({"node_modules/.bin/jest": ""}, []),
        ({"test/a.js": "it('x')", "node_modules/.bin/mocha": ""}, ["node_modules/.bin/mocha"]),
        (
            {"tests/a.js": "it('x')", "node_modules/.bin/mocha": ""},
            ["node_modules/.bin/mocha tests/*.js"],
        ),
        (
            {"package.json": package(devDependencies={"vitest": "3"})},
            ["node_modules/.bin/vitest run"],
        ),
    ],
)
def test_node_with_no_test_script(project, contents, commands):
    assert project.commands({"package.json": package(PLACEHOLDER), **contents}) == commands


@pytest.mark.parametrize(
    ("contents", "command"),
    [
        ({"pyproject.toml": "[tool.pytest.ini_options]\n"}, PYTEST),
        ({"setup.cfg": "[tool:pytest]\n"}, PYTEST),
        ({"tox.ini": "[pytest]\n"}, PYTEST),
        ({"requirements/dev.txt": "pytest>=8\n", "test_a.py": CASE}, PYTEST),
        ({"pyproject.toml": "[dependency-groups]\ndev = ['pytest']", "test_a.py": CASE}, PYTEST),
        ({"tests/conftest.py": "", "tests/test_a.py": CASE}, PYTEST),
        ({"test_a.py": CASE, "test_b.py": FUNCTION}, PYTEST),
        ({"tests.py": FUNCTION}, f"{PYTEST} tests.py"),
        ({"requirements.txt": "# pytest\n", "test_a.py": CASE}, "python -m unittest discover"),
        ({"tests/test_a.py": CASE}, "python -m unittest discover -s tests"),
        ({"manage.py": "import django", "shop/tests.py": CASE}, "python manage.py test --noinput"),
        ({"manage.py": "import django", "pytest.ini": ""}, PYTEST),
    ],
)
def test_python_runners(project, contents, command):
    assert project.checks(contents) == [("tests", command)]


def test_python_with_no_tests_has_no_check(project):
    contents = {
        "pyproject.toml": "[tool.ruff]\nexclude = ['.pytest_cache']\n",
        "testing.py": "VALUE = 1\n",
        "py311/pyvenv.cfg": "",
        "py311/lib/test_a.py": FUNCTION,
        "node_modules/a/test_a.py": FUNCTION,
    }
    assert project.checks(contents) == []


def test_the_interpreter_is_the_nearest_to_the_project(project):
    project.write({**PYTHON_PROJECT, "uv.lock": ""})
    assert project.commands() == [PYTEST]
    project.uninstall("python")
    project.install("python3")
    assert project.commands() == ["python3 -m pytest -q"]
    project.install("uv")
    assert project.commands() == [f"uv run --no-sync {PYTEST}"]
    assert project.commands({".venv/bin/python": "#!"}) == [f".venv/bin/{PYTEST}"]


@pytest.mark.parametrize("manager", ["poetry", "pdm", "pipenv"])
def test_an_environment_outside_the_project_is_named_by_its_path(project, monkeypatch, manager):
    digest = hashlib.sha256(bytes(project.root.resolve())).digest()
    venv = f"../envs/app-{base64.urlsafe_b64encode(digest)[:8].decode()}-py3.11"
    python = (project.root / venv / "bin/python").resolve()
    monkeypatch.setenv("POETRY_VIRTUALENVS_PATH", str(python.parents[2]))
    monkeypatch.setenv("WORKON_HOME", str(python.parents[2]))
    traces = {
        "poetry": {"pyproject.toml": ""},
        "pdm": {".pdm-python": str(python)},
        "pipenv": {"Pipfile": "", f"{venv}/.project": str(project.root.resolve())},
    }
    contents = {**PYTHON_PROJECT, f"{venv}/bin/python": "#!", **traces[manager]}
    assert project.commands(contents) == [f"{python} -m pytest -q"]


def test_cargo_and_go(project):
    assert project.checks({"Cargo.toml": "[package]\n[workspace]\n", "go.mod": ""}) == [
        ("build (cargo)", "cargo build --workspace"),
        ("build (go)", "go build -o /dev/null ./..."),
        ("tests (cargo)", "cargo test --workspace --no-fail-fast"),
        ("tests (go)", "go test ./..."),
    ]


def test_a_go_workspace_names_its_modules(project):
    contents = {"go.work": "use (\n\t./a // first\n\t./b\n)\n", "a/go.mod": "", "b/go.mod": ""}
    assert project.commands(contents)[-1] == "go test ./a/... ./b/..."


def test_a_runners_test_replaces_the_defaults_but_its_build_does_not(project):
    project.write(PYTHON_PROJECT)
    assert project.checks({"Makefile": "test:\n"}) == [("tests", "make test")]
    assert project.checks({"Makefile": "build:\n"}) == [("build", "make build"), ("tests", PYTEST)]


def test_a_missing_runner_is_kept_only_when_nothing_else_is_found(project):
    project.uninstall("just")
    assert project.commands({"justfile": "build:\ntest:\n"}) == ["just build", "just test"]
    assert project.commands(PYTHON_PROJECT) == [PYTEST]


def test_a_mixed_project_has_checks_for_each_language(project):
    assert project.checks({**PYTHON_PROJECT, "package.json": package("jest", "tsc")}) == [
        ("build", "npm run build"),
        ("tests (python)", PYTEST),
        ("tests (node)", "npm test"),
    ]
    assert project.commands({"package.json": package("pytest")}) == ["npm test"]


def test_a_subproject_that_the_roots_tests_leave_out_is_checked_once_it_is_set_up(project):
    project.install("node", "go")
    web = {"web/package.json": package("jest", devDependencies={"jest": "30"})}
    assert project.commands({**PYTHON_PROJECT, **web, "tests/app/go.mod": ""}) == [PYTEST]
    assert project.commands({"web/node_modules/jest/a.js": ""}) == [PYTEST, "cd web && npm test"]
    assert project.commands({"Makefile": "test:\n"}) == ["make test"]


def test_a_nested_go_module_is_checked_if_it_has_tests_and_no_workspace_names_it(project):
    project.install("go")
    assert project.commands({"go.mod": "", "tools/go.mod": ""})[1:] == ["go test ./..."]
    assert project.commands({"tools/a_test.go": ""})[-1] == "cd tools && go test ./..."
    workspace = {"go.work": "use (\n.\n./tools\n)\n"}
    assert project.commands(workspace)[1:] == ["go test ./... ./tools/..."]


def test_projects_in_a_folder_of_packages(project):
    contents = {"packages/a/pyproject.toml": "", "packages/a/tests/test_a.py": FUNCTION}
    assert project.commands(contents) == [f"cd packages/a && {PYTEST}"]


def test_projects_one_level_down(project):
    contents = {
        ".venv/bin/python": "#!",
        "backend/requirements.txt": "",
        "backend/tests/test_a.py": FUNCTION,
        "front end/package.json": package("jest"),
        "examples/package.json": package("jest"),
    }
    assert project.checks(contents) == [
        ("tests (backend)", f"cd backend && ../.venv/bin/{PYTEST}"),
        ("tests (front end)", "cd 'front end' && npm test"),
    ]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-32"])
@pytest.mark.parametrize(
    ("name", "text", "command"),
    [
        ("Makefile", "test: \\\n a\n\tx\n", "make test"),
        ("justfile", "test:\n  x\n", "just test"),
        ("mise.toml", "[tasks.test]\nrun = 'x'\n", "mise run test"),
        ("package.json", package("x"), "npm test"),
        ("requirements.txt", "pytest\n", PYTEST),
    ],
)
def test_files_as_windows_saves_them(project, encoding, name, text, command):
    assert project.commands({name: text.replace("\n", "\r\n").encode(encoding)}) == [command]


@pytest.mark.parametrize(
    ("name", "text", "commands"),
    [
        ("package.json", '{"scripts": {"test": "jest",}', ["npm test"]),
        ("package.json", "// x\n" + package("x", packageManager="yarn@4"), ["yarn test"]),
        ("package.json", '{"scripts": ["test"], "workspaces": 1, "packageManager": []}', []),
        ("package.json", '{"scripts": {"test": 1}, "workspaces": ["", "\\u0000/*"]}', []),
        ("package.json", "[" * 100_000, []),
        ("pyproject.toml", "[project\n[tool.pytest.ini_options]\n", [PYTEST]),
        ("mise.toml", "tasks = 1\ntask_config.includes = [2]\n", []),
        ("Makefile", "A = x\n" + "A := $(A) $(A)\n" * 100 + "test:\n", ["make test"]),
    ],
    ids=lambda value: str(value)[:30],
)
def test_broken_manifests(project, name, text, commands):
    assert project.commands({name: text}) == commands


@pytest.mark.parametrize("kind", ["fifo", "folder", "huge", "link to itself"])
def test_manifests_that_are_not_ordinary_files(project, kind):
    for name in ("Makefile", "justfile", "mise.toml", "package.json", "setup.cfg", "test_a.py"):
        path = project.root / name
        if kind == "fifo":
            os.mkfifo(path)
        elif kind == "folder":
            path.mkdir()
        elif kind == "huge":
            path.touch()
            os.truncate(path, 1 << 28)
        else:
            path.symlink_to(name)
    assert project.checks() == []


def test_a_missing_folder_has_no_checks(tmp_path):
    assert detect_checks(tmp_path / "absent") == ()


def test_a_bounded_search_still_reaches_the_tests(project, monkeypatch):
    project.write({f"data/{n}/a.txt": "" for n in range(200)} | {"tests/a/b/test_a.py": FUNCTION})
    listed, listing = set(), searching.listing
    monkeypatch.setattr(searching, "MAX_ENTRIES", 300)
    monkeypatch.setattr(searching, "listing", lambda folder: listed.add(folder) or listing(folder))
    assert project.commands() == [PYTEST]
    assert len(listed) < 50


@pytest.mark.parametrize(
    ("tool", "source", "contents"),
    [
        ("make", "app.py", {"Makefile": "test:\n\tgrep -q 1 app.py\n"}),
        ("make", "app.py", {"Makefile": "test:\n\tgrep -q 1 app.py\n", "test/data": ""}),
        ("make", "-it's $x/app.py", {"-it's $x/Makefile": "test:\n\tgrep -q 1 app.py\n"}),
        ("npm", "app.js", {"package.json": package("node test/a.js"), "test/a.js": NODE_TEST}),
        (
            "npm",
            "a/app.js",
            {
                "package.json": package(workspaces=["a"]),
                "a/package.json": package("node test/a.js", name="a"),
                "a/test/a.js": NODE_TEST,
            },
        ),
        ("node", "app.js", {"test/a.js": NODE_TEST}),
        ("node", "app.js", {"tests/a.js": NODE_TEST}),
        ("python", "app.py", PYTHON_PROJECT),
        ("python", "src/app/__init__.py", PYTHON_PROJECT),
        ("python", "app.py", {"tests/test_app.py": CASE}),
        ("python", "app.py", {"tests/test_app.py": CASE, "tests/__init__.py": ""}),
        ("python", "app.py", {"my tests/unit/app_test.py": CASE}),
        ("python", "app/__init__.py", {"app/tests/test_app.py": CASE}),
        ("python", "src/app/__init__.py", {"tests/test_app.py": CASE}),
    ],
)
def test_the_command_tells_working_code_from_broken(project, tool, source, contents):
    if not shutil.which(tool, path=project.real_path):
        pytest.skip(f"{tool} is not installed")
    code = "module.exports = {};\n" if source.endswith(".js") else "VALUE = {}\n"
    [command] = project.commands({**contents, source: code.format(1)})
    assert project.passes(command)
    project.write({source: code.format(2)})
    assert not project.passes(command)
