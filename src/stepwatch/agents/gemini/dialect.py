"""Gemini CLI's hook payloads, and the answers that it understands."""

import json
import shlex
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from stepwatch.agents.gemini.calls import OpenCalls
from stepwatch.agents.gemini.last_message import closing_words
from stepwatch.agents.gemini.sessions import resumed
from stepwatch.agents.hook_command import hook_command, hook_timeout
from stepwatch.agents.hooks import ORPHANED, Answer, CallResult, Hook, Moment
from stepwatch.agents.settings_file import Hooks
from stepwatch.formats.gemini.chat import typed_words
from stepwatch.formats.gemini.parts import plain_text
from stepwatch.formats.gemini.tools import result_of
from stepwatch.formats.untyped import Fields, fields, string
from stepwatch.model.calls import MAIN
from stepwatch.model.text import clip, one_line

NAME = "stepwatch"
"""Of the hooks, and of the extension that brings them to a run."""

_MOMENTS = {
    "SessionStart": Moment.SESSION_START,
    "BeforeAgent": Moment.PROMPT,
    "BeforeTool": Moment.BEFORE_CALL,
    "Notification": Moment.ASKING,
    "AfterTool": Moment.AFTER_CALL,
    "AfterAgent": Moment.TURN_END,
}
_EVENTS = {moment: event for event, moment in _MOMENTS.items()}


def hook_settings(socket: Path, *, installed: bool, resuming: Path | None = None) -> Hooks:
    """Gives the value of `hooks` in Gemini CLI's settings.

    A client that is killed would let its call run, and one that cannot start would refuse whatever
    it was asked about, a prompt or a turn's end too. So the shell answers in its place.
    """
    settings: Hooks = {}
    for event, moment in _MOMENTS.items():
        fallback = _reply(Hook(moment), ORPHANED).decode() if moment == Moment.BEFORE_CALL else ""
        client = hook_command(socket, fallback, installed=installed)
        command = f"({client}) 2>/dev/null || printf %s {shlex.quote(fallback)}"
        if resuming and moment == Moment.PROMPT:
            command = f"{_until_loaded(resuming)}; {command}"
        hook = {"type": "command", "name": NAME, "command": command}
        settings[event] = [{"hooks": [hook | {"timeout": hook_timeout() * 1000}]}]
    return settings


def _until_loaded(session: Path) -> str:
    """Gives a shell command that waits until Gemini CLI has loaded a resumed session.

    Its UI sends a first prompt while it still loads the session, and so with no history. Once it
    has loaded a session, it adds a record with the session's id.
    """
    added = f"tail -c +{session.stat().st_size + 1} {shlex.quote(str(session))}"
    loaded = f"{added} | grep -qF '{{\"sessionId\"'"
    return f"for _ in {{1..1200}}; do {loaded} && break; sleep 0.05; done 2>/dev/null"


class GeminiDialect:
    """Reads the hooks of one run and answers them. It keeps what their payloads leave out."""

    def __init__(self) -> None:
        self._calls = defaultdict[Path | None, OpenCalls](OpenCalls)
        self._resumed: dict[Path, Path] = {}
        """The session that was resumed, by the new file that hooks name in its place."""
        self._sent_back: set[Path | None] = set()

    def parse(self, payload: bytes, root: str) -> Hook:
        data = fields(json.loads(payload.decode(errors="replace")))
        moment = _MOMENTS.get(string(data.get("hook_event_name")), Moment.OTHER)
        session = self._session(data)
        hook = Hook(moment, session, cwd=string(data.get("cwd")))
        if moment == Moment.BEFORE_CALL:
            call = self._calls[session].begin(data, session, root)
            return replace(hook, agent=call.agent, call=call)
        if moment == Moment.AFTER_CALL:
            return self._after_call(hook, data, root)
        if moment == Moment.ASKING:
            return replace(hook, text=_question(data))
        if moment == Moment.PROMPT:
            self._calls.pop(session, None)
            if session in self._sent_back:  # The reason comes round again, as if it were typed.
                self._sent_back.remove(session)
                return replace(hook, moment=Moment.OTHER)
            text = clip(typed_words(string(data.get("prompt"))))
            return replace(hook, text=text, reaches_model=True)
        if moment == Moment.TURN_END:
            # The hook's own text is all that was said in the turn, run together.
            last = closing_words(session) if session else None
            text = string(data.get("prompt_response")) if last is None else last
            return replace(hook, text=clip(text.strip()), alone=True)
        return hook

    def render(self, hook: Hook, answer: Answer) -> bytes:
        if answer.refuse and hook.call:
            self._calls[hook.session].refuse(hook.call)
        elif answer.refuse and hook.moment == Moment.TURN_END and not answer.halt:
            self._sent_back.add(hook.session)
        return _reply(hook, answer)

    def _session(self, data: Fields) -> Path | None:
        named = string(data.get("transcript_path"))
        if not named:
            return None
        session = Path(named).parent.resolve() / Path(named).name
        if data.get("source") == "resume":
            self._resumed[session] = resumed(session, string(data.get("session_id")))
        return self._resumed.get(session, session)

    def _after_call(self, hook: Hook, data: Fields, root: str) -> Hook:
        response = fields(data.get("tool_response"))
        error = fields(response.get("error"))
        if error.get("type") == "sandbox_expansion_required":  # It asks, and tries again.
            return replace(hook, moment=Moment.OTHER)
        call = self._calls[hook.session].end(data, root)
        output, cause = plain_text(response.get("llmContent")), string(error.get("message"))
        result = CallResult(call, *result_of(call.tool, output, cause))
        heard = call.agent == MAIN and not error  # Of an error, the model gets only the message.
        return replace(hook, agent=call.agent, results=(result,), reaches_model=heard)


def _question(data: Fields) -> str:
    details = fields(data.get("details"))
    if details.get("type") == "ask_user":
        return "asks you a question"
    names = ("command", "fileName", "toolDisplayName", "prompt", "title")
    return f"asks for permission: {one_line(string(*map(details.get, names), data.get('message')))}"


def _reply(hook: Hook, answer: Answer) -> bytes:
    reply: Fields = {"continue": False, "stopReason": answer.text} if answer.halt else {}
    if answer.refuse and hook.moment in (Moment.BEFORE_CALL, Moment.TURN_END):
        reply |= {"decision": "deny", "reason": answer.text}
    elif answer.text and hook.reaches_model:
        details = {"hookEventName": _EVENTS[hook.moment], "additionalContext": answer.text}
        reply["hookSpecificOutput"] = details
    return json.dumps(reply).encode() if reply else b""
