"""The form in which a live run's limits and breakpoints are changed."""

import re

from msgspec.structs import asdict
from textual.app import ComposeResult
from textual.containers import Horizontal
from textual.widgets import Input

from stepwatch.errors import StepwatchError
from stepwatch.model.contract import Contract
from stepwatch.model.policy import Breakpoint, RunLimits
from stepwatch.model.text import one_line
from stepwatch.runs.requests import SetLimits
from stepwatch.ui.dialogs.controls import LineInput, PlainLabel
from stepwatch.ui.dialogs.frame import Dialog, DialogFrame
from stepwatch.ui.sentences import sentences
from stepwatch.verify.contract.policy import parse_breakpoint

_LABELS = {
    "unverified": "Unverified changes",
    "steps": "Steps",
    "minutes": "Minutes",
    "tokens": "Tokens",
    "breakpoints": "Breakpoints",
}
_AMOUNT = re.compile(r"(\d{1,12}(?:\.\d+)?)([km]?)", re.ASCII)
_FACTORS = {"": 1, "k": 1e3, "m": 1e6}
_HELP = (
    "Steps, minutes and tokens count from the last hand-back.\n"
    "Breakpoints: step:40; path:src/db/**; command:git commit"
)


class LimitsDialog(Dialog[SetLimits]):
    def __init__(self, contract: Contract) -> None:
        super().__init__()
        self._contract = contract
        self._note = PlainLabel(_HELP, classes="note")

    def compose(self) -> ComposeResult:
        limits = asdict(self._contract.limits)
        texts = {name: f"{value:.12g}" for name, value in limits.items() if value}
        texts["breakpoints"] = "; ".join(point.words for point in self._contract.breakpoints)
        rows = []
        for name, label in _LABELS.items():
            field = LineInput(texts.get(name, ""), "none", name=name)
            rows.append(Horizontal(PlainLabel(label), field, classes="labelled"))
        title = f"Limits · {self._contract.profile.name}"
        yield DialogFrame(title, "tab next · enter set · esc cancel", *rows, self._note)

    def on_input_submitted(self) -> None:
        amounts = []
        breakpoints: tuple[Breakpoint, ...] = ()
        for field in self.query(Input):
            try:
                if field.name == "breakpoints":
                    breakpoints = _parse_breakpoints(field.value)
                else:
                    amounts.append(_parse_amount(str(field.name), field.value))
            except StepwatchError as error:
                self._note.show(sentences(error), is_problem=True)
                field.focus()
                return
        unverified, steps, minutes, tokens = amounts
        limits = RunLimits(int(unverified), int(steps), minutes, int(tokens))
        self.answer(SetLimits(limits, breakpoints))


def _parse_breakpoints(text: str) -> tuple[Breakpoint, ...]:
    return tuple(parse_breakpoint(part.strip()) for part in text.split(";") if part.strip())


def _parse_amount(name: str, typed: str) -> float:
    """Reads a limit such as "40" or "200k". Only minutes may have a fraction."""
    text = re.sub(r"[\s,_]", "", typed.lower()) or "0"
    is_minutes = name == "minutes"
    found = _AMOUNT.fullmatch(text.removesuffix("m") if is_minutes else text)
    if found:
        amount = float(found[1]) * _FACTORS[found[2]]
        if is_minutes or amount.is_integer():
            return amount
    problem = f'{_LABELS[name]}: "{one_line(text, 20)}" is not a whole number'
    raise StepwatchError(problem, "Write 40 or 200k, or nothing for no limit.")
