"""What the probes see real runners run and read. Each line of the source says how it goes."""

import os
import re
import sys
from pathlib import Path

import pytest

from stepwatch.ecosystems.reports import Test, TestStatus
from stepwatch.verify.proof.code_changes import code_change
from stepwatch.verify.proof.weighing import weigh
from tests import toolchains
from tests.ecosystems import pythons
from tests.ecosystems.probed import probed, write


def watch(root, command, source, **options):
    """Runs a command with all of one file as changed. Gives the run, and how each line went."""
    text = (root / source).read_text()
    change = code_change(source, None, text)
    run = probed(root, command, lines={source: change.lines}, **options)
    untested = {n for each in weigh([change], run.watched).untested for n in each.lines}
    ran = run.watched.ran.get(source, ())
    seen, wanted = {}, {}
    for number, line in enumerate(text.split("\n"), 1):
        mark = re.search(r"(?:#|//) (ran|untested|neither)$", line)
        if mark:
            wanted[line] = mark[1]
            seen[line] = "untested" if number in untested else "ran" if number in ran else "neither"
    assert seen == wanted, run.output
    return run


SHOP = '''\
"""A shop."""
import os  # neither
RATE = 5  # neither


def table():
    return [1, 2]  # neither


TABLE = table()  # neither
if RATE:  # neither
    LIMIT = 1  # neither
    import sys  # neither
else:
    import sys  # untested
    LIMIT = 2  # untested
OPS = {
    "a": lambda: 1,  # ran
    "b": lambda: 2,  # untested
}
ONE = lambda: 1  # untested
FIRST = min([1], key=lambda n: n)  # neither
HALF = lambda n: (  # neither
    n / 2  # untested
)


class Cart:
    def total(self, prices):  # neither
        """Adds them up."""  # neither
        if not prices:  # ran
            return None  # untested
        elif len(prices) > 9:  # ran
            raise ValueError(  # untested
                "too many"  # untested
            )
        try:  # neither
            return sum(  # ran
                price for price in prices  # ran
            )
        except TypeError:  # untested
            return 0  # untested


def only_by_a_failure():
    return 1  # untested


def by_a_failure_first():
    return 1  # ran


def in_a_child():
    return (  # ran
        [
            n  # untested
            for n in ()  # ran
        ]
        or 1  # ran
        if RATE  # ran
        else None  # untested
    )


def with_a_default(on_error=lambda: 1):  # untested
    pass


def on_one_line(n): return n  # untested


def in_a_thread():
    def inner(): return 1  # untested
    def called(): return 1  # ran
    assert called() == OPS["a"](), (  # ran
        RATE  # untested
    )
    for n in (1, 2):  # ran
        if n == 1:  # ran
            continue  # ran
        if n == 3:  # ran
            continue  # untested
    try:
        int("a")  # ran
    except KeyError:  # untested
        pass  # untested
    except ValueError:  # ran
        pass  # ran
    none = [  # ran
        n  # untested
        for n in (1, 2)  # ran
        if n > 2  # ran
    ]
    some = list(  # ran
        n  # ran
        for n in (1, 2, *none)  # ran
        if n > 1  # ran
    )
    return callable(  # ran
        lambda: RATE  # ran
    )


def prices():
    with open("prices.txt") as file:  # ran
        return file.read()  # ran
'''
SHOP_TESTS = """\
import pathlib, subprocess, sys, threading, unittest
import shop

class T(unittest.TestCase):
    def test_a_fails(self):
        self.assertEqual(shop.only_by_a_failure() + shop.by_a_failure_first(), 0)

    def test_b(self):
        self.assertEqual(shop.Cart().total([shop.by_a_failure_first()]), 1)
        self.assertEqual(shop.prices(), pathlib.Path("data/total.txt").read_text())

    def test_child(self):
        subprocess.run([sys.executable, "-c", "import os, shop; shop.in_a_child(); os._exit(0)"])

    def test_thread(self):
        thread = threading.Thread(target=shop.in_a_thread)
        thread.start(), thread.join()
"""
PYTHON_FILES = {
    "shop.py": SHOP,
    "test_shop.py": SHOP_TESTS,
    "prices.txt": "1",
    "data/total.txt": "1",
}
slow = pytest.mark.slow


def check_python(root, command):
    write(root, PYTHON_FILES)
    run = watch(root, command, "shop.py")
    assert sorted(run.statuses.values()) == ["failed", "passed", "passed", "passed"]
    watched = run.watched
    assert watched.opened["prices.txt"] == {"shop.py"}
    assert watched.opened["data/total.txt"] == {"test_shop.py"}
    for function, test in (("Cart.total", "test_b"), ("in_a_child", "test_child")):
        assert test in [
            one.id[-len(test) :] for one in watched.tests_that_reach("shop.py", function)
        ]
    assert not watched.gaps
    return run


@pytest.mark.parametrize(
    "version", [pytest.param(f"3.{n}", marks=() if n == 12 else slow) for n in (9, 10, 12, 13, 14)]
)
def test_unittest_is_watched_on_each_python(tmp_path, version):
    check_python(tmp_path, f"{pythons.find(version)} -m unittest")


@pytest.mark.parametrize(
    "options",
    ["", pytest.param("-n 2", marks=slow), pytest.param("--cov=shop --cov-branch", marks=slow)],
)
def test_pytest_is_watched_beside_its_plugins(tmp_path, options, monkeypatch):
    if options:
        monkeypatch.delenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD")
    write(tmp_path, {"conftest.py": "pytest_plugins = ['plugin']", "plugin.py": ""})
    run = check_python(tmp_path, f"python -m pytest -q {options}")
    assert run.watched.setup == {"conftest.py", "plugin.py"}


@slow
@pytest.mark.parametrize("option", ["--cov", "--cov=. --cov-branch"])
def test_watching_leaves_the_projects_own_coverage_as_it_is(tmp_path, option, monkeypatch):
    monkeypatch.delenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD")
    write(tmp_path, PYTHON_FILES)
    command = f"python -m pytest -q {option} --cov-report=term-missing"
    plain = os.popen(f"cd {tmp_path} && {command}").read()
    watched = watch(tmp_path, command, "shop.py").output
    rows = [re.findall(r"(?m)^(\S+) +(\d.*%.*)", output) for output in (plain, watched)]
    assert [(name, row.split()) for name, row in rows[0]] == [
        (n, row.split()) for n, row in rows[1]
    ]


@slow
def test_what_a_shared_fixture_runs_is_not_untested_if_its_first_user_fails(tmp_path):
    fixture = "@pytest.fixture(scope='module')\ndef one(): return shop.one()\n"
    tests = f"import pytest, shop\n{fixture}def test_a(one): assert 0\ndef test_b(one): pass\n"
    write(tmp_path, {"shop.py": "def one():\n    return 1  # neither\n", "test_shop.py": tests})
    assert watch(tmp_path, "python -m pytest", "shop.py").watched.ran_unattributed["shop.py"] == {2}


@pytest.mark.parametrize(
    ("calls", "mark"),
    [("FN:1,f\nFNDA:1,f", "ran"), ("FN:1,f\nFNDA:0,f", "untested"), ("", "neither")],
)
def test_in_a_coverage_file_a_function_on_one_line_goes_by_its_calls(tmp_path, calls, mark):
    report = f"SF:a.js\n{calls}\nDA:1,1\nend_of_record\n"
    write(tmp_path, {"a.js": f"const f = (a) => a + 1; // {mark}\n", "made": report})
    watch(tmp_path, "cp made report", "a.js", coverage="report")


SCRIPT = (
    "import sys\nif sys.argv[1:]:  # ran\n    print(1)  # ran\nelse:\n    print(2)  # untested\n"
)
STARTS = "import subprocess, sys\ndef test_it():\n    subprocess.run([sys.executable, {}], {})\n"


def test_a_script_that_a_test_starts_counts_from_its_first_line(tmp_path):
    write(tmp_path, {"tool.py": SCRIPT, "test_tool.py": STARTS.format("'tool.py', 'x'", "")})
    watch(tmp_path, "python -m pytest -q", "tool.py")


@slow
def test_a_child_that_cannot_be_watched_leaves_its_lines_unknown(tmp_path):
    script = re.sub("# .*", "# neither", SCRIPT)
    write(tmp_path, {"tool.py": script, "test_tool.py": STARTS.format("'tool.py'", "env={}")})
    assert (
        "environment of its own"
        in watch(tmp_path, "python -m pytest", "tool.py").watched.gaps["Python"]
    )


UNDISTURBED = """\
import inspect, os, subprocess, sys, unittest, warnings
from unittest import mock

class T(unittest.TestCase):
    def test_all(self):
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            import shop
        self.assertEqual(caught[0].filename, __file__)
        self.assertEqual((sys.gettrace(), sys.getprofile()), (None, None))
        self.assertEqual(shop.f.__doc__, "Text.")
        self.assertEqual(shop.f.__code__.co_names, ())
        self.assertIn("return", inspect.getsource(shop.f))
        with mock.patch("builtins.open") as opened, mock.patch("os.write") as written:
            shop.f()
        self.assertEqual(opened.mock_calls + written.mock_calls, [])
        lean = "import sys; assert not {'json', 'ast', 'typing', 'inspect'} & sys.modules.keys()"
        self.assertEqual(subprocess.run([sys.executable, "-c", lean]).returncode, 0)
"""


@slow
@pytest.mark.parametrize("version", ["3.9", "3.12"])
def test_a_test_does_not_notice_the_watching(tmp_path, version):
    shop = 'import warnings\nwarnings.warn("old", stacklevel=2)\n'
    shop += 'def f():\n    "Text."\n    return 1  # ran\n'
    write(tmp_path, {"shop.py": shop, "test_shop.py": UNDISTURBED})
    assert watch(tmp_path, f"{pythons.find(version)} -m unittest", "shop.py").exit_code == 0


CART = """\
function table() {
  return [1, 2]; // neither
}
const TABLE = table(); // neither
const half = (n{type}) => n / 2; // untested
function total(prices{type}) { // neither
  if (!prices.length) { // ran
    return "é"; // untested
  }
  switch (prices.length) { // ran
    case 1: // untested
      return 0; // untested
    case 2: // ran
      break; // ran
  }
  return prices.length > 9 // ran
    ? half(1) // untested
    : prices.reduce((sum{type}, price{type}) => sum + price); // ran
}
function onlyByAFailure() {
  return 1; // untested
}
"""
CART_TESTS = """\
it("fails", () => assert.equal(cart.onlyByAFailure(), 0));
it("adds", () => assert.equal(cart.total([1, 2]), +fs.readFileSync("data/total.txt", "utf8")));
"""
REQUIRES = 'const assert = require("assert"), fs = require("fs"), cart = require("../cart.js");\n'
IMPORTS = 'import assert from "node:assert"; import fs from "node:fs"; import { it } from "%s";\n'
COMMON = CART.replace("{type}", "") + "module.exports = { total, onlyByAFailure };\n"
EXPORTS = "export { total, onlyByAFailure };\n"
RUNNERS = {
    "jest": ("jest", "cart.js", COMMON, REQUIRES),
    "jest with coverage": ("jest --coverage", "cart.js", COMMON, REQUIRES),
    "jest with no transform": ("jest --transform={}", "cart.js", COMMON, REQUIRES),
    "mocha": ("mocha", "cart.js", COMMON, REQUIRES),
    "mocha under V8's coverage": ("NODE_V8_COVERAGE=own mocha", "cart.js", COMMON, REQUIRES),
    "node": (
        "node --test",
        "cart.mjs",
        CART.replace("{type}", "") + EXPORTS,
        IMPORTS % "node:test" + 'import * as cart from "../cart.mjs";\n',
    ),
    "vitest": (
        "vitest run",
        "cart.ts",
        "interface Cart {\n  total: number; // neither\n}\n"
        + CART.replace("{type}", ": any")
        + EXPORTS,
        IMPORTS % "vitest" + 'import * as cart from "../cart";\n',
    ),
}


@pytest.fixture
def node_root(tmp_path, monkeypatch):
    root = tmp_path / "my prójèct"
    for name, value in toolchains.equip("node", root).items():
        monkeypatch.setenv(name, value)
    write(root, {"package.json": "{}", "data/total.txt": "3"})
    monkeypatch.setenv("PATH", str(root / "node_modules/.bin"), prepend=":")
    return root


@slow
@pytest.mark.parametrize(("command", "source", "text", "head"), RUNNERS.values(), ids=RUNNERS)
def test_nodes_runners_are_watched(node_root, command, source, text, head):
    test = f"test/cart.test{Path(source).suffix}"
    write(node_root, {source: text, test: head + CART_TESTS})
    run = watch(node_root, command, source)
    assert sorted(run.statuses.values()) == ["failed", "passed"]
    assert run.watched.opened["data/total.txt"] == {test}
    assert [one.file for one in run.watched.tests_that_reach(source)] == [test]
    assert not run.watched.gaps


@slow
@pytest.mark.parametrize("start", ["execFileSync(%s)", "execFile(%s, done)"])
def test_a_node_that_a_test_starts_is_watched_and_does_not_see_it(node_root, start):
    tool = "if (process.env.NODE_OPTIONS) { // ran\n  process.exit(1); // untested\n}\n"
    call = start % 'process.execPath, ["tool.js"]'
    test = f'it("starts", ({"done" * ("done" in call)}) => void require("child_process").{call});'
    write(node_root, {"tool.js": tool, "test/tool.test.js": test})
    assert watch(node_root, "mocha", "tool.js").exit_code == 0


GO_SHOP = """\
package shop

func init() { // neither
\trate = 5
}

var rate int // neither

func Total(prices []int) int { // neither
\tif len(prices) == 0 { // ran
\t\treturn -1 // untested
\t}
\tif len(prices) == 1 { // ran
\t\trate++ // ran
\t} else if rate > 1 { // untested
\t\trate-- // untested
\t}
\tswitch len(prices) { // ran
\tcase 1: // ran
\t\trate++ // ran
\tcase 2: // untested
\t\trate-- // untested
\t}
\treturn prices[0] + // ran
\t\trate // ran
}
"""
GO_TEST = """\
package app
import ("os"; "testing"; "example.com/shop")
func TestTotal(t *testing.T) { os.ReadFile("../data/total.txt"); shop.Total([]int{1}) }
"""


@slow
def test_go_is_watched_across_packages(tmp_path, monkeypatch):
    for name, value in toolchains.equip("go", tmp_path).items():
        monkeypatch.setenv(name, value)
    module = "module example.com/shop\n\ngo 1.19\n"
    write(tmp_path, {"go.mod": module, "shop.go": GO_SHOP, "app/app_test.go": GO_TEST})
    run = watch(tmp_path, "go test ./...", "shop.go")
    assert run.exit_code == 0
    assert "data/total.txt" in run.watched.opened


LCOV = "SF:{}/shop.rb\nDA:2,1\nDA:3,0\nend_of_record\n"
COBERTURA = (
    '<coverage><sources><source>{}</source></sources><class filename="shop.rb"><lines>'
    '<line number="2" hits="1"/><line number="3" hits="0"/></lines></class></coverage>'
)


@pytest.mark.parametrize("report", [LCOV, COBERTURA], ids=["lcov", "Cobertura"])
@pytest.mark.parametrize("folder", ["", "/elsewhere/src"])
def test_any_other_runner_can_name_a_coverage_file(tmp_path, report, folder):
    shop = "def f(a) # neither\n  return 1 if a # ran\n  2 # untested\nend # neither\n"
    write(tmp_path, {"shop.rb": shop, "made": report.format(folder or tmp_path)})
    watch(tmp_path, "mkdir out; cp made out/report", "shop.rb", coverage="out/*")


@pytest.mark.parametrize(("command", "why"), [("true", "wrote no"), ("echo '<a' > c", "neither")])
def test_a_missing_or_damaged_coverage_file_measures_nothing(tmp_path, command, why):
    write(tmp_path, {"shop.rb": "def f\n  2 # neither\nend\n"})
    assert why in watch(tmp_path, command, "shop.rb", coverage="c").watched.gaps[""]


def test_a_selection_runs_in_its_own_order_and_stops_at_the_first_new_failure(tmp_path):
    fails = "def test_old(): assert 0\ndef test_new(): assert 0\ndef test_later(): pass\n"
    files = {"test_a.py": fails, "test_b.py": "def test_b(): pass\n", "test_c.py": "1 / 0\n"}
    write(tmp_path, files)
    only = [Test(name, TestStatus.PASSED, name) for name in ("test_b.py", "test_a.py")]
    run = probed(
        tmp_path, f"{sys.executable} -m pytest", only=only, old_failures=["test_a.py::test_old"]
    )
    assert [id.partition("::")[2] for id in run.tests] == ["test_b", "test_old", "test_new"]
    assert [(report.stopped, report.finished) for report in run.reports] == [(True, True)]
