"""The least that a Textual app can do with a key: the cockpit's baseline."""

from textual import events
from textual.app import App, ComposeResult
from textual.widgets import Static


class Empty(App[None]):
    typed = "typed:"

    def compose(self) -> ComposeResult:
        self.line = Static(self.typed, markup=False)
        yield self.line

    def on_key(self, event: events.Key) -> None:
        self.typed += event.character or ""
        self.line.update(self.typed, layout=False)  # A layout would flatter the other side.


if __name__ == "__main__":
    Empty().run()
