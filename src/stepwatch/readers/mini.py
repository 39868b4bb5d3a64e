"""mini-swe-agent's trajectory: a list of chat messages, bare or under `messages`."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from stepwatch.model import events as ev
from stepwatch.model.calls import Action, Outcome
from stepwatch.model.text import clip, one_line
from stepwatch.readers import shapes, untyped
from stepwatch.readers.calls import make_call
from stepwatch.readers.document import Head, read_json
from stepwatch.readers.patch_text import git_diffs
from stepwatch.readers.reader import Format, Rereading
from stepwatch.readers.shapes import content_text, has_keys
from stepwatch.readers.templates import by_code, command_result, task_of
from stepwatch.readers.untyped import Fields, fields, items, string

_BLOCKS = (
    (re.compile(r"```mswea_bash_command[^\S\n]*\n"), "\n```"),
    (re.compile("<mswea_bash_command>"), "</mswea_bash_command>"),
    (re.compile(r"```bash[^\S\n]*\n"), "\n```"),
    (re.compile("<bash_code>"), "</bash_code>"),
)
_SUBMITS = "COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT", "MINI_SWE_AGENT_FINAL_OUTPUT"
_FROM_USER = re.compile(
    r"(?:(Interrupted by user:|The user added a new task:)|Commands? not executed\."
    r"(?: The user rejected your commands? with the following message:)?)\s*"
)
_NOT_RUN = "action was not executed"


@dataclass(frozen=True)
class _Open:
    id: str
    tool_id: str
    submits: bool


class _Chat:
    def __init__(self, info: Fields) -> None:
        self._info = info
        self._at = 0.0
        self._mark = ""
        """Of the chat so far: the next run overwrites the file, and needs other ids."""
        self._open: list[_Open] = []
        self._closing = ""
        self._seen: set[object] = set()

    def read(self, message: object, is_last: bool) -> Iterator[ev.Event]:
        if not isinstance(message, dict):
            yield ev.Skipped(self._at)
            return
        extra, role = fields(message, "extra"), message.get("role")
        response = fields(extra, "response") or message
        times = extra.get("timestamp"), message.get("timestamp"), response.get("created")
        self._at = next(filter(None, map(untyped.seconds, times)), self._at)
        text = content_text(message.get("content"))
        if role == "assistant" or message.get("object") == "response":
            yield from self._reply(message, response, text)
        elif role == "tool" or message.get("type") == "function_call_output":
            id = string(message.get("tool_call_id"), message.get("call_id"))
            if call := next((call for call in self._open if call.tool_id == id), None):
                yield from self._result(call, text or content_text(message.get("output")), extra)
        elif role == "exit":
            yield from self._exit(string(extra.get("exit_status")), string(extra.get("submission")))
        elif role == "user":
            yield from self._user(text, extra, is_last)

    def _reply(self, message: Fields, response: Fields, text: str) -> Iterator[ev.Event]:
        output = [fields(item) for item in items(message.get("output"))]
        text = text or "\n".join(
            content_text(item.get("content")) for item in output if item.get("type") == "message"
        )
        text, commands = _commands(message, output, text)
        stamp = (
            string(response.get("id")),
            untyped.seconds(fields(message, "extra").get("timestamp")),
        )
        if any(stamp) or any(id for id, _ in commands):
            if (key := (stamp, hash(text), *commands)) in self._seen:
                return
            self._seen.add(key)
        yield from self._abandon()
        self._mark = shapes.mark(self._mark, text, *(command for _, command in commands))
        yield from shapes.tokens(self._at, self._mark, shapes.usage_of(fields(response, "usage")))
        self._closing = text.strip().removeprefix("THOUGHT:").strip()
        for n, (tool_id, command) in enumerate(commands):
            submits = any(word in command for word in _SUBMITS)
            self._open.append(_Open(f"{self._mark}.{n}", tool_id, submits))
        if not any(call.submits for call in self._open):
            yield from self._say()
        for call, (_, command) in zip(self._open, commands, strict=True):
            action = Action.PLAN if call.submits else Action.COMMAND
            started = make_call(call.id, "bash", action, {"command": command}, "", command=command)
            yield ev.CallStarted(self._at, started)

    def _say(self) -> Iterator[ev.Event]:
        yield from shapes.said(self._at, self._closing)
        self._closing = ""

    def _abandon(self) -> Iterator[ev.Event]:
        yield from (ev.CallEnded(self._at, call.id, Outcome.UNKNOWN) for call in self._open)
        self._open.clear()
        yield from self._say()

    def _result(self, call: _Open, text: str, extra: Fields) -> Iterator[ev.Event]:
        code, output = command_result(text)
        if isinstance(raw := extra.get("raw_output"), str):
            output = "\n".join(filter(None, [raw, string(extra.get("exception_info"))]))
        code = untyped.whole(extra.get("returncode"), code)
        if code == -1 and output.strip() == _NOT_RUN:
            return  # Also said of the command that submits. The next message tells which.
        if text.startswith("The last command <command>"):
            printed = text.partition("<output>\n")[2].rpartition("\n</output>")[0]
            code, output = -1, f"{printed}\ntimed out".lstrip()
        self._open.remove(call)
        yield ev.CallEnded(self._at, call.id, by_code(code), clip(output))

    def _user(self, text: str, extra: Fields, is_last: bool) -> Iterator[ev.Event]:
        status = string(self._info.get("exit_status"))
        is_result = command_result(text)[0] is not None or "returncode" in extra
        if not self._mark:
            self._mark = shapes.mark(text)
            yield ev.Prompted(self._at, clip(task_of(text)))
        elif found := _FROM_USER.match(text):
            if text.startswith("The user added"):
                yield from self._exit("Submitted", "")
            for call in self._open:
                yield ev.CallEnded(
                    self._at, call.id, Outcome.UNKNOWN if found[1] else Outcome.DENIED
                )
            self._open.clear()
            if text.startswith("Interrupted"):
                yield ev.TurnEnded(self._at, interrupted=True)
            if found[0].rstrip().endswith(":") and text[found.end() :].strip():
                yield ev.Prompted(self._at, clip(text[found.end() :].strip()))
        elif text.startswith("User command:"):
            yield from self._reply({"extra": extra}, {}, text.removeprefix("User command:"))
        elif extra.get("interrupt_type") == "FormatError":
            used = shapes.usage_of(fields(extra, "response", "usage"))
            self._mark = shapes.mark(self._mark, text)
            yield from shapes.tokens(self._at, self._mark, used)
        elif is_last and not is_result and (status or any(call.submits for call in self._open)):
            yield from self._exit(status or "Submitted", text)
        elif self._open and not self._open[0].tool_id:
            yield from self._result(self._open[0], text, extra)

    def _exit(self, status: str, submission: str) -> Iterator[ev.Event]:
        if status != "Submitted":
            yield from self._abandon()
            yield ev.Noticed(
                self._at, f"the agent stopped: {one_line(status) or 'no reason given'}"
            )
            return
        if self._open:
            call = next((call for call in self._open if call.submits), self._open[0])
            self._open.remove(call)
            yield ev.CallEnded(
                self._at, call.id, Outcome.OK, clip(submission), git_diffs(submission)
            )
        closing, self._closing = self._closing, ""
        yield from self._abandon()
        yield ev.TurnEnded(self._at, clip(closing))


def _commands(
    message: Fields, output: list[Fields], text: str
) -> tuple[str, list[tuple[str, str]]]:
    """A reply's words, and its commands with the ids of their tool calls."""
    calls = [fields(call) for call in items(message.get("tool_calls"))]
    calls += [item for item in output if item.get("type") == "function_call"]
    commands = []
    for call in calls:
        given = (fields(call, "function") or call).get("arguments")
        id = string(call.get("call_id"), call.get("id"))
        commands.append((id, string(shapes.unpacked(given).get("command"), given)))
    if commands:
        return text, list(dict.fromkeys(commands))
    words, command = _only_block(text)
    for action in map(fields, items(fields(message, "extra").get("actions"))):
        commands.append((string(action.get("tool_call_id")), string(action.get("command"))))
    return words, commands or ([("", command)] if command is not None else [])


def _only_block(text: str) -> tuple[str, str | None]:
    """A reply with no command, or with several, is sent back and nothing runs."""
    for opening, closing in _BLOCKS:
        if (found := opening.search(text)) and (end := text.find(closing, found.end())) >= 0:
            rest = text[end + len(closing) :]
            if (second := opening.search(rest)) and closing in rest[second.end() :]:
                break
            return text[: found.start()] + rest, text[found.end() : end].strip()
    return text, None


class MiniReader(Rereading):
    format = "mini-swe-agent"

    def events(self, *, final: bool) -> Iterator[ev.Event]:
        document = read_json(self.path)
        messages = items(document) or items(fields(document).get("messages"))
        info = fields(document, "info")
        self.cwd = string(fields(info, "config", "environment").get("cwd")) or None
        chat = _Chat(info)
        for n, message in enumerate(messages, 1):
            yield from chat.read(message, n == len(messages))


def _recognises(head: Head) -> bool:
    data = head.data
    if re.match(rb"\s*\[\s*\{", data) or (re.match(rb"\s*\{", data) and has_keys(head, "messages")):
        marks = *_SUBMITS, "<returncode>", "mswea_bash_command", '"mini-swe-agent-'
        if has_keys(head, "role") and any(mark.encode() in data for mark in marks):
            return not has_keys(head, "parts") and not has_keys(head, "sessionId")
    # The submission comes first, and may be longer than all that is looked at.
    start = rb'\s*\{\s*"info"\s*:\s*\{\s*"exit_status"\s*:[^,]*,\s*"submission"'
    return bool(
        re.match(start, data) or (re.match(rb"\s*\{", data) and has_keys(head, "mini_version"))
    )


FORMAT = Format(MiniReader.format, "mini-swe-agent", _recognises, lambda path: [MiniReader(path)])
