"""What a trial prints on standard error as it goes."""

import os
import sys
from contextlib import suppress
from typing import Self

from stepwatch.cli.output import clear_progress, say
from stepwatch.model.text import counted
from stepwatch.stats.text.layout import bar
from stepwatch.stats.text.trial import attempt_words
from stepwatch.stats.trial.plan import Attempt, Trial
from stepwatch.stats.trial.results import attempt_result, digest_of
from stepwatch.stats.trial.runner import last_words


class TrialProgress:
    """Prints a line for each attempt that ends, and under them a status line on a terminal."""

    def __init__(self, trial: Trial, jobs: int) -> None:
        self._trial = trial
        self._jobs = jobs
        self._total = len(trial.plan.attempts())
        self._done = len(trial.ended())
        self._steps: dict[int, int] = {}
        self._notes: set[str] = set()

    def __enter__(self) -> Self:
        left = self._total - self._done
        if self._done:
            what = f"resumed, {left:,} of {self._total:,} left"
        else:
            what = counted(left, "attempt")
        self._say(f"trial {self._trial.id}: {what}, {self._jobs} at a time", "bold")
        return self

    def __exit__(self, *_exception: object) -> None:
        with suppress(OSError):
            clear_progress()

    def at_step(self, attempt: Attempt, step: int) -> None:
        self._steps[attempt.number] = step
        self._show_status()

    def noted(self, note: str) -> None:
        if note not in self._notes:
            self._notes.add(note)
            self._say(f"note: {note}", "dim")

    def ended(self, attempt: Attempt) -> None:
        del self._steps[attempt.number]
        self._done += 1
        result = attempt_result(self._trial, attempt, digest_of(self._trial, attempt))
        words = f"{attempt_words(result)}, {counted(result.steps, 'step')}, {result.seconds:,.0f}s"
        if "agent_failed" in result.failure_kinds:
            words += (
                f". The agent failed: {last_words(self._trial, attempt) or 'it printed nothing'}"
            )
        colour = "green" if result.result == "solved" else "red"
        self._say(f"[{self._done}/{self._total}] {result.run}: {words}", colour)

    def _say(self, text: str, colour: str) -> None:
        with suppress(OSError):  # Nobody reads it any more, which is no reason to end the trial.
            clear_progress()
            say(text, colour, sys.stderr)
        self._show_status()

    def _show_status(self) -> None:
        with suppress(OSError):
            if sys.stderr.isatty():
                running = ", ".join(f"#{n} at step {step}" for n, step in self._steps.items())
                line = f"{bar(self._done / self._total, 20)} {self._done}/{self._total}  {running}"
                columns = (os.get_terminal_size(2).columns or 80) - 1
                print(f"{line[:columns]}\x1b[K", end="\r", file=sys.stderr, flush=True)
