"""Passing messages to the user, which take the key bar's place for a moment."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from textual.dom import DOMNode

from stepwatch.errors import StepwatchError
from stepwatch.model.text import one_line
from stepwatch.ui.sentences import sentences

_NOTICE_SECONDS = 5
_PROBLEM_SECONDS = 10


@dataclass(frozen=True)
class ScreenNotice:
    text: str
    is_problem: bool


class Notices:
    def __init__(self, timers: DOMNode, changed: Callable[[], None]) -> None:
        self._timers = timers
        self._changed = changed
        self.current: ScreenNotice | None = None

    def show(self, text: str, *, is_problem: bool = False) -> None:
        notice = self.current = ScreenNotice(one_line(text, 400), is_problem)

        def expire() -> None:
            if self.current is notice:
                self.clear()

        self._timers.set_timer(_PROBLEM_SECONDS if is_problem else _NOTICE_SECONDS, expire)
        self._changed()

    def show_error(self, error: StepwatchError) -> None:
        self.show(sentences(error), is_problem=True)

    @contextmanager
    def showing_errors(self) -> Iterator[None]:
        """Turns an error that the user can act on into a notice."""
        try:
            yield
        except StepwatchError as error:
            self.show_error(error)
        except OSError as error:
            self.show(str(error), is_problem=True)

    def clear(self) -> None:
        if self.current:
            self.current = None
            self._changed()
