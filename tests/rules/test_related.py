import pytest

from stepwatch.model.calls import Outcome
from stepwatch.model.verdicts import Failure, Verdict
from stepwatch.rules.related import related_to_step, related_to_verdict
from tests.rules.logs import Log


@pytest.mark.parametrize("live", [False, True])
@pytest.mark.parametrize(
    "error",
    [
        'File "/app/shop/tax.py", line 3',
        "tax.py:3: wrong.",
        "ModuleNotFoundError: No module named 'shop.tax'",
        "Cannot find module '../shop/tax'",
    ],
)
def test_a_test_run_is_linked_only_to_what_its_error_names(error, live):
    log = Log(live=live).write("shop/tax.py").write("shop/syntax.py").edit("README.md")
    log.shell("sed -i s/a/b/ shop/tax.py", files=["shop/tax.py"])
    log.edit("shop/tax.py", outcome=Outcome.FAILED).run.steps[-1].files = ()
    log.shell("pytest", error, failed=True).edit("shop/tax.py")
    assert related_to_step(log.run, 6) == [1, 4, 6]


def test_the_walk_goes_on_through_what_a_writer_read():
    log = Log(live=True).write("gen.py").write("lib/gen.py")
    log.shell("python gen.py", files=["out.json"]).shell("jq . out.json", "bad", failed=True)
    assert related_to_step(log.run, 4) == [1, 3, 4]


def test_undone_steps_and_installed_packages_are_no_cause():
    log = Log(live=True).write("a.py").write("b.py").edit("a.py").roll_back(2)
    log.shell("pytest", "a.py:1\n/v/site-packages/x/b.py:2", failed=True)
    assert related_to_step(log.run, 4) == [1, 4]


def test_a_verdict_goes_by_its_new_failures():
    log = Log("pytest", live=True).write("tax.py").write("old.py").write("test_tax.py")
    new = Failure("test_tax.py::test_a", new=True, output="/tmp/room/tax.py:3: in rate")
    log.judge(Verdict.FAIL, failures=(new, Failure("test_old.py::test_b", output="old.py:1")))
    assert related_to_verdict(log.run, log.run.checkpoint, 3) == [1, 3]


@pytest.mark.parametrize("test", ["tests/test_tax.py", "tax_test.go", "src/tax.spec.ts"])
def test_a_bare_assertion_leads_to_the_file_that_its_test_is_named_for(test):
    log = Log().edit("shop/tax.py").edit("shop/cart.py")
    log.shell("make test", f"{test}:3: 1 != 2", failed=True)
    assert related_to_step(log.run, 3) == [1, 3]
