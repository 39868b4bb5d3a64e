"""Claude Code's hook payloads, and the answers that it understands."""

import json
from pathlib import Path

from stepwatch.agents.hook_command import command_hook
from stepwatch.agents.hooks import Answer, CallResult, Hook, Moment
from stepwatch.agents.settings_file import Hooks
from stepwatch.formats.claude.tools import describe_call, error_outcome, result_text
from stepwatch.formats.untyped import Fields, objects, string
from stepwatch.model.calls import MAIN, Call, Outcome
from stepwatch.model.text import clip, one_line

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
    Moment.COMPACTED: "SessionStart",
    Moment.BEFORE_CALL: "PreToolUse",
    Moment.AFTER_BATCH: "PostToolBatch",
}
_QUESTIONS = "permission_prompt|elicitation_dialog"


def hook_settings(socket: Path, *, installed: bool) -> Hooks:
    """Gives the value of `hooks` in a settings file."""
    settings = {}
    for event, moment in _MOMENTS.items():
        hook = command_hook(socket, moment, render, installed=installed)
        group: Fields = {"matcher": _QUESTIONS} if event == "Notification" else {}
        settings[event] = [group | {"hooks": [hook]}]
    return settings


def parse(payload: bytes, root: str) -> Hook:
    data = json.loads(payload.decode(errors="replace"))
    moment = _MOMENTS.get(data.get("hook_event_name"), Moment.OTHER)
    if moment == Moment.SESSION_START and data.get("source") == "compact":
        moment = Moment.COMPACTED
    agent = clip(str(data.get("agent_id") or MAIN))
    transcript, tasks = data.get("transcript_path"), data.get("background_tasks")
    return Hook(
        moment,
        session=Path(transcript) if transcript else None,
        agent=agent,
        call=_call(data, root, agent) if moment == Moment.BEFORE_CALL else None,
        results=_results(data, root, agent),
        text=_text(data, root, agent),
        prompt_id=data.get("prompt_id"),
        cwd=str(data.get("cwd", "")),
        alone=tasks == [],
        reaches_model=moment in _CONTEXT_EVENTS,
        awaits_subagent=any("agent" in str(task.get("type")) for task in objects(tasks)),
        is_recheck=data.get("stepwatch_recheck") is True,
    )


def _results(data: Fields, root: str, agent: str) -> tuple[CallResult, ...]:
    """Gives the results of the calls whose end a hook reports."""
    match data.get("hook_event_name"):
        case "PostToolUse":
            return (_result(data, root, agent, Outcome.OK),)
        case "PostToolUseFailure":
            outcome = Outcome.DENIED if data.get("is_interrupt") else Outcome.FAILED
            error = clip(str(data.get("error", "")))
            return (CallResult(_call(data, root, agent), outcome, error),)
        case "PostToolBatch":
            return tuple(_result(entry, root, agent, None) for entry in data.get("tool_calls", ()))
    return ()


def _text(data: Fields, root: str, agent: str) -> str:
    """Gives the question, the prompt or the closing message that a hook reports."""
    event = data.get("hook_event_name")
    if event == "PermissionRequest":
        asked = _call(data, root, agent)
        if asked.tool == "AskUserQuestion":
            return f"asks you a question: {asked.summary}"
        return f"asks for permission: {asked.tool} {asked.summary}"
    if event == "Notification":
        return one_line(str(data.get("message", "")))
    text = clip(string(data.get("prompt"), data.get("last_assistant_message")))
    if event == "UserPromptSubmit" and text.startswith(("<", "/")):
        return ""  # A notification or a slash command: the session tells those better.
    return text


def _call(data: Fields, root: str, agent: str) -> Call:
    id, tool = str(data.get("tool_use_id", "")), str(data.get("tool_name", "?"))
    return describe_call(id, tool, data.get("tool_input"), root, agent)


def _result(data: Fields, root: str, agent: str, outcome: Outcome | None) -> CallResult:
    """Reads a call's result. With no outcome, as in a batch, its output is read as an error.

    That does no harm, since a call that went well has had a hook of its own before the batch's.
    """
    call = _call(data, root, agent)
    output = result_text(call.tool, data.get("tool_response"))
    return CallResult(call, outcome or error_outcome(output), output)


def render(hook: Hook, answer: Answer) -> bytes:
    reply: Fields = {}
    if answer.halt:
        reply = {"continue": False, "stopReason": answer.text}
    if hook.moment == Moment.TURN_END and answer.refuse and not answer.halt:
        reply |= {"decision": "block", "reason": answer.text}
    elif answer.text and hook.moment in _CONTEXT_EVENTS:
        details = {"additionalContext": answer.text}
        if answer.refuse and hook.moment == Moment.BEFORE_CALL:
            details = {"permissionDecision": "deny", "permissionDecisionReason": answer.text}
        reply["hookSpecificOutput"] = {"hookEventName": _CONTEXT_EVENTS[hook.moment], **details}
    return json.dumps(reply).encode() if reply else b""
