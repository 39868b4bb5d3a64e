"""The main agent's turns in a Claude Code session: what the user typed, and where each ends."""

import re
from collections.abc import Callable

from msgspec import Struct

from stepwatch.formats.claude.records import Attachment, Content, PromptOrigin, Record
from stepwatch.model import events as ev
from stepwatch.model.rows import is_slash_command
from stepwatch.model.text import clip

INTERRUPT = "[Request interrupted by user"
_CONTEXT = re.compile(r"\s*<(system-reminder|ide_\w+)>.*?</\1>\s*", re.DOTALL)
_NOT_TYPED = re.compile(
    r"<(?:local-command-\w+|bash-std\w+|bash-notification|task-notification|agent-notification"
    r"|teammate-message|cross-session-message|[\w-]+-hook)[ >]"
    r"|Stop hook feedback:"
    r"|Caveat: The messages below were generated"
    r"|This session is being continued from a previous conversation"
)
_DELIVERED = (None, "absorbed_mid_turn")
_FINAL_STOPS = ("end_turn", "stop_sequence", "refusal")


def plain_text(content: Content) -> str:
    if content is None or isinstance(content, str):
        return content or ""
    return "\n".join([block.text for block in content if block.type == "text"])


def typed_text(content: Content) -> str:
    """Gives a user message without what Claude Code wraps around it; empty if nobody typed it."""
    if isinstance(content, list):
        parts = [typed_text(block.text) for block in content if block.type == "text"]
        if not parts and any(block.type == "image" for block in content):
            return "[image]"
        return "\n".join(filter(None, parts))
    text, start = content or "", 0
    while context := _CONTEXT.match(text, start):
        start = context.end()
    text = text[start:].strip()
    if text.startswith(("<command-name>", "<command-message>")):
        name = _tag(text, "command-name").removeprefix("/")
        return f"/{name} {_tag(text, 'command-args')}".strip() if name else ""
    if text.startswith("<bash-input>"):
        return f"!{_tag(text, 'bash-input')}"
    return "" if _NOT_TYPED.match(text) else text


def _tag(text: str, name: str) -> str:
    return text.partition(f"<{name}>")[2].partition(f"</{name}>")[0].strip()


def _from_user(origin: PromptOrigin | None) -> bool:
    return origin is None or origin.kind == "human"


class _Queued(Struct):
    text: str
    shown: bool = False


class ClaudeTurns:
    """Finds the prompts and the ends of turns.

    Versions differ in how a turn ends: a stop reason, a system record, both or neither.

    The first sign ends it. With none, a reply that made no call is held back until the next
    prompt or the end of the file shows that it was the last.
    """

    def __init__(self, emit: Callable[[ev.Event], None]) -> None:
        self._emit = emit
        self._open = self._replied = False
        self._id: str | None = None
        """The turn's prompt id. Hooks report prompts typed in mid-turn under it too."""
        self._reply: str | None = None
        self._at = 0.0
        self._closing: list[str] = []
        self._stopped = False
        self._queue: list[_Queued] = []
        self._dequeued: list[str] = []
        """Prompts shown as they left the queue, which some versions then record again."""

    def replied(self, at: float, id: str | None, text: str, calls: bool, stop: str | None) -> None:
        if id != self._reply or calls:
            self._closing = []
        self._open = self._replied = True
        self._reply, self._at = id, at
        self._dequeued.clear()
        if text and not calls and stop != "tool_use":
            self._closing.append(text)
        self._stopped = bool(self._closing) and stop in _FINAL_STOPS

    def settle(self, next_reply: str | None = None) -> None:
        """Ends a turn whose reply said that it was the last, unless that reply goes on."""
        if self._stopped and (next_reply is None or next_reply != self._reply):
            self._end()

    def finish(self) -> None:
        """Ends the turn with its last reply, since nothing more can come of it."""
        if self._closing:
            self._end()

    def user(self, record: Record, content: Content, at: float) -> None:
        if record.is_meta or record.is_compact_summary:
            return
        if plain_text(content).startswith(INTERRUPT):
            if self._open:
                self._close(ev.TurnEnded(at, interrupted=True))
            return
        self.finish()
        self._open, self._id = True, record.prompt_id
        if _from_user(record.origin):
            self._prompt(at, typed_text(content), record.prompt_id)

    def system(self, record: Record, at: float) -> None:
        if record.subtype in ("turn_duration", "stop_hook_summary"):
            if self._replied:
                self._end()
        elif record.subtype == "compact_boundary":
            self.finish()
            self._emit(ev.Compacted(at))
        elif record.subtype == "local_command":
            text = typed_text(record.content)
            if is_slash_command(text):
                self._prompt(at, text, record.prompt_id)

    def attached(self, attachment: Attachment, id: str | None, at: float) -> None:
        """Reads a prompt that was typed in mid-turn, as newer versions record it."""
        text = typed_text(attachment.prompt)
        typed = attachment.command_mode in (None, "prompt") and not attachment.is_meta
        if typed and _from_user(attachment.origin):
            self._prompt(at, text, id or self._id)
        for queued in self._queue:
            if queued.text == text and not queued.shown:
                queued.shown = True
                break

    def queue(self, record: Record, at: float) -> None:
        """Follows the queue. In older versions a `remove` is a mid-turn prompt's only trace."""
        text = typed_text(record.content)
        if record.operation == "enqueue":
            self._queue.append(_Queued(text))
        elif record.operation == "popAll":  # Taken back into the input box.
            self._queue.clear()
        elif record.operation in ("dequeue", "remove") and self._queue:
            texts = [queued.text for queued in self._queue]
            place = 0
            if record.content and text in texts:
                place = texts.index(text)
            left = self._queue.pop(place)
            delivered = record.operation == "remove" and record.reason in _DELIVERED
            # A slash command gets a record of its own when it runs.
            if delivered and not (left.shown or is_slash_command(left.text)):
                self._show(at, left.text, self._id)
                self._dequeued.append(left.text)

    def _prompt(self, at: float, text: str, id: str | None) -> None:
        if text in self._dequeued:
            self._dequeued.remove(text)
        else:
            self._show(at, text, id)

    def _show(self, at: float, text: str, id: str | None) -> None:
        if text:
            self._emit(ev.Prompted(at, clip(text), id))

    def _end(self) -> None:
        self._close(ev.TurnEnded(self._at, clip("\n".join(self._closing))))

    def _close(self, event: ev.TurnEnded) -> None:
        self._open = self._replied = self._stopped = False
        self._closing = []
        self._emit(event)
