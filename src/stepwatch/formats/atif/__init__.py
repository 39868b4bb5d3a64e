"""Harbor's ATIF: any agent's steps, with subagents and continuations in files beside them."""

import re
from collections.abc import Iterator
from pathlib import Path

from stepwatch.errors import StepwatchError
from stepwatch.formats.atif.exported import exported_events, is_exported
from stepwatch.formats.atif.steps import AgentSteps, SubagentReference
from stepwatch.formats.document import FileHead, read_json
from stepwatch.formats.json_keys import has_keys
from stepwatch.formats.reader import Format, RereadingReader
from stepwatch.formats.untyped import Fields, fields, items, string
from stepwatch.model import events as ev
from stepwatch.model.calls import MAIN
from stepwatch.model.text import clip, one_line

_VERSION = re.compile(rb'"schema_version"\s*:\s*"ATIF-v')
_MAX_SUBAGENT_DEPTH = 20
_IN_FOLDER = "trajectory.json", "agent/trajectory.json"


class AtifReader(RereadingReader):
    format = "atif"

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._named: set[Path] = set()
        """The files that it refers to, whether they are there or not."""
        self._visited: set[Path] = set()
        self._agents: set[str] = set()
        self._final = False

    def version(self) -> object:
        infos = [path.stat() for path in sorted(self._named) if path.is_file()]
        return super().version(), [(info.st_size, info.st_mtime_ns) for info in infos]

    def events(self, *, final: bool) -> Iterator[ev.Event]:
        document = fields(read_json(self.path))
        self._final, self._visited, self._agents = final, {self.path.resolve()}, {MAIN}
        self.cwd = _folder(document) or None
        if is_exported(document):
            yield from exported_events(document)
        else:
            yield from self._agent(document, AgentSteps(self.cwd or "", MAIN, None), 0)

    def _agent(self, document: Fields, steps: AgentSteps, depth: int) -> Iterator[ev.Event]:
        """Yields one agent's events, from its trajectory and the files that continue it."""
        if not document:
            return
        while True:
            yield from self._trajectory(document, steps, depth)
            following = string(document.get("continued_trajectory_ref"))
            continuation = self._beside(following) if following else {}
            if not continuation:
                break
            document = continuation
        yield from steps.totals(fields(document, "final_metrics"))
        if self._final:
            yield from steps.finish(cut_short=bool(following))
            if following:
                name = one_line(following)
                yield ev.Noticed(steps.at, f"it goes on in {name}, which cannot be read here")

    def _trajectory(self, document: Fields, steps: AgentSteps, depth: int) -> Iterator[ev.Event]:
        """Yields one file's events. Embedded subagents that no step refers to come last."""
        embedded = [fields(each) for each in items(document.get("subagent_trajectories"))]
        for item in steps.read(document):
            if isinstance(item, SubagentReference):
                yield from self._subagent(item, embedded, steps, depth)
            else:
                yield item
        while embedded and self._final:
            yield from self._subagent(SubagentReference(embedded[0], None), embedded, steps, depth)

    def _subagent(
        self, sub: SubagentReference, embedded: list[Fields], above: AgentSteps, depth: int
    ) -> Iterator[ev.Event]:
        ref, file = sub.ref, string(sub.ref.get("trajectory_path"))
        id = string(ref.get("trajectory_id"))
        found = (n for n, e in enumerate(embedded) if e is ref or e.get("trajectory_id") == id)
        place = next(found, None)
        document = self._beside(file) if place is None else embedded.pop(place)
        if not document or depth >= _MAX_SUBAGENT_DEPTH:
            if self._final and file and not sub.internal:
                yield ev.Noticed(above.at, f"a subagent's {one_line(file)} cannot be read here")
            return
        name = first = clip(string(id, file, ref.get("session_id"), "subagent"))
        while name in self._agents:
            name = f"{first} {len(self._agents)}" if name == first else name + "+"
        self._agents.add(name)
        for event in self._agent(document, AgentSteps(self.cwd or "", name, sub.parent), depth + 1):
            if not (sub.internal and isinstance(event, ev.Said)):
                yield event

    def _beside(self, name: str) -> Fields:
        """Reads a file that the session names, unless it lies outside the session's own folder."""
        folder = self.path.resolve().parent
        for guess in dict.fromkeys([name, name.rpartition("/")[2]]):
            try:
                path = (folder / guess).resolve()
                if path.is_relative_to(folder) and path not in self._visited:
                    exists = path.is_file()
                    self._named.add(path)
                    if exists:
                        self._visited.add(path)
                        return fields(read_json(path))
            except (OSError, ValueError, RuntimeError, StepwatchError):
                continue
        return {}


def _folder(document: Fields) -> str:
    first = next(iter(items(document.get("steps"))), None)
    extras = fields(document, "agent", "extra"), fields(document, "extra"), fields(first, "extra")
    return string(*(v for e in extras for v in (e.get("cwd"), *items(e.get("cwds")))))


def _recognises(head: FileHead) -> bool:
    return head.data.lstrip().startswith(b"{") and bool(
        _VERSION.search(head.data) or has_keys(head, "steps", "step_id", "source", "message")
    )


def _main_file(folder: Path) -> Path | None:
    files = (folder / name for name in _IN_FOLDER)
    return next((file for file in files if file.is_file() and _recognises(FileHead(file))), None)


FORMAT = Format(
    AtifReader.format,
    "atif",
    _recognises,
    lambda path: [AtifReader(_main_file(path) or path)],
    lambda folder: _main_file(folder) is not None,
)
