"""The messages of one run, in order, as events."""

from collections.abc import Iterator
from dataclasses import dataclass

from msgspec.structs import replace

from stepwatch.formats import model_api, untyped
from stepwatch.formats.harness_text import command_result, outcome_of_exit_code
from stepwatch.formats.mini.messages import (
    FROM_USER,
    call_id,
    describe_call,
    prompt_of,
    without_label,
    words_and_commands,
)
from stepwatch.formats.model_api import content_text
from stepwatch.formats.patch_text import git_diffs
from stepwatch.formats.untyped import Fields, fields, string
from stepwatch.model import events as ev
from stepwatch.model.calls import Action, Outcome
from stepwatch.model.text import clip, one_line

_NOT_RUN = "action was not executed"
_MARKED = {"denied": Outcome.DENIED, "sent_back": Outcome.OK}
"""How stepwatch marks the results that it gave in a command's place."""


@dataclass(frozen=True)
class _OpenCall:
    id: str
    tool_id: str
    submits: bool


class MiniChat:
    def __init__(self, info: Fields) -> None:
        self._info = info
        self._configured = fields(info, "config", "model").get("model_name")
        self._at = 0.0
        self._history_id = ""
        """Of the chat so far: the next run overwrites the file, and needs other ids."""
        self._open: list[_OpenCall] = []
        self._closing = ""
        self._has_submitted = False
        self._seen: set[object] = set()
        self._times: set[float] = {0}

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
            yield from self._reply(message, response)
        elif role == "tool" or message.get("type") == "function_call_output":
            id = string(message.get("tool_call_id"), message.get("call_id"))
            call = next((call for call in self._open if call.tool_id == id), None)
            if call:
                yield from self._result(call, text or content_text(message.get("output")), extra)
        elif role == "exit":
            yield from self._exit(string(extra.get("exit_status")), string(extra.get("submission")))
        elif role == "user":
            yield from self._user(message, text, is_last)

    def _reply(self, message: Fields, response: Fields) -> Iterator[ev.Event]:
        text, commands = words_and_commands(message)
        at = untyped.seconds(fields(message, "extra").get("timestamp"))
        stamp = string(response.get("id")), at
        if any(stamp) or any(id for id, _ in commands):
            key = stamp, hash(text), *commands
            if key in self._seen:
                return
            self._seen.add(key)
        yield from self._end_open_calls()
        self._history_id = model_api.content_id(
            self._history_id, text, *(command for _, command in commands)
        )
        # Hooks know a call by its reply's time. That also tells two runs of the same steps apart.
        is_timed = at not in self._times
        self._times.add(at)
        used = model_api.usage_of(fields(response, "usage"))
        model = model_api.model_name(response.get("model"), self._configured) if response else ""
        yield from model_api.token_events(
            self._at, f"{at:.6f}" if is_timed else self._history_id, used, model
        )
        self._closing = without_label(text)
        calls = []
        for n, (tool_id, command) in enumerate(commands):
            call = describe_call(call_id(at, n) if is_timed else f"{self._history_id}.{n}", command)
            self._open.append(_OpenCall(call.id, tool_id, call.action == Action.PLAN))
            calls.append(call)
        if not any(call.submits for call in self._open):
            yield from self._say()
        yield from (ev.CallStarted(self._at, call) for call in calls)
        self._has_submitted = False
        if fields(message, "extra").get("stepwatch") == "submitted" and len(calls) == 1:
            yield from self._exit("Submitted", "")

    def _say(self) -> Iterator[ev.Event]:
        yield from model_api.said_events(self._at, self._closing)
        self._closing = ""

    def _end_open_calls(self) -> Iterator[ev.Event]:
        yield from (ev.CallEnded(self._at, call.id, Outcome.UNKNOWN) for call in self._open)
        self._open.clear()
        yield from self._say()

    def _result(self, call: _OpenCall, text: str, extra: Fields) -> Iterator[ev.Event]:
        code, output = command_result(text)
        raw = extra.get("raw_output")
        if isinstance(raw, str):
            output = "\n".join(filter(None, [raw, string(extra.get("exception_info"))]))
        code = untyped.whole_number(extra.get("returncode"), code)
        if code == -1 and output.strip() == _NOT_RUN:
            return  # Also said of the command that submits. The next message tells which.
        if text.startswith("The last command <command>"):
            printed = text.partition("<output>\n")[2].rpartition("\n</output>")[0]
            code, output = -1, f"{printed}\ntimed out".lstrip()
        self._open.remove(call)
        mark = string(extra.get("stepwatch"))
        yield ev.CallEnded(
            self._at, call.id, _MARKED.get(mark) or outcome_of_exit_code(code), clip(output)
        )
        if mark == "sent_back":
            closing, self._closing = self._closing, ""
            yield ev.TurnEnded(self._at, clip(closing))

    def _user(self, message: Fields, text: str, is_last: bool) -> Iterator[ev.Event]:
        """Reads a message in the user's role, which older versions also give to results."""
        status, extra = string(self._info.get("exit_status")), fields(message, "extra")
        is_result = command_result(text)[0] is not None or "returncode" in extra
        has_exited = status or any(call.submits for call in self._open)
        from_user = FROM_USER.match(text)
        if not self._history_id:
            self._history_id = model_api.content_id(text)
            yield replace(prompt_of(message, is_task=True), at=self._at)
        elif extra.get("stepwatch") == "note":
            yield ev.Prompted(self._at, clip(text))
        elif from_user:
            outcome = Outcome.UNKNOWN if from_user[1] else Outcome.DENIED
            yield from self._interruption(message, text, outcome)
        elif text.startswith("User command:"):
            as_reply = {"extra": extra, "content": text.removeprefix("User command:")}
            yield from self._reply(as_reply, {})
        elif extra.get("interrupt_type") == "FormatError":
            used = model_api.usage_of(fields(extra, "response", "usage"))
            self._history_id = model_api.content_id(self._history_id, text)
            yield from model_api.token_events(self._at, self._history_id, used)
        elif is_last and has_exited and not is_result:
            yield from self._exit(status or "Submitted", text)
        elif self._open and not self._open[0].tool_id:
            yield from self._result(self._open[0], text, extra)

    def _interruption(self, message: Fields, text: str, outcome: Outcome) -> Iterator[ev.Event]:
        """Ends the open calls, where the user has stopped or refused them or added a task."""
        if text.startswith("The user added"):
            yield from self._exit("Submitted", "")
        for call in self._open:
            yield ev.CallEnded(self._at, call.id, outcome)
        self._open.clear()
        if text.startswith("Interrupted"):
            yield ev.TurnEnded(self._at, interrupted=True)
        prompt = prompt_of(message, is_task=False)
        if prompt.text:
            yield replace(prompt, at=self._at)

    def _exit(self, status: str, submission: str) -> Iterator[ev.Event]:
        if status != "Submitted":
            yield from self._end_open_calls()
            yield ev.Noticed(
                self._at, f"the agent stopped: {one_line(status) or 'no reason given'}"
            )
            return
        if self._has_submitted:
            return
        self._has_submitted = True
        if self._open:
            call = next((call for call in self._open if call.submits), self._open[0])
            self._open.remove(call)
            yield ev.CallEnded(
                self._at, call.id, Outcome.OK, clip(submission), git_diffs(submission)
            )
        closing, self._closing = self._closing, ""
        yield from self._end_open_calls()
        yield ev.TurnEnded(self._at, clip(closing))
