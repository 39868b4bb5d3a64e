import pytest

from stepwatch.cli.commands.init import Checkable, Stakes, WorkKind, recommended_profile


def test_what_no_program_can_check_gets_no_profile_that_rests_on_checks():
    found = {recommended_profile(Checkable.NO, kind, s) for kind in WorkKind for s in Stakes}
    assert found == {"research", "stepwise"}


@pytest.mark.parametrize(
    ("checkable", "kind", "stakes", "profile"),
    [
        (Checkable.YES, WorkKind.FIX, Stakes.USUAL, "guarded"),
        (Checkable.YES, WorkKind.FIX, Stakes.HIGH, "strict"),
        (Checkable.YES, WorkKind.REFACTORING, Stakes.USUAL, "strict"),
        (Checkable.YES, WorkKind.REFACTORING, Stakes.LOW, "guarded"),
        (Checkable.YES, WorkKind.RESEARCH, Stakes.USUAL, "guarded"),
        (Checkable.PARTLY, WorkKind.FIX, Stakes.HIGH, "stepwise"),
        (Checkable.PARTLY, WorkKind.RESEARCH, Stakes.USUAL, "research"),
        (Checkable.NO, WorkKind.FIX, Stakes.LOW, "research"),
        (Checkable.NO, WorkKind.FIX, Stakes.USUAL, "stepwise"),
    ],
)
def test_the_answers_choose_the_profile(checkable, kind, stakes, profile):
    assert recommended_profile(checkable, kind, stakes) == profile
