"""The Test Anything Protocol, as its runners print it."""

import pytest

from stepwatch.ecosystems.reports import by_id
from stepwatch.ecosystems.tap import read_tap
from tests.ecosystems.probed import probed

AVA = """\
TAP version 13
ok 1 - cart › adds
not ok 2 - cart › taxes
  ---
    message: 120 is not 125
  ...
ok 3 - cart › later # SKIP
not ok 4 - cart › some day # TODO

1..4
# tests 4
"""
TAPE = "TAP version 13\n# adds\nok 1 is 5\nok 2 is 6\n# taxes\nok 3 is 1\nnot ok 4 is 2\n\n1..4\n"
TAP = """\
TAP version 14
1..1
# Subtest: cart.js
    # Subtest: adds
        ok 1 - is five
        1..1
    ok 1 - adds # time=2ms
    1..1
ok 1 - cart.js # time=90ms
"""


@pytest.mark.parametrize(
    ("output", "expected"),
    [
        (
            AVA,
            "cart › adds passed, cart › taxes failed, "
            "cart › later skipped, cart › some day skipped",
        ),
        (TAPE, "adds passed, taxes failed"),
        (
            TAP,
            "cart.js > adds > is five passed, cart.js > adds passed, cart.js passed",
        ),
        ("1..2\r\nok 1 adds\r\nnot ok 2 taxes\r\n", "adds passed, taxes failed"),
    ],
)
def test_each_test_is_named(output, expected):
    report = read_tap(output.split("\n"))
    assert ", ".join(f"{id} {test.status}" for id, test in by_id([report]).items()) == expected
    assert report.finished


@pytest.mark.parametrize(
    "output", ["1..2\nok 1\n", "TAP version 13\nok 1\n", "1..1\nok 1\nBail out!"]
)
def test_a_run_that_is_cut_short_has_not_finished(output):
    assert not read_tap(output.split("\n")).finished


@pytest.mark.parametrize("output", ["ok\n", "ok  \texample.com/shop\t0.1s\n", "1..5\n"])
def test_other_output_is_no_report(output):
    assert read_tap(output.split("\n")) is None


def test_it_is_read_from_what_a_check_prints(tmp_path):
    (tmp_path / "out").write_text(AVA)
    assert "120 is not 125" in probed(tmp_path, "cat out").tests["cart › taxes"].output
