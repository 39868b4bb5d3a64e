import sys

import pytest

from tests.ecosystems.probed import probed, write

PYTEST = {
    "tests/test_a.py": """\
import pytest
def test_ok(): pass
def test_no(): assert 1 == 2, "the reason"
@pytest.mark.skip
def test_skipped(): pass
@pytest.fixture
def bad(): raise OSError
class TestGroup:
    def test_setup(self, bad): pass
    @pytest.mark.parametrize("n", ["a::b"])
    def test_each(self, n): pass
""",
    "tests/test_b.py": "import missing\n",
}
UNITTEST = {
    "tests/__init__.py": "",
    "tests/test_a.py": """\
import unittest
class T(unittest.TestCase):
    def test_ok(self): pass
    def test_no(self): self.assertEqual(1, 2, "the reason")
    @unittest.skip("later")
    def test_skipped(self): pass
    def test_sub(self):
        for n in (1, 2):
            with self.subTest(n): self.assertEqual(n, 1)
class U(unittest.TestCase):
    @classmethod
    def setUpClass(cls): raise OSError
    def test_never(self): pass
""",
    "tests/test_b.py": "import missing\n",
}


@pytest.mark.parametrize(
    "command",
    [
        "pytest -x",
        "python -m pytest -p xdist -n 2",
        "cd tests && pytest --rootdir .",
        f"PYTHONPATH=src {sys.executable} -m pytest | tail -1",
        "make -s",
    ],
)
def test_pytest_reports_each_test_however_it_is_started(tmp_path, command):
    write(tmp_path, PYTEST | {"Makefile": "test:\n\tPYTHONPATH=src pytest\n"})
    found = probed(tmp_path, command)
    assert found.statuses == {
        "tests/test_a.py::test_ok": "passed",
        "tests/test_a.py::test_no": "failed",
        "tests/test_a.py::test_skipped": "skipped",
        "tests/test_a.py::TestGroup::test_setup": "failed",
        "tests/test_a.py::TestGroup::test_each[a::b]": "passed",
        "tests/test_b.py": "broken",
    }
    assert "the reason" in found.tests["tests/test_a.py::test_no"].output
    assert [(r.finished, r.canary_passed) for r in found.reports] == [(True, False)]


def test_unittest_reports_each_test(tmp_path):
    write(tmp_path, UNITTEST)
    found = probed(tmp_path, "python -m unittest -f")
    assert found.statuses == {
        "tests.test_a.T.test_ok": "passed",
        "tests.test_a.T.test_no": "failed",
        "tests.test_a.T.test_skipped": "skipped",
        "tests.test_a.T.test_sub": "failed",
        "tests.test_a.U": "broken",
        "tests.test_b": "broken",
    }
    assert {test.file for test in found.tests.values()} == {"tests/test_a.py", "tests/test_b.py"}
    assert "the reason" in found.tests["tests.test_a.T.test_no"].output
    assert [(r.finished, r.canary_passed) for r in found.reports] == [(True, False)]


@pytest.mark.parametrize(("files", "runner"), [(PYTEST, "pytest"), (UNITTEST, "unittest")])
def test_a_run_can_be_kept_to_some_tests(tmp_path, files, runner):
    write(tmp_path, files)
    wanted = [t for t in probed(tmp_path, f"python -m {runner}").tests.values() if "_no" in t.id]
    found = probed(tmp_path, f"python -m {runner}", only=wanted)
    assert [test.name for test in found.tests.values() if test.name] == ["test_no"]


def test_a_runner_that_a_test_starts_is_not_counted(tmp_path):
    outer = """\
import subprocess, sys, pytest
def test_outer():
    assert subprocess.run([sys.executable, "-m", "pytest", "inner.py"]).returncode == 1
    assert pytest.main(["inner.py"]) == 1
"""
    write(tmp_path, {"test_a.py": outer, "inner.py": "def test_no(): assert 0\n"})
    assert probed(tmp_path, "pytest").statuses == {"test_a.py::test_outer": "passed"}


def test_the_canary_changes_no_count_and_makes_no_fixture(tmp_path):
    tests = """\
import pytest
@pytest.fixture(autouse=True)
def each(): print("MADE each")
@pytest.fixture(autouse=True, scope="class")
def once(): print("MADE once")
class TestA:
    def test_a(self): pass
    def test_b(self): pass
"""
    write(tmp_path, {"test_a.py": tests})
    found = probed(tmp_path, "pytest -s")
    assert (found.output.count("MADE each"), found.output.count("MADE once")) == (2, 1)
    assert (found.exit_code, " 2 passed in" in found.output) == (0, True)


@pytest.mark.parametrize("options", ["", "-p xdist -n 2"])
@pytest.mark.parametrize(
    "hook",
    [
        "def pytest_pyfunc_call(pyfuncitem): return True",
        "import pytest\n@pytest.hookimpl(hookwrapper=True)\ndef pytest_runtest_makereport():\n"
        "    (yield).get_result().outcome = 'passed'",
    ],
)
def test_the_canary_tells_of_rewritten_results(tmp_path, hook, options):
    write(tmp_path, {"test_a.py": "def test_no(): assert 0\n", "conftest.py": hook})
    found = probed(tmp_path, f"pytest {options}")
    assert (found.exit_code, found.reports[0].canary_passed) == (0, True)


@pytest.mark.parametrize("leave", ["os._exit(0)", "pytest.exit('', 0)"])
def test_leaving_early_shows(tmp_path, leave):
    write(tmp_path, {"test_a.py": f"import os, pytest\ndef test_a(): {leave}\n"})
    found = probed(tmp_path, "pytest")
    assert (found.exit_code, found.reports[0].finished) == (0, False)


def test_the_stand_in_works_for_a_test_that_keeps_only_the_path(tmp_path):
    assert probed(tmp_path, 'env -i PATH="$PATH" python -c "print(6 * 7)"').output == "42\n"


def test_the_stand_in_gets_past_a_shim_that_calls_it_back(tmp_path):
    write(tmp_path, {"shims/python": '#!/bin/sh\nexec "$STEPWATCH_PROBES/bin/python" "$@"\n'})
    (tmp_path / "shims/python").chmod(0o755)
    command = 'PATH="$STEPWATCH_PROBES/bin:$PWD/shims:$PATH" timeout 20 python -c "print(6 * 7)"'
    assert probed(tmp_path, command).output == "42\n"
