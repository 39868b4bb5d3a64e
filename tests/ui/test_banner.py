"""The banner's words and keys for what needs the user."""

import pytest

from stepwatch.rules.needs_user import Urgency, needs
from stepwatch.runs.recordings import Recording
from stepwatch.ui.actions.registry import ACTIONS
from stepwatch.ui.bars.need_wording import NeedWording
from stepwatch.ui.connection import RunConnection
from tests.rules.stories import story
from tests.rules.test_needs_user import RANKINGS


def banners(words):
    told = story(words)
    wording = NeedWording(RunConnection(Recording(told.run, None)))
    return [wording.of(need) for need in needs(told.run, told.now)]


def test_every_need_has_words_and_offers_only_actions_that_exist():
    for words in RANKINGS:
        for banner in banners(words):
            assert banner.text, words
            assert {action for action, _ in banner.offers} <= ACTIONS.keys(), words


@pytest.mark.parametrize(
    ("words", "urgency", "text", "actions"),
    [
        ("meets_a_gate", Urgency.URGENT, "a push. Next: git push -f", "pause deny hand_back mute"),
        ("is_paused", Urgency.ATTENTION, "Held: you paused it.", "hand_back roll_back"),
        ("edits breaks is_paused", Urgency.URGENT, "you paused it. ✗ In a", "bisect hand_back"),
        ("edits is_rolled_back", Urgency.ATTENTION, "rolled back to", "hand_back verify undo"),
        ("edits breaks is_traced", Urgency.URGENT, "Broke at step 1", "roll_back_to_green"),
        ("edits fails_as_before", Urgency.NEWS, "failed at HEAD too", ""),
        ("edits claims passes", Urgency.GOOD_NEWS, "and the checks agree", ""),
        ("edits claims is_no_worse", Urgency.ATTENTION, "but 1 test fails, as at HEAD", ""),
        ("edits fails_a_lint claims passes", Urgency.ATTENTION, "failed at step 2", "add_check"),
        ("edits needs_review", Urgency.ATTENTION, "? Needs your review", "accept"),
    ],
)
def test_the_first_banner(words, urgency, text, actions):
    banner = banners(words)[0]
    assert banner.urgency == urgency
    assert text in banner.text
    assert [action for action, _ in banner.offers] == actions.split()
