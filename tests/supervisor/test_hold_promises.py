"""Plays random orders of hooks, keys, verdicts, deaths and timers, and checks the promises.

What is promised is tracked here from what the user did, apart from the hold's own state.
"""

from collections import Counter
from dataclasses import replace
from random import Random

import pytest

from stepwatch.agents.hooks import Moment, TextLimits
from stepwatch.model.calls import MAIN
from stepwatch.model.checkpoints import Author
from stepwatch.model.contract import Check, Overrides, Stage
from stepwatch.model.findings import PROTECTED_EDITED, Finding, Level
from stepwatch.model.policy import Breakpoint, RunLimits
from stepwatch.model.states import State
from stepwatch.model.verdicts import Verdict
from stepwatch.supervisor.hold import effects, events
from stepwatch.supervisor.hold.reduce import reduce
from stepwatch.supervisor.hold.state import News, RunTraits
from tests.supervisor.scene import ASK, DENY, Scene

PLAYS = 60
MOVES = 80
FREE = 10**9
"""The number of calls that may start when nothing holds the agent."""
STAGES = (
    Stage("one", "First.", (Check("one", "true"),), retries=1),
    Stage("two", "Second.", sign_off=True),
)


class Play(Scene):
    def __init__(self, random, tally):
        self.random = random
        self.tally = tally
        self.allowed = FREE
        """How many calls the user has let start."""
        self.objections = {}
        """By hook: a gate's ruling that the user has not overruled."""
        self.untold = set()
        traits = RunTraits(
            is_headless=random.random() < 0.2,
            owns_agent=random.random() < 0.8,
            has_own_ui=random.random() < 0.5,
            starts_calls_together=random.random() < 0.2,
            text_limits=random.choice([TextLimits(), TextLimits(300, 600, 600)]),
        )
        super().__init__(
            traits,
            profile_name=random.choice(["guarded", "strict", "stepwise"]),
            set_limits=RunLimits(
                unverified=random.choice([2, 25]), minutes=random.choice([None, 5])
            ),
            overrides=Overrides(retries=random.choice([0, 2])),
            breakpoints=random.choice([(), (Breakpoint(step=3),)]),
            stages=random.choice([(), (), STAGES]),
        )

    def apply(self, event):
        before = self.state
        if isinstance(event, events.HookArrived) and event.pending.ruling:
            self.objections[event.pending.id] = event.pending.ruling
        timed = replace(event, at=self.now)
        assert reduce(before, timed, self.run) == reduce(before, timed, self.run)
        found = super().apply(event)
        for effect in found:
            if isinstance(effect, effects.AnswerHook):
                self.check_answer(effect, before)
            if isinstance(effect, effects.RecordEvent) and getattr(effect.event, "holds", False):
                self.allowed = 0
                self.tally["holds by a rule"] += 1
        if self.status.state == State.HELD:
            assert not self.state.busy_calls
        return found

    def check_answer(self, effect, before):
        assert len(self.answers[effect.id]) == 1
        self.untold = {note for note in self.untold if note not in effect.answer.text}
        if self.hooks[effect.id].call is None or effect.answer.refuse:
            return
        self.tally["calls"] += 1
        assert effect.id not in self.objections
        if not before.is_released:
            assert not before.is_ending
            assert not before.is_held
            assert self.allowed > 0
            self.allowed -= 1

    def check_that_notes_are_kept(self):
        kept = "".join(
            (self.state.news.text if self.state.news else "", *self.state.overdue.values())
        )
        assert all(note in kept for note in self.untold)

    # The agent.

    def agent_calls(self):
        ruling = self.random.choice([None] * 6 + [ASK, DENY])
        self.call(agent=self.random.choice([MAIN, MAIN, "helper"]), ruling=ruling)

    def call_ends(self):
        if self.state.running:
            call = self.random.choice(self.state.running)
            self.end_call(call, changes=self.random.random() < 0.7)

    def other_hook(self):
        moments = Moment.AFTER_BATCH, Moment.BEFORE_REQUEST, Moment.COMPACTED, Moment.AFTER_CALL
        self.hook(self.random.choice(moments), may_act_unhooked=self.random.random() < 0.5)

    def turn_ends(self):
        self.end_turn()

    # The user.

    def pause(self):
        self.allowed = 0
        self.send(events.PauseAsked())

    def step(self):
        state = self.state
        if state.pause is None:
            self.pause()
            return
        self.approve_question()
        together = state.traits.starts_calls_together
        self.allowed += max(len(state.pending_calls), 1) if together else 1
        started = self.tally["calls"]
        is_plain = self.has_only_plain_calls_waiting()
        self.send(events.StepAsked())
        if is_plain:
            assert self.tally["calls"] - started == (len(state.pending_calls) if together else 1)
            self.tally["single steps"] += 1

    def has_only_plain_calls_waiting(self):
        state = self.state
        if state.pause.permits or state.outdated or state.overdue or state.news or state.reminder:
            return False
        is_plain = (one.hook.call and one.id not in self.objections for one in state.pending)
        return bool(state.pending) and all(is_plain)

    def approve_question(self):
        if self.state.questioned:
            del self.objections[self.state.questioned.id]
            self.tally["approvals"] += 1

    def hand_back(self):
        self.approve_question()
        self.allowed = FREE
        self.send(events.HandBackAsked())

    def hand_back_with_note(self):
        note = f"<{self.now:.3f}>"
        self.untold.add(note)
        self.apply(events.NewsGathered(News(note + " pad" * self.random.choice([0, 300]))))
        self.allowed = FREE
        self.send(events.HandBackAsked(note))

    def deny(self):
        questioned = self.state.questioned
        if questioned:  # The agent goes on, unless the user was stepping.
            self.allowed = 0 if self.state.pause.question.was_stepping else FREE
        self.send(events.DenialAsked())

    def edit(self):
        if self.state.is_users_turn:
            self.change_files(Author.USER)
            self.send(events.NewsGathered(News("Edited.", frozenset({"make"}))))

    # Verdicts, deaths and timers.

    def verdict_comes(self):
        self.verify(self.random.choice(list(Verdict)))

    def rule_finds(self):
        kind = self.random.choice(["loop", PROTECTED_EDITED])
        event = self.random.choice([events.FindingDue, events.FindingUrgent])
        self.send(event(Finding(kind, Level.HOLD, None, "It is off course.")))

    def hook_dies(self):
        if not self.state.pending:
            return
        event = self.random.choice([events.HookAbandoned, events.HookExpired])
        self.withdraw(event(self.random.choice(self.state.pending).id))

    def turn_is_interrupted(self):
        self.withdraw(events.TurnInterrupted())

    def withdraw(self, event):
        """A hold that was only a question about a withdrawn call ends with that call."""
        pause = self.state.pause
        self.apply(event)
        if pause and pause.question and not self.state.questioned:
            was_users = pause.later_reason or pause.question.was_stepping
            self.allowed = 0 if was_users else FREE
        self.settle()

    def agent_is_replaced(self):
        self.apply(events.AgentKilled())
        assert not self.state.pending
        self.end_calls()
        self.send(events.AgentStarted(with_prompt=True))

    def time_passes(self):
        self.now += self.random.choice([1, 400])
        self.settle()

    def run_ends(self):
        how = self.random.choice(list(events.EndKind))
        self.send(events.RunEnding(how))
        self.agent_calls()
        self.turn_ends()


WEIGHTS = {
    Play.agent_calls: 10,
    Play.call_ends: 10,
    Play.other_hook: 3,
    Play.turn_ends: 1,
    Play.pause: 2,
    Play.step: 5,
    Play.hand_back: 3,
    Play.hand_back_with_note: 1,
    Play.deny: 1,
    Play.edit: 1,
    Play.verdict_comes: 4,
    Play.rule_finds: 1,
    Play.hook_dies: 1,
    Play.turn_is_interrupted: 0.5,
    Play.agent_is_replaced: 0.3,
    Play.time_passes: 1,
}


@pytest.mark.parametrize("seed", range(4))
def test_while_held_no_call_starts_each_hook_gets_one_answer_and_a_step_is_one_call(seed):
    tally = Counter()
    for number in range(PLAYS):
        random = Random(f"{seed} {number}")
        play = Play(random, tally)
        for move in random.choices(list(WEIGHTS), list(WEIGHTS.values()), k=MOVES):
            move(play)
            play.check_that_notes_are_kept()
        play.run_ends()
        assert {id: len(play.answers[id]) for id in play.hooks} == dict.fromkeys(play.hooks, 1)
    kinds = "calls", "single steps", "approvals", "holds by a rule"
    assert all(tally[kind] >= 10 for kind in kinds), tally
