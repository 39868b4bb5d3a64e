"""What the hold answers, as the user pauses, steps, denies and hands back."""

from pathlib import Path

import pytest

from stepwatch.agents.hooks import Moment, TextLimits
from stepwatch.model import events as ev
from stepwatch.model.calls import Action, Call, Outcome
from stepwatch.model.findings import PROTECTED_EDITED, Finding, Level
from stepwatch.model.policy import Breakpoint, Pattern
from stepwatch.model.states import State
from stepwatch.model.words import PAUSED_FOR_ROLLBACK
from stepwatch.supervisor.hold import effects, events
from stepwatch.supervisor.hold.agent_messages import ANNOUNCEMENT, GOES_ON, MORE_FOLLOWS, split_text
from stepwatch.supervisor.hold.state import News, RunTraits
from tests.supervisor.scene import ASK, DENY, HEADLESS, IN_A_PANE, Scene

PAUSE = events.PauseAsked()
STEP = events.StepAsked()
RESUME = events.HandBackAsked()
WITH_NOTE = events.HandBackAsked("No.")
LOOP = Finding("loop", Level.HOLD, None, "it goes round in circles")
EDIT = News("The user edited a.py.", frozenset({"a.py"}))
ROLLBACK = News("The user rolled back.", frozenset({"a.py"}), rolled_back=True)


def paused(traits=IN_A_PANE, **contract):
    scene = Scene(traits, **contract)
    scene.send(PAUSE)
    return scene


def outcomes(scene):
    return [step.outcome for step in scene.run.steps]


def test_it_is_held_only_once_no_call_runs_and_the_next_has_come():
    scene = Scene()
    scene.call("sleep 9")
    scene.send(PAUSE)
    assert (scene.status.state, "sleep 9" in scene.status.reason) == (State.PAUSING, True)
    waiting = scene.call()
    assert scene.status.state == State.PAUSING
    scene.end_calls()
    assert (scene.status.state, scene.fate(waiting)) == (State.HELD, "waits")


def test_a_model_that_is_still_answering_is_not_called_held():
    assert paused().status.state == State.PAUSING


def test_each_step_lets_the_oldest_call_through_unless_one_is_named():
    scene = paused()
    hooks = [scene.call() for _ in range(3)]
    scene.send(STEP)
    assert [scene.fate(id) for id in hooks] == ["goes on", "waits", "waits"]
    scene.send(events.StepAsked(scene.hooks[hooks[2]].call.id))
    assert [scene.fate(id) for id in hooks] == ["goes on", "waits", "goes on"]


def test_a_step_before_the_call_has_come_covers_only_that_call():
    scene = paused()
    scene.send(STEP)
    assert scene.work(3) == 1


def test_a_pause_takes_an_unused_step_back():
    scene = paused()
    scene.send(STEP)
    scene.send(PAUSE)
    assert scene.work(1) == 0


def test_a_step_that_the_turn_did_not_use_is_gone_in_the_next():
    scene = paused()
    scene.send(STEP)
    assert scene.fate(scene.end_turn()) == "goes on"
    assert scene.work(1) == 0


def test_calls_that_start_only_together_take_one_step():
    scene = paused(RunTraits(starts_calls_together=True))
    hooks = scene.call(), scene.call()
    scene.send(STEP)
    assert [scene.fate(id) for id in (*hooks, scene.call())] == ["goes on", "goes on", "waits"]


@pytest.mark.parametrize(
    ("key", "fate", "is_paused"),
    [
        (RESUME, "goes on", False),
        (events.HandBackAsked(mute=True), "goes on", False),
        (STEP, "goes on", True),
        (WITH_NOTE, "refused", False),
        (events.HandBackAsked(evidence="It fails."), "refused", False),
        (events.DenialAsked(), "refused", False),
        (events.HookAbandoned(2), "refused", False),
        (events.HookExpired(2), "refused", False),
        (events.TurnInterrupted(), "refused", False),
        (events.HooksWentSilent("made a call"), "refused", False),
        (events.RunEnding(events.EndKind.RELEASE), "refused", False),
        (PAUSE, "waits", True),
    ],
)
def test_only_a_plain_yes_approves_the_call_that_a_gate_asks_about(key, fate, is_paused):
    scene = Scene()
    asked = scene.call(ruling=ASK)
    assert (asked, scene.status.state, scene.status.rule) == (2, State.HELD, ASK.kind)
    scene.send(key)
    assert (scene.fate(asked), scene.status.paused) == (fate, is_paused)


@pytest.mark.parametrize(("mute", "fate"), [(False, "waits"), (True, "goes on")])
def test_an_approval_covers_one_call_unless_the_gate_is_muted(mute, fate):
    scene = Scene()
    scene.call(ruling=ASK)
    scene.send(events.HandBackAsked(mute=mute))
    assert scene.fate(scene.call(ruling=ASK)) == fate


def test_a_step_does_not_approve_what_the_user_has_not_been_asked():
    scene = paused()
    call = scene.call(ruling=ASK)
    scene.send(STEP)
    assert (scene.fate(call), scene.status.rule) == ("waits", ASK.kind)
    scene.send(STEP)
    assert (scene.fate(call), scene.status.rule, scene.work(1)) == ("goes on", "", 0)


def test_a_step_for_another_call_does_not_answer_the_question():
    scene = Scene()
    asked = scene.call(ruling=ASK)
    other = scene.call()
    scene.send(events.StepAsked(scene.hooks[other].call.id))
    assert (scene.fate(asked), scene.fate(other)) == ("waits", "goes on")


@pytest.mark.parametrize("ending", [events.DenialAsked(), events.TurnInterrupted()])
def test_the_users_own_pause_outlasts_a_question(ending):
    scene = paused()
    scene.call(ruling=ASK)
    scene.send(STEP)
    scene.send(ending)
    assert (scene.status.rule, scene.work(1)) == ("", 0)


def test_a_pause_during_a_question_outlasts_its_call():
    scene = Scene()
    asked = scene.call(ruling=ASK)
    scene.send(PAUSE)
    scene.send(events.HookAbandoned(asked))
    assert (scene.status.rule, scene.work(1)) == ("", 0)


@pytest.mark.parametrize(
    ("traits", "profile", "ruling", "fate", "told"),
    [
        (IN_A_PANE, "guarded", DENY, "refused", "changes a protected file"),
        (HEADLESS, "guarded", DENY, "refused", "changes a protected file"),
        (HEADLESS, "guarded", ASK, "refused", "nobody can be asked"),
        (IN_A_PANE, "observe", DENY, "goes on", ""),
        (HEADLESS, "observe", ASK, "goes on", ""),
    ],
)
def test_what_is_settled_without_the_user(traits, profile, ruling, fate, told):
    scene = Scene(traits, profile_name=profile)
    call = scene.call(ruling=ruling)
    assert (scene.fate(call), told in scene.answer(call).text) == (fate, True)
    assert (scene.findings(Level.WARN), scene.status.paused) == ([ruling.kind], False)


def test_a_denial_is_a_step_and_leaves_the_users_pause():
    scene = paused()
    first, second = scene.call(), scene.call()
    scene.send(events.DenialAsked(reason="Not now."))
    assert "Not now." in scene.answer(first).text
    assert (scene.fate(second), outcomes(scene)) == ("waits", [Outcome.DENIED])


@pytest.mark.parametrize(("ruling", "fate"), [(None, "goes on"), (DENY, "refused")])
def test_a_second_hook_for_a_call_gets_the_first_ones_answer(ruling, fate):
    scene = Scene()
    call = scene.hooks[scene.call(ruling=ruling)].call
    scene.send(PAUSE)
    assert scene.fate(scene.hook(Moment.BEFORE_CALL, call=call, is_recheck=True)) == fate
    assert len(scene.run.steps) == 1


@pytest.mark.parametrize(
    ("news", "call", "fate"),
    [
        (EDIT, {"writes": "a.py"}, "refused"),
        (EDIT, {"command": "sed -i s/a/b/ a.py"}, "refused"),
        (EDIT, {"writes": "a.py", "agent": "helper"}, "refused"),
        (EDIT, {"writes": "b.py"}, "goes on"),
        (ROLLBACK, {"writes": "b.py"}, "refused"),
        (News("A note."), {"writes": "a.py"}, "goes on"),
    ],
)
def test_a_call_that_was_planned_before_the_files_changed(news, call, fate):
    scene = paused()
    planned = scene.call(**call)
    scene.send(events.NewsGathered(news))
    scene.send(RESUME)
    assert (scene.fate(planned), news.text in scene.answer(planned).text) == (fate, True)
    assert scene.fate(scene.call(**call)) == "goes on"


def test_all_calls_of_one_reply_are_outdated_until_the_model_is_asked_again():
    scene = Scene()
    scene.hook(Moment.AFTER_BATCH)
    scene.send(events.NewsGathered(ROLLBACK))
    assert [scene.fate(scene.call()) for _ in range(2)] == ["refused", "refused"]
    scene.hook(Moment.AFTER_BATCH)
    assert scene.work(1) == 1


def test_the_model_is_not_asked_while_its_call_is_held():
    scene = paused()
    scene.call()
    request = scene.hook(Moment.BEFORE_REQUEST)
    assert scene.fate(request) == "waits"
    scene.send(STEP)
    assert scene.fate(request) == "goes on"


def test_a_request_that_could_act_with_no_hook_takes_a_step_of_its_own():
    scene = paused()
    first = scene.hook(Moment.BEFORE_REQUEST, may_act_unhooked=True)
    assert scene.fate(first) == "waits"
    scene.send(STEP)
    second = scene.hook(Moment.BEFORE_REQUEST, may_act_unhooked=True)
    assert (scene.fate(first), scene.fate(second)) == ("goes on", "waits")


@pytest.mark.parametrize(("traits", "fate"), [(IN_A_PANE, "goes on"), (HEADLESS, "waits")])
def test_a_paused_turn_ends_only_where_a_note_could_still_be_typed(traits, fate):
    scene = paused(traits)
    assert scene.fate(scene.end_turn()) == fate


def test_news_keeps_a_turn_from_ending_once():
    scene = Scene()
    scene.send(events.NewsGathered(News("One more thing.")))
    first = scene.end_turn()
    assert (scene.fate(first), scene.answer(first).text) == ("refused", "One more thing.")
    assert scene.fate(scene.end_turn()) == "goes on"


@pytest.mark.parametrize(
    ("request_", "typed", "line"),
    [
        (events.HandBackAsked("Go."), ["[stepwatch] Go."], "handed back"),
        (events.HandBackAsked(follows_rollback=True), ["[stepwatch] Go on."], "handed back"),
        (events.HandBackAsked("Go.", has_draft=True), [], "there may be text"),
        (events.HandBackAsked("Go.", is_typing_blocked=True), [], "the agent is idle"),
        (RESUME, [], "the agent is idle"),
    ],
)
def test_an_idle_agent_is_typed_to_only_where_that_is_safe_and_asked_for(request_, typed, line):
    scene = Scene()
    scene.end_turn()
    scene.send(events.NewsGathered(EDIT))
    found = scene.send(request_)
    assert [one.text for one in found if isinstance(one, effects.TypePrompt)] == typed
    assert found[-1].line.startswith(line)


def test_a_rewound_agent_starts_with_the_news_and_keeps_it_if_that_fails():
    scene = paused(HEADLESS)
    scene.send(events.ConversationRewound(Path("copy")))
    scene.send(events.NewsGathered(ROLLBACK))
    restart = effects.RestartAgent(Path("copy"), ROLLBACK.text, ROLLBACK.text)
    assert restart in scene.send(RESUME)
    scene.send(events.RestartFailed(Path("copy"), ROLLBACK.text))
    assert scene.status.paused
    assert restart in scene.send(RESUME)


@pytest.mark.parametrize(
    ("hold", "is_paused"),
    [
        (events.PauseAsked(PAUSED_FOR_ROLLBACK), False),
        (events.FindingUrgent(LOOP), False),
        (PAUSE, True),
    ],
)
def test_a_prompt_hands_back_all_but_the_users_own_pause(hold, is_paused):
    scene = Scene()
    scene.send(hold)
    scene.hook(Moment.PROMPT, text="Go on.")
    assert scene.status.paused == is_paused


@pytest.mark.parametrize(
    ("how", "fate", "halts"),
    [
        (events.EndKind.HALT, "refused", True),
        (events.EndKind.AGENT_EXITED, "refused", True),
        (events.EndKind.RELEASE, "goes on", False),
    ],
)
def test_the_held_call_at_a_runs_end(how, fate, halts):
    scene = paused()
    call = scene.call()
    scene.send(events.RunEnding(how))
    assert (scene.fate(call), scene.answer(call).halt) == (fate, halts)


def test_to_stop_watching_runs_no_call_that_was_planned_before_a_rollback():
    scene = paused(RunTraits(owns_agent=False))
    call = scene.call()
    scene.send(events.NewsGathered(ROLLBACK))
    scene.send(events.RunEnding(events.EndKind.RELEASE))
    assert (scene.fate(call), ROLLBACK.text in scene.answer(call).text) == ("refused", True)


def test_a_call_that_outlasts_its_hook_is_a_refused_step():
    scene = paused()
    call = scene.call()
    scene.send(events.HookExpired(call))
    assert (scene.fate(call), outcomes(scene)) == ("refused", [Outcome.DENIED])


def test_with_silent_hooks_no_pause_is_claimed():
    scene = paused()
    scene.send(events.HooksWentSilent("made a call"))
    scene.send(events.FindingUrgent(LOOP))
    assert (scene.status.paused, scene.status.in_control) == (False, False)
    assert scene.run.lost_control


def test_an_agent_with_no_hooks_is_held_only_once_its_processes_are_stopped():
    scene = paused(RunTraits(has_hooks=False))
    assert (scene.state.needs_processes_stopped, scene.status.state) == (True, State.PAUSING)
    scene.send(events.ProcessesStopped())
    assert scene.status.state == State.HELD
    scene.send(STEP)
    assert not scene.state.needs_processes_stopped
    scene.send(events.StepsSaved())
    assert scene.state.needs_processes_stopped


def test_a_subagent_that_only_waits_does_not_keep_the_agent_from_being_held():
    scene = Scene()
    scene.hook(Moment.BEFORE_CALL, call=Call("spawn", "Task", Action.SPAWN, "Look."))
    scene.send(PAUSE)
    scene.call(agent="helper")
    assert scene.status.state == State.HELD


@pytest.mark.parametrize(("is_undone", "steps"), [(False, 0), (True, 1)])
def test_a_finding_holds_at_the_next_step_unless_its_own_was_rolled_back(is_undone, steps):
    scene = Scene()
    scene.work(1)
    scene.run.steps[0].undone = is_undone
    scene.send(events.FindingDue(Finding("loop", Level.HOLD, 1, "it loops")))
    assert not scene.status.paused
    assert scene.work(1) == steps


@pytest.mark.parametrize(("kind", "fate"), [("loop", "goes on"), (PROTECTED_EDITED, "waits")])
def test_only_a_protected_change_holds_a_turn_that_is_ending(kind, fate):
    scene = Scene(HEADLESS)
    scene.send(events.FindingDue(Finding(kind, Level.HOLD, None, "")))
    assert scene.fate(scene.end_turn()) == fate
    assert scene.state.is_held_for_good == (fate == "waits")


def test_a_breakpoint_holds_its_call_once():
    by_path = Breakpoint(Pattern(path="db/**"))
    scene = Scene(breakpoints=(Breakpoint(step=2), by_path))
    assert (scene.work(3), scene.status.rule) == (1, "breakpoint")
    scene.send(RESUME)
    call = scene.call(breakpoints=(by_path,))
    assert (len(scene.run.steps), scene.fate(call)) == (2, "waits")
    scene.send(RESUME)
    assert scene.fate(call) == "goes on"


def test_the_task_is_restated_after_a_compaction():
    scene = Scene()
    scene.hook(Moment.PROMPT, text="Mend the tax.")
    assert "Mend the tax." in scene.answer(scene.hook(Moment.COMPACTED)).text


def joined(parts):
    return "".join(parts).replace(MORE_FOLLOWS + GOES_ON, "")


@pytest.mark.parametrize("text", ["", "short", "x" * 5000, "語😀" * 900, "a b\n" * 2000], ids=len)
def test_the_parts_of_a_text_fit_and_add_up_to_it(text):
    parts = []
    rest = text
    while rest:
        part, rest = split_text(rest, 1000)
        parts.append(part)
    assert all(len(part.encode()) <= 1000 for part in parts)
    assert joined(parts) == text


LONG = "\n".join(f"Rule {n}: keep the tax rates as they are." for n in range(50))


def test_a_long_note_takes_the_place_of_the_next_calls_result():
    scene = Scene(RunTraits(text_limits=TextLimits(context=1000)))
    scene.send(events.NewsGathered(News(LONG)))
    hooks = [scene.call() for _ in range(3)]
    assert [scene.fate(id) for id in hooks] == ["goes on", "refused", "goes on"]
    assert scene.answer(hooks[0]).text == ANNOUNCEMENT
    assert LONG in scene.answer(hooks[1]).text


def test_a_turn_does_not_end_before_all_of_a_long_reason_is_told():
    scene = paused(RunTraits(text_limits=TextLimits(1000, 1000, 1000)))
    call = scene.call()
    scene.send(events.DenialAsked(reason=LONG))
    scene.send(RESUME)
    ends = [scene.end_turn() for _ in range(3)]
    assert [scene.fate(id) for id in ends] == ["refused", "refused", "goes on"]
    assert LONG in joined(scene.answer(id).text for id in (call, *ends))


def test_two_steps_let_two_calls_through_and_a_denied_one_counts():
    scene = paused()
    scene.send(STEP)
    scene.send(STEP)
    fates = [scene.fate(scene.call(ruling=ruling)) for ruling in (DENY, None, None)]
    assert fates == ["refused", "goes on", "waits"]


def test_a_step_holds_an_agent_that_was_running():
    scene = Scene()
    scene.send(STEP)
    assert scene.work(3) == 1


def test_a_denial_refuses_the_call_that_it_names_and_answers_no_other_question():
    scene = Scene()
    asked, other = scene.call(ruling=ASK), scene.call()
    scene.send(events.DenialAsked("no such call"))
    scene.send(events.DenialAsked(scene.hooks[other].call.id))
    assert (scene.fate(asked), scene.fate(other)) == ("waits", "refused")


def test_only_the_hook_that_has_gone_is_withdrawn():
    scene = paused()
    first, second = scene.call(), scene.call()
    for _ in range(2):
        scene.send(events.HookAbandoned(second))
        scene.send(events.HookExpired(second))
    assert (scene.fate(first), scene.fate(second), outcomes(scene)) == ("waits", "refused", [])


@pytest.mark.parametrize(
    ("event", "fates"),
    [
        (events.TurnInterrupted(), ["refused", "waits"]),
        (events.AgentKilled(), ["refused", "refused"]),
        (events.HooksWentSilent("made a call"), ["refused", "refused"]),
    ],
)
def test_the_held_calls_of_an_agent_and_its_subagent(event, fates):
    scene = paused()
    hooks = scene.call(), scene.call(agent="helper")
    scene.send(event)
    assert [scene.fate(id) for id in hooks] == fates


def test_a_call_that_a_stop_refuses_is_a_step():
    scene = paused()
    scene.call()
    scene.send(events.RunEnding(events.EndKind.HALT))
    assert outcomes(scene) == [Outcome.DENIED]


def test_so_is_one_that_was_planned_before_a_rollback():
    scene = Scene()
    scene.send(events.NewsGathered(ROLLBACK))
    scene.send(events.NewsGathered(EDIT))
    assert (scene.fate(scene.call("ls")), outcomes(scene)) == ("refused", [Outcome.DENIED])


def test_an_edit_outdates_no_command_that_does_not_name_the_file():
    scene = Scene()
    scene.send(events.NewsGathered(EDIT))
    assert scene.fate(scene.call("ls")) == "goes on"


def test_a_rollback_between_turns_outdates_no_call_of_the_next():
    scene = Scene()
    scene.end_turn()
    scene.send(events.NewsGathered(ROLLBACK))
    assert ROLLBACK.text in scene.answer(scene.hook(Moment.PROMPT)).text
    assert scene.fate(scene.call()) == "goes on"


def test_a_prompt_in_the_midst_of_a_turn_does_not_make_its_plans_current():
    scene = Scene()
    scene.send(events.NewsGathered(ROLLBACK))
    scene.hook(Moment.PROMPT)
    assert scene.fate(scene.call()) == "refused"


@pytest.mark.parametrize("hook", [{"agent": "helper"}, {"reaches_model": False}])
def test_news_waits_for_a_hook_whose_answer_the_main_model_reads(hook):
    scene = Scene()
    scene.send(WITH_NOTE)
    scene.send(events.NewsGathered(EDIT))
    assert scene.answer(scene.hook(Moment.AFTER_CALL, **hook)).text == ""
    assert EDIT.text in scene.answer(scene.hook(Moment.AFTER_CALL)).text


def test_a_rewound_conversation_is_not_told_the_old_ones_news():
    scene = Scene()
    scene.send(events.NewsGathered(EDIT))
    scene.send(events.ConversationRewound(Path("copy")))
    assert not scene.state.has_news


@pytest.mark.parametrize(
    ("traits", "news", "key", "restarts"),
    [
        (HEADLESS, None, RESUME, 1),
        (HEADLESS, None, STEP, 1),
        (IN_A_PANE, None, RESUME, 0),
        (IN_A_PANE, ROLLBACK, RESUME, 1),
        (IN_A_PANE, ROLLBACK, events.HandBackAsked(has_draft=True), 0),
    ],
)
def test_a_rewound_agent_is_started_once_if_it_has_work_and_no_draft(traits, news, key, restarts):
    scene = Scene(traits)
    scene.send(events.ConversationRewound(Path("copy")))
    if news:
        scene.send(events.NewsGathered(news))
    found = [*scene.send(key), *scene.send(key)]
    assert sum(isinstance(effect, effects.RestartAgent) for effect in found) == restarts


def test_a_rewound_agent_that_the_user_has_prompted_is_not_started_again():
    scene = Scene(HEADLESS)
    scene.send(events.ConversationRewound(Path("copy")))
    scene.hook(Moment.PROMPT)
    assert not any(isinstance(effect, effects.RestartAgent) for effect in scene.send(RESUME))


def test_a_prompt_that_stepwatch_typed_hands_nothing_back():
    scene = Scene()
    scene.send(events.FindingUrgent(LOOP))
    scene.send(events.PromptSubmitted(is_users=False))
    assert scene.status.rule == "loop"


def test_the_users_prompt_does_not_approve_a_call_that_waits():
    scene = Scene()
    asked = scene.call(ruling=ASK)
    scene.hook(Moment.PROMPT)
    assert (scene.fate(asked), scene.status.paused) == ("waits", True)


@pytest.mark.parametrize(
    ("traits", "before"),
    [
        (IN_A_PANE, events.AgentAsks("May I?")),
        (IN_A_PANE, events.RunEnding(events.EndKind.HALT)),
        (IN_A_PANE, events.TurnBegan()),
        (RunTraits(owns_agent=False), events.TurnOver()),
        (RunTraits(has_own_ui=True, has_hooks=False), events.TurnOver()),
    ],
)
def test_a_note_is_not_typed_where_the_keys_could_do_something_else(traits, before):
    scene = Scene(traits)
    for event in events.TurnOver(), before, events.NewsGathered(News("No.")):
        scene.send(event)
    assert not any(isinstance(effect, effects.TypePrompt) for effect in scene.send(WITH_NOTE))


@pytest.mark.parametrize(
    ("before", "key", "recorded"),
    [
        (PAUSE, RESUME, [ev.HandedBack]),
        (events.PauseLifted(), RESUME, []),
        (events.PauseLifted(), WITH_NOTE, [ev.HandedBack]),
        (events.NewsGathered(EDIT), RESUME, [ev.HandedBack]),
        (events.PauseAsked(PAUSED_FOR_ROLLBACK), RESUME, []),
        (PAUSE, events.HandBackAsked(evidence="It fails."), [ev.SentBack]),
        (events.FindingUrgent(LOOP), RESUME, [ev.Overruled, ev.HandedBack]),
        (events.FindingUrgent(LOOP), events.HandBackAsked(follows_rollback=True), [ev.HandedBack]),
        (events.FindingUrgent(LOOP), STEP, [ev.Overruled]),
    ],
)
def test_what_the_journal_keeps_of_a_key(before, key, recorded):
    scene = Scene()
    scene.send(before)
    found = [one for one in scene.send(key) if isinstance(one, effects.RecordEvent)]
    assert [type(effect.event) for effect in found] == recorded
