from types import SimpleNamespace

from stepwatch.formats.claude.tools import describe_call
from stepwatch.model import events as ev
from stepwatch.model.run import Run
from stepwatch.supervisor.session.pairs import CallPairs, PromptPairs


def shell(id, command):
    return describe_call(id, "Bash", {"command": command}, "/p")


def recorder_with(*commands):
    run = Run.of(ev.CallStarted(n, shell(f"hook{n}", c)) for n, c in enumerate(commands, 1))
    return SimpleNamespace(run=run, record=run.apply)


def test_equal_calls_are_paired_in_order_and_each_once():
    pairs = CallPairs(recorder := recorder_with())
    for n, command in enumerate(["make", "ls", "make"], 1):
        recorder.record(ev.CallStarted(n, shell(f"hook{n}", command)))
    found = [pairs.pair(shell(f"log{n}", "make")) for n in range(3)]
    assert [step and step.n for step in found] == [1, 3, None]
    assert [step.logged_as for step in recorder.run.steps if step.n != 2] == ["log0", "log1"]
    assert pairs.step("log1").n == 3


def test_a_step_that_the_session_showed_by_its_id_is_not_paired_again():
    pairs = CallPairs(recorder := recorder_with())
    recorder.record(ev.CallStarted(1, shell("same", "make")))
    assert pairs.step("same").n == 1
    assert pairs.pair(shell("other", "make")) is None


def test_the_steps_from_before_a_restart_take_no_new_call():
    assert CallPairs(recorder_with("make")).pair(shell("new", "make")) is None


def test_a_prompt_counts_once_for_each_time_that_it_was_typed():
    prompts, sides = PromptPairs(), [False, True, True, False]
    assert [prompts.is_new("go on", logged=side) for side in sides] == [True, False, True, False]
