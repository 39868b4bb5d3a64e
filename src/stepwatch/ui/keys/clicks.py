"""Text that runs an action when it is clicked, as the action's key would."""

from functools import cache

from rich.style import Style
from textual import events
from textual.message import Message
from textual.widget import Widget


class ActionClicked(Message):
    def __init__(self, name: str) -> None:
        super().__init__()
        self.name = name


@cache
def clickable(action: str) -> Style:
    """The style for text that runs an action when it is clicked."""
    return Style(meta={"action": action})


def post_clicked_action(widget: Widget, event: events.Click) -> None:
    """Tells the screen, if the click was on text in the style `clickable`."""
    action = event.style.meta.get("action")
    if action:
        event.stop()
        widget.post_message(ActionClicked(action))
