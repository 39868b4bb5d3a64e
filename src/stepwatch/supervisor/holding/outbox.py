"""What the model is still to be told, until a hook comes that reaches it."""

import asyncio

from stepwatch.agents.hooks import Answer, Hook
from stepwatch.model.calls import MAIN, Action, Call
from stepwatch.supervisor.holding.barrier import Barrier
from stepwatch.supervisor.holding.briefing import PREFIX, Briefing, News
from stepwatch.supervisor.workspace import Workspace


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

    def add(self, news: News) -> None:
        self.news = self.news + news if self.news else news

    def remind(self, text: str) -> None:
        self.reminder = text and f"{PREFIX} {text}"

    def clear(self) -> None:
        self.news, self.outdated = None, {}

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
        if agent != MAIN:
            return ""
        texts = self.news.text if self.news else "", self.reminder
        self.news, self.reminder = None, ""
        return "\n\n".join(filter(None, texts))

    def tell(self, hook: Hook) -> Answer:
        return Answer(self.take(hook.agent) if hook.reaches_model else "")

    def outdating(self, call: Call) -> News | None:
        """After a rollback every plan is outdated. After an edit, only a call that may undo it."""
        if (news := self.outdated.get(call.agent)) is None or news.rolled_back:
            return news
        named = call.action == Action.WRITE and any(path in news.files for path in call.paths)
        return news if named or any(file in (call.command or "") for file in news.files) else None
