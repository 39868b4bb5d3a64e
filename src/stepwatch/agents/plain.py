"""Any command that has no hooks. It is held by stopping its processes."""

import re
from pathlib import Path

from stepwatch.agents.agent import Agent
from stepwatch.formats.late_reader import LateReader
from stepwatch.formats.reader import Reader
from stepwatch.model.text import one_line


class PlainCommand(Agent):
    format = "stepwatch"
    program_pattern = re.compile("(?!)")

    def __init__(self, program: str = "command") -> None:
        self.name = self.title = one_line(Path(program).name, 40)

    def reader(self, session: Path, root: str) -> Reader:
        return LateReader(session)
