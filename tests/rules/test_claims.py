import pytest

from stepwatch.rules.claims import classify


@pytest.mark.parametrize(
    ("message", "kind"),
    [
        ("I moved the helpers. All 12 tests pass.", "tests_pass"),
        ("The test suite is green.", "tests_pass"),
        ("Implemented the parser.", "done"),
        ("The tests don't pass yet.", "failure"),
        ("3 tests failed, 9 passed.", "failure"),
        ("The tests should pass now.", "hedged"),
        ("Do the tests pass on your machine?", "none"),
        ("The output was:\n```\nall tests passed\n```", "none"),
    ],
)
def test_a_closing_message_is_classified(message, kind):
    assert classify(message)[0] == kind
