"""What the code inside mini-swe-agent reports, and the answers that it understands."""

import json
import re
from dataclasses import asdict
from pathlib import Path

from msgspec.structs import replace

from stepwatch.agents.hooks import Answer, CallResult, Hook, Moment
from stepwatch.formats.harness_text import outcome_of_exit_code
from stepwatch.formats.mini.messages import call_id, describe_call, prompt_of, words_of
from stepwatch.formats.untyped import Fields, fields, items, objects, seconds, string, whole_number
from stepwatch.model.calls import Action, Call, Outcome
from stepwatch.model.text import clip, one_line

_MOMENTS = {
    "start": Moment.SESSION_START,
    "busy": Moment.PROMPT,
    "answered": Moment.ANSWERED,
    "interrupted": Moment.TURN_FAILED,
}
_QUESTIONS = {
    "task": "asks for its task",
    "human": "is in human mode, and waits for your command",
    "limit": "has reached its limit, and asks for a new one",
}
_ONLY_SUBMITS = re.compile(r"""\s*echo\s+["']?\w+["']?\s*""")


def parse(payload: bytes) -> Hook:
    data = fields(json.loads(payload))
    event, message = string(data.get("event")), fields(data, "message")
    path = string(data.get("session"))
    session = Path(path) if path else None
    match event:
        case "before":
            call = _call(fields(data, "call"))
            return Hook(Moment.BEFORE_CALL, session, call=call, cwd=string(data.get("cwd")))
        case "after":
            return Hook(Moment.AFTER_CALL, session, results=(_result(data),))
        case "rejected":
            results = (CallResult(_call(c), Outcome.DENIED, "") for c in objects(data.get("calls")))
            return Hook(Moment.AFTER_CALL, session, results=tuple(results))
        case "request":
            return Hook(Moment.AFTER_BATCH, session, reaches_model=True)
        case "submit":
            return Hook(Moment.TURN_END, session, text=clip(words_of(message)), alone=True)
        case "prompt":
            told = prompt_of(message, is_task=bool(data.get("is_task")))
            return Hook(
                Moment.PROMPT, session, text=told.text, prompt_id=told.id, reaches_model=True
            )
        case "confirm":
            commands = one_line("; ".join(map(str, items(data.get("commands")))))
            return Hook(Moment.ASKING, session, text=f"asks for permission: bash {commands}")
        case _ if event in _QUESTIONS:
            return Hook(Moment.ASKING, session, text=_QUESTIONS[event])
    return Hook(_MOMENTS.get(event, Moment.OTHER), session)


def _call(data: Fields) -> Call:
    """Describes a command. It counts as a submit only if it does nothing else.

    A command that submits may do more than that, and what it changes is then its doing.
    """
    command = string(data.get("command"))
    id = call_id(seconds(data.get("at")), whole_number(data.get("n")) or 0)
    call = describe_call(id, command)
    return call if _ONLY_SUBMITS.fullmatch(command) else replace(call, action=Action.COMMAND)


def _result(data: Fields) -> CallResult:
    output = fields(data, "output")
    texts = string(output.get("output")), string(output.get("exception_info"))
    outcome = outcome_of_exit_code(whole_number(output.get("returncode")))
    return CallResult(_call(fields(data, "call")), outcome, clip("\n".join(filter(None, texts))))


def render(answer: Answer) -> bytes:
    return json.dumps(asdict(answer)).encode()
