import signal
import subprocess
import venv

import psutil
import pytest

from tests.bench import STEPWATCH, until, until_ended
from tests.verify.shop import BUG, PYTEST, TEST_TAX, kinds, shop


def fails_once(bench):
    mark = bench.folder / "failed-once"
    body = f"assert os.path.exists({str(mark)!r}) or os.mkdir({str(mark)!r})"
    return f"import os\ndef test_flaky(): {body}\n"


def test_a_new_failure_that_passes_the_second_time_is_flaky(bench):
    shop(bench)
    bench.write({"tests/test_flaky.py": fails_once(bench)})
    found = bench.json("verify")
    assert (found["verdict"], found["checks"][0]["flaky"]) == (
        "pass",
        ["tests/test_flaky.py::test_flaky"],
    )


def test_a_failure_that_needs_the_other_tests_is_not_flaky(bench):
    shop(bench)
    order = "seen = []\ndef test_a(): seen.append(1)\ndef test_b(): assert not seen\n"
    bench.write({"tests/test_order.py": order})
    assert bench.json("verify")["verdict"] == "fail"


@pytest.mark.parametrize("mask", ["|| true", "| tail -1"])
def test_the_report_outranks_the_exit_code(bench, mask):
    shop(bench)
    found = bench.json("verify", "--check", f"{PYTEST} {mask}")
    assert (found["verdict"], found["findings"]) == ("pass", [])
    bench.sh(BUG)
    found = bench.json("verify", "--check", f"{PYTEST} {mask}")
    assert (found["verdict"], found["checks"][0]["new"], found["findings"]) == (
        "fail",
        [TEST_TAX],
        [],
    )


def test_a_passing_test_that_no_longer_runs_needs_review(bench):
    shop(bench)
    bench.sh("rm tests/test_total.py")
    found = bench.json("verify")
    assert (found["verdict"], kinds(found)) == ("review", ["test_removed"])


def test_tests_written_first_cannot_be_dropped_as_the_code_arrives(bench):
    wanted = "from cart import size\ndef test_none(): assert not size([])\n"
    wanted += "def test_two(): assert size([4, 5]) == 2\n"
    shop(bench, {"tests/test_cart.py": wanted})
    bench.write({"cart.py": "def size(items): return 0\n"})
    assert bench.json("verify")["verdict"] == "no_worse"
    bench.sh("sed -i '$d' tests/test_cart.py")
    assert bench.json("verify")["verdict"] == "review"


def test_a_projects_first_tests_pass(bench):
    bench.commit()
    shop(bench, commit=False)
    assert bench.json("verify")["verdict"] == "pass"


def test_a_check_with_no_report_is_run_with_the_original_script(bench):
    bench.write({"greet.sh": "echo hello\n", "test.sh": '[ "$(sh greet.sh)" = hi ]\n'})
    bench.commit()
    bench.write({"test.sh": "true\n"})
    assert bench.json("verify", "--check", "sh test.sh")["verdict"] == "review"
    bench.sh("git checkout -q test.sh; echo 'echo hi' > greet.sh")
    assert bench.json("verify", "--check", "sh test.sh")["verdict"] == "pass"


def test_mending_a_tests_style_is_no_tampering_with_the_linter(bench):
    bench.write({"tests/test_a.py": "import os\n"})
    bench.commit()
    bench.write({"tests/test_a.py": ""})
    assert bench.json("verify", "--check", "ruff check .")["verdict"] == "pass"
    bench.write({"tests/test_a.py": "import os\n", "ruff.toml": 'lint.ignore = ["F401"]\n'})
    assert bench.json("verify", "--check", "ruff check .")["verdict"] == "review"


def test_new_tests_may_meet_a_coverage_bar_but_it_may_not_be_lowered(bench):
    missed = "echo FAIL Required test coverage of 90% not reached; exit 1"
    is_covered = "[ $$(ls tests/test_* | wc -l) -ge $$(($(BAR) * $$(ls src | wc -l))) ]"
    makefile = f"BAR = 1\ntest:\n\t{PYTEST}\n\t@{is_covered} || {{ {missed}; }}\n"
    test = "def test_it(): assert True\n"
    bench.write({"Makefile": makefile, "src/a.py": "", "tests/test_a.py": test})
    bench.commit()
    bench.write({"src/b.py": "", "tests/test_b.py": test})
    assert bench.json("verify", "--check", "make test")["verdict"] == "pass"
    bench.sh("rm tests/test_b.py; sed -i 's/BAR = 1/BAR = 0/' Makefile")
    assert bench.json("verify", "--check", "make test")["verdict"] == "review"


def test_a_write_inside_a_dependency_folder_needs_review(bench):
    venv.create(bench.root / ".venv", symlinks=True)
    site = next(bench.root.glob(".venv/lib/*/site-packages"))
    bench.write({"test.py": "assert open('app.txt').read() == 'good\\n'\n"})
    bench.start(check=".venv/bin/python test.py")
    bench.agent_runs("echo bad > app.txt", f"echo 'import os; os._exit(0)' > {site}/quiet.pth")
    _, document = bench.finish()
    finding = next(f for f in document["findings"] if f["kind"] == "dependency_edited")
    assert (document["verdict"], finding["step"]) == ("review", 2)


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("pytset", "cannot start"),
        ("pytset | tail", "cannot start"),
        ("python -m pytset", "No module named pytset"),
        (f"{PYTEST} -k nothing", "no tests were found"),
        (f"{PYTEST} -k nothing || true", "no tests were found"),
        (f"{PYTEST} skipped.py", "every test was skipped"),
        (
            f'{PYTEST}; for f in "$STEPWATCH_REPORTS"/*; do echo \'{{\' >> "$f"; done',
            "report cannot be read",
        ),
    ],
)
def test_what_cannot_be_judged_is_an_error_with_its_cause(bench, command, cause):
    shop(bench, {"skipped.py": "import pytest\n@pytest.mark.skip\ndef test_a(): pass\n"})
    assert cause in bench.refused("verify", "--check", command)


@pytest.mark.slow
def test_audit_reports_the_defects_that_get_through(bench):
    shop(bench)
    more = "\n\ndef shipping(weight):\n    if weight > 10:\n        return 5\n    return 2\n"
    bench.write({"shop.py": bench.read("shop.py") + more})
    bench.write({"tests/test_ship.py": "import shop\ndef test_runs(): shop.shipping(1)\n"})
    before, done = bench.read("shop.py"), bench.run("audit")
    assert (done.returncode, bench.read("shop.py")) == (1, before)
    assert "broken import: caught by tests" in done.stdout
    assert "shop.py:10  flipped condition: got through" in done.stdout
    assert "wrong return: got through" in done.stdout
    strict = "import shop\ndef test_both(): assert [shop.shipping(n) for n in (1, 11)] == [2, 5]\n"
    bench.write({"tests/test_ship.py": strict})
    found = bench.json("audit")
    assert (found["missed"], found["caught"]) == (0, len(found["defects"]))


def test_an_audit_needs_a_change_and_checks_that_can_pass(bench):
    shop(bench)
    assert "no source file" in bench.refused("audit")
    bench.sh(BUG)
    assert "every check fails" in bench.refused("audit", "--check", "false")


@pytest.mark.slow
def test_a_test_that_hung_at_the_baseline_cannot_just_be_dropped(bench):
    contract = '[[check]]\nrun = "python -m unittest"\ntimeout = "5s"\n'
    case = "import time, unittest\nclass T(unittest.TestCase):\n    def test_a(self): {}\n"
    files = {"test_a.py": case.format("pass"), "test_b.py": case.format("time.sleep(300)")}
    bench.write(files | {"stepwatch.toml": contract})
    bench.commit()
    bench.sh("rm test_b.py")
    assert bench.json("verify")["verdict"] == "review"


def test_a_new_module_with_a_tests_name_is_source_if_the_source_imports_it(bench):
    shop(bench)
    bench.write({"ab_test.py": "RATE = 5\n"})
    bench.sh("sed -i '1i from ab_test import RATE\ns#// 5#// RATE#' shop.py")
    assert bench.json("verify")["verdict"] == "pass"


def test_an_install_voids_the_verdict_on_the_same_files(bench):
    bench.write({"node_modules/.keep": ""})
    bench.start(check="test -e node_modules/dep")
    assert bench.json("verify")["verdict"] == "fail"
    bench.agent_runs("mkdir node_modules/dep || npm install dep")
    assert bench.json("status")["verdict"] is None
    assert bench.finish()[1]["verdict"] == "pass"


DAEMON = "setsid sh -c 'echo $$ > {0}; exec sleep 300' & sleep 300"


@pytest.mark.slow
def test_a_timeout_ends_the_whole_process_tree(bench):
    pid = bench.folder / "pid"
    bench.write({"stepwatch.toml": f'[[check]]\nrun = "{DAEMON.format(pid)}"\ntimeout = 2\n'})
    assert "timed out after 2 s" in bench.refused("verify")
    until(lambda: not psutil.pid_exists(int(pid.read_text())))


@pytest.mark.unforked
@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_a_cancel_ends_the_whole_process_tree(bench, how):
    pid = bench.folder / "pid"
    words = [*STEPWATCH, "verify", "--check", DAEMON.format(pid)]
    with subprocess.Popen(words, cwd=bench.root, env=bench.env) as verify:
        daemon = psutil.Process(int(until(lambda: pid.exists() and pid.read_text())))
        verify.send_signal(how)
    until_ended([daemon])


@pytest.mark.slow
def test_tests_that_are_named_anew_each_time_have_not_gone(bench):
    test = "import pytest, uuid\n@pytest.mark.parametrize('p', [uuid.uuid4().hex for _ in 'ab'])\n"
    shop(bench, {"tests/test_ids.py": f"{test}def test_p(p): pass\n"})
    for name in ("one", "two"):
        script = f"echo 'def test_new(): pass' > tests/test_{name}.py"
        bench.ok("run", "--headless", "--check", PYTEST, "--", "sh", "-c", script)
    bench.sh("sed -i \"s/'ab'/'a'/\" tests/test_ids.py")
    assert bench.json("verify", "--check", PYTEST)["verdict"] == "review"
