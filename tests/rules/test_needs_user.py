"""What needs the user, and in which order."""

import pytest

from stepwatch.rules.needs_user import NeedKind, needs, needs_of_a_recording
from tests.rules.stories import story

RANKINGS = {
    "edits": "",
    "edits exits": "",
    "idles": "AWAITS_PROMPT",
    "has_stages idles": "FIRST_STAGE_WAITS",
    "does_research edits stops": "WORK_UNCHECKED",
    "edits exits_unchecked": "ENDED_UNCHECKED",
    "edits breaks crashes": "RUN_FAILED CULPRIT_UNSOUGHT",
    "has_stages edits passes exits": "TASK_NOT_DONE",
    # An agent that waits for the user outranks any verdict.
    "edits breaks asks": "AGENT_ASKS CULPRIT_UNSOUGHT",
    "edits breaks meets_a_gate": "GATE_ASKS CULPRIT_UNSOUGHT",
    "edits breaks meets_a_limit": "HELD_BY_RULE CULPRIT_UNSOUGHT",
    "edits breaks awaits_sign_off": "AWAITS_SIGN_OFF CULPRIT_UNSOUGHT",
    "is_pausing": "PAUSING",
    "is_paused": "HELD_BY_USER",
    "edits breaks is_paused": "HELD_ON_FAILURE CULPRIT_UNSOUGHT",
    "edits breaks is_paused has_a_pending_call": "HELD_BY_USER CULPRIT_UNSOUGHT",
    "edits fails_as_before is_paused": "HELD_BY_USER CHECKS_FAIL_UNCLAIMED",
    "edits meets_a_limit is_rolled_back": "HELD_AFTER_ROLLBACK",
    # What stepwatch cannot do comes next, but a new failure hides it.
    "has_silent_hooks": "CONTROL_LOST HOOKS_MISSING",
    "has_silent_hooks edits breaks": "CULPRIT_UNSOUGHT HOOKS_MISSING",
    "watched has_silent_hooks": "HOOKS_MISSING",
    "watched has_silent_hooks edits claims": "CLAIM_UNVERIFIED HOOKS_MISSING",
    "watched awaits_restart": "AWAITS_RESTART HOOKS_MISSING",
    "cannot_have_hooks": "STEPS_APPROXIMATE",
    "cannot_have_hooks edits claims": "CLAIM_UNVERIFIED STEPS_APPROXIMATE",
    "has_stages edits stops breaks fails_the_stage": "STAGE_FAILED CULPRIT_UNSOUGHT AWAITS_PROMPT",
    # A warning lasts until it is old, or the user has spoken, or the checks break.
    "edits is_warned": "WARNING",
    "edits is_warned reads_ten_files": "",
    "edits is_warned is_prompted": "",
    "edits is_warned breaks": "CULPRIT_UNSOUGHT",
    "is_silent": "STALLED",
    # Claims and verdicts.
    "edits passes": "",
    "edits claims": "CLAIM_UNVERIFIED AWAITS_PROMPT",
    "edits claims is_being_checked": "CLAIM_BEING_CHECKED AWAITS_PROMPT",
    "edits claims passes": "CLAIM_CONFIRMED AWAITS_PROMPT",
    "edits claims passes_partly": "CLAIM_CONFIRMED AWAITS_PROMPT",
    "edits claims passes_untested": "WORK_UNTESTED AWAITS_PROMPT",
    "edits stops passes_untested": "WORK_UNTESTED AWAITS_PROMPT",
    "edits passes_untested": "",
    "edits shows_an_early_red": "CULPRIT_UNSOUGHT",
    "edits shows_an_early_red passes": "",
    "edits claims is_no_worse": "CLAIM_OVERSTATED AWAITS_PROMPT",
    "edits fails_a_lint claims passes": "AGENTS_CHECK_FAILED AWAITS_PROMPT",
    "edits cannot_be_checked": "CHECK_ERROR",
    "edits fails_as_before": "CHECKS_FAIL_UNCLAIMED",
    "edits claims fails_as_before": "CHECKS_FAIL AWAITS_PROMPT",
    "edits breaks is_searched": "SEEKING_CULPRIT",
    "edits breaks is_traced": "CHECKS_FAIL",
    "edits breaks edits": "",
    # A review shows once for each change.
    "edits needs_review": "TESTS_CHANGED",
    "edits needs_review is_prompted edits needs_review": "",
    "edits_the_contract": "CONTRACT_EDITED",
    "edits_the_contract is_prompted": "",
    # A doubt about the whole run outranks news, and no more.
    "edits claims passes is_doubted": "RUN_IN_DOUBT CLAIM_CONFIRMED AWAITS_PROMPT",
    "edits breaks is_doubted": "CULPRIT_UNSOUGHT RUN_IN_DOUBT",
}


def names(found):
    return " ".join(need.kind.name for need in found)


@pytest.mark.parametrize("words", RANKINGS)
def test_the_needs_of_a_run(words):
    told = story(words)
    assert names(needs(told.run, told.now)) == RANKINGS[words]


def test_the_table_has_every_kind():
    assert set(" ".join(RANKINGS.values()).split()) == set(NeedKind.__members__)


@pytest.mark.parametrize(
    ("words", "ranking"),
    [
        ("edits is_paused", ""),
        ("edits is_warned", "WARNING"),
        ("edits breaks is_doubted exits", "CULPRIT_UNSOUGHT RUN_IN_DOUBT"),
        ("edits claims passes is_doubted exits", "RUN_IN_DOUBT CLAIM_CONFIRMED"),
    ],
)
def test_the_needs_of_a_recording(words, ranking):
    assert names(needs_of_a_recording(story(words).run)) == ranking
