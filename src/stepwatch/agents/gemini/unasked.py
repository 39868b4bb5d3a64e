"""The commands that Gemini CLI has lately run without a question."""

from collections import deque

from stepwatch.agents.hooks import Hook, Moment
from stepwatch.model.calls import Call, Outcome


class Unasked:
    """No hook tells its mode, which a key changes. A command that it did not ask about does."""

    def __init__(self) -> None:
        self.calls = deque[Call](maxlen=20)
        self._has_asked = False

    def hear(self, hook: Hook) -> Hook:
        if hook.moment == Moment.ASKING:
            self._has_asked = True
        for result in hook.results:
            if result.call.command and result.outcome != Outcome.DENIED and not self._has_asked:
                self.calls.append(result.call)
            self._has_asked = False
        return hook
