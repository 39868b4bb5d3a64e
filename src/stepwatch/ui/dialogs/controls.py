"""The parts that dialogs and the picker are made of."""

from collections.abc import Sequence

from rich.segment import Segment
from rich.style import Style
from textual import events
from textual.containers import Horizontal
from textual.content import Content
from textual.message import Message
from textual.strip import Strip
from textual.widgets import Input, OptionList, Static

from stepwatch.errors import StepwatchError
from stepwatch.model.text import inert
from stepwatch.ui.keys.names import KeyName

KEY, MUTED = "bold $primary", "$text-muted"
_PAUSE_SECONDS = 0.08


class Words(Static):
    """Text that is never read as markup."""

    def __init__(self, text: str = "", *, classes: str = "") -> None:
        super().__init__(Content(inert(text)), classes=classes)

    def say(self, text: str, *, is_problem: bool = False) -> None:
        self.update(Content("✗ " * is_problem + inert(text)))
        self.set_class(is_problem, "problem")


class OneLine(Input):
    class Paused(Message):
        """The typing has. Letters in quick succession then cost one drawing of what they find."""

    def on_input_changed(self, event: Input.Changed) -> None:
        def if_paused() -> None:
            if self.value == event.value:
                self.post_message(self.Paused())

        self.set_timer(_PAUSE_SECONDS, if_paused)

    def on_mount(self) -> None:
        self.cursor_blink = False  # A dialog that is left open would be painted for ever.

    def _on_paste(self, event: events.Paste) -> None:
        """`Input` would keep only the first line, and silently drop the rest of a note."""
        event.text = inert(" ".join(event.text.split()))


class Menu(OptionList):
    """The chosen row has a sign, so that it is not told by colour alone."""

    def render_line(self, y: int) -> Strip:
        strip, row = super().render_line(y), self.scroll_offset.y + y
        if self._lines[row : row + 1] != [(self.highlighted, 0)]:
            return strip
        style = next((segment.style for segment in strip), None)
        strip = Strip.join([Strip([Segment("▸", style)]), strip.crop(1)])
        return strip.apply_style(Style(reverse=True)) if self.app.no_color else strip


class Button(Static):
    """A key and what it does. A click presses it."""

    class Pressed(Message):
        def __init__(self, key: str) -> None:
            super().__init__()
            self.key = key

    def __init__(self, key: KeyName, label: str) -> None:
        super().__init__(Content.assemble((key.shown, "bold"), " ", label))
        self._key = key.names[0]
        self.set_class(self._key == "enter", "main")

    def on_click(self) -> None:
        self.post_message(self.Pressed(self._key))


class Buttons(Horizontal):
    """From words such as "↑ ↓ scroll · enter accept". A part with no one key is only a hint."""

    def __init__(self, keys: str) -> None:
        parts = [_part(words) for words in keys.split(" · ")]
        hints = " · ".join(part for part in parts if isinstance(part, str))
        buttons: Sequence[Button] = [part for part in parts if isinstance(part, Button)]
        self.hint = Words(hints, classes="hint")
        super().__init__(self.hint, *buttons)


def _part(words: str) -> Button | str:
    key, _, label = words.partition(" ")
    try:
        return words if key in "↑←" else Button(KeyName.parse(key), label)
    except StepwatchError:
        return words
