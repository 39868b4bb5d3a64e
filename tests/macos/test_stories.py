"""The main stories as they go on a Mac: a plain copy, watchdog, and no mark on a process."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from stepwatch import system
from stepwatch.store.objects import Objects
from stepwatch.store.project import Project
from stepwatch.store.worktree import WorkTree
from tests.bench import until, until_ended
from tests.cleanroom.test_live_project import hiding_test
from tests.macos.as_macos import macos_variables
from tests.verify.shop import BUG, PYTEST, TEST_TAX, WEAKEN, shop


@pytest.fixture
def mac(bench):
    bench.env |= macos_variables(bench.env)
    state = Path.home() / "Library/Application Support/stepwatch/projects"
    bench.project = Project(bench.project.root, state / bench.project.state.name)
    return bench


def needs_sandbox(mac):
    if mac.json("doctor")["guard"] is None:
        pytest.skip("the stand-in for sandbox-exec needs a user namespace")


def test_the_stand_in_is_taken_for_a_mac(mac):
    doctor = mac.json("doctor")
    assert (doctor["isolation"], doctor["watcher"]["kind"]) == ("copy", "watchdog")
    assert doctor["state"].endswith("Library/Application Support/stepwatch")


@pytest.mark.slow
def test_a_false_claim_is_caught_blamed_and_rolled_back(mac):
    shop(mac)
    mac.start(check=PYTEST)
    mac.agent_runs("mkdir docs && echo 1 > docs/a.md", BUG, "mv docs notes", "echo 2 > notes/a.md")
    code, document = mac.finish("All tests pass.")
    assert (code, document["verdict"], document["culprit"]) == (1, "fail", 2)
    assert document["steps"][3]["files"] == ["notes/a.md"]
    assert mac.json("verify")["checks"][0]["failed"] == [TEST_TAX]
    mac.ok("rollback", 1, "--yes")
    assert mac.json("verify")["verdict"] == "pass"
    assert not list(mac.root.glob(".stepwatch*"))


@pytest.mark.slow
def test_weakened_tests_need_a_review(mac):
    shop(mac)
    mac.start(check=PYTEST)
    mac.agent_runs(BUG, WEAKEN)
    assert mac.finish()[1]["verdict"] == "review"


def test_a_held_call_waits_and_the_users_edit_is_theirs(mac):
    mac.start()
    mac.ok("pause")
    mac.send_shell("touch made")
    until(lambda: mac.json("status")["pending"])
    mac.write({"mine.txt": "1\n"})
    until(lambda: "mine.txt" in mac.ok("log"))
    assert not mac.has("made")
    mac.ok("resume")
    mac.result()
    assert [step["files"] for step in mac.finish()[1]["steps"]] == [["made"]]


LOOP = "sh -c 'echo $$ > $0; while :; do echo x >> app.txt; sleep 0.05; done' ../pid"


@pytest.mark.parametrize("start", [f"({LOOP} &)", f"(setsid {LOOP} &)"], ids=["orphan", "daemon"])
@pytest.mark.slow
def test_a_rollback_ends_the_agents_shell_loop_and_not_the_users(mac, start):
    agent = f"sleep 0.3; {start} >/dev/null 2>&1; until test -s ../pid; do sleep 0.05; done"
    with subprocess.Popen(["sh", "-c", "sleep 60"], cwd=mac.root, env=mac.env) as users:
        mac.run("run", "--headless", "--check", "true", "--", "sh", "-c", agent)
        loop = psutil.Process(int(mac.read("../pid")))
        assert "still running" in mac.ok("log")
        mac.ok("rollback", 0, "--yes")
        until_ended([loop])
        assert (mac.read("app.txt"), users.poll()) == ("good\n", None)
        users.kill()


@pytest.mark.parametrize(
    "program", [f"{sys.executable} -c 'import time; time.sleep(60)'", "sleep 60"]
)
@pytest.mark.slow
def test_a_checks_daemon_is_ended(mac, program):
    mac.ok(
        "verify", "--check", f'setsid sh -c "{program}; :" >&- 2>&- & echo $! > {mac.folder}/pid'
    )
    pid = int(mac.read("../pid"))
    assert not psutil.pid_exists(pid) or psutil.Process(pid).status() == psutil.STATUS_ZOMBIE


@pytest.mark.slow
def test_the_copy_lies_at_a_path_with_no_space_and_goes_with_gc(mac):
    output = mac.json("verify", "--check", "pwd")["checks"][0]["output"].strip()
    assert " " not in output and (Path(output) / "app.txt").is_file()
    mac.ok("gc")
    assert not Path(output).exists()


def test_sandbox_exec_guards_the_project(mac):
    needs_sandbox(mac)
    mac.write({"wipe.sh": f"rm {mac.root}/app.txt\n"})
    check = mac.json("verify", "--check", "touch own; sh wipe.sh")["checks"][0]
    assert (check["verdict"], mac.has("app.txt")) == ("error", True)


@pytest.mark.slow
def test_a_denial_that_a_test_hides_is_found_in_the_log(mac):
    needs_sandbox(mac)
    shop(mac, {"tests/test_log.py": hiding_test(mac.root / "log", "assert False")})
    check = mac.json("verify", "--check", PYTEST, STAND_IN_LOG=str(mac.folder))["checks"][0]
    assert (check["verdict"], f"{mac.root}/log" in check["cause"]) == ("error", True)


@pytest.mark.slow
def test_a_sandbox_exec_that_does_not_work_is_not_used(mac):
    (broken := mac.folder / "bin/sandbox-exec").write_text("#!/bin/sh\nexit 71\n")
    broken.chmod(0o755)
    mac.env["PATH"] = f"{broken.parent}{os.pathsep}{mac.env['PATH']}"
    assert mac.json("doctor")["guard"] is None
    assert mac.json("verify", "--check", "true")["verdict"] == "pass"


@pytest.mark.parametrize("inline", ["", 'DYLD_LIBRARY_PATH="/it\'s here" '])
@pytest.mark.slow
def test_library_paths_get_past_a_shell_that_drops_them(mac, inline):
    shell = os.path.realpath("/bin/sh")
    if os.geteuid() or shell == os.path.realpath("/bin/bash") or sys.platform == "darwin":
        pytest.skip("needs root, and a /bin/sh that is not bash")
    mac.write({"../sh": '#!/bin/bash\nunset ${!DYLD_@}; exec /bin/bash --posix "$@"\n'})
    (mac.folder / "sh").chmod(0o755)
    mac.write({"needs.py": "import os; assert os.environ['DYLD_LIBRARY_PATH'] == \"/it's here\"\n"})
    env = mac.env | ({} if inline else {"DYLD_LIBRARY_PATH": "/it's here"})
    mounted = ["unshare", "-m", "bash", "-c", f'mount --bind ../sh {shell} && exec "$@"', "bash"]
    verify = [sys.executable, "-m", "stepwatch", "verify", "--check", f"{inline}python needs.py"]
    done = subprocess.run(
        [*mounted, *verify], cwd=mac.root, env=env, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr


def test_a_checkpoint_looks_only_at_what_changed(bench, monkeypatch):
    monkeypatch.setattr(system, "IS_LINUX", False)
    bench.write({f"folder{n % 5}/{n}.txt": "" for n in range(100)})
    bench.project.prepare()
    (objects := Objects(bench.project.store)).create()
    tree = WorkTree(bench.project, objects, watch=True, size_limit=1000)
    before, looked, lstat = tree.checkpoint(), [], os.lstat
    bench.write({"folder1/1.txt": "changed\n"})
    monkeypatch.setattr(
        os, "lstat", lambda path, **more: looked.append(path) or lstat(path, **more)
    )
    assert tree.checkpoint() != before
    files = {os.path.basename(os.fsdecode(path)) for path in looked}
    tree.close()
    assert {name for name in files if name.endswith(".txt")} == {"1.txt"}


def test_lsof_tells_who_writes_a_file(tmp_path, monkeypatch):
    if not shutil.which("lsof"):
        pytest.skip("needs lsof")
    monkeypatch.setattr(system, "IS_LINUX", False)
    paths = [os.fsencode(tmp_path / name) for name in ("a log", "read", "closed")]
    for path in paths:
        Path(os.fsdecode(path)).touch()
    with open(paths[0], "a"), open(paths[1]):
        found = sorted(system.open_files(paths))
    assert found == [(paths[0], os.getpid(), True), (paths[1], os.getpid(), False)]
