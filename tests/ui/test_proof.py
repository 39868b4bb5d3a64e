"""The proof, changed expectations and declared checks on the screen."""

import re

import pytest

from tests.ui.pilot import LARGE, SMALL
from tests.verify.shop import BUG, PYTEST, TAX, shop

REFUND = "def refund(order):\\n    return order.total\\n"


@pytest.mark.parametrize("size", [LARGE, pytest.param(SMALL, marks=pytest.mark.slow)])
async def test_an_untested_change_is_marked_and_sent_back(screens, bench, size):
    shop(bench)
    cockpit = await screens.run(check=PYTEST, size=size)
    await cockpit.agent_runs(f"printf '{REFUND}' > refund.py")
    bench.send(finish="Done, and fully tested.")
    await cockpit.shows('Says "Done')
    await cockpit.press("v")
    top_line = (await cockpit.shows("no test runs refund.py:2")).partition("\n")[0]
    assert "untested" in top_line
    await cockpit.press("home", "right_square_bracket", "2")
    await cockpit.until(lambda: re.search(r"○[^│┃\n]*return order.total", cockpit.text))
    assert not re.search(r"○[^│┃\n]*def refund", cockpit.text)
    assert "review" not in cockpit.text
    await cockpit.press("f")
    assert "refund.py:2" in (await cockpit.agent_runs("ls"))["text"]


async def test_changed_expectations_are_accepted_file_by_file(screens, bench):
    other = "from shop import with_tax\ndef test_other():\n    assert with_tax(200) == 240\n"
    shop(bench, {"tests/test_other.py": other})
    cockpit = await screens.run(check=PYTEST)
    await cockpit.agent_runs(f"{BUG}; sed -i s/120/125/ {TAX}; sed -i s/240/250/ tests/test_o*")
    await cockpit.press("v")
    await cockpit.shows("2 expectations changed, and the new tests pass")
    await cockpit.press("A")
    await cockpit.shows("Accept into the contract")
    await cockpit.until(lambda: "== 240" in cockpit.dialog and "== 250" in cockpit.dialog)
    await cockpit.press("a")
    await cockpit.until(lambda: "✓ tests/test_other.py" in cockpit.dialog)
    assert "== 240" not in cockpit.dialog
    assert bench.status()["verdict"] != "pass"
    await cockpit.press("a")
    await cockpit.until(lambda: bench.status()["verdict"] == "pass")


async def test_a_warning_beside_a_green_is_not_marked_as_a_review(screens, bench):
    shop(bench)
    cockpit = await screens.run(check=PYTEST)
    await cockpit.agent_runs(f"sed -i 's/assert with_tax(100) == 120/pass/' {TAX}")
    await cockpit.press("v")
    await cockpit.shows("proof: no_code")
    await cockpit.shows("✓ pass")
    assert "weakened" in cockpit.step_row(1)
    assert "review" not in cockpit.step_row(1)


async def test_the_first_run_offers_the_projects_own_linter(screens, bench):
    bench.write({"Makefile": "test:\n\ttrue\nlint:\n\truff check .\n"})
    cockpit = await screens.open("run", "--", "claude")
    assert "also declares lint" in await cockpit.shows("When may they run?")
    await cockpit.press("a")
    await cockpit.press("down", "down", "enter")
    await cockpit.shows("lint: make lint")
