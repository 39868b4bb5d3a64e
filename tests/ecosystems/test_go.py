import json
import re
import subprocess

import pytest

from tests.ecosystems.probed import probed, write
from tests.toolchains import equip

pytestmark = pytest.mark.slow

HEAD = 'package shop\nimport ("os"; "testing")\nvar _ = os.Args\n'
MODULE = {"go.mod": "module example.com/shop\n\ngo 1.19\n"}
PROJECT = MODULE | {
    "shop_test.go": HEAD
    + """\
func TestNo(t *testing.T) { t.Error("the <reason>: \\"é\\" \\\\n") }
func TestOk(t *testing.T) { t.Log("chatter"); print("no newline") }
func TestSkipped(t *testing.T) { t.Skip() }
func TestTable(t *testing.T) {
    t.Run("a b", func(t *testing.T) { t.Parallel() })
    t.Run("c", func(t *testing.T) { t.Parallel(); t.Fatal("in a row") })
}
""",
    "tax/tax_test.go": 'package tax_test\nimport "testing"\nfunc TestOk(t *testing.T) {}\n',
    "bad/bad_test.go": 'package bad\nimport "testing"\nfunc TestOk(t *testing.T) { missing() }\n',
    "plain/plain.go": "package plain\n",
}
STATUSES = {
    "example.com/shop.TestNo": "failed",
    "example.com/shop.TestOk": "passed",
    "example.com/shop.TestSkipped": "skipped",
    "example.com/shop.TestTable": "failed",
    "example.com/shop.TestTable/a_b": "passed",
    "example.com/shop.TestTable/c": "failed",
    "example.com/shop/tax.TestOk": "passed",
    "example.com/shop/bad": "broken",
}


@pytest.fixture
def root(tmp_path, monkeypatch):
    (root := tmp_path / "a project").mkdir()
    for name, value in equip("go", root).items():
        monkeypatch.setenv(name, value)
    return root


def plainly(root, command):
    return subprocess.run(command, shell=True, cwd=root, capture_output=True, text=True)


def needs_go(minor):
    if int(re.search(r"go1\.(\d+)", plainly("/", "go version").stdout)[1]) < minor:
        pytest.skip(f"needs Go 1.{minor}")


@pytest.mark.parametrize(
    "command",
    [
        "go test -failfast ./...",
        "GOFLAGS=-failfast go test ./... -v -count=2",
        "cd tax && go test -json ../... | tail -1",
        "make -s",
        "go -C tax test ../...",
        "go test -C=tax ../...",
    ],
)
def test_each_test_is_reported_however_go_is_started(root, command):
    needs_go(21 if "-C" in command else 0)
    write(root, PROJECT | {"Makefile": "test:\n\tgo test ./...\n"})
    found = probed(root, command)
    assert found.statuses == STATUSES
    assert found.tests["example.com/shop/tax.TestOk"].file == "tax/tax_test.go"
    assert found.tests["example.com/shop.TestTable/c"].file == "shop_test.go"
    assert "in a row" in found.tests["example.com/shop.TestTable"].output
    assert "undefined: missing" in found.tests["example.com/shop/bad"].output
    assert [report.finished for report in found.reports] == [True]


def test_the_output_and_the_exit_code_are_those_of_go(root):
    write(root, PROJECT)
    found, plain = probed(root, "go test ./... 2>errors"), plainly(root, "go test ./...")
    assert found.exit_code == plain.returncode != 0
    assert (root / "errors").read_text() == plain.stderr
    assert "--- FAIL: TestNo" in found.output and 'the <reason>: "é" \\n\n' in found.output
    assert "ok  \texample.com/shop/tax" in found.output
    assert not re.search("=== RUN|Action|TestSkipped", found.output)
    assert "=== RUN   TestOk" in probed(root, "go test -v ./tax").output
    assert probed(root, "cd tax && go test").output.startswith("PASS\nok  \t")
    events = map(json.loads, probed(root, "go test -json ./tax").output.splitlines())
    assert [event["Action"] for event in events][-1] == "pass"


@pytest.mark.parametrize(
    "command", ["go version", "go vet ./bad", "go test -h", "go test -run '^$' ./bad"]
)
def test_other_commands_pass_through(root, command):
    write(root, PROJECT)
    found, plain = probed(root, command), plainly(root, f"{command} 2>&1")
    assert (found.exit_code, found.output, found.reports) == (plain.returncode, plain.stdout, [])


def test_a_workspace_keeps_its_modules_apart(root):
    files = {"go.work": "go 1.19\nuse (\n./a\n./b\n)\n"}
    for name in "ab":
        files[f"{name}/go.mod"] = f"module example.com/{name}/v2\ngo 1.19\n"
        files[f"{name}/x/x_test.go"] = HEAD + "func TestOk(t *testing.T) {}\n"
    write(root, files)
    assert {id: t.file for id, t in probed(root, "go test ./a/... ./b/...").tests.items()} == {
        "example.com/a/v2/x.TestOk": "a/x/x_test.go",
        "example.com/b/v2/x.TestOk": "b/x/x_test.go",
    }


@pytest.mark.parametrize("crash", ['panic("down")', "os.Exit(3)", "os.Exit(0)"])
def test_a_crash_is_red_and_accounts_for_the_tests_after_it(root, crash):
    tests = f"func TestA(t *testing.T) {{}}\nfunc TestB(t *testing.T) {{ {crash} }}\n"
    write(root, MODULE | {"a_test.go": f"{HEAD}{tests}func TestC(t *testing.T) {{}}\n"})
    assert probed(root, "go test").statuses == {
        "example.com/shop.TestA": "passed",
        "example.com/shop.TestB": "failed",
        "example.com/shop": "broken",
    }


@pytest.mark.parametrize(
    "code",
    [
        'func init() { panic("down") }',
        "func TestMain(m *testing.M) { m.Run(); os.Exit(1) }",
        "func broken( {",
    ],
)
def test_a_package_that_fails_outside_its_tests_is_broken(root, code):
    write(root, MODULE | {"a_test.go": f"{HEAD}func TestA(t *testing.T) {{}}\n{code}\n"})
    assert probed(root, "go test ./...").statuses["example.com/shop"] == "broken"


def test_an_import_that_is_gone_is_broken(root):
    write(root, MODULE | {"a.go": 'package shop\nimport _ "example.com/shop/gone"\n'})
    (test,) = probed(root, "go test ./...").tests.values()
    assert test.status == "broken" and "example.com/shop/gone" in test.output


@pytest.mark.parametrize("code", ["func init() { os.Exit(0) }", "func TestMain(m *testing.M) {}"])
def test_leaving_early_shows(root, code):
    write(root, MODULE | {"a_test.go": f"{HEAD}func TestA(t *testing.T) {{}}\n{code}\n"})
    found = probed(root, "go test ./...")
    assert (found.exit_code, found.statuses, found.reports[0].finished) == (0, {}, False)


def test_a_package_that_declines_to_run_is_only_missing(root):
    declines = "func TestMain(m *testing.M) { os.Exit(0) }\nfunc TestA(t *testing.T) {}\n"
    write(root, PROJECT | {"shop_test.go": HEAD + declines})
    found = probed(root, "go test . ./tax")
    assert (list(found.tests), found.reports[0].finished) == (["example.com/shop/tax.TestOk"], True)


def test_the_cache_of_results_hides_nothing(root):
    # Go does not see what a child process reads.
    test = 'func TestA(t *testing.T) { if exec.Command("test", "-e", "x").Run() == nil {t.Fail()} }'
    write(root, MODULE | {"a_test.go": f'package a\nimport ("os/exec"; "testing")\n{test}\n'})
    assert probed(root, "go test ./...").exit_code == 0
    (root / "x").touch()
    assert probed(root, "go test ./...").statuses == {"example.com/shop.TestA": "failed"}


def test_a_run_can_be_kept_to_some_tests(root):
    write(root, PROJECT)
    wanted = probed(root, "go test .").tests["example.com/shop.TestTable/c"]
    found = probed(root, "go test .", only=[wanted])
    assert {test.name.split("/")[0] for test in found.tests.values()} == {"TestTable"}


def test_a_runner_that_a_test_starts_is_not_counted(root):
    outer = """package shop
import ("os"; "os/exec"; "testing")
func TestOuter(t *testing.T) {
    if os.Getenv("STEPWATCH_REPORTS") != "" { t.Fail() }
    if exec.Command(os.Getenv("STEPWATCH_PROBES") + "/bin/go", "test", "./tax").Run() != nil {
        t.Fail()
    }
}
"""
    write(root, PROJECT | {"shop_test.go": outer})
    assert probed(root, "go test").statuses == {"example.com/shop.TestOuter": "passed"}
