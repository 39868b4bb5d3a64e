"""A trajectory: a list of chat messages, bare or under `messages`."""

from collections.abc import Iterator

from stepwatch.formats.document import read_json
from stepwatch.formats.mini.chat import MiniChat
from stepwatch.formats.reader import RereadingReader
from stepwatch.formats.untyped import fields, items, string
from stepwatch.model import events as ev


def messages_of(document: object) -> list[object]:
    return items(document) or items(fields(document).get("messages"))


class MiniReader(RereadingReader):
    format = "mini-swe-agent"

    def events(self, *, final: bool) -> Iterator[ev.Event]:
        return self.read(read_json(self.path))

    def read(self, document: object) -> Iterator[ev.Event]:
        messages, info = messages_of(document), fields(document, "info")
        self.cwd = string(fields(info, "config", "environment").get("cwd")) or None
        chat = MiniChat(info)
        for n, message in enumerate(messages, 1):
            yield from chat.read(message, n == len(messages))
