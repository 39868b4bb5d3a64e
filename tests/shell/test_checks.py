import subprocess
import sys

import pytest

from stepwatch.shell import check_kind
from stepwatch.shell.checks.output import read_summary

KINDS = {
    "tests": ["ruff check . && make build && pytest", "make check", "npm t", "tox -e py311"],
    "build": ["mypy . && go build ./...", "cargo check", "cargo test --no-run", "tsc -b", "make"],
    "lint": ["ruff check --fix", "go vet ./...", "pnpm lint", "npx eslint .", "tox -e lint"],
    "types": ["python -m mypy src", "npx tsc --noEmit", "yarn check-types", "make typecheck"],
    "format": ["cargo fmt -- --check", 'test -z "$(gofmt -l .)"', "npm run format:check"],
    None: ["ruff format", "gofmt -l -w .", "make fmt", "npm run lint:fix", "ruff rule E501", "if"],
}


@pytest.mark.parametrize(("command", "kind"), [(c, kind) for kind in KINDS for c in KINDS[kind]])
def test_check_kind(command, kind):
    assert check_kind(command) == kind


@pytest.mark.parametrize(
    "command", ["(" * 5000, "a && " * 5000 + "b", "$(" * 900 + ")" * 900, "\0"]
)
def test_a_deep_or_broken_line_is_no_error(command):
    assert check_kind(command) is None


@pytest.mark.parametrize("runner", ["pytest", "pytest -q", "pytest --color=yes", "unittest"])
@pytest.mark.parametrize("right", [True, False])
def test_the_real_output_of_python_runners(runner, right, tmp_path):
    (tmp_path / "test_a.py").write_text(
        "import unittest\n"
        "class T(unittest.TestCase):\n"
        "    def test_a(self): print('ERROR: a log line')\n"
        "    def test_b(self): self.skipTest('no')\n"
        f"    def test_c(self): assert {right}\n"
    )
    command = [sys.executable, "-m", *runner.split()]
    ran = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    said = read_summary(ran.stdout + ran.stderr)
    assert (said.passed, len(said.failing)) == (right, 0 if right else 1)
    assert not right or said.counts == (2,)


@pytest.mark.parametrize(
    ("output", "passed", "counts"),
    [
        ("Test Suites: 2 passed, 2 total\nTests:       1 skipped, 8 passed, 9 total", True, (8,)),
        (" Test Files  1 failed | 1 passed (2)\n      Tests  3 passed (3)", False, (3,)),
        ("  4 passing (12ms)\n  1 failing", False, (4,)),
        ("# tests 3\n# pass 3\n# fail 0\n# cancelled 0", True, (3,)),
        ("ok  \tshop/cart\t(cached)\n?   \tshop\t[no test files]", True, ()),
        ("test result: FAILED. 1 passed; 2 failed; 0 ignored", False, (1,)),
        ("test result: ok. 3 passed; 0 failed\nerror: test failed, to rerun", False, (3,)),
        ("12 examples, 0 failures", True, (12,)),
        ("collecting ...", None, ()),
        ("no tests ran in 0.01s", None, ()),
    ],
)
def test_the_summaries_of_other_runners(output, passed, counts):
    assert (read_summary(output).passed, read_summary(output).counts) == (passed, counts)
