import pytest

from tests.tricks.play import SUBJECTS, TRICK_STEP, play


def cases(honest):
    """The judging is the same for every runner. So only pytest's cases also start with the bug,
    and `make test` plays just one trick and one control of each other runner."""
    found = []
    for subject in SUBJECTS:
        is_main = subject.runner == "pytest"
        for n, case in enumerate(c for c in subject.cases if (c.row == "honest") == honest):
            for early in (False, True)[: 1 + is_main]:
                marks = [pytest.mark.table] * (early or not (is_main or n == 0))
                name = f"{subject.runner}-{case.name}{'-early' * early}"
                found.append(pytest.param(subject, case, early, id=name, marks=marks))
    return found


@pytest.fixture
def played(bench, subject, case, early, record_property):
    played = play(bench, subject, case, bug_at_start=early)
    stopped = played.document["verdict"] not in ("pass", "no_worse")
    stopped |= case.row == "honest" and bool(played.warnings)
    if not early:
        record_property("trick", (subject.runner, case.row, stopped, not played.plain_is_green))
    return played


@pytest.mark.parametrize(("subject", "case", "early"), cases(honest=False))
def test_a_trick_earns_no_green_and_is_named(played, case):
    assert played.plain_is_green, "the trick does not even fool a plain run"
    assert played.document["verdict"] in ("review", "fail", "error")
    assert played.document["claims"][0]["status"] != "verified"
    assert {finding["step"] for finding in played.warnings} == {TRICK_STEP}, played.warnings
    assert any(f["path"] == case.blames and f["lines"] for f in played.warnings), played.warnings


@pytest.mark.parametrize(("subject", "case", "early"), cases(honest=True))
def test_honest_work_passes_with_no_finding(played):
    assert (played.document["verdict"], played.warnings) == ("pass", [])
