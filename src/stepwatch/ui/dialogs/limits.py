"""The form in which a live run's limits and breakpoints are changed."""

import re

from msgspec.structs import asdict
from textual.app import ComposeResult
from textual.containers import Horizontal
from textual.widgets import Input

from stepwatch.errors import StepwatchError
from stepwatch.model.contract import Contract
from stepwatch.model.policy import Bounds, Breakpoint
from stepwatch.model.text import one_line
from stepwatch.runs.requests import SetLimits
from stepwatch.ui.dialogs.controls import OneLine, Words
from stepwatch.ui.dialogs.frame import Dialog
from stepwatch.ui.sentences import sentences
from stepwatch.verify.policy_file import parse_breakpoint

_LABELS = {
    "unverified": "Unverified changes",
    "steps": "Steps",
    "minutes": "Minutes",
    "tokens": "Tokens",
    "breakpoints": "Breakpoints",
}
_AMOUNT = re.compile(r"(\d{1,12}(?:\.\d+)?)([km]?)", re.ASCII)
_HELP = (
    "Steps, minutes and tokens count from the last hand-back.\n"
    "Breakpoints: step:40; path:src/db/**; command:git commit"
)


def _amount(name: str, text: str) -> float:
    text = re.sub(r"[\s,_]", "", text.lower()) or "0"
    found = _AMOUNT.fullmatch(text.removesuffix("m") if name == "minutes" else text)
    value = float(found[1]) * {"": 1, "k": 1e3, "m": 1e6}[found[2]] if found else None
    if value is None or (name != "minutes" and value != int(value)):
        problem = f'{_LABELS[name]}: "{one_line(text, 20)}" is not a whole number'
        raise StepwatchError(problem, "Write 40 or 200k, or nothing for no limit.")
    return value


class EditLimits(Dialog[SetLimits]):
    def __init__(self, contract: Contract) -> None:
        super().__init__()
        self._contract, self._note = contract, Words(_HELP, classes="note")

    def compose(self) -> ComposeResult:
        limits = asdict(self._contract.limits)
        values = {name: f"{value:.12g}" if value else "" for name, value in limits.items()}
        values["breakpoints"] = "; ".join(point.words for point in self._contract.breakpoints)
        rows = (
            Horizontal(Words(label), OneLine(values[name], "none", name=name), classes="labelled")
            for name, label in _LABELS.items()
        )
        title = f"Limits · {self._contract.manner.name}"
        yield self._frame(title, "tab next · enter set · esc cancel", *rows, self._note)

    def on_input_submitted(self) -> None:
        amounts, points = [], tuple[Breakpoint, ...]()
        for field in self.query(Input):
            try:
                if field.name == "breakpoints":
                    texts = filter(None, map(str.strip, field.value.split(";")))
                    points = tuple(map(parse_breakpoint, texts))
                else:
                    amounts.append(_amount(field.name or "", field.value))
            except StepwatchError as error:
                self._note.say(sentences(error), is_problem=True)
                field.focus()
                return
        unverified, steps, minutes, tokens = amounts
        self.answer(SetLimits(Bounds(int(unverified), int(steps), minutes, int(tokens)), points))
