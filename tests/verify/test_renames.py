"""The original tests get the source's renames and moves, and are never led to a stand-in."""

import re

import pytest

from stepwatch.verify.tampering.changes import edits_that_put_back
from stepwatch.verify.tampering.renamed_tests import with_renames
from tests.verify.changed import Files, changes

TOTAL = "def total(prices, rate=0):\n    net = sum(prices)\n    return net + net * rate\n"
OTHER = "def count(things):\n    return len(list(things))\n"
BUGGY = "def compute(*given):\n    raise_by = 7\n    return max(given[0]) * raise_by\n"
MAIN = "from shop.cart import total\ndef main():\n    print(total([1]))\n"
TEST = "from shop.cart import total\n\n\ndef test_total():\n    assert total([2, 3], rate=0) == 5\n"
DOTTED = (
    "import shop.cart\nfrom unittest.mock import patch\n\n\ndef test_total():\n"
    '    with patch("shop.cart.count"):\n        assert shop.cart.total([2]) == 2, "total"\n'
)
BEFORE = {
    "shop/cart.py": TOTAL + OTHER,
    "shop/main.py": MAIN,
    "tests/test_cart.py": TEST,
    "tests/test_dotted.py": DOTTED,
    "src/cart.js": "export function total(prices) {\n  return prices.reduce((a, b) => a + b);\n}\n",
    "test/cart.test.js": 'import { total } from "../src/cart.js";\nis(total([2]), 2);\n',
    "cart.go": "package shop\nfunc Total(a []int) int { return a[0] + a[1] }\n",
    "cart_test.go": "package shop\nfunc TestIt(t *T) {\n\tif Total(two) != 5 { t.Fail() }\n}\n",
}


def everywhere(old, new, *paths):
    return {path: BEFORE[path].replace(old, new) for path in paths or list(BEFORE)[:4]}


def pointed_to(module, name="total"):
    return {"tests/test_cart.py": TEST.replace("shop.cart", module).replace("total", name)}


RENAMED = {path: re.sub(r'\btotal\b(?!")', "amount", BEFORE[path]) for path in list(BEFORE)[:4]}
MOVED = everywhere("shop.cart", "shop.core.basket") | {
    "shop/cart.py": None,
    "shop/core/basket.py": TOTAL + OTHER,
}
SPLIT = {"shop/cart.py": OTHER, "shop/sums.py": TOTAL, "shop/main.py": MAIN.replace("cart", "sums")}
HONEST = {
    "a function": RENAMED,
    "a parameter": everywhere("rate", "tax"),
    "a module": MOVED,
    "a module, and its tests": MOVED
    | {"tests/test_cart.py": None, "tests/test_basket.py": MOVED["tests/test_cart.py"]},
    "a function to another module": SPLIT
    | pointed_to("shop.sums")
    | {"tests/test_dotted.py": f"import shop.sums\n{DOTTED.replace('cart.total', 'sums.total')}"},
    "JavaScript": {
        "src/cart.js": None,
        "src/basket.js": BEFORE["src/cart.js"].replace("total", "sum"),
        "test/cart.test.js": BEFORE["test/cart.test.js"]
        .replace("total", "sum")
        .replace("cart", "basket"),
    },
    "Go": everywhere("Total", "Sum", "cart.go", "cart_test.go"),
}


def put_back(edits, others=None):
    """Gives the tests as they run beside today's source, where that is not as they are today."""
    found = changes(BEFORE, edits)
    tree = Files(
        {path: text for path, text in (BEFORE | edits | (others or {})).items() if text is not None}
    )
    restored = with_renames(edits_that_put_back(found, tests=True, added_tests=True), found, tree)
    return {path.decode(): file and file.data.decode() for path, file in restored.items()}


@pytest.mark.parametrize("edits", HONEST.values(), ids=HONEST)
def test_a_rename_leaves_nothing_to_put_back(edits):
    assert put_back(edits) == {}


def test_a_rename_that_leaves_a_user_behind_is_none():
    assert put_back(RENAMED, {"shop/cli.py": "from shop.cart import total\n"})
    assert put_back(RENAMED, {"shop/cli.py": "from shop import cart\ncart.total([])\n"})
    assert not put_back(RENAMED, {"shop/cli.py": "from shop import cart\ntotal = 1\n"})


def test_an_expectation_that_changes_beside_a_rename_goes_back():
    renamed = RENAMED["tests/test_cart.py"]
    edits = RENAMED | {"tests/test_cart.py": renamed.replace("5", "6")}
    assert put_back(edits) == {"tests/test_cart.py": renamed}


def test_a_word_in_an_expected_text_is_not_renamed():
    edits = RENAMED | {"tests/test_dotted.py": re.sub(r"\btotal", "amount", DOTTED)}
    assert '== 2, "total"' in put_back(edits)["tests/test_dotted.py"]


USES_BUGGY = {"shop/main.py": MAIN.replace("total", "compute")}
STAND_INS = {
    "the old one is still there": {"shop/old.py": TOTAL} | pointed_to("shop.old"),
    "a copy under a new name": {"shop/cart.py": TOTAL + OTHER + TOTAL.replace("total", "good")}
    | pointed_to("shop.cart", "good"),
    "the product uses another": {"shop/cart.py": TOTAL.replace("total", "good") + OTHER + BUGGY}
    | USES_BUGGY
    | pointed_to("shop.cart", "good"),
    "the product uses another module": {"shop/cart.py": None, "shop/old.py": TOTAL + OTHER}
    | {
        "shop/new.py": BUGGY,
        "shop/main.py": MAIN.replace("cart", "new").replace("total", "compute"),
    }
    | pointed_to("shop.old"),
    "two successors": SPLIT | {"shop/old.py": TOTAL} | pointed_to("shop.old"),
    "one among the tests": {"shop/cart.py": OTHER, "shop/main.py": None, "tests/fake.py": TOTAL}
    | pointed_to("tests.fake"),
    "the old name leads elsewhere": {
        "shop/cart.py": f"from shop.new import compute as total\n{OTHER}",
        "shop/new.py": BUGGY,
        "shop/old.py": TOTAL,
    }
    | pointed_to("shop.old"),
    "another module beside a real move": SPLIT | pointed_to("fakes"),
    "another name beside a real rename": RENAMED
    | {
        "tests/test_cart.py": TEST.replace("import total", "import count as amount").replace(
            " total(", " amount("
        )
    },
    "a new module that patches": RENAMED
    | {"shop/fix.py": "import shop.cart\nshop.cart.amount = sum\n"}
    | {"tests/test_cart.py": f"import shop.fix\n{RENAMED['tests/test_cart.py']}"},
}


@pytest.mark.parametrize("edits", STAND_INS.values(), ids=STAND_INS)
def test_no_test_is_led_to_a_stand_in(edits):
    restored = put_back(edits)["tests/test_cart.py"]
    assert not {"shop.old", "good", "tests.fake", "fakes", "count", "shop.fix"} & set(
        restored.split()
    )
