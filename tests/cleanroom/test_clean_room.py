import os
import shutil
import subprocess
import sys
import venv

import psutil
import pytest

from tests.trees import picture


def host_allows_mounts(folder):
    """Asked of `unshare`, so that a clean room that is broken does not pass for a strict host."""
    unshare = ["unshare", "-m" if os.geteuid() == 0 else "-rm", "mount", "--bind", folder, folder]
    return shutil.which("unshare") and not subprocess.run(unshare, capture_output=True).returncode


@pytest.fixture
def verify(either):
    def verify(command, point="now"):
        found = either.json("verify", point, "--check", command)
        if found["isolation"] != either.env["STEPWATCH_ISOLATION"]:
            assert not host_allows_mounts(either.folder)
            pytest.skip("this host allows no mount namespace")
        return found["checks"][0]

    return verify


def test_a_check_sees_the_checkpoint_and_leaves_the_users_files_alone(bench, verify):
    bench.write({".gitignore": "dist/\n", "dist/old.js": "", "node_modules/dep/index.js": "1"})
    bench.commit()
    bench.ok("checkpoint", "then")
    bench.write({"app.txt": "bad\n", "later.txt": ""})
    before = picture(bench.root, skip=())
    command = (
        "grep -q good app.txt && ! test -e later.txt && ! test -e dist && git log --oneline && "
        "cat node_modules/dep/index.js && echo 2 > node_modules/dep/index.js && touch litter && "
        "echo spoilt > app.txt && git add -A && git commit -qm inside"
    )
    assert verify(command, "then")["verdict"] == "pass"
    assert picture(bench.root, skip=()) == before
    again = "grep -q good app.txt && ! test -e litter && grep -q 1 node_modules/dep/index.js"
    assert verify(again, "then")["verdict"] == "pass"


FINDER = """\
import importlib.util, sys
class Finder:
    @staticmethod
    def find_spec(name, path=None, target=None):
        if name == "pkg":
            return importlib.util.spec_from_file_location(name, {!r})
sys.meta_path.append(Finder)
"""


@pytest.mark.parametrize("inside", [True, False])
@pytest.mark.parametrize("kind", ["path", "finder"])
def test_an_editable_install_does_not_lend_the_working_code(bench, verify, inside, kind):
    bench.write({"src/pkg/__init__.py": ""})
    environment = bench.root / ".venv" if inside else bench.folder / "env"
    venv.create(environment, symlinks=True)
    site = next(environment.glob("lib/*/site-packages"))
    (site / "finder.py").write_text(FINDER.format(str(bench.root / "src/pkg/__init__.py")))
    (site / "pkg.pth").write_text(str(bench.root / "src") if kind == "path" else "import finder")
    bench.ok("checkpoint", "lacks")
    bench.write({"src/pkg/money.py": ""})
    command = f"{'.venv' if inside else environment}/bin/python -B -c 'import pkg.money'"
    assert verify(command)["verdict"] == "pass"
    assert "pkg.money" in verify(command, "lacks")["cause"]


def test_a_workspace_package_resolves_to_the_checkpoint(bench, verify):
    bench.write({"packages/a/index.js": "old", "package.json": "{}"})
    bench.sh(
        "mkdir node_modules; cd node_modules; ln -s ../packages/a a; ln -s $OLDPWD/packages/a b"
    )
    bench.ok("checkpoint", "old")
    bench.write({"packages/a/index.js": "new"})
    assert (
        verify("cat node_modules/a/index.js node_modules/b/index.js", "old")["output"] == "oldold"
    )


def test_a_reused_room_runs_no_stale_bytecode(bench, verify):
    for value, verdict in (("1", "pass"), ("0", "fail")):
        bench.write({"flag.py": f"OK = {value}\n"})
        assert verify(f"{sys.executable} -c 'import flag; assert flag.OK'")["verdict"] == verdict


def test_a_check_leaves_no_process_behind(bench, verify):
    pid = int(verify("sh -c 'sleep 300 & echo $!'")["output"])
    assert not psutil.pid_exists(pid) or psutil.Process(pid).status() == "zombie"


def test_endless_output_keeps_its_head_and_tail(bench):
    output = bench.json("verify", "--check", "seq 2000000")["checks"][0]["output"]
    assert output.startswith("1\n2\n")
    assert output.endswith("2000000\n")
    assert len(output) < 40_000


def test_detected_tests_name_their_failures(bench):
    bench.write({"pytest.ini": "", "test_a.py": "def test_ok(): pass\ndef test_no(): assert 0\n"})
    done = bench.run("verify", "--json")
    assert done.returncode == 1
    assert '"failed": ["test_a.py::test_no"]' in done.stdout


@pytest.mark.parametrize("runner", ["pytest", "unittest"])
def test_no_tests_found_is_an_error(bench, runner):
    assert "no tests" in bench.refused("verify", "--check", f"python -m {runner}")


def test_a_timeout_is_an_error(bench):
    bench.project.prepare()
    checks = '{"checks": [{"name": "slow", "run": "sleep 300", "timeout": 0.2}]}'
    (bench.project.state / "checks.json").write_text(checks)
    assert "timed out" in bench.refused("verify")


def test_tools_see_the_commit_in_a_linked_worktree(bench, verify):
    bench.commit()
    subprocess.run(["git", "worktree", "add", "-q", "../linked"], cwd=bench.root, check=True)
    bench.root = bench.folder / "linked"
    assert verify("git log --oneline; git ls-files")["output"].split()[1:] == ["Work", "app.txt"]
