"""Claude Code's hook payloads, and the answers that it understands."""

import json
from pathlib import Path
from typing import Any

from stepwatch.agents.agent import Answer, Hook, Moment, Result
from stepwatch.agents.hook_command import hook_command, hook_timeout
from stepwatch.model.calls import MAIN, Call, Outcome
from stepwatch.model.text import clip, one_line
from stepwatch.readers.claude_tools import describe_call, error_outcome, result_text

Json = dict[str, Any]

_MOMENTS = {
    "SessionStart": Moment.SESSION_START,
    "UserPromptSubmit": Moment.PROMPT,
    "PreToolUse": Moment.BEFORE_CALL,
    "PermissionRequest": Moment.ASKING,
    "Notification": Moment.ASKING,
    "PostToolUse": Moment.AFTER_CALL,
    "PostToolUseFailure": Moment.AFTER_CALL,
    "PostToolBatch": Moment.AFTER_BATCH,
    "Stop": Moment.TURN_END,
    "StopFailure": Moment.TURN_FAILED,
}
_CONTEXT_EVENTS = {
    Moment.PROMPT: "UserPromptSubmit",
    Moment.BEFORE_CALL: "PreToolUse",
    Moment.AFTER_BATCH: "PostToolBatch",
}
_QUESTIONS = "permission_prompt|elicitation_dialog"
_ORPHANED = Answer(
    "[stepwatch] This call was not run: the supervisor did not let it through. Stop here.",
    refuse=True,
    halt=True,
)


def hook_settings(socket: Path, *, installed: bool) -> dict[str, list[Json]]:
    """The value of `hooks` in a settings file."""
    settings = {}
    for event, moment in _MOMENTS.items():
        gates = moment == Moment.BEFORE_CALL
        fallback = render(Hook(moment), _ORPHANED).decode() if gates else ""
        command = hook_command(socket, fallback, installed=installed)
        hook: Json = {"type": "command", "command": command, "timeout": hook_timeout()}
        if gates:
            hook["onFailure"] = "block"  # For a client that is killed or cannot start.
        group: Json = {"matcher": _QUESTIONS} if event == "Notification" else {}
        settings[event] = [group | {"hooks": [hook]}]
    return settings


def parse(payload: bytes, root: str) -> Hook:
    data = json.loads(payload.decode(errors="replace"))
    event = data.get("hook_event_name")
    moment, agent = _MOMENTS.get(event, Moment.OTHER), clip(str(data.get("agent_id") or MAIN))
    call, results, text = None, list[Result](), ""
    if moment == Moment.BEFORE_CALL:
        call = _call(data, root, agent)
    elif event == "PostToolUse":
        results = [_result(data, root, agent, Outcome.OK)]
    elif event == "PostToolUseFailure":
        error = clip(str(data.get("error", "")))
        outcome = Outcome.DENIED if data.get("is_interrupt") else Outcome.FAILED
        results = [Result(_call(data, root, agent), outcome, error)]
    elif moment == Moment.AFTER_BATCH:
        results = [_result(entry, root, agent, None) for entry in data.get("tool_calls", ())]
    elif event == "PermissionRequest":
        asked = _call(data, root, agent)
        text = f"asks for permission: {asked.tool} {asked.summary}"
        if asked.tool == "AskUserQuestion":
            text = f"asks you a question: {asked.summary}"
    elif event == "Notification":
        text = one_line(str(data.get("message", "")))
    else:
        text = clip(str(data.get("prompt") or data.get("last_assistant_message") or ""))
        if moment == Moment.PROMPT and text.startswith(("<", "/")):
            text = ""  # A notification or a slash command: the session tells those better.
    session = Path(data["transcript_path"]) if data.get("transcript_path") else None
    alone = data.get("background_tasks") == []
    prompt_id, cwd = data.get("prompt_id"), str(data.get("cwd", ""))
    return Hook(moment, session, agent, call, tuple(results), text, prompt_id, cwd, alone)


def _call(data: Json, root: str, agent: str) -> Call:
    id, tool = str(data.get("tool_use_id", "")), str(data.get("tool_name", "?"))
    return describe_call(id, tool, data.get("tool_input"), root, agent)


def _result(data: Json, root: str, agent: str, outcome: Outcome | None) -> Result:
    """A batch gives no outcomes. But a call that went well has had its own hook before it."""
    call = _call(data, root, agent)
    output = result_text(call.tool, data.get("tool_response"))
    return Result(call, outcome or error_outcome(output), output)


def render(hook: Hook, answer: Answer) -> bytes:
    """It never says "allow", which would skip the user's own permission prompt."""
    reply: Json = {"continue": False, "stopReason": answer.text} if answer.halt else {}
    if hook.moment == Moment.TURN_END and answer.refuse and not answer.halt:
        reply |= {"decision": "block", "reason": answer.text}
    elif answer.text and (event := _CONTEXT_EVENTS.get(hook.moment)):
        details = {"additionalContext": answer.text}
        if answer.refuse and hook.moment == Moment.BEFORE_CALL:
            details = {"permissionDecision": "deny", "permissionDecisionReason": answer.text}
        reply["hookSpecificOutput"] = {"hookEventName": event, **details}
    return json.dumps(reply).encode() if reply else b""
