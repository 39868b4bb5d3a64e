"""The parts that dialogs and the picker are made of."""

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

KEY_STYLE = "bold $primary"
MUTED_STYLE = "$text-muted"
_PAUSE_SECONDS = 0.08


class PlainLabel(Static):
    """Text that is never read as markup."""

    def __init__(self, text: str = "", *, classes: str = "") -> None:
        super().__init__(Content(inert(text)), classes=classes)

    def show(self, text: str, *, is_problem: bool = False) -> None:
        if is_problem:
            text = f"✗ {text}"
        self.update(Content(inert(text)))
        self.set_class(is_problem, "problem")


class LineInput(Input):
    class Paused(Message):
        """The typing has paused. Acting on this, quick letters cost one drawing and not many."""

    def on_input_changed(self, event: Input.Changed) -> None:
        def tell_if_paused() -> None:
            if self.value == event.value:
                self.post_message(self.Paused())

        self.set_timer(_PAUSE_SECONDS, tell_if_paused)

    def on_mount(self) -> None:
        self.cursor_blink = False  # A dialog that is left open would be painted for ever.

    def _on_paste(self, event: events.Paste) -> None:
        """Joins the lines. `Input` would keep the first, and silently drop the rest of a note."""
        event.text = inert(" ".join(event.text.split()))


class Menu(OptionList):
    """A list whose chosen row has a sign, so that it is not told by colour alone."""

    def render_line(self, y: int) -> Strip:
        strip = super().render_line(y)
        row = self.scroll_offset.y + y
        starts_chosen_option = self._lines[row : row + 1] == [(self.highlighted, 0)]
        if not starts_chosen_option:
            return strip
        style = next((segment.style for segment in strip), None)
        strip = Strip.join([Strip([Segment("▸", style)]), strip.crop(1)])
        if self.app.no_color:
            return strip.apply_style(Style(reverse=True))
        return strip


class KeyButton(Static):
    """A key and what it does. A click presses it."""

    class Pressed(Message):
        def __init__(self, key: str) -> None:
            super().__init__()
            self.key = key

    def __init__(self, key: KeyName, label: str) -> None:
        super().__init__(Content.assemble((key.shown, "bold"), " ", label))
        self._key = key.textual_names[0]
        self.set_class(self._key == "enter", "main")

    def on_click(self) -> None:
        self.post_message(self.Pressed(self._key))


class ButtonRow(Horizontal):
    """Made of words such as "↑ ↓ scroll · enter accept". A part with no one key is only a hint."""

    def __init__(self, words: str) -> None:
        hints = []
        buttons = []
        for part in words.split(" · "):
            button = _button_for(part)
            if button is None:
                hints.append(part)
            else:
                buttons.append(button)
        super().__init__(PlainLabel(" · ".join(hints), classes="hint"), *buttons)


def _button_for(words: str) -> KeyButton | None:
    key, _, label = words.partition(" ")
    if key in ("↑", "←"):  # The first of a pair.
        return None
    try:
        return KeyButton(KeyName.parse(key), label)
    except StepwatchError:
        return None
