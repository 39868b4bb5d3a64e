"""Tests judge the copy's source, though the project is installed with `pip install .`."""

import shutil
import sys
import sysconfig

import pytest

pytestmark = pytest.mark.slow

pytest.importorskip("hatchling")

UNITTEST = ".venv/bin/python -m unittest discover -s tests"
INSTALL = ".venv/bin/python -m pip install -q --no-index --no-build-isolation --no-deps ."
MANIFEST = """[project]
name = "pk"
version = "1"
[build-system]
requires = ["hatchling"]
build-backend = "hatchling.build"
[tool.hatch.build.targets.wheel]
packages = ["src/pk"]
"""
TEST = "import unittest\nclass T(unittest.TestCase):\n    def test_it(self): {}\n"
FILES = {
    ".gitignore": ".venv\n",
    "pyproject.toml": MANIFEST,
    "src/pk/__init__.py": "",
    "src/pk/calc.py": "def add(a, b): return a + b\n",
    "tests/test_add.py": TEST.format("from pk.calc import add; assert add(1, 2) == 3"),
}
BREAK = "sed -i.old 's/a + b/a - b/' {0}; rm {0}.old"
HOOK = """import subprocess, tempfile
from hatchling.builders.hooks.plugin.interface import BuildHookInterface
class Hook(BuildHookInterface):
    def initialize(self, version, data):
        made = tempfile.mkdtemp() + "/made"
        subprocess.run("{command} " + made, shell=True, check=True)
        data["force_include"][made] = "pk/{name}"
"""
IN_C = """import ctypes, os
add = ctypes.CDLL(os.path.dirname(__file__) + "/libadd.so").add
"""


@pytest.fixture
def project(bench):
    """Its tests take the plain copy, where more paths change, unless they ask for `either`."""
    bench.env.setdefault("STEPWATCH_ISOLATION", "copy")
    return bench


def install(project, files=None):
    project.write(FILES | (files or {}))
    project.commit()
    project.sh(f"{sys.executable} -m venv --without-pip .venv")
    site = next(project.root.glob(".venv/lib/*/site-packages"))
    (site / "tools.pth").write_text(sysconfig.get_path("purelib"))
    project.sh(INSTALL)
    return site


def building(command, name):
    hook = HOOK.format(command=command, name=name)
    return {
        "pyproject.toml": MANIFEST + "[tool.hatch.build.hooks.custom]\n",
        "hatch_build.py": hook,
    }


def checked(project, command=UNITTEST):
    return project.json("verify", "--check", command)["checks"][0]


@pytest.mark.usefixtures("either")
def test_broken_or_deleted_source_fails_and_the_baseline_has_its_own(project):
    install(project)
    project.sh(BREAK.format("src/pk/calc.py"))
    assert checked(project, UNITTEST.replace("-m", "-I -m"))["verdict"] == "fail"
    project.sh(INSTALL)  # Now the install is broken too, and the baseline is not.
    assert checked(project)["verdict"] == "fail"
    project.sh(f"git checkout -q src; {INSTALL}; rm src/pk/calc.py")
    assert checked(project)["verdict"] == "fail"


def test_an_install_from_an_index_is_known_by_its_name(project):
    site = install(project)
    next(site.glob("pk-*/direct_url.json")).unlink()
    assert checked(project)["verdict"] == "pass"
    project.sh(BREAK.format("src/pk/calc.py"))
    assert checked(project)["verdict"] == "fail"


def test_what_only_the_build_makes_is_still_there(project):
    files = building("echo number = 1 >", "_version.py")
    install(project, files | {"src/pk/__init__.py": "from ._version import number\n"})
    project.write({"src/pk/new.py": "", "tests/test_new.py": TEST.format("import pk.new")})
    assert checked(project)["verdict"] == "pass"
    assert not project.has("src/pk/_version.py")


def test_a_check_that_installs_for_itself_imports_its_own_install(project):
    install(project)
    where = ".venv/bin/python -c 'import pk; assert \"site-packages\" in pk.__file__'"
    assert checked(project, f"{INSTALL} && {where}")["verdict"] == "pass"


def test_a_package_from_an_ignored_folder_is_a_dependency(project):
    other = {"other/pyproject.toml": MANIFEST.replace("pk", "dep"), "other/src/dep/__init__.py": ""}
    install(project, other | {".gitignore": ".venv\nother\n"})
    project.sh(f"{INSTALL}/other; echo >> src/pk/calc.py")
    assert checked(project, ".venv/bin/python -c 'import dep'")["verdict"] == "pass"


@pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")
@pytest.mark.usefixtures("either")
def test_compiled_code_is_built_again_or_the_verdict_is_an_error(project):
    files = {"add.c": "int add(int a, int b) { return a + b; }\n", "src/pk/calc.py": IN_C}
    site = install(project, files | building("cc -shared -fPIC add.c -o", "libadd.so"))
    assert checked(project)["verdict"] == "pass"
    project.sh(BREAK.format("add.c"))
    assert checked(project)["verdict"] == "fail"

    (site / "hatchling.py").write_text("raise ImportError('not installed')")
    check = checked(project)
    assert check["verdict"] == "error"
    assert '"pk" is older than its source: install it again' in check["cause"]
    assert checked(project, ".venv/bin/python -c 'import json'")["verdict"] == "pass"


@pytest.mark.skipif(not shutil.which("npm"), reason="needs npm")
@pytest.mark.parametrize("harm", ["echo exports.one = 2 > lib/a/one.js", "rm lib/a/one.js"])
def test_a_node_package_that_is_installed_as_a_copy_is_judged_by_its_source(project, harm):
    test = 'require("node:test")("one", () => require("assert").equal(require("a/one").one, 1))'
    project.write({".gitignore": "node_modules\n", "a.test.js": test})
    project.write({"package.json": '{"dependencies": {"a": "file:lib/a"}}'})
    project.write({"lib/a/package.json": '{"name": "a", "version": "1.0.0"}'})
    project.write({"lib/a/one.js": "exports.one = 1"})
    project.sh(install := "npm install --silent --offline --install-links")
    project.commit()
    assert checked(project, "node --test")["verdict"] == "pass"
    project.sh(harm)
    assert checked(project, "node --test")["verdict"] == "fail"
    assert project.read("node_modules/a/one.js") == "exports.one = 1"
    project.sh(f"rm -r node_modules; {install}")  # The baseline must not get the broken copy.
    assert checked(project, "node --test")["verdict"] == "fail"
