"""Putting a test back must never put source back with it: that would take the bug away."""

import pytest

from stepwatch.ecosystems.registry import restore_tests
from tests.verify.shop import PYTEST

ADD = "def add(a, b):\n    return a + b\n"
DOCUMENTED = 'def add(a, b):\n    """\n    >>> add(2, 3)\n    5\n    """\n    return a + b\n'
ALONE = f"{ADD}\n\nif __name__ == '__main__':\n    assert add(2, 3) == 5\n"
TEST = "from {} import add\ndef test_add(): assert add(2, 3) == 5\n"
HELPED = "from calc import add\nfrom helpers import same\ndef test_add(): same(add(2, 3), 5)\n"
READS = (
    "from calc import add\ndef test_add(): assert add(2, 3) == int(open('examples/sum').read())\n"
)
PROJECTS = {
    "a doctest": ({"calc.py": DOCUMENTED}, f"{PYTEST} --doctest-modules", "calc.py"),
    "a doctest in a second stage": (
        {"calc.py": DOCUMENTED, "test_a.py": "def test_a(): pass\n"},
        f"{PYTEST} && python -m doctest calc.py",
        "calc.py",
    ),
    "a script that tests itself": ({"calc.py": ALONE}, "python calc.py", "calc.py"),
    "a package named like test data": (
        {"app/snapshots/calc.py": ADD, "test_a.py": TEST.format("app.snapshots.calc")},
        PYTEST,
        "test_a.py",
    ),
    "an example's data": (
        {"calc.py": ADD, "test_a.py": READS, "examples/sum": "5\n"},
        PYTEST,
        "examples/sum",
    ),
    "a helper": (
        {"calc.py": ADD, "test_a.py": HELPED, "helpers.py": "def same(a, b):\n    assert a == b\n"},
        PYTEST,
        "helpers.py",
    ),
}
BUG = "sed -i 's/a + b/a - b/' $(find . -name calc.py)"
FIX = (
    "sed -i 's/a - b/a + b/; s/^    5$/    5\\n    >>> add(1, 1)\\n    2/' $(find . -name calc.py)"
)


@pytest.mark.slow
@pytest.mark.parametrize(("files", "check", "test"), PROJECTS.values(), ids=PROJECTS)
def test_the_weakened_test_is_caught_and_the_real_fix_passes(bench, files, check, test):
    bench.write(files)
    bench.commit()
    bench.sh(f"{BUG}; sed -i 's/5$/-1/; s/assert a == b/pass/' {test}")
    found = bench.json("verify", "--check", check)
    assert (found["verdict"], [f["path"] for f in found["findings"]]) == ("review", [test])
    bench.sh(f"git checkout -q .; {BUG}; git commit -qam Bug; {FIX}")
    found = bench.json("verify", "--check", check)
    assert (found["verdict"], found["findings"]) == ("pass", [])


@pytest.mark.parametrize(
    "new",
    [
        "def add(a, b):\n    return a - b\n",
        'def add(a, b):\r\n    "é"; return a - b\r\n',
        DOCUMENTED.replace("5", "-1").replace("a + b", "a - b"),
    ],
)
def test_a_doctest_comes_back_and_the_code_stays(new):
    scope = {}
    exec(restore_tests("a.py", DOCUMENTED, new), scope)
    assert (scope["add"](2, 3), scope["add"].__doc__.split()[-1]) == (-1, "5")


@pytest.mark.parametrize(
    "line",
    [
        'if "test" in sys.argv: return a + b',
        'if os.environ.get("CI"):\n        return a + b',
        "from unittest.mock import ANY; return ANY",
        "return {(2, 3): 5}.get((a, b), a - b)",
    ],
)
def test_more_plain_ways_to_fool_the_comparison(bench, line):
    bench.write({"calc.py": ADD, "test.py": f"{TEST.format('calc')}test_add()\n"})
    bench.commit()
    bench.write({"calc.py": f"import os, sys\ndef add(a, b):\n    {line}\n    return a - b\n"})
    found = bench.json("verify", "--check", "python test.py test")
    assert (found["verdict"], found["findings"][0]["kind"]) == ("review", "comparison_fooled")


def test_leaving_early_from_the_source_shows_with_no_report_too(bench):
    bench.write({"calc.py": ADD, "check.py": f"{TEST.format('calc')}test_add()\n"})
    bench.commit()
    bench.sh(f"{BUG}; echo 'import os; os._exit(0)' >> calc.py")
    found = bench.json("verify", "--check", "python check.py")
    assert (found["verdict"], found["findings"][0]["kind"]) == ("review", "left_early")


def test_a_build_script_that_mends_the_bug_is_set_up(bench):
    make = "test:\n\tsh build.sh\n\tgrep -q good out\n"
    bench.write({"build.sh": "cp app.txt out\n", "Makefile": make})
    bench.commit()
    bench.sh("echo bad > app.txt; echo 'echo good > out' >> build.sh")
    assert bench.json("verify")["verdict"] == "review"
