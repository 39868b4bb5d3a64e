"""Codex's hook payloads, and the answers that it understands."""

import json
import re
from functools import lru_cache
from pathlib import Path

from stepwatch.agents.hook_command import command_hook
from stepwatch.agents.hooks import Answer, CallResult, Hook, Moment
from stepwatch.agents.settings_file import Hooks
from stepwatch.formats.codex.files import find_rollout
from stepwatch.formats.codex.results import content_text
from stepwatch.formats.codex.tools import describe_call
from stepwatch.formats.untyped import Fields, fields, string
from stepwatch.model.calls import MAIN, Call, Outcome
from stepwatch.model.text import clip
from stepwatch.model.words import PREFIX

_MOMENTS = {
    "SessionStart": Moment.SESSION_START,
    "UserPromptSubmit": Moment.PROMPT,
    "PreModelRequest": Moment.BEFORE_REQUEST,
    "PreToolUse": Moment.BEFORE_CALL,
    "PermissionRequest": Moment.ASKING,
    "PostToolUse": Moment.AFTER_CALL,
    "Stop": Moment.TURN_END,
}
_CONTEXT_EVENTS = {
    Moment.PROMPT: "UserPromptSubmit",
    Moment.BEFORE_CALL: "PreToolUse",
    Moment.AFTER_CALL: "PostToolUse",
}
_MAX_REASON_BYTES = 8000
"""A reason is the call's output, of which some models get only 10,000."""
_MAIN_ONLY = (Moment.SESSION_START, Moment.PROMPT, Moment.TURN_END)
_NAMESPACE = re.compile(r"^(?:collaboration|multi_agent_v\d+|clock)")
"""Hooks join it to the tool's name with nothing between."""


def hook_settings(socket: Path, *, installed: bool) -> Hooks:
    """Gives the value of `hooks` in Codex's config."""
    settings = {}
    for event, moment in _MOMENTS.items():
        hook = command_hook(socket, moment, render, installed=installed)
        if moment in _CONTEXT_EVENTS:
            hook["additionalContextLimit"] = 0  # Else a long note is cut to a preview.
        settings[event] = [{"hooks": [hook]}]
    return settings


def parse(payload: bytes, root: str) -> Hook:
    data = fields(json.loads(payload.decode(errors="replace")))
    moment, agent = _moment(data), clip(string(data.get("agent_id"), MAIN))
    call, results = None, list[CallResult]()
    text = clip(string(data.get("prompt"), data.get("last_assistant_message")))
    if moment == Moment.BEFORE_CALL:
        call = _call(data, root, agent)
    elif moment == Moment.AFTER_CALL:
        results = [_result(data, _call(data, root, agent))]
    elif moment == Moment.ASKING:
        asked = _call(data, root, agent)
        text = f"asks for permission: {asked.tool} {asked.summary}"
    return Hook(
        moment,
        _session(data),
        agent,
        call,
        tuple(results),
        text,
        prompt_id=clip(string(data.get("turn_id"))) or None,
        cwd=string(data.get("cwd")),
        reaches_model=moment in _CONTEXT_EVENTS,
    )


def _moment(data: Fields) -> Moment:
    """Gives a hook's moment, or `OTHER` for one that is to be passed over."""
    moment = _MOMENTS.get(string(data.get("hook_event_name")), Moment.OTHER)
    # A patch that is sent through the shell is announced twice, and its end only once.
    is_repeat = data.get("parent_tool_use_id") or data.get("review_only")
    if moment == Moment.BEFORE_CALL and is_repeat:
        return Moment.OTHER
    if moment in _MAIN_ONLY and data.get("agent_id"):
        return Moment.OTHER
    return moment


def _session(data: Fields) -> Path | None:
    """Gives the main agent's rollout. A subagent's hook names the subagent's own."""
    path = string(data.get("transcript_path"))
    if not path:
        return None
    if data.get("agent_id"):
        return _main_rollout(string(data.get("session_id")), Path(path))
    return Path(path)


_main_rollout = lru_cache(maxsize=64)(find_rollout)


def _call(data: Fields, root: str, agent: str) -> Call:
    id = string(data.get("parent_tool_use_id"), data.get("tool_use_id"))
    tool = _NAMESPACE.sub("", string(data.get("tool_name"), "?"))
    cwd = string(data.get("cwd"))
    return describe_call(id, tool, data.get("tool_input"), root, agent, cwd=cwd)


def _result(data: Fields, call: Call) -> CallResult:
    """Reads a call's result, whose outcome the hook does not give.

    A command has this hook whatever its exit code. Codex's other tools, only if they worked.
    """
    is_unsure = call.command is not None or call.tool.startswith("mcp__")
    outcome = Outcome.UNKNOWN if is_unsure else Outcome.OK
    return CallResult(call, outcome, clip(content_text(data.get("tool_response"))))


def render(hook: Hook, answer: Answer) -> bytes:
    """Writes an answer for Codex.

    No answer to a call's hook can halt the agent: Codex would take that for a broken hook.
    """
    reply: Fields = {}
    if hook.moment == Moment.TURN_END and answer.halt:
        reply = {"continue": False, "stopReason": answer.text}
    elif hook.moment == Moment.TURN_END and answer.refuse:
        reply = {"decision": "block", "reason": answer.text}
    elif answer.text and hook.moment in _CONTEXT_EVENTS:
        details = {"additionalContext": answer.text}
        if answer.refuse and hook.moment == Moment.BEFORE_CALL:
            details = {"permissionDecision": "deny", "permissionDecisionReason": answer.text}
            if len(answer.text.encode(errors="replace")) > _MAX_REASON_BYTES:
                details["permissionDecisionReason"] = f"{PREFIX} See the message about this call."
                details["additionalContext"] = answer.text
        reply = {"hookSpecificOutput": {"hookEventName": _CONTEXT_EVENTS[hook.moment], **details}}
    # It rejects half a surrogate pair, which a file's name may hold, even as an escape.
    return json.dumps(reply, ensure_ascii=False).encode(errors="replace") if reply else b""
