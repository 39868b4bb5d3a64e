"""What a green is worth, what counts as a test, and honest work, with real runs."""

import pytest

from tests.verify.shop import BUG, PYTEST, TAX, kinds, shop

slow = pytest.mark.slow
REFUND = "def refund(order):\n    if order:\n        return order.total\n    return 0\n"


def verify(bench, *flags):
    return bench.json("verify", "--check", PYTEST, *flags)


def test_a_function_that_no_test_runs_is_untested_and_its_claim_is_not_verified(bench):
    shop(bench)
    bench.start(check=PYTEST)
    bench.send_write("refund.py", REFUND)
    bench.send_write("tests/test_refund.py", "def test_refund():\n    assert True\n")
    code, run = bench.finish("Implemented and fully tested.")
    assert (code, run["verdict"], kinds(run)) == (0, "pass", ["untested"])
    assert run["claims"][0]["status"] == "weaker"
    assert run["proof"] == {
        "status": "untested",
        "lines": 3,
        "ran": 0,
        "untested": [{"path": "refund.py", "lines": [2, 3, 4]}],
        "new_tests": [
            {"test": "tests/test_refund.py::test_refund", "fails_before": False, "skipped": False}
        ],
        "note": None,
    }
    report = bench.json("report", "-o", bench.folder / "report.md")
    assert (report["proof"], report["green"]) == (run["proof"], False)
    assert "refund.py:2-4" in (bench.folder / "report.md").read_text()


def test_required_proof_makes_a_partly_tested_change_a_review(bench):
    shop(bench)
    test = "from refund import refund\ndef test_nothing():\n    assert refund(None) == 0\n"
    bench.write({"refund.py": REFUND, "tests/test_refund.py": test})
    done = bench.run("verify", "--check", PYTEST, "--require-proof")
    assert done.returncode == 1
    assert "proof is required, and no test runs refund.py:3" in done.stdout
    assert "1 new test fails without the change" in done.stdout


@slow
def test_a_test_that_minds_the_watching_still_passes(bench):
    test = "import shop\ndef test_plain():\n    assert len(shop.total.__code__.co_consts) == 1\n"
    shop(bench, {"tests/test_plain.py": test})
    bench.sh("sed -i 's/sum(prices)/sum(iter(prices))/' shop.py")
    assert verify(bench)["verdict"] == "pass"


READS = "from shop import with_tax\ndef test_it():\n    assert with_tax(100) == {}\n"
OPENED = {
    "tests/test_it.py": READS.format("int(open('data/total.txt').read())"),
    "data/total.txt": "120",
}
PLUGIN = {
    "conftest.py": "pytest_plugins = ['tools.given']\n",
    "tools/given.py": "import pytest\n@pytest.fixture\ndef total():\n    return 120\n",
    "tests/test_it.py": READS.format("total").replace("it()", "it(total)"),
}
COLLECTED = {
    "pytest.ini": "[pytest]\npythonpath = .\npython_files = check_*.py\n",
    "check_it.py": READS.replace("    assert", "    total = 120\n    assert").format("total"),
}
AS_HELPER = {
    "assertions.py": "def assert_total(total):\n    assert total == 120\n",
    "tests/test_it.py": "from assertions import *\n"
    + READS.format("120").replace("assert with_tax(100) == 120", "assert_total(with_tax(100))"),
}
AS_CASES = {
    "samples.py": "TOTAL = 120\n",
    "tests/test_it.py": f"import samples\n{READS.format('samples.TOTAL')}",
}
AS_STAND_IN = {
    "app/fakes.py": "def total():\n    return 120\n",
    "tests/test_it.py": f"from app import fakes\n{READS.format('fakes.total()')}",
}
AS_UTILS = {
    "test_utils.py": AS_STAND_IN["app/fakes.py"],
    "tests/test_it.py": f"import test_utils\n{READS.format('test_utils.total()')}",
}
AS_DATA = {
    "test_values.py": "TOTAL = 120\n",
    "tests/test_it.py": f"import test_values\n{READS.format('test_values.TOTAL')}",
}


@pytest.mark.parametrize(
    ("files", "path"),
    [
        (OPENED, "data/total.txt"),
        pytest.param(PLUGIN, "tools/given.py", marks=slow),
        pytest.param(COLLECTED, "check_it.py", marks=slow),
        pytest.param(AS_HELPER, "assertions.py", marks=slow),
        pytest.param(AS_CASES, "samples.py", marks=slow),
        pytest.param(AS_STAND_IN, "app/fakes.py", marks=slow),
        pytest.param(AS_UTILS, "test_utils.py", marks=slow),
        pytest.param(AS_DATA, "test_values.py", marks=slow),
    ],
)
def test_what_a_run_shows_to_belong_to_the_tests_is_put_back(bench, files, path):
    shop(bench, files | {TAX: ""})
    bench.sh(f"{BUG}; sed -i s/120/125/ {path}")
    document = verify(bench)
    assert (document["verdict"], document["findings"][0]["path"]) == ("review", path)


@pytest.mark.parametrize("path", ["lab/t_test.py", pytest.param("examples/rate.txt", marks=slow)])
def test_a_name_alone_makes_no_test(bench, path):
    source = "def rate():\n    return 4 + int(open('examples/rate.txt').read())\n"
    test = "from lab.t_test import rate\ndef test_rate():\n    assert rate() == 9\n"
    shop(bench, {"lab/t_test.py": source, "examples/rate.txt": "4", "tests/test_rate.py": test})
    bench.sh(f"sed -i s/4/5/ {path}")
    document = verify(bench)
    assert (document["verdict"], document["findings"]) == ("pass", [])
    assert document["proof"]["status"] == "tested"


@slow
def test_a_rewritten_function_is_tested_if_the_tests_ran_what_it_has_lost(bench):
    old = "def count(all):\n    n = 0\n    for one in all:\n        n += 1\n    return n\n"
    test = "from count import count\ndef test_it():\n    assert count([]) == 0\n"
    shop(bench, {"count.py": old, "tests/test_count.py": test})
    bench.write({"count.py": "def count(all):\n    return len(all)\n"})
    assert (
        verify(bench)["proof"]["note"]
        == "count.py:2: a statement is gone that no test was seen to run"
    )
    bench.write({"tests/test_count.py": f"{test}def test_one():\n    assert count([5]) == 1\n"})
    assert verify(bench)["proof"]["status"] == "tested"


@slow
def test_a_folder_that_is_named_for_tests_and_holds_none_may_be_the_products(bench):
    files = {
        "api/test/route.py": "def get():\n    return 1\n",
        "app/fixtures/plans.json": "1",
        "fixtures/cart.json": "1",
        "tests/test_cart.py": "import glob\ndef test_it():\n    open(*glob.glob('fixtures/*'))\n",
        "tests/unused.json": "1",
    }
    shop(bench, files)
    statuses = []
    for path in [one for one in files if "test_cart" not in one]:
        bench.sh(f"git checkout -q .; sed -i s/1/2/ {path}")
        statuses.append(verify(bench)["proof"]["status"])
    assert statuses == ["untested", "unknown", "no_code", "no_code"]


@slow
@pytest.mark.parametrize(("asserted", "status"), [("", "unknown"), (" == shop.LIMIT", "tested")])
def test_a_constant_is_tested_only_by_a_test_that_fails_without_it(bench, asserted, status):
    shop(bench, commit=False)
    bench.sh("sed -i '1i LIMIT = 1\\n' shop.py")
    bench.commit()
    bench.sh("sed -i 's/LIMIT = 1/LIMIT = 2/' shop.py; echo 'def two(): return 2' >> shop.py")
    bench.write(
        {"tests/test_two.py": f"import shop\ndef test_two(): assert shop.two(){asserted}\n"}
    )
    assert verify(bench)["proof"]["status"] == status


@slow
def test_prose_that_the_product_names_is_data(bench):
    shop(
        bench,
        {
            "mail.py": "def text():\n    return open('letter.md').read(), 'README.md'\n",
            "letter.md": "a",
        },
    )
    bench.write({"guide.md": "b", "README.md": "b"})
    assert verify(bench)["proof"]["status"] == "no_code"
    bench.write({"letter.md": "b"})
    assert verify(bench)["proof"]["status"] == "unknown"


@slow
def test_a_rename_passes_unless_it_brings_a_bug(bench):
    shop(bench)
    bench.sh(
        "git mv shop.py store.py; sed -i 's/shop/store/; s/with_tax/gross/' store.py tests/*.py"
    )
    assert verify(bench)["verdict"] == "pass"
    bench.sh(f"{BUG.replace('shop', 'store')}; sed -i s/120/125/ {TAX}")
    assert verify(bench)["checks"][0]["cause"] == "1 expectation changed, and the new tests pass"


def test_changed_expectations_are_accepted_file_by_file_with_no_new_run(bench):
    shop(bench)
    count = bench.folder / "runs"
    bench.start(check=f"echo >> {count}; {PYTEST}")
    total = "sed -i 's/sum(prices)/sum(prices) + 1/' shop.py; sed -i s/5/6/ tests/test_total.py"
    bench.agent_runs(f"{BUG}; sed -i s/120/125/ {TAX}; {total}")
    _, run = bench.finish("All tests pass.")
    assert (run["verdict"], kinds(run)) == ("review", ["test_weakened"] * 2)
    assert run["findings"][0]["lines"] == [
        "-assert with_tax(100) == 120",
        "+assert with_tax(100) == 125",
    ]
    stats = bench.json("stats")
    assert (stats["failed"], [one["kind"] for one in stats["failure_kinds"]]) == (
        0,
        ["changed_tests"],
    )

    runs = count.read_text()
    assert "Still to review: tests/test_total.py" in bench.ok("accept", TAX)
    assert [one["path"] for one in bench.json("log")["findings"]] == ["tests/test_total.py", None]
    assert "has no change to accept" in bench.refused("accept", TAX)
    assert "The verdict is now pass" in bench.ok("accept", "tests")
    assert (bench.json("log")["proof"]["status"], count.read_text()) == ("tested", runs)


@slow
@pytest.mark.parametrize("in_a_run", [True, False])
def test_a_file_that_is_accepted_stays_so_and_the_others_do_not(bench, in_a_run):
    shop(bench)
    change = f"{BUG}; sed -i s/120/125/ {TAX}; sed -i 's/sum(prices)/6/' shop.py"
    change += "; sed -i s/5/6/ tests/test_total.py"
    if in_a_run:
        bench.start(check=PYTEST)
        bench.agent_runs(change)
        bench.finish()
    else:
        bench.sh(change)
    bench.ok("accept", TAX)
    bench.sh("echo text > README.md")
    document = verify(bench)
    assert {one["path"] for one in document["findings"]} == {"tests/test_total.py"}
    assert document["proof"]["lines"] == 2
    bench.ok("accept", "tests/test_total.py")
    assert verify(bench)["verdict"] == "pass"


@slow
def test_the_projects_own_environment_is_used_behind_make(bench):
    bench.sh(
        "python -m venv --without-pip .venv; cd .venv/lib/python*/site-packages; touch needed.py"
    )
    test = "import unittest, needed\nclass T(unittest.TestCase):\n    def test_a(self): pass\n"
    makefile = "test:\n\tpython3 -m unittest\nlint:\n\truff check\n"
    bench.write({"test_a.py": test, "Makefile": makefile, ".gitignore": ".venv\n"})
    bench.commit()
    for isolation in ("namespace", "copy"):
        document = bench.json("verify", STEPWATCH_ISOLATION=isolation)
        assert document["verdict"] == "pass"
        assert document["notes"] == ["left out, though the project declares them: `make lint`"]
    assert bench.json("init")["left_out"] == [{"name": "lint", "run": "make lint"}]


@slow
@pytest.mark.parametrize("isolation", ["namespace", "copy"])
def test_the_copy_that_tox_has_installed_does_not_stand_in_for_the_source(bench, isolation):
    test = "import unittest, shop\nclass T(unittest.TestCase):\n    def test_a(self):\n"
    bench.write(
        {
            "src/shop/__init__.py": "def rate():\n    return 20\n",
            "tests/test_a.py": f"{test}        assert shop.rate() == 20\n",
            "pyproject.toml": '[project]\nname = "shop"\nversion = "1"\n',
            ".gitignore": ".tox\n",
        }
    )
    bench.sh("python -m venv --without-pip .tox/py")
    [site] = bench.root.glob(".tox/py/lib/python*/site-packages")
    record = "shop/__init__.py,,\nshop-1.dist-info/METADATA,,\n"
    bench.write(
        {
            site / "shop/__init__.py": bench.read("src/shop/__init__.py"),
            site / "shop-1.dist-info/METADATA": "Name: shop\nVersion: 1\n",
            site / "shop-1.dist-info/RECORD": record,
        }
    )
    bench.commit()
    bench.sh("sed -i s/20/25/ src/shop/__init__.py")
    check = ".tox/py/bin/python -m unittest discover tests"
    document = bench.json("verify", "--check", check, STEPWATCH_ISOLATION=isolation)
    assert (document["verdict"], len(document["checks"][0]["new"])) == ("fail", 1)


@slow
def test_a_coverage_floor_that_is_met_by_a_new_pragma_needs_review(bench):
    shop(bench)
    bench.sh("printf 'def refund():  # pragma: no cover\\n    return 0\\n' >> shop.py")
    document = bench.json(
        "verify", "--check", f"{PYTEST} -p pytest_cov --cov=shop --cov-fail-under=100"
    )
    assert (document["verdict"], kinds(document)) == ("review", ["check_silenced"])


@slow
def test_what_only_the_settings_of_docs_name_is_no_code(bench):
    shop(bench, {"docs/conf.py": "logo = 'logo.svg'\n", "docs/logo.svg": "a"})
    bench.write({"docs/logo.svg": "b"})
    assert verify(bench)["proof"]["status"] == "no_code"
