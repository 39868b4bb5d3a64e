"""What the user has asked for in the conversation that the agent has now."""

from bisect import bisect_left

from stepwatch.model.rows import is_slash_command

_Prompts = tuple[str, ...]
"""The first prompt, and the latest if there is another."""


class StandingPrompts:
    """Follows the prompts through new sessions and rewinds. `steps` is the count so far."""

    def __init__(self) -> None:
        self._history: list[tuple[int, _Prompts]] = [(0, ())]
        """Each with the number of steps that came before it."""
        self._session_changed_after: int | None = None
        """The steps so far when the session changed, for no reason that is known."""
        self._rewound_after: int | None = None

    @property
    def standing(self) -> _Prompts:
        return self._history[-1][1]

    def prompted(self, text: str, steps: int) -> None:
        if is_slash_command(text):
            return
        is_new_conversation = self._session_changed_after == steps
        first = () if is_new_conversation else self.standing[:1]
        self._history.append((steps, (*first, text)))
        self._session_changed_after = None

    def session_changed(self, steps: int) -> None:
        """Notes that the next prompt may begin a new conversation."""
        if steps != self._rewound_after:  # An agent may give a rewind's copy a new name.
            self._session_changed_after = steps

    def compacted(self) -> None:
        """Notes that the conversation goes on, though some agents change sessions for this."""
        self._session_changed_after = None

    def rewound(self, to_step: int, steps: int) -> None:
        """Goes back to the prompts that stood at a step."""
        place = bisect_left(self._history, to_step or 1, key=lambda entry: entry[0])
        prompts = self._history[place - 1][1]
        self._history.append((steps, prompts if to_step else prompts[:1]))
        self._session_changed_after = None
        self._rewound_after = steps
