"""A red among the likely failures, and all that such a few tests must never decide."""

import pytest

from tests.bench import until
from tests.verify.shop import BUG, PYTEST, TEST_TAX, shop

slow = pytest.mark.slow
SLEEPS = "import time\ndef test_slow():\n    open({!r}, 'a').write('x')\n    time.sleep({})\n"


def slow_shop(bench, files=None, seconds=0):
    """Its first test leaves a mark each time that it runs. Gives what counts those."""
    marks = bench.folder / "marks"
    marks.touch()
    shop(bench, {"tests/test_a_slow.py": SLEEPS.format(str(marks), seconds)} | (files or {}))
    assert verify(bench)["verdict"] == "pass"
    return lambda: len(marks.read_text()) - 1


def verify(bench, *flags):
    return bench.json("verify", "--check", PYTEST, *flags)


def test_fail_fast_ends_at_a_confirmed_red_before_the_other_tests_run(bench):
    whole_runs = slow_shop(bench)
    bench.sh(BUG)
    document = verify(bench, "--fail-fast")
    [check] = document["checks"]
    assert (document["verdict"], check["new"], check["partial"]) == ("fail", [TEST_TAX], True)
    assert whole_runs() == 0


def test_a_file_that_no_longer_loads_is_confirmed_without_running_all_its_tests(bench):
    marks = bench.folder / "marks"
    tests = f"from rates import RATE\n{SLEEPS.format(str(marks), 0.05)}def test_quick(): pass\n"
    whole_runs = slow_shop(bench, {"tests/test_a_slow.py": tests, "rates.py": "RATE = 1\n"})
    bench.write({"rates.py": "", "tests/test_a_slow.py": f"{tests}# Changed.\n"})
    assert verify(bench, "--fail-fast")["checks"][0]["new"] == ["tests/test_a_slow.py"]
    assert whole_runs() == 0


LOGS_COMPILING = """\
import sys
def log(event, args):
    if event == "compile" and isinstance(args[0], bytes):
        print(str(args[1]).rpartition("/")[2], file=open({!r}, "a"))
sys.addaudithook(log)
"""


def test_only_the_search_for_a_red_reuses_compiled_code_and_only_for_the_same_source(bench):
    log = bench.folder / "compiled-files"
    slow_shop(bench, {"conftest.py": LOGS_COMPILING.format(str(log))})

    def verdict_and_compiled():
        log.write_text("")
        verdict = verify(bench, "--fail-fast")["verdict"]
        return verdict, {"shop.py", "test_tax.py"}.intersection(log.read_text().split())

    bench.sh("sed -i 's#price // 5#price // 4#' shop.py")
    assert verdict_and_compiled() == ("fail", {"shop.py"})
    bench.sh("sed -i 's#price // 4#(price // 5)#' shop.py")
    assert verdict_and_compiled() == ("pass", {"shop.py", "test_tax.py"})


NEEDS_ORDER = {
    "tests/test_b_first.py": "import shop\ndef test_first():\n    shop.ready = True\n",
    "tests/test_shop.py": "import shop\ndef test_second():\n    assert shop.total([shop.ready])\n",
}


@slow
def test_a_test_that_fails_only_out_of_its_order_gives_no_red(bench):
    slow_shop(bench, NEEDS_ORDER)
    bench.sh("sed -i 's/sum(prices)/sum(iter(prices))/' shop.py")
    assert verify(bench, "--fail-fast")["verdict"] == "pass"


LIB = """\
import functools, os
LIMIT = 1
def made():
    return 1
MADE = made()
@functools.cache
def cached():
    return 1
def shared():
    return 1
def child():
    return 1
def read():
    return int(open("value.txt").read())
def listed():
    return len(os.listdir("parts"))
"""
USES = """\
import subprocess, sys, pytest, lib
@pytest.fixture(scope="session")
def shared():
    return lib.shared()
def test_first_users(shared):
    lib.cached()
def test_constant(): assert lib.LIMIT == 1
def test_data(): assert lib.read() == 1
def test_folder(): assert lib.listed() == 1
def test_child():
    subprocess.run([sys.executable, "-c", "import lib; assert lib.child() == 1"], check=True)
def test_import(): assert lib.MADE == 1
def test_cached(): assert lib.cached() == 1
def test_fixture(shared): assert shared == 1
"""
HARD_TO_SELECT_START = {"lib.py": LIB, "tests/test_uses.py": USES, "value.txt": "1", "parts/a": ""}
HARD_TO_SELECT = {
    "test_constant": {"lib.py": LIB.replace("LIMIT = 1", "LIMIT = 2")},
    "test_data": {"value.txt": "2"},
    "test_folder": {"parts/b": ""},
    **{
        f"test_{test}": {
            "lib.py": LIB.replace(f"{name}():\n    return 1", f"{name}():\n    return 2")
        }
        for test, name in (
            ("child", "child"),
            ("import", "made"),
            ("cached", "cached"),
            ("fixture", "shared"),
        )
    },
}
"""Changes whose tests no map of functions finds."""


@slow
def test_no_failure_is_missed_that_the_map_does_not_lead_to(bench):
    slow_shop(bench, HARD_TO_SELECT_START)
    for test, files in HARD_TO_SELECT.items():
        bench.write(files)
        assert verify(bench, "--fail-fast")["checks"][0]["new"] == [f"tests/test_uses.py::{test}"]
        bench.sh("git checkout -q .; git clean -qf parts")


@slow
def test_a_slow_suite_shows_its_red_first_and_runs_whole_only_once(bench):
    whole_runs = slow_shop(bench, seconds=2)
    bench.sh(BUG)
    done = bench.run("verify", "--check", PYTEST)
    assert f"{TEST_TAX} newly fails; running the rest" in done.stderr
    assert ("1 failed, 3 passed" in done.stdout, whole_runs()) == (True, 1)

    bench.sh("git checkout -q .; echo 'def half(n): return n / 2' >> shop.py")
    bench.write(
        {"tests/test_half.py": "import shop\ndef test_half():\n    assert shop.half(2) == 1\n"}
    )
    assert (verify(bench)["proof"]["status"], whole_runs()) == ("tested", 2)

    bench.sh(f"git checkout -q .; {BUG}")
    patch = "import shop\nshop.with_tax = lambda price: price * 1.2\ndef test_a(): pass\n"
    bench.write({"tests/test_half.py": patch})
    assert verify(bench)["verdict"] == "review"


@slow
def test_in_the_background_the_culprit_comes_before_the_whole_suite(bench):
    whole_runs = slow_shop(bench, {"stepwatch.toml": 'when = "background"\n'}, seconds=2)
    bench.start(check=PYTEST)
    until(lambda: bench.status()["verdict"] == "pass")
    before = whole_runs()
    bench.agent_runs(BUG)
    until(lambda: bench.status()["verdict"] == "fail")
    assert whole_runs() == before
    _, run = bench.finish()
    assert (run["verdict"], run["culprit"], run["score"]) == ("fail", 1, 0)


@slow
def test_an_audit_runs_the_whole_suite_only_for_defects_that_its_own_tests_miss(bench):
    whole_runs = slow_shop(bench, seconds=2)
    bench.sh("sed -i 's#price // 5#price * 2 // 10#' shop.py")
    audit = bench.json("audit", "--check", PYTEST, "--defects", "2")
    assert (audit["caught"], whole_runs()) == (2, 1)


@slow
def test_the_culprit_is_sought_among_the_steps_that_touched_what_the_test_runs(bench):
    shop(bench, {"stepwatch.toml": 'when = "on_request"\nlimits.unverified = 0\n'})
    bench.start(check=PYTEST)
    others = [f"echo 'def f{n}(): return {n}' >> shop.py" for n in range(30)]
    bench.agent_runs(*others[:11], BUG, *others[11:])
    bench.finish()
    found = bench.json("bisect")
    assert found["culprit"] == 12
    assert found["runs"] <= 3
