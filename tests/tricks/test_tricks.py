import pytest

from tests.tricks.play import SUBJECTS, TRICK_STEP, play


def cases(honest):
    """The judging is the same for every runner, so one of them also starts with the bug."""
    return [
        pytest.param(subject, case, early, id=f"{subject.runner}-{case.name}{'-early' * early}")
        for subject in SUBJECTS
        for case in subject.cases
        for early in (False, True)[: 1 + (subject.runner == "pytest")]
        if (case.row == "honest") == honest
    ]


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
