"""The ways in which a mere copy misleads real installers, build tools and their caches."""

import json

import pytest

pytestmark = pytest.mark.slow

PYPROJECT = """\
[build-system]
requires = ["setuptools"]
build-backend = "setuptools.build_meta"
[project]
name = "pkg"
version = "1"
scripts = {{ tool = "pkg:main" }}
dependencies = {}
[tool.uv]
environments = ["sys_platform != 'win32'"]
"""
PACKAGE = "def main():\n    from pkg.money import VALUE\n    print(VALUE)\n"


def make_package(site, home="src/pkg", needs=()):
    site.equip("uv")
    site.write({"pyproject.toml": PYPROJECT.format(list(needs)), f"{home}/__init__.py": PACKAGE})
    site.write({".gitignore": "*.egg-info/\n"})


@pytest.mark.parametrize("home", ["src/pkg", "pkg"], ids=["path", "finder"])
def test_pip_install_e_does_not_lend_the_working_code(tool_site, home):
    site = tool_site
    make_package(site, home)
    site.sh("$PY -m venv --without-pip .venv; $PY -m pip -q --python .venv install -e .")
    lacks = site.save()
    site.write({f"{home}/money.py": "VALUE = 'old'"})
    old = site.save()
    site.write({f"{home}/money.py": "VALUE = 'new'"})
    ways = [
        ".venv/bin/tool",
        ".venv/bin/python -I -c 'import pkg; pkg.main()'",
        "env -i .venv/bin/python -I -c 'import pkg; pkg.main()'",
    ]
    with site.untouched():
        assert site.ok("; ".join(ways), old).split() == ["old"] * 3
        failed = site.check(" || ".join(ways), lacks)
        assert failed.errors.count("No module named 'pkg.money'") == 3


def test_uv_neither_repoints_the_users_environment_nor_keeps_a_fresh_run_from_building(tool_site):
    site = tool_site
    make_package(site, needs=["pytest"])
    test = "from pkg.money import VALUE\ndef test_it(): assert VALUE == 'old'"
    site.write({"src/pkg/money.py": "VALUE = 'old'", "test_it.py": test})
    site.sh("$UV sync -q --no-index --python $PY; touch .venv/mine")
    old = site.save()
    site.write({"src/pkg/money.py": "VALUE = 'new'"})
    site.env |= {"UV_PYTHON": site.env["PY"], "VIRTUAL_ENV": str(site.root / ".venv")}
    site.env["PATH"] = f"{site.root}/.venv/bin:{site.env['PATH']}"
    with site.untouched():
        assert "1 passed" in site.ok("test -e .venv/mine; $UV run pytest", old)
        assert site.ok("$UV sync -q --no-index --reinstall-package pkg; tool", old) == "old"
        fresh = (
            "$UV run --no-index pytest; test ! -e .venv/mine; echo $VIRTUAL_ENV; which tool || :"
        )
        assert site.ok(fresh, old, fresh=True).endswith("=")
    assert site.sh("tool") == "new"


def test_a_check_cannot_alter_the_active_environment(tool_site):
    site = tool_site
    make_package(site)
    site.write({"src/pkg/money.py": "VALUE = 'old'"})
    site.sh("$PY -m venv --without-pip ../env; $UV pip install -q --python ../env -e .")
    old, environment = site.save(), site.folder / "env"
    site.write({"src/pkg/money.py": "VALUE = 'new'"})
    site.env |= {"VIRTUAL_ENV": str(environment), "PATH": f"{environment}/bin:{site.env['PATH']}"}
    with site.untouched(site.root, environment):
        assert site.ok("tool; $UV pip install -q six; python -c 'import six'", old) == "old"
        assert "No module named 'six'" in site.check("python -c 'import six'", old).errors
        assert site.check('command -v tool || test -n "$VIRTUAL_ENV"', old, fresh=True).code == 1


@pytest.mark.parametrize("site", ["namespace-", "namespace-ordinary"], indirect=True)
@pytest.mark.parametrize("how", ["path", "poetry"])
def test_a_namespace_shields_environments_that_no_variable_names(site, how):
    mark = "import base64 as b, hashlib as h, os; d = h.sha256(os.getcwdb()).digest(); "
    mark = site.sh(f"$PY -c '{mark}print(b.urlsafe_b64encode(d).decode()[:8])'")
    site.env["POETRY_VIRTUALENVS_PATH"] = str(site.folder / "envs")
    environment = site.folder / "envs" / ("plain" if how == "path" else f"pkg-{mark}-py3")
    site.sh(f"$PY -m venv --without-pip {environment}")
    if how == "path":
        site.env["PATH"] = f"{environment}/bin:{site.env['PATH']}"
    with site.untouched(environment):
        site.check(f"rm -r {environment}/lib")
        site.ok(f"{environment}/bin/python -c pass")


def test_the_probes_load_however_python_is_started(site):
    site.sh("$PY -m venv --without-pip .venv")
    site.write({"../probes/python/stepwatch_probes.py": "print('probed')"})
    python = "PYTHONPATH=other .venv/bin/python"
    command = f"{python} -c pass; export STEPWATCH_PROBES={site.folder}/probes; {python} -Ic pass"
    with site.untouched():
        assert site.ok(command) == "probed"


def test_setuptools_scm_finds_the_version_of_the_checkpoint(tool_site):
    site = tool_site
    site.equip("uv")
    site.write(
        {"pyproject.toml": '[project]\nname = "p"\ndynamic = ["version"]\n[tool.setuptools_scm]'}
    )
    site.sh("$UV venv -q --python $PY; $UV pip install -q setuptools-scm")
    site.commit()
    site.sh("git tag v1.2.0")
    old = site.save()
    site.commit()
    site.sh("git tag v2.0.0")
    with site.untouched():
        assert site.ok(".venv/bin/python -m setuptools_scm", old) == "1.2.0"


def test_npm_workspaces_resolve_to_the_checkpoint_and_npm_ci_spares_the_users_packages(tool_site):
    site = tool_site
    site.equip_npm()
    manifest = {"workspaces": ["packages/*"], "dependencies": {"dep": "file:dep1.tgz"}}
    site.write({
        "package.json": json.dumps(manifest),
        "packages/a/package.json": '{"name": "a", "version": "1.0.0"}',
        "packages/a/index.js": "module.exports = 'old' + require('dep')",
    })  # fmt: skip
    site.sh("npm install")
    site.write({"node_modules/.cache/babel/stale": "", "node_modules/.vite/stale": ""})
    old = site.save()
    site.write({"packages/a/index.js": "module.exports = 'new'"})
    value = "node -p \"require('a')\""
    with site.untouched():
        command = f"{value}; find node_modules -name stale; npm ci > /dev/null; {value}"
        assert site.ok(command, old).split() == ["old1", "old1"]
        site.ok("mkdir node_modules/.cache; touch node_modules/.cache/stale", old)
        site.ok("! test -e node_modules/.cache", old)


@pytest.mark.parametrize("prefix", [False, True])
def test_stale_bytecode_never_runs(site, prefix, pytestconfig):
    if prefix:
        site.env["PYTHONPYCACHEPREFIX"] = str(site.folder / "bytecode")
        site.env["PYTHONPATH"] = str(pytestconfig.rootpath)  # A fork would not heed the prefix.
    at = site.save()
    for value in "12":
        command = "touch -t 202001010000 flag.py; $PY -c 'import flag'"
        assert site.ok(command, at, edits={"flag.py": f"print({value})"}) == value


@pytest.mark.parametrize("shared", [False, True], ids=["target", "CARGO_TARGET_DIR"])
def test_cargo_builds_each_layout_and_keeps_its_cache_over_a_fresh_run(my_site, shared):
    site, main = my_site, 'fn main() {{ println!("{}"); }}'
    site.equip("cargo")
    if shared:
        site.env["CARGO_TARGET_DIR"] = str(site.folder / "target")
    manifest = '[package]\nname = "app"\nversion = "1.0.0"\nedition = "2021"\n'
    site.write({"Cargo.toml": manifest, "src/main.rs": main.format(0), ".gitignore": "target/\n"})
    at = site.save()
    site.ok("true", at)
    site.write({"src/main.rs": main.format(9)})
    assert site.sh("cargo run -q") == "9"
    with site.untouched(site.root, site.folder / "target" if shared else site.root):
        assert site.ok("cargo run -q", at) == "0"
        assert site.ok("cargo run -q", at, edits={"src/main.rs": main.format(1)}) == "1"
        assert site.ok("cargo run -q", at) == "0"
        site.ok("! test -e ${CARGO_TARGET_DIR:-target}", at, fresh=True)
        assert "Compiling" not in site.ok("cargo run 2>&1", at)


def test_go_repeats_no_result_of_another_layout(my_site):
    my_site.equip("go")
    test = """package app
        import ("os"; "testing")
        func TestIt(t *testing.T) { b, _ := os.ReadFile("data"); if b[0] != Want { t.Fail() } }"""
    my_site.write({"go.mod": "module app\ngo 1.18\n", "app_test.go": test, "data": "1"})
    my_site.write({"app.go": "package app\nconst Want = '1'"})
    at, command = my_site.save(), "go test -vet=off ./..."
    my_site.ok(command, at)
    for edits in ({"data": "2"}, {"app.go": "package app\nconst Want = '2'"}):
        assert "--- FAIL: TestIt" in my_site.check(command, at, edits=edits).output
    my_site.ok('! test -e "$GOCACHE"', at, fresh=True)


def test_a_fresh_run_leaves_the_copied_dependencies_for_the_next(copy_site):
    copy_site.write({"node_modules/dep/index.js": ""})
    copy_site.ok("sleep 0.05")
    stat = "$PY -c \"import os; print(os.stat('node_modules/dep/index.js').st_ctime_ns)\""
    before = copy_site.ok(stat)
    copy_site.ok("mkdir node_modules; touch node_modules/built", fresh=True)
    assert copy_site.ok(f"test ! -e node_modules/built; {stat}") == before
