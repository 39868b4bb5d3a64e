"""What the benchmark harnesses wrap around a task and around a command's output."""

import re

from stepwatch.formats.model_api import json_object
from stepwatch.formats.untyped import fields, string, whole_number
from stepwatch.model.calls import Outcome

_AROUND_TASK = (
    ("<pr_description>", "</pr_description>"),
    ("<issue_description>", "</issue_description>"),
    ("Here's the issue text:\nISSUE:", "\nINSTRUCTIONS:"),
    ("Please solve this issue:", "\nYou can execute bash commands"),
    ("\nTask Description:\n", "\nCurrent terminal state:"),
    ("\n# Problem Statement\n", "\nIMPORTANT: You should ONLY interact"),
)
_RETURN_CODE = re.compile(r"(?:<exception>(.*?)</exception>\s*)?<returncode>(-?\d{1,9})<", re.S)
_CODE_FIRST = re.compile(
    r"(?:(?:Chunk ID|Wall time): .*\n)*(?:Exit code:?|Process exited with code) (-?\d{1,9})\b\n?"
    r"(?:(?:Wall time|Original token count|Total output lines): .*\n)*(?:Output:\n)?"
)
_CODE_LAST = re.compile(
    r"^(?:\[(?:The command completed|Command finished) with exit code|Exit Code:|\[exit_code\])"
    r" (-?\d{1,9})\b",
    re.M,
)


def task_of(prompt: str) -> str:
    """Gives the task in a prompt, without the instructions that a harness put around it."""
    text = prompt.replace("\r\n", "\n")
    for opening, closing in _AROUND_TASK:
        before, found, rest = text.partition(opening)
        if not found:
            continue
        starts_with_label = not before and opening.endswith(":")
        if closing in rest or starts_with_label:
            task = rest.rpartition(closing)[0] or rest
            return task.strip().removeprefix("Consider the following PR description:").strip()
    return text.strip()


def command_result(text: str) -> tuple[int | None, str]:
    """Splits a command's result into its exit code, if the text gives one, and its output."""
    found = _RETURN_CODE.match(text)
    if found:
        code, error = int(found[2]), string(found[1])
        rest = text[found.end() :].removeprefix("/returncode>").strip()
        if rest.startswith("<output>"):
            return code, _joined(_tagged(rest, "output"), "", "", error)
        head, tail = _tagged(rest, "output_head"), _tagged(rest, "output_tail")
        return code, _joined("", head or rest, tail, error)
    data = json_object(text)
    saved_code = whole_number(data.get("returncode"), fields(data, "metadata").get("exit_code"))
    if saved_code is not None and data.keys() & {"output", "output_head"}:
        keys = "output", "output_head", "output_tail", "exception_info"
        return saved_code, _joined(*(string(data.get(key)) for key in keys))
    found = _CODE_FIRST.match(text)
    if found:
        return int(found[1]), text[found.end() :]
    codes = _CODE_LAST.findall(text[-500:])
    if codes:
        return int(codes[-1]), text
    return None, text


def _tagged(text: str, tag: str) -> str:
    return text.partition(f"<{tag}>")[2].rpartition(f"</{tag}>")[0].removeprefix("\n")


def _joined(output: str, head: str, tail: str, error: str) -> str:
    """Joins the parts of an output, with a mark where its middle was cut out."""
    if tail:
        tail = f"…\n{tail}"
    return "\n".join(filter(None, [output, head, tail, error]))


def outcome_of_exit_code(code: int | None) -> Outcome:
    if code is None:
        return Outcome.UNKNOWN
    return Outcome.OK if code == 0 else Outcome.FAILED
