"""An opencode session with its subagents' sessions, as events in time order."""

from abc import abstractmethod
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

from stepwatch.errors import StepwatchError
from stepwatch.formats.document import parse, read_bytes
from stepwatch.formats.opencode.database import Database
from stepwatch.formats.opencode.files import BANNER
from stepwatch.formats.opencode.messages import MessageReader
from stepwatch.formats.reader import RereadingReader
from stepwatch.formats.untyped import Fields, fields, items, objects, string, utc_time
from stepwatch.model import events as ev
from stepwatch.model.calls import MAIN
from stepwatch.model.text import clip, inert


class _Sessions(RereadingReader):
    format = "opencode"
    _counts_copies = True

    def __init__(self, path: Path, root: str | None) -> None:
        super().__init__(path)
        self._root = root
        self._owners: dict[str, str] = {}
        self._history: dict[object, ev.Event] = {}
        """All that it has ever held: a revert deletes messages, and new ones take their place."""

    @abstractmethod
    def sessions(self) -> list[Fields]:
        """The main agent's first, and each subagent's after its parent's."""

    def events(self, *, final: bool) -> Iterable[ev.Event]:
        timed: list[tuple[float, object, ev.Event]] = []
        spawns = defaultdict[str, list[tuple[float, str]]](list)
        for n, session in enumerate(self.sessions()):
            info = fields(session.get("info"))
            id, cwd = string(info.get("id")), string(info.get("directory"))
            self.cwd = self.cwd or cwd or None
            agent, root = clip(id) if n else MAIN, self._root or self.cwd or ""
            messages = MessageReader(agent, root, cwd, final, spawns[id] if n else [], self._owners)
            if not self._counts_copies:
                messages.counted_from = utc_time(fields(info.get("time")).get("created"))
            children = _children(session)
            clock = min((at for at, _ in messages.spawns), default=0.0)
            for key, event in messages.events(items(session.get("messages"))):
                timed.append((max(clock, event.at), key, event))
                if not isinstance(event, ev.CallEnded):  # The next call may run beside it.
                    clock = max(clock, event.at)
                if isinstance(event, ev.CallStarted) and key in children:
                    spawns[children[key]].append((clock, event.call.id))
        for _, key, event in sorted(timed, key=lambda entry: entry[0]):
            self._history.setdefault(key, event)
        return self._history.values()


def _children(session: Fields) -> dict[object, str]:
    """By the key of a call's start, the session of the subagent that it gave work to."""
    return {
        ("started", string(part.get("id"))): child
        for message in objects(session.get("messages"))
        for part in objects(message.get("parts"))
        if (child := string(fields(fields(part.get("state")).get("metadata")).get("sessionId")))
    }


class ExportReader(_Sessions):
    """An export holds nothing of its subagents but their answers."""

    def __init__(self, path: Path, root: str | None = None) -> None:
        super().__init__(path, root)

    def sessions(self) -> list[Fields]:
        try:
            return [fields(parse(BANNER.sub(b"", read_bytes(self.path))))]
        except ValueError as error:
            raise StepwatchError(
                f"{inert(str(self.path))} is not whole JSON: {error}",
                "was it cut off? Export it again, straight to a file",
            ) from None


class DatabaseReader(_Sessions):
    _counts_copies = False

    def __init__(self, database: Database, session: str, root: str | None = None) -> None:
        super().__init__(database.path / session, root)
        self.session = session
        self._database = database
        self._settled: set[str] = set()
        """Messages that have nothing more to tell, so that a step costs only what it wrote."""

    def version(self) -> object:
        return self._database.version()

    def sessions(self) -> list[Fields]:
        family = self._database.family(self.session, self._settled)
        for session in family:
            self._settled.update(_settled(session["messages"]))
        return family


def _settled(messages: list[Fields]) -> Iterator[str]:
    """Those before a complete reply. One that starts a subagent is needed again for its steps."""
    complete = [n for n, one in enumerate(messages) if fields(one, "info", "time").get("completed")]
    for message in messages[: max(complete, default=0)]:
        if (info := fields(message, "info")) and not _children({"messages": [message]}):
            yield string(info.get("id"))
