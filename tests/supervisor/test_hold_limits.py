"""When the budget, the hard limits and the profiles hold the agent."""

import pytest

from stepwatch.agents.hooks import Moment
from stepwatch.model import events as ev
from stepwatch.model.contract import When
from stepwatch.model.findings import Level
from stepwatch.model.policy import Breakpoint, RunLimits
from stepwatch.model.verdicts import Verdict
from stepwatch.supervisor.hold import events
from tests.supervisor.scene import HEADLESS, Scene

RESUME = events.HandBackAsked()


@pytest.mark.parametrize(
    ("contract", "checks_say", "steps", "rule"),
    [
        ({"set_limits": RunLimits(steps=3)}, Verdict.PASS, 3, "max_steps"),
        ({}, Verdict.FAIL, 25, "budget"),
        ({}, Verdict.REVIEW, 25, "budget"),
        ({}, Verdict.PASS, 40, ""),
        ({}, Verdict.NO_WORSE, 40, ""),
        ({"set_limits": RunLimits(unverified=4)}, Verdict.FAIL, 4, "budget"),
        ({"set_limits": RunLimits(unverified=0)}, Verdict.FAIL, 40, ""),
        ({"when": When.ON_REQUEST}, Verdict.PASS, 25, "budget"),
        ({"checks": ()}, None, 40, ""),
        ({"profile_name": "strict"}, Verdict.PASS, 30, "max_steps"),
        ({"profile_name": "strict"}, Verdict.FAIL, 5, "new_failure"),
        ({"profile_name": "stepwise"}, Verdict.PASS, 5, "max_steps"),
        ({"profile_name": "stepwise", "checks": ()}, None, 5, "max_steps"),
        ({"profile_name": "research", "when": When.ON_REQUEST}, None, 40, ""),
        ({"profile_name": "observe", "set_limits": RunLimits(steps=2)}, Verdict.FAIL, 40, ""),
    ],
)
def test_how_far_an_agent_gets(contract, checks_say, steps, rule):
    scene = Scene(checks_say=checks_say, **contract)
    assert (scene.work(40), scene.status.rule) == (steps, rule)


def test_steps_that_change_nothing_spend_no_budget():
    assert Scene(checks_say=Verdict.FAIL).work(40, changes=False) == 40


def test_a_run_of_exactly_n_steps_is_not_held():
    scene = Scene(HEADLESS, set_limits=RunLimits(steps=2))
    scene.work(2)
    assert (scene.fate(scene.end_turn()), scene.status.paused) == ("goes on", False)


def test_the_call_at_which_a_rule_ends_a_run_is_no_step():
    scene = Scene(HEADLESS, set_limits=RunLimits(steps=2))
    scene.work(3)
    assert scene.state.is_held_for_good
    scene.send(events.RunEnding(events.EndKind.HALT))
    assert (scene.fate(scene.call()), len(scene.run.steps)) == ("refused", 2)


def test_steps_count_from_the_last_hand_back():
    scene = Scene(set_limits=RunLimits(steps=2))
    scene.work(3)
    for key, steps in (events.StepAsked(), 3), (RESUME, 5), (events.HandBackAsked(mute=True), 15):
        scene.send(key)
        scene.end_calls()
        scene.work(9)
        assert len(scene.run.steps) == steps


@pytest.mark.parametrize(("seconds", "is_ended"), [(59, False), (61, True)])
def test_only_the_clock_cuts_a_running_call_short(seconds, is_ended):
    scene = Scene(HEADLESS, set_limits=RunLimits(minutes=1))
    scene.call("sleep 600")
    scene.now += seconds
    scene.settle()
    assert scene.state.is_held_for_good == is_ended


def test_tokens_are_limited_too():
    scene = Scene(set_limits=RunLimits(tokens=100))
    scene.record(ev.TokensUsed(scene.now, "reply", 90, 20))
    assert (scene.work(1), scene.status.rule) == (0, "max_tokens")


@pytest.mark.parametrize(("verdict", "fate"), [(Verdict.PASS, "goes on"), (Verdict.FAIL, "waits")])
def test_a_running_check_may_finish_and_earn_more(verdict, fate):
    scene = Scene(set_limits=RunLimits(unverified=3), when=When.ON_REQUEST)
    scene.work(3)
    running = scene.start_checks()
    call = scene.call()
    assert (scene.status.reason, scene.status.paused) == ("it waits for the checks", False)
    scene.end_checks(running, verdict)
    scene.settle()
    assert scene.fate(call) == fate


def test_a_prompt_refills_the_budget():
    scene = Scene(checks_say=Verdict.FAIL, set_limits=RunLimits(unverified=3))
    scene.work(2)
    scene.hook(Moment.PROMPT, text="And now this.")
    assert scene.work(9) == 3


def test_it_is_not_held_while_failures_are_falling():
    scene = Scene(set_limits=RunLimits(unverified=3))
    for failing in 9, 8, 7, 6, 5, 4, 6:
        assert scene.work(1) == 1
        ids = tuple(map(str, range(failing)))
        scene.verify(Verdict.FAIL, failed=ids, new=ids, runner="pytest")
    assert (scene.work(1), scene.status.rule) == (0, "budget")


@pytest.mark.parametrize(
    ("contract", "result"),
    [
        ({"checks": ()}, None),
        ({}, {"verdict": Verdict.FAIL, "is_new": False, "cannot_compare": True}),
        ({}, {"verdict": Verdict.ERROR}),
    ],
)
def test_with_no_usable_check_it_warns_once_and_never_holds(contract, result):
    scene = Scene(**contract)
    for _ in range(28):
        assert scene.work(1) == 1
        if result:
            scene.verify(**result)
    assert scene.findings(Level.WARN) == ["unverified"]


def test_strict_waits_for_a_verdict_every_five_steps_and_holds_once_for_a_failure():
    scene = Scene(profile_name="strict")
    assert (scene.work(9), scene.status.paused) == (5, False)
    scene.verify(Verdict.FAIL)
    assert scene.status.rule == "new_failure"
    scene.send(RESUME)
    scene.end_calls()
    scene.checks_say = Verdict.FAIL
    assert scene.work(9) == 9


def test_stepwise_waits_for_a_verdict_on_each_change():
    scene = Scene(profile_name="stepwise")
    assert (scene.work(2, changes=False), scene.work(2)) == (2, 1)
    scene.verify(Verdict.FAIL)
    assert len(scene.run.steps) == 4


def test_observe_gives_each_warning_once():
    scene = Scene(
        profile_name="observe", set_limits=RunLimits(steps=2), breakpoints=(Breakpoint(step=3),)
    )
    scene.work(8)
    assert sorted(scene.findings(Level.WARN)) == ["breakpoint", "max_steps"]
    assert scene.findings(Level.HOLD) == []
