"""The area of the panes: which of them show, and which has the keys. app.tcss places them."""

from collections.abc import Callable, Mapping
from enum import StrEnum

from textual.app import ComposeResult
from textual.geometry import Size
from textual.widget import Widget

_ROWS_BESIDE_BANNER = 3
"""Those of the top bar, the tabs and the key bar."""


class Pane(StrEnum):
    STEPS = "steps"
    DIFF = "diff"
    VERIFY = "verify"
    AGENT = "agent"


def usual_banner_rows(screen: Size) -> int:
    """The rows that the banner has however short it is."""
    if screen.width >= 150 or screen.height < 16:
        return 1
    return 2


def _page_height(screen: Size) -> int:
    """The rows below the tabs, while the banner has its usual height."""
    return max(screen.height - _ROWS_BESIDE_BANNER - usual_banner_rows(screen), 1)


class PaneArea(Widget):
    """`changed` hears when another pane gets the keys."""

    def __init__(self, widgets: Mapping[Pane, Widget], changed: Callable[[], None]) -> None:
        super().__init__()
        self._widgets = widgets
        self._changed = changed
        self.active = Pane.STEPS
        """The pane that has the keys. Where panes are tabs, it is the one that shows."""
        self.is_zoomed = False

    @property
    def names(self) -> list[Pane]:
        """The panes that this run has."""
        return list(self._widgets)

    @property
    def is_small(self) -> bool:
        """Whether the screen lacks the room for all panes at once."""
        width, height = self.app.size
        rows_needed = 34 if Pane.AGENT in self._widgets else 20
        return width < 100 or height < rows_needed

    @property
    def has_tabs(self) -> bool:
        return self.is_small or self.is_zoomed

    def compose(self) -> ComposeResult:
        yield from self._widgets.values()

    def activate(self, pane: Pane) -> None:
        """Shows a pane, and gives it the keys."""
        self.active = pane
        self.lay_out()
        widget = self._widgets[pane]
        if not widget.can_focus:
            widget = widget.children[-1]
        self.screen.set_focus(widget, scroll_visible=False)
        self._changed()

    def zoom(self, pane: Pane) -> None:
        """Fills the screen with a pane."""
        self.is_zoomed = True
        self.activate(pane)

    def unzoom(self) -> None:
        self.is_zoomed = False
        self.activate(self.active)

    def back_to_steps(self) -> None:
        self.is_zoomed = False
        self.activate(Pane.STEPS)

    def lay_out(self) -> None:
        """Chooses the arrangement and the panes that show, for the screen's size."""
        arrangement = self._arrangement()
        if not self.has_class(arrangement):
            self.set_classes(arrangement)
        shown = self._shown()
        for pane, widget in self._widgets.items():
            widget.display = pane in shown
        agent = self._widgets.get(Pane.AGENT)
        if agent:  # A banner that grows must not resize the agent's terminal.
            agent.set_class(self.has_tabs, "behind")
            agent.styles.height = _page_height(self.app.size) if self.has_tabs else None

    def _arrangement(self) -> str:
        """The name of a class in app.tcss."""
        width = self.app.size.width
        if self.is_zoomed:
            return "stacked"
        if self.is_small:
            return "beside" if width >= 110 else "stacked"
        if Pane.AGENT not in self._widgets:
            return "beside"
        if width >= 180:  # The diff gets the room for two sides.
            return "wide"
        return "medium" if width >= 130 else "narrow"

    def _shown(self) -> set[Pane]:
        if not self.has_tabs:
            return set(Pane)
        shown = {self.active}
        if self.is_small:
            shown.add(Pane.AGENT)
        if self.is_zoomed:
            return shown
        has_room_for_two = self.app.size.width >= 110 or _page_height(self.app.size) >= 16
        if self.active == Pane.STEPS and has_room_for_two:
            shown.add(Pane.DIFF)  # What the step changed stays in sight.
        return shown

    def on_descendant_focus(self) -> None:
        """Notes which pane a click has given the keys to."""
        focused = self.screen.focused
        if focused is None:
            return
        for pane, widget in self._widgets.items():
            if pane != self.active and widget in focused.ancestors_with_self:
                self.active = pane
                self.lay_out()
        self._changed()

    def on_descendant_blur(self) -> None:
        """Gives the focus back, which Textual takes from a pane that was hidden for a moment."""
        has_lost_focus = self.screen.focused is None and self.app.app_focus
        if has_lost_focus and self.active != Pane.AGENT:
            self.activate(self.active)
        self._changed()
