"""The main agent's turns in a rollout: what the user typed, and where each ends."""

import re
from collections.abc import Callable

from stepwatch.formats.codex.results import content_parts
from stepwatch.formats.untyped import Fields, fields, string
from stepwatch.model import events as ev
from stepwatch.model.text import clip

_NOT_TYPED = re.compile(
    r"<([\w-]+)[ >].*</\1>\Z|</?image\b[^>]*>\Z|# AGENTS\.md instructions"
    r"|Warning: (?:apply_patch was requested|The maximum number of unified exec)"
    r"|Another language model started to solve this problem",
    re.DOTALL,
)
_EDITOR_CONTEXT = re.compile(r"\A# .*?^## My request(?: for Codex)?:", re.DOTALL | re.MULTILINE)


class CodexTurns:
    """Finds the prompts and the ends of turns.

    A prompt is recorded twice: among the context that Codex injects, and as an event.

    The event is the sure sign, but the oldest versions have none. Nor do they record the end of a
    turn, so there a reply with no call after it is held back until the next prompt or the end.
    """

    def __init__(self, emit: Callable[[ev.Event], None]) -> None:
        self.id = ""
        self._emit = emit
        self._has_events = self._has_turn_events = False
        self._held: list[tuple[float, str]] = []
        self._closing: ev.TurnEnded | None = None

    def user(self, at: float, content: object) -> None:
        if not self._has_events:
            parts = (part.strip() for part in content_parts(content))
            self._held.append((at, "\n".join(p for p in parts if not _NOT_TYPED.match(p))))

    def replied(self, at: float, closing: str = "") -> None:
        self._release_prompts()
        self._closing = ev.TurnEnded(at, clip(closing)) if closing else None

    def event(self, at: float, kind: str, event: Fields) -> None:
        match kind:
            case "user_message" | "UserMessage" if event.get("kind") in (None, "plain"):
                self._has_events, self._held = True, []
                typed = "\n".join(content_parts(event.get("message") or event.get("content")))
                has_images = event.get("images") or event.get("local_images")
                if has_images and not typed:
                    typed = "[image]"
                self._prompt(at, typed)
            case "task_started" | "turn_started":
                self._end()
                self.id, self._has_turn_events = string(event.get("turn_id")), True
            case "task_complete" | "turn_complete":
                self._release_prompts()
                self._notice(at, fields(event.get("error")))
                message = clip(string(event.get("last_agent_message")))
                if self._closing and not message:
                    message = self._closing.message
                self._closing = ev.TurnEnded(at, message)
                self._end()
            case "turn_aborted":
                self.replied(at)
                self._emit(ev.TurnEnded(at, interrupted=True))
            case "error":
                self._notice(at, event)
            case "thread_rolled_back":
                self._emit(ev.Noticed(at, "conversation rewound"))

    def finish(self) -> None:
        self._release_prompts()
        self._end()

    def _notice(self, at: float, error: Fields) -> None:
        message = string(error.get("message"))
        if message:
            self._emit(ev.Noticed(at, clip(message)))

    def _release_prompts(self) -> None:
        held, self._held = self._held, []
        for at, typed in held:
            self._prompt(at, typed)

    def _prompt(self, at: float, typed: str) -> None:
        typed = _EDITOR_CONTEXT.sub("", typed.strip()).strip()
        if typed:
            if not self._has_turn_events:
                self._end()
            self._emit(ev.Prompted(at, clip(typed), clip(self.id) or None))

    def _end(self) -> None:
        if self._closing:
            self._emit(self._closing)
        self._closing = None
