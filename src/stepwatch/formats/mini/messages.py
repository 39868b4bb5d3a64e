"""What one of mini-swe-agent's messages holds, the same for its hooks and its trajectory."""

import re

from stepwatch.formats import model_api, untyped
from stepwatch.formats.calls import make_call
from stepwatch.formats.harness_text import task_of
from stepwatch.formats.model_api import content_text
from stepwatch.formats.untyped import Fields, fields, items, string
from stepwatch.model import events as ev
from stepwatch.model.calls import Action, Call
from stepwatch.model.text import clip

_BLOCKS = (
    (re.compile(r"```mswea_bash_command[^\S\n]*\n"), "\n```"),
    (re.compile("<mswea_bash_command>"), "</mswea_bash_command>"),
    (re.compile(r"```bash[^\S\n]*\n"), "\n```"),
    (re.compile("<bash_code>"), "</bash_code>"),
)
SUBMITS = "COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT", "MINI_SWE_AGENT_FINAL_OUTPUT"
FROM_USER = re.compile(
    r"(?:(Interrupted by user:|The user added a new task:)|Commands? not executed\."
    r"(?: The user rejected your commands? with the following message:)?)\s*"
)
_NOT_TYPED = "Temporary interruption caught.", "Switched to human mode."


def call_id(replied_at: float, n: int) -> str:
    return f"{replied_at:.6f}.{n}"


def describe_call(id: str, command: str) -> Call:
    action = Action.PLAN if any(word in command for word in SUBMITS) else Action.COMMAND
    return make_call(id, "bash", action, {"command": command}, "", command=command)


def words_of(reply: Fields) -> str:
    return without_label(words_and_commands(reply)[0])


def without_label(words: str) -> str:
    return words.strip().removeprefix("THOUGHT:").strip()


def prompt_of(message: Fields, *, is_task: bool) -> ev.Prompted:
    """Gives the prompt in a message. Its text is empty if the user typed none."""
    text = content_text(message.get("content"))
    label = FROM_USER.match(text)
    if is_task:
        text = task_of(text)
    elif label and label[0].rstrip().endswith(":"):
        text = text[label.end() :].strip()
    elif label:
        text = ""
    if text in _NOT_TYPED:
        text = ""
    at = untyped.seconds(fields(message, "extra").get("timestamp"))
    return ev.Prompted(at, clip(text), f"{at:.6f}" if at else None)


def words_and_commands(message: Fields) -> tuple[str, list[tuple[str, str]]]:
    """Gives a reply's words, and its commands with the ids of their tool calls."""
    output = [fields(item) for item in items(message.get("output"))]
    text = content_text(message.get("content")) or "\n".join(
        content_text(item.get("content")) for item in output if item.get("type") == "message"
    )
    calls = [fields(call) for call in items(message.get("tool_calls"))]
    calls += [item for item in output if item.get("type") == "function_call"]
    commands = []
    for call in calls:
        given = (fields(call, "function") or call).get("arguments")
        id = string(call.get("call_id"), call.get("id"))
        commands.append((id, string(model_api.json_object(given).get("command"), given)))
    if commands:
        return text, list(dict.fromkeys(commands))
    words, command = _only_block(text)
    for action in map(fields, items(fields(message, "extra").get("actions"))):
        commands.append((string(action.get("tool_call_id")), string(action.get("command"))))
    if not commands and command is not None:
        commands.append(("", command))
    return words, commands


def _only_block(text: str) -> tuple[str, str | None]:
    """Splits a reply into its words and its one command. With none or several, nothing runs."""
    for opening, closing in _BLOCKS:
        found = opening.search(text)
        if not found:
            continue
        command, closed, rest = text[found.end() :].partition(closing)
        if not closed:
            continue
        second = opening.search(rest)
        if second and closing in rest[second.end() :]:
            break
        return text[: found.start()] + rest, command.strip()
    return text, None
