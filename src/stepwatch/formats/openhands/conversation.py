"""The events of one OpenHands conversation. Version 1 gives each a `kind`; version 0 does not."""

import re
from collections.abc import Iterable, Iterator

from stepwatch.formats import model_api, untyped
from stepwatch.formats.harness_text import task_of
from stepwatch.formats.model_api import content_text
from stepwatch.formats.named_tools import ends_turn, named_call
from stepwatch.formats.openhands.results import result_of
from stepwatch.formats.openhands.skills import skill_call
from stepwatch.formats.untyped import Fields, fields, string
from stepwatch.model import events as ev
from stepwatch.model.calls import MAIN, Action, Call, Outcome
from stepwatch.model.text import clip, one_line

_V0_TOOLS = (
    *("run", "run_ipython", "read", "write", "edit", "browse", "browse_interactive", "think"),
    *("finish", "reject", "delegate", "call_tool_mcp", "task_tracking", "add_task", "modify_task"),
)
_BOOKKEEPING = (
    *("action", "blocking", "hidden", "is_static", "keep_prompt", "impl_source", "security_risk"),
    *("confirmation_state", "is_confirmed", "kernel_init_code", "kind"),
)
_V0_NO_RESULT = "null", "agent_state_changed", "recall", "condense"
_NUDGES = "The task appears incomplete (iteration", "Please continue working on the task on what"
_UPLOADED = re.compile(r"\s*<uploaded_files>\s*(/\S+)\s*</")
_MOVES = re.compile(r"\b(?:cd|pushd)\s")


def record_id(record: object) -> str:
    """Makes an id that tells an event from others, whichever conversation they are of."""
    found = fields(record)
    own = found.get("id")
    names = "timestamp", "action", "observation", "message", "command", "content"
    return model_api.content_id(
        string(own, str(untyped.whole_number(own))), *(string(found.get(n)) for n in names)
    )


def folder_in(record: object) -> str:
    """Gives the project's folder, if this event tells it."""
    found = fields(record)
    message = fields(found, "llm_message") or fields(found, "args") or found
    uploaded = _UPLOADED.match(content_text(message.get("content")))
    if uploaded:
        return uploaded[1]
    result = fields(found, "observation") or fields(found, "extras")
    if string(result.get("repo_directory")).startswith("/"):
        return string(result["repo_directory"])
    moved = _MOVES.search(string(result.get("command")))
    return "" if moved else string(fields(result, "metadata").get("working_dir"))


class Conversation:
    def __init__(self, root: str) -> None:
        self.root, self.at = root, 0.0
        self._first = self._history_id = ""
        self._seen: set[str] = set()
        self._open: dict[object, tuple[Call, Fields]] = {}
        """By the id of its event, oldest first."""
        self._unconfirmed: object = None
        self._delegate: Call | None = None
        self._used: dict[str, tuple[int, int]] = {}
        self._total = 0, 0

    def read(self, record: object) -> Iterator[ev.Event]:
        if not isinstance(record, dict):
            yield ev.Skipped(self.at)
            return
        own, id = record_id(record), _id(record.get("id"))
        if id not in (None, -1) and own in self._seen:
            return
        self._seen.add(own)
        self._first, self._history_id = (
            self._first or own,
            model_api.content_id(self._history_id, own),
        )
        self.at = untyped.seconds(record.get("timestamp")) or self.at
        if string(record.get("kind")):
            yield from self._v1(record["kind"], record)
        elif string(record.get("action")):
            yield from self._v0_action(record["action"], record)
        elif string(record.get("observation")):
            yield from self._v0_observation(record["observation"], record)

    def totals(self, metrics: Iterable[object], llm: Fields) -> Iterator[ev.Event]:
        """Gives the tokens that no event accounts for, and the model that the agent began with."""
        counts = [model_api.usage_of(fields(each, "accumulated_token_usage")) for each in metrics]
        sent, received = (
            max(sum(c[n] for c in counts), self._total[n]) - sum(u[n] for u in self._used.values())
            for n in (0, 1)
        )
        model = model_api.model_name(llm.get("model"))
        yield from model_api.token_events(
            self.at, self._first, (max(sent, 0), max(received, 0)), model
        )

    def _agent(self) -> str:
        return f"delegate {self._delegate.id}" if self._delegate else MAIN

    def _v1(self, kind: str, record: Fields) -> Iterator[ev.Event]:
        if kind == "MessageEvent":
            text = content_text(fields(record, "llm_message").get("content"))
            if record.get("source") == "user":
                yield from self._prompt(text)
            elif record.get("source") == "agent" and text.strip():
                yield ev.TurnEnded(self.at, clip(text.strip()))
        elif kind == "ActionEvent":
            asked = fields(record, "tool_call", "function") or fields(record, "tool_call")
            arguments = fields(record, "action") or model_api.json_object(asked.get("arguments"))
            yield from model_api.said_events(self.at, content_text(record.get("thought")))
            id = _id(record.get("tool_call_id")) or _id(record.get("id"))
            yield from self._start(id, string(record.get("tool_name")), arguments)
        elif kind in ("ObservationEvent", "UserRejectObservation", "AgentErrorEvent"):
            id = _id(record.get("tool_call_id")) or _id(record.get("action_id"))
            if kind == "ObservationEvent":
                yield from self._end(id, fields(record, "observation"))
            else:
                text = string(record.get("error"), record.get("rejection_reason"))
                outcome = Outcome.FAILED if kind == "AgentErrorEvent" else Outcome.DENIED
                yield from self._refuse(id, outcome, text)
        elif kind == "Condensation":
            yield ev.Compacted(self.at)
        elif kind in ("PauseEvent", "InterruptEvent"):
            yield ev.TurnEnded(self.at, interrupted=True)
        elif kind == "ConversationErrorEvent":
            cause = one_line(string(record.get("detail"), record.get("code")))
            yield ev.Noticed(self.at, f"the agent stopped: {cause}")

    def _v0_action(self, action: str, record: Fields) -> Iterator[ev.Event]:
        # The resolver's old output has its arguments at the top, and no source or ids.
        arguments, source = fields(record, "args") or record, record.get("source")
        is_tool = action in _V0_TOOLS or "tool_call_metadata" in record
        yield from self._count_tokens(record)
        if action == "message":
            yield from self._v0_message(source, arguments)
        elif action == "condensation":
            yield ev.Compacted(self.at)
        elif is_tool and source in (None, "agent"):
            yield from self._v0_call(_id(record.get("id")), action, arguments)

    def _v0_message(self, source: object, arguments: Fields) -> Iterator[ev.Event]:
        text, waits = string(arguments.get("content")), arguments.get("wait_for_response")
        if source == "user" or (source is None and not waits):
            yield from self._prompt(text)
        elif waits and not self._delegate:
            yield ev.TurnEnded(self.at, clip(text.strip()))
        else:
            yield from model_api.said_events(self.at, text, self._agent())

    def _v0_call(self, id: object, tool: str, arguments: Fields) -> Iterator[ev.Event]:
        """Starts a call, unless it is one that was saved again with the user's answer."""
        if id in (None, -1):
            id = self._history_id
        state = arguments.get("confirmation_state", arguments.get("is_confirmed"))
        if self._unconfirmed in self._open and state in ("confirmed", "rejected"):
            self._open[id] = self._open.pop(self._unconfirmed)
        else:
            yield from self._v0_start(id, tool, arguments)
        self._unconfirmed = id if state == "awaiting_confirmation" else None
        if state == "rejected":
            yield from self._refuse(id, Outcome.DENIED, "")

    def _v0_start(self, id: object, tool: str, arguments: Fields) -> Iterator[ev.Event]:
        arguments, thought = dict(arguments), ""
        if tool != "think":
            thought = string(arguments.pop("thought", ""))
        if ends_turn(tool):
            final_thought = arguments.pop("final_thought", "")
            closing = string(final_thought, fields(arguments, "outputs").get("content"))
            if not closing:
                closing, thought = thought, ""
            arguments["message"] = closing
        elif tool == "call_tool_mcp":
            tool, arguments = string(arguments.get("name"), tool), fields(arguments, "arguments")
        elif tool == "run_ipython":
            tool, arguments = skill_call(string(arguments.get("code"))) or (tool, arguments)
        elif tool == "delegate":
            arguments = {**arguments, **fields(arguments, "inputs"), "inputs": None}
        yield from model_api.said_events(self.at, thought, self._agent())
        yield from self._start(id, tool, arguments)
        if tool == "delegate":
            self._delegate = self._open[id][0]

    def _v0_observation(self, kind: str, record: Fields) -> Iterator[ev.Event]:
        if kind in _V0_NO_RESULT:
            return
        id: object = _id(record.get("cause"))
        text = string(record.get("content"))
        if kind == "delegate" and self._delegate:
            id = next((id for id, (call, _) in self._open.items() if call is self._delegate), None)
            self._delegate = None
        elif id is None and record.get("source") != "user":
            id = next(reversed(self._open), None)
        if kind == "error" and id not in self._open:
            yield ev.Noticed(self.at, one_line(text))
        elif kind in ("error", "user_rejected"):
            yield from self._refuse(id, Outcome.FAILED if kind == "error" else Outcome.DENIED, text)
        else:
            yield from self._end(id, {**record, **fields(record, "extras")})

    def _count_tokens(self, record: Fields) -> Iterator[ev.Event]:
        so_far = model_api.usage_of(fields(record, "llm_metrics", "accumulated_token_usage"))
        self._total = max(self._total, so_far)
        response = fields(record, "tool_call_metadata", "model_response")
        id = string(response.get("id"), self._history_id)
        if id not in self._used:
            self._used[id] = model_api.usage_of(fields(response, "usage"))
            model = "" if self._delegate else model_api.model_name(response.get("model"))
            yield from model_api.token_events(
                self.at, f"reply {self._history_id}", self._used[id], model
            )

    def _prompt(self, text: str) -> Iterator[ev.Event]:
        if text.startswith(_NUDGES):
            yield ev.Noticed(self.at, "the harness told the agent to go on")
        elif text.strip() and not self._delegate:
            yield ev.Prompted(self.at, clip(task_of(text)))

    def _start(self, id: object, tool: str, given: Fields) -> Iterator[ev.Event]:
        arguments = {k: v for k, v in given.items() if k not in _BOOKKEEPING and v is not None}
        parent = self._delegate.id if self._delegate else None
        call = named_call(self._history_id, tool, arguments, self.root, self._agent(), parent)
        yield ev.CallStarted(self.at, call)
        if not ends_turn(tool):
            self._open[id] = call, arguments
            return
        yield ev.CallEnded(self.at, call.id, Outcome.OK)
        closing = string(arguments.get("message")).strip()
        if self._delegate:
            yield from model_api.said_events(self.at, closing, self._agent())
        else:
            yield ev.TurnEnded(self.at, clip(closing))

    def _end(self, id: object, result: Fields) -> Iterator[ev.Event]:
        if id in self._open:
            yield result_of(self.at, *self._open.pop(id), result, self.root)

    def _refuse(self, id: object, outcome: Outcome, text: str) -> Iterator[ev.Event]:
        if id in self._open:
            call = self._open.pop(id)[0]
            if call.action == Action.SPAWN:
                self._delegate = None
            yield ev.CallEnded(self.at, call.id, outcome, clip(text))


def _id(value: object) -> str | int | None:
    return string(value) or untyped.whole_number(value)
