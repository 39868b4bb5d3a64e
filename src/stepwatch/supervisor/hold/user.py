"""Carries out the user's step, hand-back and denial."""

from stepwatch.model import events as ev
from stepwatch.model.calls import MAIN
from stepwatch.model.findings import SIGN_OFF
from stepwatch.model.text import clip
from stepwatch.model.words import (
    DENIED_BY_USER,
    NOT_APPROVED,
    PAUSED_BY_USER,
    PAUSED_FOR_ROLLBACK,
    PREFIX,
)
from stepwatch.rules.stages import is_unfinished
from stepwatch.supervisor.hold import agent_messages as messages
from stepwatch.supervisor.hold.effects import RestartAgent, TellUser, TypePrompt
from stepwatch.supervisor.hold.events import DenialAsked, HandBackAsked, StepAsked
from stepwatch.supervisor.hold.stages import sign_off
from stepwatch.supervisor.hold.state import HoldState, News, Pause, PendingHook
from stepwatch.supervisor.hold.transition import Transition

_MAX_PROMPT = 120_000
"""Bytes of a prompt on the agent's command line. Linux allows 128 KiB for one argument."""
_MAX_TYPED = 10_000
"""Characters of a note that is typed. The hook of that prompt brings the note in any case."""

_HANDED_BACK = "handed back"
_NOT_RUN = "handed back, and the call was not run: only a plain `resume` approves it"
_HAS_DRAFT = "there may be text in the agent's prompt: it will be told when you send that"
_IS_IDLE = "the agent is idle: it will be told with your next prompt"


def step(change: Transition, request: StepAsked) -> None:
    """Lets one more call through: the one that is named, else the questioned or the oldest."""
    state = change.state
    call_id = request.call_id
    questioned_call = state.questioned.hook.call if state.questioned else None
    if questioned_call and call_id is None:
        call_id = questioned_call.id
    if questioned_call is None or questioned_call.id == call_id:
        _overrule(change, mute=False)
    permits = 1
    if state.traits.starts_calls_together:
        permits = max(len(state.pending_calls), 1)
    if state.pause:
        permits += state.pause.permits
    change.pause(PAUSED_BY_USER)
    change.update_pause(permits=permits)
    chosen_first = sorted(change.state.pending, key=lambda one: not _is_of_call(one, call_id))
    change.update(pending=tuple(chosen_first))
    _restart_if_rewound(change, has_draft=request.has_draft)


def hand_back(change: Transition, request: HandBackAsked) -> None:
    """Gives the agent control, with the user's note or the checks' evidence."""
    before = change.state
    withholds_approval = _withholds_approval(before, request)
    if not withholds_approval and not request.follows_rollback:
        _overrule(change, mute=request.mute)
    if _is_worth_a_row(before, request):
        change.record(ev.HandedBack(change.now, clip(request.note)))
    if request.evidence:
        messages.add_news(change, News(f"{PREFIX} {request.evidence}"))
        change.record(ev.SentBack(change.now, clip(request.evidence)))
    change.update(pause=None)
    if before.traits.stops_processes:  # With no hooks, no news would ever reach it.
        messages.drop_news(change)
    if withholds_approval and before.questioned:
        told = "The user did not approve this call."
        _refuse(change, before.questioned, told, recorded=f"{NOT_APPROVED}.")
        line = _NOT_RUN
    elif _restart_if_rewound(change, has_draft=request.has_draft) or not before.is_idle:
        line = _HANDED_BACK
    else:
        line = _wake_idle_agent(change, request)
    change.effects.append(TellUser(line))


def deny(change: Transition, request: DenialAsked) -> None:
    """Refuses a pending call. If the agent was held only to ask about it, it goes on."""
    before = change.state
    pending = before.hook_to_deny(request.call_id)
    if pending is None:
        return
    why = f": {request.reason}" if request.reason else "."
    _refuse(change, pending, f"The user denied this call{why}", recorded=DENIED_BY_USER + why)
    if pending != before.questioned:
        return
    assert before.pause and before.pause.question
    if before.pause.question.was_stepping:
        change.update(pause=Pause(PAUSED_BY_USER))
    else:
        change.record(ev.HandedBack(change.now, ""))
        change.update(pause=None)


def _is_of_call(pending: PendingHook, call_id: str | None) -> bool:
    return pending.hook.call is not None and pending.hook.call.id == call_id


def _withholds_approval(state: HoldState, request: HandBackAsked) -> bool:
    """Whether a hand-back leaves a question unapproved. A note may well say no."""
    if request.mute or not (request.note or request.evidence):
        return False
    return state.questioned is not None or state.rule == SIGN_OFF


def _is_worth_a_row(state: HoldState, request: HandBackAsked) -> bool:
    """Whether a hand-back is journalled as one. Evidence has a row of its own."""
    if request.note:
        return True
    if request.evidence:
        return False
    if state.news:
        return True
    return state.pause is not None and state.pause.reason != PAUSED_FOR_ROLLBACK


def _overrule(change: Transition, *, mute: bool) -> None:
    """Goes on past the rule that holds. An approval covers the one call that was asked about."""
    state = change.state
    if not state.rule:
        return
    change.record(ev.Overruled(change.now, state.rule))
    if mute:
        change.record(ev.Muted(change.now, state.rule))
    if state.rule == SIGN_OFF:
        sign_off(change)
    if state.questioned:
        change.update_hook(state.questioned.id, ruling=None)
    change.update_pause(rule="", question=None)


def _refuse(change: Transition, pending: PendingHook, told: str, *, recorded: str) -> None:
    assert pending.hook.call
    change.record_refusal(pending.hook.call, recorded)
    change.answer(pending, messages.refusal_answer(change, pending.hook.agent, f"{PREFIX} {told}"))


def _restart_if_rewound(change: Transition, *, has_draft: bool) -> bool:
    """Starts the agent on its rewound conversation, with the news as its prompt."""
    state = change.state
    if state.restart_from is None or has_draft:
        return False
    if state.traits.can_type and not (state.has_news or state.reminder):
        return False  # Its turn had ended there, and there is nothing to say.
    text = messages.take_text(change, MAIN)
    prompt = messages.fitting_part(change, MAIN, text or f"{PREFIX} Go on.", _MAX_PROMPT)
    change.update(restart_from=None)
    change.effects.append(RestartAgent(state.restart_from, prompt, text))
    return True


def _wake_idle_agent(change: Transition, request: HandBackAsked) -> str:
    """Types a prompt for an idle agent if the news calls for work. Gives a line for the user."""
    state = change.state
    has_stage = bool(state.reminder) and is_unfinished(change.run)
    if not (state.has_news or has_stage):
        return _HANDED_BACK
    if not (request.note or request.evidence or has_stage or request.follows_rollback):
        return _IS_IDLE  # The user's own edits alone ask for nothing.
    if request.has_draft:
        return _HAS_DRAFT
    if not state.traits.can_type or state.is_ending or state.asking or request.is_typing_blocked:
        return _IS_IDLE
    change.effects.append(TypePrompt(f"{PREFIX} {_words_to_type(request)}"))
    return _HANDED_BACK


def _words_to_type(request: HandBackAsked) -> str:
    if len(request.note) > _MAX_TYPED:
        return "A long note from the user follows."
    if request.note:
        return request.note
    if request.evidence:
        return "What the checks found comes with this message."
    return "Go on."
