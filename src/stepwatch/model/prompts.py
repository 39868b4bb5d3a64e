"""What the user has asked for in the conversation that the agent has now."""

from bisect import bisect_left

from stepwatch.model.rows import is_slash_command

_Prompts = tuple[str, ...]
"""The first prompt, and the latest if there is another."""


class StandingPrompts:
    def __init__(self) -> None:
        self._history: list[tuple[int, _Prompts]] = [(0, ())]
        """Each with the number of steps that came before it."""
        self._may_be_new: int | None = None
        """The steps so far when the session changed, for no reason that is known."""
        self._rewound_at: int | None = None

    @property
    def standing(self) -> _Prompts:
        return self._history[-1][1]

    def prompted(self, text: str, steps: int) -> None:
        if not is_slash_command(text):
            first = () if self._may_be_new == steps else self.standing[:1]
            self._history.append((steps, (*first, text)))
            self._may_be_new = None

    def session_changed(self, steps: int) -> None:
        """An agent that is started on a copy may give that a new name."""
        if steps != self._rewound_at:
            self._may_be_new = steps

    def compacted(self) -> None:
        """Some agents go on in another session then."""
        self._may_be_new = None

    def rewound(self, step: int, steps: int) -> None:
        place = bisect_left(self._history, step or 1, key=lambda entry: entry[0])
        asked = self._history[place - 1][1]
        self._history.append((steps, asked if step else asked[:1]))
        self._may_be_new, self._rewound_at = None, steps
