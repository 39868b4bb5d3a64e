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
        """Gives the sessions: the main agent's first, and each subagent's after its parent's."""

    def events(self, *, final: bool) -> Iterable[ev.Event]:
        timed: list[tuple[float, object, ev.Event]] = []
        spawns = defaultdict[str, list[tuple[float, str]]](list)
        for n, session in enumerate(self.sessions()):
            info = fields(session.get("info"))
            id, cwd = string(info.get("id")), string(info.get("directory"))
            self.cwd = string(self.cwd, cwd) or None
            root = string(self._root, self.cwd)
            if n == 0:
                messages = MessageReader(MAIN, root, cwd, final, [], self._owners)
            else:
                messages = MessageReader(clip(id), root, cwd, final, spawns[id], self._owners)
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
    """Gives, by the key of a call's start, the session of the subagent that it gave work to."""
    children: dict[object, str] = {}
    for message in objects(session.get("messages")):
        for part in objects(message.get("parts")):
            child = string(fields(part, "state", "metadata").get("sessionId"))
            if child:
                children["started", string(part.get("id"))] = child
    return children


class ExportReader(_Sessions):
    """Reads an export, which holds nothing of its subagents but their answers."""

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
    """Yields the ids of the messages before a complete reply, which need no second reading.

    One that starts a subagent is needed again for that subagent's steps.
    """
    complete = [n for n, one in enumerate(messages) if fields(one, "info", "time").get("completed")]
    for message in messages[: max(complete, default=0)]:
        info = fields(message, "info")
        if info and not _children({"messages": [message]}):
            yield string(info.get("id"))
