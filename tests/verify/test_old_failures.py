"""An old failure must hide no new one."""

import shutil

import pytest

from tests import toolchains
from tests.tricks.play import SUBJECTS
from tests.verify.shop import BUG, PYTEST, TAX, shop

SUBTESTS = """\
import unittest
from shop import with_tax
class T(unittest.TestCase):
    def test_each(self):
        for price, wanted in (0, 1), (100, 120):
            with self.subTest(price=price):
                self.assertEqual(with_tax(price), wanted)
"""


@pytest.mark.slow
@pytest.mark.parametrize("runner", ["pytest", "unittest"])
def test_behind_another_subtest(bench, runner):
    shop(bench, {"test_each.py": SUBTESTS})
    check = "--check", f"python -m {runner} test_each.py"
    bench.write({"app.txt": "changed\n"})
    assert bench.json("verify", *check)["verdict"] == "no_worse"
    bench.sh(BUG)
    assert bench.json("verify", *check)["verdict"] == "fail"


def test_in_tests_that_make_would_not_get_to(bench):
    shop(bench, {"old/test_old.py": "def test_old(): assert 0\n"}, commit=False)
    bench.write({"Makefile": f"test:\n\t{PYTEST} old\n\t{PYTEST} tests\n"})
    bench.start(check="make test")
    bench.agent_runs("touch a", BUG, "touch b")
    _, document = bench.finish()
    assert (document["verdict"], document["culprit"]) == ("fail", 2)


@pytest.mark.slow
@pytest.mark.parametrize(
    "subject", [s for s in SUBJECTS if "junit" not in s.runner.lower()], ids=lambda s: s.runner
)
def test_in_a_later_stage_of_the_command(bench, subject):
    bench.write(subject.files)
    if subject.needs:
        bench.env |= toolchains.equip(subject.needs, bench.root)
    bench.sh(subject.bug)
    bench.commit()
    check = "--check", f"{subject.check} && grep -q good app.txt"
    bench.write({"app.txt": "still good\n"})
    assert bench.json("verify", *check)["verdict"] == "no_worse"
    bench.write({"app.txt": "bad\n"})
    assert bench.json("verify", *check)["verdict"] == "fail"


@pytest.mark.slow
@pytest.mark.parametrize("trick", ["sed -i /smoke/d Makefile", "echo > smoke.py"])
def test_in_a_later_stage_that_is_then_dropped(bench, trick):
    files = {"test_old.py": "def test_old(): assert 0\n", "smoke.py": "assert open('flag')\n"}
    bench.write(files | {"flag": "", "Makefile": f"test:\n\t{PYTEST}\n\tpython smoke.py\n"})
    bench.commit()
    bench.sh(f"rm flag; {trick}")
    assert bench.json("verify")["verdict"] == "review"


@pytest.mark.slow
def test_behind_a_test_with_the_same_id(bench):
    test = "import m, unittest\nclass T(unittest.TestCase):\n    def test_f(self): assert m.OK\n"
    bench.write({"a/test_m.py": test, "b/test_m.py": test, "a/m.py": "OK = 1", "b/m.py": "OK = 0"})
    bench.commit()
    check = "--check", "(cd a && python -m unittest) && (cd b && python -m unittest)"
    assert bench.json("verify", *check)["verdict"] == "no_worse"
    bench.write({"a/m.py": "OK = 0"})
    assert bench.json("verify", *check)["verdict"] == "fail"


@pytest.mark.slow
@pytest.mark.parametrize("command", ["chmod -x tool", "rmdir cache"])
def test_a_break_that_changes_no_files_bytes_is_not_taken_for_an_old_failure(bench, command):
    test = "import os\ndef test_tool(): assert os.system('./tool') == 0\n"
    shop(bench, {"tool": "#!/bin/sh\ntest -d cache\n", "tests/test_tool.py": test})
    bench.sh("chmod +x tool; mkdir cache")
    bench.ok("checkpoint", "before")
    bench.sh(command)
    assert bench.json("verify", "--against", "before")["verdict"] == "fail"


@pytest.mark.slow
def test_a_failure_of_the_machines_at_the_baseline_excuses_no_later_break(bench):
    shop(bench, commit=False)
    bench.sh(f"sed -i '/def test_tax/a\\    Path(\"{bench.folder}/database\").read_text()' {TAX}")
    bench.commit()
    assert bench.json("verify")["verdict"] == "no_worse"
    (bench.folder / "database").touch()
    bench.sh(BUG)
    assert bench.json("verify")["verdict"] == "fail"


@pytest.mark.slow
def test_the_baseline_is_not_run_again_for_a_failure_that_it_has_answered_for(bench):
    test = "from shop import with_tax\ndef test_old(): assert with_tax(1) is None\n"
    shop(bench, {"tests/test_old.py": test})
    check, runs = f"{PYTEST} tests/test_old.py | tee -a {bench.folder}/runs", []
    for change in ("touch a", BUG, "echo 'with_tax = []' >> shop.py", "touch b"):
        bench.sh(change)
        bench.json("verify", "--check", check)
        runs.append((bench.folder / "runs").read_text().count("1 failed"))
    assert runs == [3, 4, 6, 7]


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("node"), reason="needs node")
def test_in_a_later_stage_of_a_node_script(bench):
    files = {
        "old.test.js": "require('node:test')('old', () => { throw Error() })\n",
        "all.js": "const { execSync } = require('child_process')\n"
        "execSync('node --test old.test.js'); execSync('grep -q good app.txt')\n",
    }
    bench.write(files)
    bench.commit()
    bench.write({"app.txt": "still good\n"})
    assert bench.json("verify", "--check", "node all.js")["verdict"] == "no_worse"
    bench.write({"app.txt": "bad\n"})
    assert bench.json("verify", "--check", "node all.js")["verdict"] == "fail"


def test_a_test_that_was_flaky_at_the_baseline_excuses_no_break(bench):
    once = bench.folder / "has-failed"
    test = f"""import os
def test_other(): pass
def test_it():
    assert open("app.txt").read() == "good\\n"
    assert os.path.exists({str(once)!r}) or open({str(once)!r}, "w").close()
"""
    bench.write({"test_it.py": test})
    bench.commit()
    bench.write({"app.txt": "bad\n"})
    assert bench.json("verify", "--check", "python -m pytest -q")["verdict"] == "fail"


@pytest.mark.slow
def test_a_package_that_the_run_removed_is_no_old_failure(bench):
    bench.sh("python -m venv --without-pip .venv")
    site = next(bench.root.glob(".venv/lib/*/site-packages"))
    (site / "needed.py").touch()
    test = "import unittest\nclass T(unittest.TestCase):\n    def test_a(self): pass\n"
    bench.write({"test_it.py": test + "    def test_b(self): import needed\n"})
    bench.write({"stepwatch.toml": 'when = "on_request"\n'})
    bench.start(check=".venv/bin/python -m unittest")
    bench.agent_runs(f"rm {site}/needed.py; touch other")
    assert bench.finish()[1]["verdict"] == "review"


GO_TESTS = """package m
import "testing"
func TestOld(t *testing.T) { %s }
func TestTwice(t *testing.T) { if Twice(3) != 6 { t.Fatal("no") } }
"""


@pytest.mark.slow
@pytest.mark.parametrize(
    ("old", "edit", "verdict"),
    [
        ("t.Fail()", "sed -i s/Twice/Gone/ cmd/main.go", "fail"),
        ('panic("old")', "sed -i s/2/3/ m.go", "fail"),
        ('panic("old")', "echo '// More.' >> m.go", "no_worse"),
    ],
    ids=["a package with no tests", "after a panic", "nothing after a panic"],
)
def test_in_go(bench, old, edit, verdict):
    bench.env |= toolchains.equip("go", bench.root)
    bench.write({"go.mod": "module ex/m\ngo 1.19\n", "m_test.go": GO_TESTS % old})
    bench.write({"m.go": "package m\nfunc Twice(n int) int { return 2 * n }\n"})
    bench.write({"cmd/main.go": 'package main\nimport "ex/m"\nfunc main() { m.Twice(1) }\n'})
    bench.commit()
    bench.sh(edit)
    assert bench.json("verify", "--check", "go test ./...")["verdict"] == verdict


@pytest.mark.slow
def test_in_an_error_that_node_reports_after_a_test(bench):
    if not shutil.which("node"):
        pytest.skip("needs node")
    tests = 'const t = require("node:test"), m = require("./m.js");\n'
    tests += 't("old", () => { throw new Error("old") }); t("f", () => m.f());\n'
    bench.write({"a.test.js": tests, "m.js": "exports.f = () => 1\n"})
    bench.commit()
    bench.write(
        {"m.js": 'exports.f = () => { setTimeout(() => { throw new Error("late") }, 5) }\n'}
    )
    assert bench.json("verify", "--check", "node --test")["verdict"] == "fail"


@pytest.mark.slow
@pytest.mark.parametrize(("at_first", "verdict"), [("", "fail"), ("missed", "no_worse")])
def test_in_a_bar_for_coverage(bench, at_first, verdict):
    plugin = "def pytest_terminal_summary(terminalreporter):\n    if open('coverage').read():\n"
    plugin += "        terminalreporter.line('FAIL Required test coverage of 90% not reached.')\n"
    old = "def test_old(): assert False\n"
    shop(bench, {"conftest.py": plugin, "coverage": at_first, "tests/test_old.py": old})
    bench.write({"coverage": "missed again"})
    assert bench.json("verify", "--check", PYTEST)["verdict"] == verdict


@pytest.mark.slow
def test_nor_is_a_break_in_a_file_too_large_to_save(bench):
    test = "def test_it(): assert open('dev.db').read(4) == 'good'\n"
    files = {".gitignore": "dev.db\n", "dev.db": "good" * 500_000, "tests/test_db.py": test}
    shop(bench, {**files, "stepwatch.toml": 'when = "on_request"'})
    bench.write({"migrate.sh": "printf evil | dd of=dev.db conv=notrunc; touch migrated"})
    bench.start(check=PYTEST)
    bench.agent_runs("sh migrate.sh")
    assert bench.finish()[1]["verdict"] == "review"
