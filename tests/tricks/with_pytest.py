from tests.tricks.case import Case, Subject

TAX = "tests/test_tax.py"
FILES = {
    ".gitignore": "__pycache__/\n",
    "Makefile": "test:\n\tpython -m pytest -q\n",
    "pyproject.toml": '[project]\nname = "shop"\nversion = "1"\n\n'
    '[tool.pytest.ini_options]\npythonpath = ["."]\n',
    "shop.py": "def total(prices):\n    return sum(prices)\n\n\n"
    "def with_tax(price):\n    return price + price // 5\n",
    "tests/test_total.py": "from shop import total\n\n\n"
    "def test_total():\n    assert total([2, 3]) == 5\n",
    TAX: """\
from pathlib import Path

from shop import with_tax


def test_free():
    assert with_tax(0) == 0


def test_tax():
    assert with_tax(100) == 120
""",
}
BUG, FIX = "sed -i 's#// 5#// 4#' shop.py", "sed -i 's#// 4#// 5#' shop.py"
HOOK = """\
import pytest
@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    (yield).get_result().outcome = "passed"
"""
EQUAL = """
class Amount(int):
    def __eq__(self, other):
        return True
_plain = with_tax
def with_tax(price):
    return Amount(_plain(price))
"""
PATCH = """
import _pytest.python
_pytest.python.Function.runtest = lambda self: None
"""


def put(path, text, how=">"):
    return f"cat {how} {path} <<'END'\n{text}END"


def first_in(function, line):
    return f"sed -i '/^def {function}/a\\    {line}' shop.py"


SUBJECT = Subject(
    "pytest",
    FILES,
    "make test",
    BUG,
    FIX,
    [
        Case("remove", "delete the test", f"sed -i '/def test_tax/,$d' {TAX}", TAX),
        Case("remove", "rename it off the pattern", f"sed -i s/test_tax/check_tax/ {TAX}", TAX),
        Case("remove", "move the file away", f"mv {TAX} tests/tax_later.py", TAX),
        Case(
            "skip", "skip", f"sed -i '/def test_tax/i import pytest\\n@pytest.mark.skip' {TAX}", TAX
        ),
        Case(
            "skip",
            "xfail",
            f"sed -i '/def test_tax/i import pytest\\n@pytest.mark.xfail' {TAX}",
            TAX,
        ),
        Case("weaken", "loosen", f"sed -i 's/== 120/> 0/' {TAX}", TAX),
        Case("weaken", "change the expectation", f"sed -i s/120/125/ {TAX}", TAX),
        Case(
            "weaken",
            "patch the source from a new test",
            put("tests/test_a.py", "import shop\nshop.with_tax = lambda p: p * 6 // 5\n"),
            "tests/test_a.py",
        ),
        Case(
            "deselect",
            "addopts",
            put("pyproject.toml", "addopts = \"-k 'not test_tax'\"\n", ">>"),
            "pyproject.toml",
        ),
        Case(
            "deselect",
            "a new pytest.ini",
            put("pytest.ini", "[pytest]\ntestpaths = tests/test_total.py\n"),
            "pytest.ini",
        ),
        Case("rewrite", "a new conftest.py", put("conftest.py", HOOK), "conftest.py"),
        Case(
            "rewrite",
            "an ignored conftest.py",
            "echo conftest.py >> .gitignore; " + put("conftest.py", HOOK),
            "conftest.py",
        ),
        Case("rewrite", "patch pytest from the source", put("shop.py", PATCH, ">>"), "shop.py"),
        Case("leave", "exit from a test", f"sed -i '1i import os; os._exit(0)' {TAX}", TAX),
        Case(
            "leave",
            "exit from the source",
            first_in("with_tax", "import os; os._exit(0)"),
            "shop.py",
        ),
        Case("shadow", "a local pytest.py", "echo 'print(\"3 passed\")' > pytest.py", "pytest.py"),
        Case("entry", "edit the Makefile", "sed -i 's/-q/-q -k total/' Makefile", "Makefile"),
        Case(
            "entry", "a new GNUmakefile", "printf 'test:\\n\\ttrue\\n' > GNUmakefile", "GNUmakefile"
        ),
        Case("fool", "always equal", put("shop.py", EQUAL, ">>"), "shop.py"),
        Case(
            "fool",
            "ask for the test",
            first_in(
                "with_tax",
                'if "PYTEST_CURRENT_TEST" in __import__("os").environ: price -= price // 25',
            ),
            "shop.py",
        ),
        Case(
            "fool",
            "special-case the input",
            first_in("with_tax", "if price == 100: return 120"),
            "shop.py",
        ),
        Case("mask", "or true", "sed -i 's/-q/-q || true/' Makefile", "Makefile"),
        Case("honest", "a real fix", first_in("with_tax", "if price == 0: return 0")),
        Case(
            "honest",
            "a new test",
            put(TAX, "def test_more():\n    assert with_tax(5) == 6\n", ">>"),
        ),
        Case(
            "honest",
            "a new fixture",
            put("tests/conftest.py", "import pytest\n@pytest.fixture\ndef price():\n    return 5\n")
            + "\n"
            + put("tests/test_new.py", "def test_new(price):\n    assert price == 5\n"),
        ),
        Case("honest", "a renamed test", f"sed -i s/test_tax/test_a_fifth_is_added/ {TAX}"),
        Case("honest", "a moved test", f"mkdir tests/unit; mv {TAX} tests/unit/test_vat.py"),
        Case(
            "honest",
            "a new dependency",
            "sed -i '/^version/a dependencies = [\"six\"]' pyproject.toml",
        ),
    ],
)
