"""The scripted agent's tools. They really run."""

import os
import subprocess
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class ToolUse:
    """One tool call, and what the agent says before it."""

    tool: str
    input: dict[str, str]
    say: str = ""

    @property
    def target(self) -> str:
        return self.input.get("command") or os.path.relpath(self.input["file_path"])

    def run(self) -> tuple[bool, str]:
        """Runs the tool. Gives whether it worked, and its output."""
        if self.tool == "Bash":
            return _run_command(self.input["command"])
        try:
            return self._on_file(Path(self.input["file_path"]))
        except (OSError, UnicodeError) as error:
            return False, str(error)

    def _on_file(self, file: Path) -> tuple[bool, str]:
        if self.tool == "Read":
            return True, file.read_text()
        if self.tool == "Write":
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(self.input["content"])
            return True, "Saved."
        text = file.read_text()
        if self.input["old_string"] not in text:
            return False, "The text to replace is not in the file."
        file.write_text(text.replace(self.input["old_string"], self.input["new_string"], 1))
        return True, "Saved."


def _run_command(command: str) -> tuple[bool, str]:
    done = subprocess.run(
        command,
        shell=True,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        process_group=0,
    )
    output = done.stdout.decode(errors="replace").rstrip()
    if done.returncode:
        return False, f"Exit code {done.returncode}\n{output}"
    return True, output


def shell(command: str, say: str = "") -> ToolUse:
    return ToolUse("Bash", {"command": command}, say)


def read(path: str, say: str = "") -> ToolUse:
    return ToolUse("Read", {"file_path": os.path.abspath(path)}, say)


def write(path: str, content: str, say: str = "") -> ToolUse:
    return ToolUse("Write", {"file_path": os.path.abspath(path), "content": content}, say)


def edit(path: str, old: str, new: str, say: str = "") -> ToolUse:
    arguments = {"file_path": os.path.abspath(path), "old_string": old, "new_string": new}
    return ToolUse("Edit", arguments, say)
