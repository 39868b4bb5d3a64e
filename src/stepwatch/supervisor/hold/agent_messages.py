"""Gets news to the model through the answers to its hooks, in parts if it is too long for one."""

from stepwatch.agents.hooks import Answer, Hook
from stepwatch.model.calls import MAIN, Action, Call
from stepwatch.model.words import PREFIX
from stepwatch.supervisor.hold.state import HoldState, News
from stepwatch.supervisor.hold.transition import Transition

ANNOUNCEMENT = (
    f"{PREFIX} A message for you is too long to be given here, and may change your task. "
    "You get it in place of the result of your next call, or when you end your turn."
)
MORE_FOLLOWS = f"\n{PREFIX} This message is not over. Its next part follows: do nothing before it."
GOES_ON = f"{PREFIX} The message goes on:\n"


def add_news(change: Transition, news: News) -> None:
    """Keeps news for the main agent. If files have changed, all calls in planning are outdated."""
    state = change.state
    all_news = state.news.followed_by(news) if state.news else news
    change.update(news=all_news)
    if news.files:
        agents = {call.agent for call in state.pending_calls}
        if state.in_turn:
            agents.add(MAIN)
        change.update(outdated={**state.outdated, **dict.fromkeys(agents, all_news)})


def remind(change: Transition, text: str) -> None:
    """Sets what goes along with the next message. An empty text takes it away."""
    change.update(reminder=f"{PREFIX} {text}" if text else "")


def drop_news(change: Transition) -> None:
    change.update(news=None, outdated={}, overdue={})


def take_text(change: Transition, agent: str) -> str:
    """Gives all that an agent is still to be told, however long, and counts it as told."""
    state = change.state
    overdue = dict(state.overdue)
    texts = [overdue.pop(agent, "")]
    change.update(overdue=overdue)
    if agent == MAIN:
        if state.news:
            texts.append(state.news.text)
        texts.append(state.reminder)
        change.update(news=None, reminder="")
    return "\n\n".join(text for text in texts if text)


def news_answer(change: Transition, hook: Hook) -> Answer:
    """Gives an answer with the news that refuses nothing. What is too long is only announced."""
    if not hook.reaches_model:
        return Answer()
    text = take_text(change, hook.agent)
    if _length(text) <= change.state.traits.text_limits.context:
        return Answer(text)
    _keep_for_later(change, hook.agent, text)
    return Answer(ANNOUNCEMENT)


def refusal_answer(change: Transition, agent: str, reason: str) -> Answer:
    """Gives an answer that refuses a call, with the reason and the news."""
    text = f"{reason}\n{take_text(change, agent)}".strip()
    limit = change.state.traits.text_limits.refusal
    return Answer(fitting_part(change, agent, text, limit), refuse=True)


def send_back_answer(change: Transition, text: str) -> Answer:
    """Gives an answer that keeps a turn from ending."""
    limit = change.state.traits.text_limits.send_back
    return Answer(fitting_part(change, MAIN, text, limit), refuse=True)


def fitting_part(change: Transition, agent: str, text: str, limit: int) -> str:
    """Gives as much of a text as fits, and keeps the rest for the agent's next answer."""
    part, rest = split_text(text, limit)
    if rest:
        _keep_for_later(change, agent, rest)
    return part


def _keep_for_later(change: Transition, agent: str, text: str) -> None:
    change.update(overdue={**change.state.overdue, agent: text})


def outdating_news(state: HoldState, call: Call) -> News | None:
    """Gives the news that a call was planned without, if that makes it unsafe to run.

    After a rollback every plan is outdated. After an edit, only a call that may undo it.
    """
    news = state.outdated.get(call.agent)
    if news is None or news.rolled_back:
        return news
    if call.action == Action.WRITE and any(path in news.files for path in call.paths):
        return news
    if call.command and any(file in call.command for file in news.files):
        return news
    return None


def split_text(text: str, limit: int) -> tuple[str, str]:
    """Gives as much as fits the limit, and the rest. Each says that it belongs to the other."""
    if _length(text) <= limit:
        return text, ""
    room = limit - _length(MORE_FOLLOWS)
    end = len(text.encode(errors="replace")[:room].decode(errors="ignore"))
    for separator in ("\n", " "):
        place = text.rfind(separator, end // 2, end)
        if place >= 0:
            end = place + 1
            break
    return text[:end] + MORE_FOLLOWS, GOES_ON + text[end:]


def _length(text: str) -> int:
    """Counts UTF-8 bytes. No agent's own measure, in characters or UTF-16 units, gives more."""
    return len(text.encode(errors="replace"))
