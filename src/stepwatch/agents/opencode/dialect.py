"""What the plugin sends, and the answers that it understands."""

import json
import re
from dataclasses import asdict, replace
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
    """Whether opencode made up this id, as for the user's `!ls` or a command's subagent."""
    return bool(_OWN_ID.fullmatch(id))


def is_shared(id: str) -> bool:
    """Whether the plugin and the session know a call by this id, and no other call has it."""
    return is_unique(id) and not is_users_own(id)


def parse(payload: bytes, root: str) -> Hook:
    data = fields(json.loads(payload.decode(errors="replace")))
    moment = _MOMENTS.get(string(data.get("event")), Moment.OTHER)
    hook = Hook(
        moment,
        session=_session(data),
        agent=clip(string(data.get("subagent"), MAIN)),
        text=clip(string(data.get("text"))).strip(),
        prompt_id=clip(string(data.get("id"))) or None,
        cwd=string(data.get("cwd")),
        alone=data.get("alone") is True,
        reaches_model=moment in _REACH_MODEL,
    )
    call = _call(data, root, hook.agent) if data.get("call") else None
    if moment == Moment.BEFORE_CALL:
        return replace(hook, call=call)
    if moment == Moment.AFTER_CALL and call:
        return replace(hook, results=(_result(call, data),))
    if moment == Moment.ASKING:
        return replace(hook, text=_question(call, data))
    return hook


def render(answer: Answer) -> bytes:
    return json.dumps(asdict(answer)).encode()


def _session(data: Fields) -> Path | None:
    env = {name: string(value) for name, value in fields(data.get("env")).items()}
    id = string(data.get("session"))
    return sessions.path_of(id, env) if id else None


def _call(data: Fields, root: str, agent: str) -> Call:
    call = fields(data.get("call"))
    id, tool, cwd = string(call.get("id")), string(call.get("tool")), string(data.get("cwd"))
    if call.get("again") or not is_shared(id):
        id = string(call.get("nonce"))
    return describe_call(id, tool, call.get("args"), root, agent, cwd=cwd)


def _result(call: Call, data: Fields) -> CallResult:
    error = data.get("error")
    if isinstance(error, str):
        return CallResult(call, error_outcome(error), clip(error))
    output, metadata = string(data.get("output")), fields(data.get("metadata"))
    return CallResult(call, *result_of(call.tool, output, metadata))


def _question(call: Call | None, data: Fields) -> str:
    question = string(data.get("question"))
    if question:
        return f"asks you a question: {one_line(question)}"
    wanted = [data.get("permission"), *items(data.get("patterns"))]
    words = [call.tool, call.summary] if call else map(string, wanted)
    return f"asks for permission: {one_line(' '.join(words))}"
