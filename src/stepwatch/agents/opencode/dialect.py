"""What the plugin sends, and the answers that it understands."""

import json
import re
from dataclasses import asdict
from pathlib import Path

from stepwatch.agents.hooks import Answer, CallResult, Hook, Moment
from stepwatch.agents.opencode import sessions
from stepwatch.formats.opencode.tools import describe_call, error_outcome, is_unique, result_of
from stepwatch.formats.untyped import Fields, fields, items, string
from stepwatch.model.calls import MAIN, Call
from stepwatch.model.text import clip, one_line

_MOMENTS = {
    "start": Moment.SESSION_START,
    "prompt": Moment.PROMPT,
    "before": Moment.BEFORE_CALL,
    "asking": Moment.ASKING,
    "answered": Moment.ANSWERED,
    "after": Moment.AFTER_CALL,
    "batch": Moment.AFTER_BATCH,
    "end": Moment.TURN_END,
    "failed": Moment.TURN_FAILED,
}
_REACH_MODEL = (Moment.PROMPT, Moment.BEFORE_CALL, Moment.AFTER_BATCH)
_OWN_ID = re.compile(r"[0-9A-HJKMNP-TV-Z]{26}")


def is_users_own(id: str) -> bool:
    """opencode makes up the id of a call that the user makes: `!ls`, or a command's subagent."""
    return bool(_OWN_ID.fullmatch(id))


def is_shared(id: str) -> bool:
    """The plugin and the session know a call by this id, and no other call has it."""
    return is_unique(id) and not is_users_own(id)


def parse(payload: bytes, root: str) -> Hook:
    data = fields(json.loads(payload.decode(errors="replace")))
    moment = _MOMENTS.get(string(data.get("event")), Moment.OTHER)
    agent, text = clip(string(data.get("subagent"))) or MAIN, clip(string(data.get("text")))
    call = _call(data, root, agent) if data.get("call") else None
    return Hook(
        moment,
        _session(data),
        agent,
        call if moment == Moment.BEFORE_CALL else None,
        (_result(call, data),) if call and moment == Moment.AFTER_CALL else (),
        _question(call, data) if moment == Moment.ASKING else text.strip(),
        clip(string(data.get("id"))) or None,
        string(data.get("cwd")),
        alone=data.get("alone") is True,
        reaches_model=moment in _REACH_MODEL,
    )


def render(answer: Answer) -> bytes:
    return json.dumps(asdict(answer)).encode()


def _session(data: Fields) -> Path | None:
    env = {name: string(value) for name, value in fields(data.get("env")).items()}
    id = string(data.get("session"))
    return sessions.path_of(id, env) if id else None


def _call(data: Fields, root: str, agent: str) -> Call:
    call = fields(data.get("call"))
    id, tool, cwd = string(call.get("id")), string(call.get("tool")), string(data.get("cwd"))
    id = id if is_shared(id) and not call.get("again") else string(call.get("nonce"))
    return describe_call(id, tool, call.get("args"), root, agent, cwd=cwd)


def _result(call: Call, data: Fields) -> CallResult:
    if isinstance(error := data.get("error"), str):
        return CallResult(call, error_outcome(error), clip(error))
    output, metadata = string(data.get("output")), fields(data.get("metadata"))
    return CallResult(call, *result_of(call.tool, output, metadata))


def _question(call: Call | None, data: Fields) -> str:
    if question := string(data.get("question")):
        return f"asks you a question: {one_line(question)}"
    wanted = [data.get("permission"), *items(data.get("patterns"))]
    words = [call.tool, call.summary] if call else map(string, wanted)
    return f"asks for permission: {one_line(' '.join(words))}"
