"""Claude Code's session, as events."""

from array import array
from bisect import bisect_left
from collections import deque
from collections.abc import Hashable, Iterator
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Any

from stepwatch.formats.claude.diffs import edit_diff, shell_diff
from stepwatch.formats.claude.files import DAMAGED, RecordFile, SessionFiles
from stepwatch.formats.claude.records import (
    Block,
    Content,
    Message,
    MessageUsage,
    Record,
    ToolDetails,
)
from stepwatch.formats.claude.subagents import Subagents
from stepwatch.formats.claude.tools import describe_call, error_outcome, result_text
from stepwatch.formats.claude.turns import INTERRUPT, ClaudeTurns
from stepwatch.formats.model_api import model_name
from stepwatch.model import events as ev
from stepwatch.model.calls import MAIN, Action, Call, Outcome
from stepwatch.model.diffs import FileDiff
from stepwatch.model.text import clip

_NO_RESULT, _NO_USAGE = ToolDetails(), MessageUsage()
_UNKNOWN_CALL = Call("", "", Action.COMMAND, "")
_MAX_RECENT = 2000
_model = lru_cache(maxsize=16)(model_name)


class ClaudeReader:
    """Reads a session and its subagents' files. None of them has to exist yet."""

    format = "claude-code"

    def __init__(self, path: Path, root: str | None = None) -> None:
        self.path = path
        self.cwd: str | None = None
        self._root = root
        self._files = SessionFiles(path)
        self._ready: deque[ev.Event] = deque()
        self._emit = self._ready.append
        self._turns = ClaudeTurns(self._emit)
        self._subagents = Subagents()
        self._seen: set[int] = set()
        """Hashes of texts and of the ids of records and calls. The ids would take far more room."""
        self._seen_earlier = array("q")
        """Sorted. In a set they would take ten times the room."""
        self._running: dict[str, tuple[Call, dict[str, Any]]] = {}
        self._tokens: dict[str, tuple[int, int]] = {}

    def poll(self, *, final: bool = False) -> Iterator[ev.Event]:
        """Yields the new events. A caller that stops early gets the rest from its next poll."""
        ready, main = self._ready, self._files.main
        for source, record in self._files.records(final):
            self.cwd = main.cwd
            agent = source.agent
            if record.is_sidechain and source is main and not self._files.is_subagent_file:
                agent = self._subagents.inline(record)
            self._read(source, record, agent)
            while ready:
                yield ready.popleft()
        self.cwd = main.cwd
        if final:
            self._turns.finish()
        elif len(self._seen) > _MAX_RECENT:
            self._shrink()
        self._turns.settle()
        while ready:
            yield ready.popleft()

    def _shrink(self) -> None:
        """Saves memory in a session that is followed for long. Only recent tokens still change."""
        self._seen_earlier = array("q", sorted([*self._seen_earlier, *self._seen]))
        self._seen = set()
        self._tokens = dict(
            islice(self._tokens.items(), max(len(self._tokens) - _MAX_RECENT, 0), None)
        )

    def _read(self, source: RecordFile, record: Record, agent: str, copy: bool = False) -> None:
        if record is DAMAGED:
            self._emit(ev.Skipped(source.at))
            return
        if record.uuid and not self._is_new(record.uuid):
            return
        message = record.message
        self._turns.settle(message.id if message else None)
        if record.type == "assistant" and message:
            self._assistant(source, message, agent, copy)
        elif record.type == "user" and message:
            self._user(source, record, message, agent)
        elif record.type == "progress" and not copy:
            self._progress(source, record)
        elif agent != MAIN:
            return
        elif record.type == "system":
            self._turns.system(record, source.at)
        elif record.type == "queue-operation":
            self._turns.queue(record, source.at)
        elif record.attachment:
            self._turns.attached(record.attachment, record.prompt_id, source.at)

    def _is_new(self, identity: Hashable) -> bool:
        key = hash(identity)
        if key in self._seen:
            return False
        earlier = self._seen_earlier
        if earlier and earlier[bisect_left(earlier, key) % len(earlier)] == key:
            return False
        self._seen.add(key)
        return True

    def _progress(self, source: RecordFile, record: Record) -> None:
        """Reads a subagent's record that some versions copy into the main file as it happens."""
        data, call = record.data, record.parent_tool_use_id
        if data and isinstance(data.message, Record):
            agent = data.agent_id or call or "subagent"
            if call:
                self._subagents.link(call, agent)
            self._read(source, data.message, agent, copy=True)

    def _assistant(self, source: RecordFile, message: Message, agent: str, copy: bool) -> None:
        at, (text, calls) = source.at, _parts(message.content, "tool_use")
        text = text.strip()
        if message.model == "<synthetic>" and text == "No response requested.":
            return
        if message.id:
            model = _model(message.model) if agent == MAIN else ""
            self._count_tokens(at, message.id, message.usage or _NO_USAGE, model, copy)
        if text and (agent == MAIN or self._worth_saying(agent, message, text)):
            self._emit(ev.Said(at, clip(text), agent))
        for block in calls:
            if not block.id:
                self._emit(ev.Skipped(at))
            elif self._is_new(block.id):
                self._start(source, block, agent, clip(message.id or ""))
        if agent == MAIN:
            self._turns.replied(at, message.id, text, bool(calls), message.stop_reason)

    def _worth_saying(self, agent: str, message: Message, text: str) -> bool:
        """Whether a subagent's words are for the user and new. Their copies get new ids."""
        internal = self._subagents.is_internal(agent)
        return not internal and self._is_new((agent, message.id, text))

    def _count_tokens(
        self, at: float, id: str, usage: MessageUsage, model: str, copy: bool
    ) -> None:
        cached = (usage.cache_read_input_tokens or 0) + (usage.cache_creation_input_tokens or 0)
        now = (usage.input_tokens or 0) + cached, usage.output_tokens or 0
        before = self._tokens.get(id)
        names_model_first = model and before is None
        if now == before or (now == (0, 0) and not names_model_first):
            return
        if copy and before and now < before:  # It was taken before the reply was complete.
            return
        if 0 <= now[0] < 2**53 and 0 <= now[1] < 2**53:
            self._tokens[id] = now
            self._emit(ev.TokensUsed(at, id, *now, model))

    def _start(self, source: RecordFile, block: Block, agent: str, reply: str) -> None:
        parent = None if agent == MAIN else self._subagents.parent(agent, source)
        call = describe_call(block.id, block.name, block.input, self._project_root(), agent, parent)
        arguments = block.input if isinstance(block.input, dict) else {}
        if call.action == Action.SPAWN:
            self._subagents.spawned(block.id, arguments)
        self._running[block.id] = call, arguments
        self._emit(ev.CallStarted(source.at, call, reply))

    def _user(self, source: RecordFile, record: Record, message: Message, agent: str) -> None:
        text, results = _parts(message.content, "tool_result")
        details = record.tool_use_result
        # A record has one `toolUseResult`, so among several results it is nobody's.
        result = details if isinstance(details, ToolDetails) and len(results) == 1 else _NO_RESULT
        for block in results:
            if block.tool_use_id and self._is_new(("ended", block.tool_use_id)):
                self._end(source.at, block, result, denied=bool(record.tool_denial_kind))
        if agent != MAIN:
            self._subagents.prompted(agent, None if results else message.content)
        elif not results or text.startswith(INTERRUPT):
            self._turns.user(record, message.content, source.at)

    def _end(self, at: float, block: Block, result: ToolDetails, denied: bool) -> None:
        id = block.tool_use_id
        call, arguments = self._running.pop(id, (_UNKNOWN_CALL, {}))
        output = result_text(call.tool, block.content)
        outcome = Outcome.OK
        if block.is_error:
            outcome = Outcome.DENIED if denied else error_outcome(output)
        logged: tuple[FileDiff, ...] = ()
        if result.bash_edit_diff:
            logged = shell_diff(result.bash_edit_diff, self._project_root())
        elif call.action == Action.WRITE and outcome == Outcome.OK:
            logged = edit_diff(arguments, result, output, self._project_root())
        elif call.action == Action.SPAWN and (result.agent_id or block.is_error):
            self._subagents.link(id, result.agent_id)
        self._emit(ev.CallEnded(at, clip(id), outcome, output, logged))

    def _project_root(self) -> str:
        return self._root or self.cwd or ""


def _parts(content: Content, kind: str) -> tuple[str, list[Block]]:
    """Gives a message's text, and its blocks of one other kind."""
    if not isinstance(content, list):
        return content or "", []
    texts, blocks = [], []
    for block in content:
        if block.type == kind:
            blocks.append(block)
        elif block.type == "text":
            texts.append(block.text)
    return "\n".join(texts), blocks
