"""Claude Code's hook payloads, and the answers that it understands."""

import json
from pathlib import Path

from stepwatch.agents.hook_command import command_hook
from stepwatch.agents.hooks import Answer, CallResult, Hook, Moment
from stepwatch.agents.settings_file import Hooks
from stepwatch.formats.claude.tools import describe_call, error_outcome, result_text
from stepwatch.formats.untyped import Fields, objects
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
    """The value of `hooks` in a settings file."""
    settings = {}
    for event, moment in _MOMENTS.items():
        hook = command_hook(socket, moment, render, installed=installed)
        group: Fields = {"matcher": _QUESTIONS} if event == "Notification" else {}
        settings[event] = [group | {"hooks": [hook]}]
    return settings


def parse(payload: bytes, root: str) -> Hook:
    data = json.loads(payload.decode(errors="replace"))
    event = data.get("hook_event_name")
    moment, agent = _MOMENTS.get(event, Moment.OTHER), clip(str(data.get("agent_id") or MAIN))
    if moment == Moment.SESSION_START and data.get("source") == "compact":
        moment = Moment.COMPACTED
    call, results, text = None, list[CallResult](), ""
    if moment == Moment.BEFORE_CALL:
        call = _call(data, root, agent)
    elif event == "PostToolUse":
        results = [_result(data, root, agent, Outcome.OK)]
    elif event == "PostToolUseFailure":
        error = clip(str(data.get("error", "")))
        outcome = Outcome.DENIED if data.get("is_interrupt") else Outcome.FAILED
        results = [CallResult(_call(data, root, agent), outcome, error)]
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
    tasks = data.get("background_tasks")
    return Hook(
        moment,
        Path(data["transcript_path"]) if data.get("transcript_path") else None,
        agent,
        call,
        tuple(results),
        text,
        prompt_id=data.get("prompt_id"),
        cwd=str(data.get("cwd", "")),
        alone=tasks == [],
        reaches_model=moment in _CONTEXT_EVENTS,
        awaits_subagent=any("agent" in str(task.get("type")) for task in objects(tasks)),
        is_recheck=data.get("stepwatch_recheck") is True,
    )


def _call(data: Fields, root: str, agent: str) -> Call:
    id, tool = str(data.get("tool_use_id", "")), str(data.get("tool_name", "?"))
    return describe_call(id, tool, data.get("tool_input"), root, agent)


def _result(data: Fields, root: str, agent: str, outcome: Outcome | None) -> CallResult:
    """A batch gives no outcomes. But a call that went well has had its own hook before it."""
    call = _call(data, root, agent)
    output = result_text(call.tool, data.get("tool_response"))
    return CallResult(call, outcome or error_outcome(output), output)


def render(hook: Hook, answer: Answer) -> bytes:
    reply: Fields = {"continue": False, "stopReason": answer.text} if answer.halt else {}
    if hook.moment == Moment.TURN_END and answer.refuse and not answer.halt:
        reply |= {"decision": "block", "reason": answer.text}
    elif answer.text and (event := _CONTEXT_EVENTS.get(hook.moment)):
        details = {"additionalContext": answer.text}
        if answer.refuse and hook.moment == Moment.BEFORE_CALL:
            details = {"permissionDecision": "deny", "permissionDecisionReason": answer.text}
        reply["hookSpecificOutput"] = {"hookEventName": event, **details}
    return json.dumps(reply).encode() if reply else b""
