"""What a run's replies have used, and which model gave them."""

from collections import Counter

from stepwatch.model.events import TokensUsed


class Tokens:
    def __init__(self) -> None:
        self.input = self.output = 0
        self._by_reply: dict[int, complex] = {}
        """By the hash of its id, its tokens in and out. A tuple would take four times the room."""
        self._models = Counter[str]()

    @property
    def total(self) -> int:
        return self.input + self.output

    @property
    def model(self) -> str:
        """The model that gave most of the main agent's replies; empty if the session names none."""
        return max(self._models, key=self._models.__getitem__, default="")

    def count(self, event: TokensUsed) -> None:
        """Adds a reply's tokens. A later count of the same reply replaces the earlier one."""
        key = hash(event.id)
        was = self._by_reply.get(key)
        if was is not None:
            self.input -= int(was.real)
            self.output -= int(was.imag)
        elif event.model:
            self._models[event.model] += 1
        self._by_reply[key] = complex(event.input, event.output)
        self.input += event.input
        self.output += event.output
