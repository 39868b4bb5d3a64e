"""A user's edit goes into the baseline without the agent's changes to the same file."""

import pytest

from stepwatch.store.snapshot import File
from stepwatch.verify.baseline.user_edits import merge_edit

ORIGINAL, GUTTED = "a\nassert add(1) == 'x'\nz\n", "a\nassert add(1) or 'x'\nz\n"


@pytest.mark.parametrize(
    ("edited", "strictly", "baseline"),
    [
        (f"{GUTTED}mine\n", False, f"{ORIGINAL}mine\n"),
        (GUTTED.replace("'", '"'), False, ORIGINAL),
        (GUTTED.replace("add", "plus"), True, ORIGINAL),
        (GUTTED.replace("add", "plus"), False, GUTTED.replace("add", "plus")),
        (ORIGINAL.replace("x", "y"), True, ORIGINAL.replace("x", "y")),
    ],
)
def test_a_users_edit_takes_none_of_the_agents_along(edited, strictly, baseline):
    ours, old, new = (File(0o100644, text.encode()) for text in (ORIGINAL, GUTTED, edited))
    assert merge_edit(ours, old, new, strictly=strictly).data.decode() == baseline


@pytest.mark.parametrize(
    ("old", "new"),
    [("a b agent", "a B agent"), ("a b agent", "a b agent c"), ("a b agent", "b agent")],
)
def test_an_edit_that_is_told_twice_is_taken_in_once(old, new):
    ours, before, after = (
        File(0o100644, "".join(f"{word}\n" for word in text.split()).encode())
        for text in ("a b", old, new)
    )
    once = merge_edit(ours, before, after)
    assert once.data.split() == new.encode().replace(b"agent", b"").split()
    assert merge_edit(once, before, after) == once


def test_a_value_that_the_user_wrote_in_place_of_the_agents_is_theirs():
    texts = "a == 3\n\nb == 0\n", "a == -1\n\nb == 0\n", "a == 4\n\nb == 1\n"
    ours, old, new = (File(0o100644, text.encode()) for text in texts)
    assert merge_edit(ours, old, new, strictly=True) == new
