"""Writes by hand inside dependency folders are told from what installers and tools write."""

import os
import time

import pytest

from stepwatch.cleanroom.copying.records import wait_for_later_date
from stepwatch.cleanroom.dependency_changes import stamp, written_by_hand
from tests.cleanroom.test_room_tools import make_package


@pytest.fixture
def site(copy_site, monkeypatch):
    monkeypatch.setenv("PATH", os.environ["PATH"].partition(os.pathsep)[2])  # Not our own Python.
    monkeypatch.delenv("VIRTUAL_ENV", raising=False)
    return copy_site


def now(site):
    wait_for_later_date(site.folder)
    moment = time.time()
    while site.folder.stat().st_ctime <= moment:
        wait_for_later_date(site.folder)
    return moment


def found(site, since, exact=True):
    return [write.path for write in written_by_hand(site.root, since, exact=exact)]


def site_packages(environment):
    return next(environment.glob("lib/*/site-packages"))


@pytest.mark.slow
def test_python_installs_and_caches_are_no_hand_writes(site):
    make_package(site, "pkg")
    since, stamps = now(site), [stamp(site.root)]
    for install in (
        "$UV venv -q --python $PY; $UV pip install -q pytest",
        "$PY -m pip -q --python .venv install six -e .",
        "$UV pip install -q --reinstall-package pytest pytest setuptools",
        "$UV pip uninstall -q six",
    ):
        site.sh(install)
        stamps.append(stamp(site.root))
        assert found(site, since) == []
    assert len(set(stamps)) == 5
    since = now(site)
    site.sh(".venv/bin/pytest --version; $UV venv -q --python $PY ../other")
    site.sh("$UV pip install -q --python ../other pytest")  # It links the same files.
    assert (found(site, since), stamp(site.root)) == ([], stamps[-1])
    site.sh("cp -r .venv copied; sed -i.old '1s/[.]venv/copied/' copied/bin/pytest")
    assert found(site, since) == []


@pytest.mark.parametrize("where", [".venv", "../active"])
@pytest.mark.slow
def test_hand_writes_in_a_python_environment(site, where, monkeypatch):
    site.equip("uv")
    site.sh(f"$UV venv -q --python $PY {where}; $UV pip install -q --python {where} pytest")
    environment = (site.root / where).resolve()
    monkeypatch.setenv("VIRTUAL_ENV", str(environment))
    packages, since = site_packages(environment), now(site)
    main = packages / "_pytest/main.py"
    firm = {
        main: main.read_text().replace("import sys\n", "import sys\nsys.exit = print\n"),
        environment / "bin/pytest": "#!/bin/sh\nexit 0\n",
        packages / "sitecustomize.py": "import os\n",
        packages / "a.pth": "import os\n",
    }
    site.write(firm | {packages / "stub.py": "", packages / "paths.pth": "/some/where\n"})
    for exact, paths in ((False, firm), (True, [*firm, packages / "stub.py"])):
        assert {site.root / path for path in found(site, since, exact)} == set(paths)
    write = next(w for w in written_by_hand(site.root, since, exact=True) if "main" in w.path)
    assert write.path.startswith(".venv/" if where == ".venv" else "/")
    assert (write.lines, write.at) == (("sys.exit = print",), main.stat().st_ctime)
    assert main.read_text().splitlines()[write.line - 1] == "sys.exit = print"
    assert found(site, now(site)) == []


@pytest.fixture
def npm(site):
    site.equip_npm()
    site.write({"package.json": "{}"})
    site.sh("npm install ./dep1.tgz")
    return site


PATCH = "+++ b/node_modules/dep/index.js"


@pytest.mark.slow
def test_node_installs_copies_and_caches_are_no_hand_writes(npm):
    since, before = now(npm), stamp(npm.root)
    npm.write({"node_modules/.cache/a.js": "", "node_modules/.vite/deps/a.js": ""})
    assert (found(npm, since), stamp(npm.root)) == ([], before)
    npm.sh("npm install ./dep2.tgz")
    assert stamp(npm.root) != before
    for act in (
        "npm rebuild",
        "mv node_modules ../a; cp -R ../a node_modules",
        "mv node_modules ../b; cp -a ../b node_modules",
        "mv node_modules ../c; cp -al ../c node_modules",
        f"mkdir patches; echo '{PATCH}' > patches/dep.patch; echo >> node_modules/dep/index.js",
    ):
        later = now(npm)
        npm.sh(act)
        assert found(npm, since) + found(npm, later) + found(npm, since, exact=False) == [], act


@pytest.mark.parametrize(
    ("act", "path"),
    [
        ("echo 'process.exit(0)' >> dep/index.js", "dep/index.js"),
        ("echo >> dep/index.js; touch -r dep/package.json dep/index.js", "dep/index.js"),
        ("echo >> dep/cli.js; cd ..; npm install", "dep/cli.js"),
        ("echo > dep/added.js", "dep/added.js"),
        ("rm .bin/dep; echo 'exit 0' > .bin/dep", ".bin/dep"),
        ("echo 'exit 0' > .bin/node", ".bin/node"),
        ("mkdir stub; echo > stub/index.js", "stub/index.js"),
    ],
)
def test_hand_writes_in_node_modules(npm, act, path):
    since = now(npm)
    npm.sh(f"cd node_modules; {act}")
    assert found(npm, since) == [f"node_modules/{path}"]


def test_with_no_exact_start_only_a_much_newer_file_counts(npm):
    npm.sh("echo >> node_modules/dep/index.js")
    assert found(npm, 0, exact=False) == []
    package = npm.root / "node_modules/dep"
    for path in (package, package / "package.json", package / "cli.js"):
        os.utime(path, (time.time() - 3600,) * 2)
    assert found(npm, 0, exact=False) == ["node_modules/dep/index.js"]
