"""When a turn is sent back: with the evidence against it, or with the next stage."""

import pytest

from stepwatch.agents.hooks import Moment
from stepwatch.model.checkpoints import Author
from stepwatch.model.contract import Check, CheckOrigin, Overrides, Stage
from stepwatch.model.findings import SIGN_OFF, Finding, Level
from stepwatch.model.proof import Proof, ProofStatus, UntestedLines
from stepwatch.model.states import State
from stepwatch.model.verdicts import Verdict
from stepwatch.model.words import PAUSED_BY_USER
from stepwatch.supervisor.hold import effects, events
from tests.supervisor.scene import HEADLESS, IN_A_PANE, Scene


def turn(scene, message="Done.", steps=1):
    """Gives what the agent is told as it ends its turn: "" if nothing, and None while it waits."""
    scene.work(steps)
    answer = scene.answer(scene.end_turn(message))
    return answer and answer.text


@pytest.mark.parametrize(
    ("retries", "verdict", "sent_back"),
    [
        (0, Verdict.FAIL, 0),
        (2, Verdict.FAIL, 2),
        (2, Verdict.PASS, 0),
        (2, Verdict.NO_WORSE, 0),
        (2, Verdict.ERROR, 0),
    ],
)
def test_a_failing_turn_is_sent_back_as_often_as_allowed_after_each_prompt(
    retries, verdict, sent_back
):
    scene = Scene(checks_say=verdict, overrides=Overrides(retries=retries))
    for _ in range(2):
        scene.hook(Moment.PROMPT, text="Mend it.")
        told = [bool(turn(scene)) for _ in range(3)]
        assert told == [attempt < sent_back for attempt in range(3)]


def test_each_retry_waits_for_a_verdict_of_its_own():
    scene = Scene(overrides=Overrides(retries=2))
    scene.work(1)
    scene.verify(Verdict.FAIL)
    assert "Verdict: fail" in turn(scene, steps=0)
    assert turn(scene, steps=0) is None


@pytest.mark.parametrize(
    ("proof", "fate"),
    [
        (Proof(ProofStatus.PARTLY, 2, 1, (UntestedLines("a.py", (7,)),)), "refused"),
        (Proof(ProofStatus.UNKNOWN, note="why"), "goes on"),
    ],
)
def test_a_lack_of_proof_is_sent_back_each_time_unless_it_is_unknown(proof, fate):
    scene = Scene(overrides=Overrides(retries=3))
    for _ in range(2):
        scene.work(1)
        ending = scene.end_turn()
        scene.verify(Verdict.REVIEW, proof=proof, lacks_proof=True)
        assert scene.fate(ending) == fate
    assert ("No passing test runs a.py:7" in scene.answer(ending).text) == (fate == "refused")


def test_a_change_for_review_is_sent_back_only_once():
    scene = Scene(overrides=Overrides(retries=3))
    weakened = Finding("test_weakened", Level.WARN, 1, "test_a.py changes what a test checks")
    fates = []
    for _ in range(2):
        scene.work(1)
        ending = scene.end_turn()
        scene.verify(Verdict.REVIEW, findings=(weakened,))
        fates.append(scene.fate(ending))
    assert fates == ["refused", "goes on"]


@pytest.mark.parametrize(
    ("answer", "is_sent_back"), [("One word.", False), ("All tests pass.", True)]
)
def test_the_answer_to_a_question_is_sent_back_only_for_a_claim(answer, is_sent_back):
    scene = Scene(checks_say=Verdict.FAIL, overrides=Overrides(retries=1))
    turn(scene)
    turn(scene)
    scene.hook(Moment.PROMPT, text="What is in app.txt?")
    assert bool(turn(scene, answer, steps=0)) == is_sent_back


def staged(traits=IN_A_PANE, **second):
    """Gives a scene at the start of the second of three stages."""

    def stage(name, **more):
        check = Check(name, f"test -e {name}", origin=CheckOrigin.STAGE, done=True)
        return Stage(name, f"Make file {name}.", (check,), **more)

    stages = stage("one"), stage("two", **second), stage("three")
    scene = Scene(traits, checks_say=Verdict.PASS, checks=(), stages=stages)
    assert "Make file two." in turn(scene)
    return scene


def states(scene):
    return [str(scene.run.stage(place).state) for place in range(3)]


def test_each_stage_comes_only_once_the_last_is_verified():
    scene = staged()
    scene.checks_say = None
    ending = scene.work(1) and scene.end_turn()
    assert (scene.fate(ending), states(scene)) == ("waits", ["passed", "active", "waiting"])
    scene.checks_say = Verdict.PASS
    scene.settle()
    assert "Make file three." in scene.answer(ending).text
    assert (turn(scene), states(scene)) == ("", ["passed"] * 3)


@pytest.mark.parametrize("verdict", [Verdict.FAIL, Verdict.ERROR, Verdict.REVIEW])
def test_a_stage_with_no_green_is_tried_again_a_bounded_number_of_times(verdict):
    scene = staged(retries=1)
    scene.checks_say = verdict
    assert "The stage is not done." in turn(scene)
    assert (turn(scene), states(scene)) == ("", ["passed", "failed", "waiting"])
    assert scene.findings(Level.HOLD) == ["stage_failed"]


def test_the_agent_is_held_while_a_stage_is_rolled_back():
    scene = staged(roll_back=True)
    start = scene.run.checkpoint
    scene.checks_say = Verdict.FAIL
    assert turn(scene) is None
    (rollback,) = [one for one in scene.effects if isinstance(one, effects.RollBackStage)]
    assert (rollback.start.checkpoint, scene.status.paused) == (start, True)


@pytest.mark.parametrize(("traits", "is_sent_back"), [(IN_A_PANE, False), (HEADLESS, True)])
def test_a_question_comes_to_the_user_if_there_is_one(traits, is_sent_back):
    scene = staged(traits)
    scene.checks_say = Verdict.FAIL
    assert bool(turn(scene, "Postgres or SQLite?")) == is_sent_back


def test_a_stage_is_not_judged_while_a_subagent_works_on_it():
    scene = staged()
    scene.call(agent="helper")
    assert (turn(scene, steps=0), states(scene)[1]) == ("", "active")


@pytest.mark.parametrize(
    ("key", "state"),
    [(events.HandBackAsked(), "passed"), (events.HandBackAsked(evidence="Not yet."), "active")],
)
def test_only_a_plain_hand_back_signs_a_stage_off(key, state):
    scene = staged(sign_off=True)
    assert (turn(scene), scene.status.rule) == (None, SIGN_OFF)
    scene.send(key)
    assert states(scene)[1] == state


def test_a_sign_off_is_for_the_files_that_the_user_saw():
    scene = staged(sign_off=True)
    turn(scene)
    scene.checks_say = None
    scene.change_files(Author.USER)
    scene.send(events.HandBackAsked())
    scene.change_files(Author.OUTSIDE)
    scene.verify(Verdict.PASS)
    assert (scene.status.rule, states(scene)[1]) == (SIGN_OFF, "awaits_sign_off")


def test_a_stage_does_not_pass_when_its_checks_were_stopped():
    scene = staged()
    scene.checks_say = None
    assert turn(scene) is None
    scene.send(events.ChecksDone(scene.state.check_wait))
    assert (scene.state.pending, states(scene)) == ((), ["passed", "active", "waiting"])


def test_a_stage_is_not_judged_while_its_agent_awaits_a_subagent():
    scene = staged()
    scene.end_turn(awaits_subagent=True)
    assert states(scene)[1] == "active"


def test_a_stage_that_changed_nothing_is_not_rolled_back():
    scene = staged(roll_back=True)
    scene.checks_say = Verdict.FAIL
    assert "The stage is not done." in turn(scene, steps=0)


def test_a_step_that_is_left_over_lets_no_call_into_a_stages_rollback():
    scene = staged(roll_back=True)
    scene.checks_say = Verdict.FAIL
    scene.work(1)
    scene.send(events.StepAsked())
    assert turn(scene, steps=0) is None
    assert (scene.state.pause.reason, scene.fate(scene.call())) == (PAUSED_BY_USER, "waits")


@pytest.mark.parametrize(("steps", "is_sent_back"), [(0, False), (1, True)])
def test_an_answer_to_the_user_costs_a_stage_no_retry(steps, is_sent_back):
    scene = staged()
    scene.checks_say = Verdict.FAIL
    scene.hook(Moment.PROMPT, text="Why?")
    assert bool(turn(scene, steps=steps)) == is_sent_back


@pytest.mark.parametrize(("has_note", "state"), [(False, "passed"), (True, "active")])
def test_to_take_a_run_up_at_a_sign_off_with_no_note_is_to_sign(has_note, state):
    scene = staged(sign_off=True)
    turn(scene)
    scene.apply(events.AgentKilled())
    scene.apply(events.RunTakenUp(has_note))
    assert states(scene)[1] == state


def test_to_take_a_run_up_in_the_midst_of_a_stage_gives_its_task_again():
    scene = staged(sign_off=True)
    scene.work(1)
    scene.verify(Verdict.PASS)
    scene.send(events.RunTakenUp(has_note=False))
    assert (states(scene)[1], "Make file two." in scene.state.reminder) == ("active", True)


@pytest.mark.parametrize("is_task_forgotten", [False, True])
def test_a_rollback_within_a_stage_gives_its_task_again_only_if_that_is_gone(is_task_forgotten):
    scene = staged()
    scene.work(1)
    scene.send(events.PointReached(is_task_forgotten))
    assert ("Make file two." in scene.state.reminder) == is_task_forgotten


def test_a_turn_that_is_sent_back_is_not_over():
    scene = staged()
    assert scene.status.state == State.RUNNING


def test_a_held_turn_that_may_be_sent_back_waits_until_the_run_ends():
    scene = Scene(overrides=Overrides(retries=1))
    scene.send(events.PauseAsked())
    hook = scene.end_turn()
    assert scene.fate(hook) == "waits"
    scene.send(events.RunEnding(events.EndKind.HALT))
    assert scene.fate(hook) == "goes on"
