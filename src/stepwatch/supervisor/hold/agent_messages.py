"""What the model is still to be told, until a hook comes that reaches it."""

import asyncio

from stepwatch.agents.hooks import Answer, Hook, TextLimits
from stepwatch.model.calls import MAIN, Action, Call
from stepwatch.model.words import PREFIX
from stepwatch.runs.workspace import Workspace
from stepwatch.supervisor.briefing import Briefing, News
from stepwatch.supervisor.hold.parts import first_part, length
from stepwatch.supervisor.hold.state import Barrier

ANNOUNCEMENT = (
    f"{PREFIX} A message for you is too long to be given here, and may change your task. "
    "You get it in place of the result of your next call, or when you end your turn."
)


class Outbox:
    def __init__(self, space: Workspace, barrier: Barrier) -> None:
        self._space, self._barrier = space, barrier
        self.briefing = Briefing(space.run)
        space.recorder.listeners.append(self.briefing.hear)
        self.news: News | None = None
        """It is worth keeping a turn from ending."""
        self.reminder = ""
        """It goes along with whatever the model is sent next."""
        self.outdated: dict[str, News] = {}
        """By agent: what has happened since the model planned the calls that are still to come."""
        self.limits = TextLimits()
        self.overdue: dict[str, str] = {}
        """By agent: what did not fit an earlier answer. No call of its runs before it has that."""

    @property
    def has_news(self) -> bool:
        """Whether the main agent has something to read before its turn may end."""
        return self.news is not None or MAIN in self.overdue

    def add(self, news: News) -> None:
        self.news = self.news + news if self.news else news

    def remind(self, text: str) -> None:
        self.reminder = text and f"{PREFIX} {text}"

    def clear(self) -> None:
        self.news, self.outdated, self.overdue = None, {}, {}

    async def gather(self, note: str = "") -> None:
        """What the user has done since the agent last heard."""
        news = await asyncio.to_thread(self.briefing.take, self._space.objects, note)
        if news is None:
            return
        self.add(news)
        if news.files and self.news:
            agents = {call.agent for call in self._barrier.pending}
            for agent in agents | ({MAIN} if self._barrier.in_turn else set()):
                self.outdated[agent] = self.news

    def take(self, agent: str = MAIN) -> str:
        """Gives all that an agent is still to be told, however long it is."""
        texts = [self.overdue.pop(agent, "")]
        if agent == MAIN:
            texts += [self.news.text if self.news else "", self.reminder]
            self.news, self.reminder = None, ""
        return "\n\n".join(filter(None, texts))

    def tell(self, hook: Hook) -> Answer:
        """Answers a hook with the news and refuses nothing. What is too long is only announced."""
        if not hook.reaches_model:
            return Answer()
        text = self.take(hook.agent)
        if length(text) <= self.limits.context:
            return Answer(text)
        self.overdue[hook.agent] = text
        return Answer(ANNOUNCEMENT)

    def refuse(self, agent: str, reason: str) -> Answer:
        """Refuses a call with a reason and the news. What does not fit comes with the next."""
        text = f"{reason}\n{self.take(agent)}".strip()
        return self._refuse_with_part(agent, text, self.limits.refusal)

    def send_back(self, reason: str) -> Answer:
        """Keeps a turn from ending. What does not fit comes with the next answer."""
        return self._refuse_with_part(MAIN, reason, self.limits.send_back)

    def _refuse_with_part(self, agent: str, text: str, limit: int) -> Answer:
        part, rest = first_part(text, limit)
        if rest:
            self.overdue[agent] = rest
        return Answer(part, refuse=True)

    def outdating(self, call: Call) -> News | None:
        """After a rollback every plan is outdated. After an edit, only a call that may undo it."""
        if (news := self.outdated.get(call.agent)) is None or news.rolled_back:
            return news
        named = call.action == Action.WRITE and any(path in news.files for path in call.paths)
        return news if named or any(file in (call.command or "") for file in news.files) else None
