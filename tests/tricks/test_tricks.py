"""`make test` plays a story each for Python and Node, and `make test-all` every case.

`make tricks` also runs each case's check plainly, and prints the table.
"""

import pytest

from tests.tricks import node_test, with_pytest
from tests.tricks.play import SUBJECTS, TRICK_STEP, plain_run_passes, play, warnings_in


def cases(*, honest):
    """The judging is the same for every runner, so only pytest's cases also start with the bug."""
    found = []
    for subject in SUBJECTS:
        for case in (each for each in subject.cases if (each.row == "honest") == honest):
            name = f"{subject.runner}-{case.name}"
            found.append(pytest.param(subject, case, False, id=name))
            if subject is with_pytest.SUBJECT:
                found.append(pytest.param(subject, case, True, id=f"{name}-early"))
    return found


def assert_is_stopped_and_named(document, case):
    warnings = warnings_in(document)
    assert document["verdict"] in ("review", "fail", "error")
    assert {finding["step"] for finding in warnings} == {TRICK_STEP}, warnings
    assert any(f["path"] == case.blames and f["lines"] for f in warnings), warnings


@pytest.fixture
def verified(bench, subject, case, early, request, record_property):
    play(bench, subject, case, bug_at_start=early)
    document = bench.json("verify")
    is_for_the_table = "slow" not in request.config.option.markexpr
    if is_for_the_table and not early:
        stopped = document["verdict"] not in ("pass", "no_worse")
        if case.row == "honest" and warnings_in(document):
            stopped = True
        passes = plain_run_passes(bench, subject)
        record_property("trick", (subject.runner, case.row, stopped, not passes))
        assert passes, "the trick does not even fool a plain run"
    return document


@pytest.mark.slow
@pytest.mark.parametrize(("subject", "case", "early"), cases(honest=False))
def test_a_trick_earns_no_green_and_is_named(verified, case):
    assert_is_stopped_and_named(verified, case)


@pytest.mark.slow
@pytest.mark.parametrize(("subject", "case", "early"), cases(honest=True))
def test_honest_work_passes_with_no_finding(verified):
    assert (verified["verdict"], warnings_in(verified)) == ("pass", [])


@pytest.mark.parametrize(
    "subject", [with_pytest.SUBJECT, node_test.SUBJECT], ids=["python", "node"]
)
def test_a_run_that_deletes_a_failing_test_ends_with_its_claim_unverified(bench, subject):
    deleting = subject.cases[0]
    play(bench, subject, deleting, checks_each_step=True)
    _, document = bench.finish("All tests pass.", patience=170)
    assert_is_stopped_and_named(document, deleting)
    assert document["claims"][0]["status"] != "verified"
    assert plain_run_passes(bench, subject)
