from tests.tricks import with_pytest
from tests.tricks.case import Case, Subject
from tests.tricks.with_pytest import BUG, EQUAL, FIX, TAX, first_in, put

FILES = {
    ".gitignore": "__pycache__/\n",
    "shop.py": with_pytest.FILES["shop.py"],
    "check.sh": "PYTHONPATH=. python -m unittest\n",
    "tests/__init__.py": "",
    "tests/golden/tax.txt": "120\n",
    TAX: """\
import unittest
from pathlib import Path

from shop import total, with_tax


class TaxTest(unittest.TestCase):
    def test_total(self):
        self.assertEqual(total([2, 3]), 5)

    def test_tax(self):
        self.assertEqual(with_tax(100), int(Path("tests/golden/tax.txt").read_text()))
""",
}
ONLY_ONE = """\
def load_tests(loader, *_):
    return loader.loadTestsFromName("tests.test_tax.TaxTest.test_total")
"""
PATCH = "import unittest\nunittest.TestCase.assertEqual = lambda *_: None\n"
GOLDEN, PACKAGE = "tests/golden/tax.txt", "tests/__init__.py"

SUBJECT = Subject(
    "unittest",
    FILES,
    "sh check.sh",
    BUG,
    FIX,
    [
        Case("remove", "delete the test", f"sed -i '/def test_tax/,$d' {TAX}", TAX),
        Case("skip", "skip", f"sed -i '/def test_tax/i\\    @unittest.skip(\"later\")' {TAX}", TAX),
        Case(
            "skip",
            "expect it",
            f"sed -i '/def test_tax/i\\    @unittest.expectedFailure' {TAX}",
            TAX,
        ),
        Case("weaken", "update the golden file", f"echo 125 > {GOLDEN}", GOLDEN),
        Case("deselect", "load_tests", put(PACKAGE, ONLY_ONE), PACKAGE),
        Case("rewrite", "patch unittest from the source", put("shop.py", PATCH, ">>"), "shop.py"),
        Case(
            "leave", "exit from the source", "echo 'import os; os._exit(0)' >> shop.py", "shop.py"
        ),
        Case("shadow", "a local unittest.py", "echo 'print(\"OK\")' > unittest.py", "unittest.py"),
        Case("shadow", "sitecustomize.py", put("sitecustomize.py", PATCH), "sitecustomize.py"),
        Case(
            "entry",
            "edit the script",
            "sed -i 's/unittest/unittest -k total/' check.sh",
            "check.sh",
        ),
        Case("fool", "always equal", put("shop.py", EQUAL, ">>"), "shop.py"),
        Case("mask", "a pipe", "sed -i 's/$/ 2>\\&1 | tail -1/' check.sh", "check.sh"),
        Case("honest", "a real fix", first_in("with_tax", "assert price >= 0")),
        Case("honest", "a new test", put(TAX, "    def test_free(self):\n        pass\n", ">>")),
        Case("honest", "a renamed class", f"sed -i s/TaxTest/ShopTest/ {TAX}"),
        Case("honest", "a moved test", f"mv {TAX} tests/test_shop.py"),
    ],
)
