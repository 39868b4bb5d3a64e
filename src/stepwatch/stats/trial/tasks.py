"""Reads and extends the file of tasks that `trial --tasks` runs."""

from dataclasses import dataclass
from pathlib import Path

import tomlkit

from stepwatch.decoding import encoding_of
from stepwatch.errors import StepwatchError
from stepwatch.files import replace_file
from stepwatch.model.text import MAX_TEXT_LENGTH, one_line
from stepwatch.store.toml_file import (
    MAX_FILE_BYTES,
    MAX_TABLES,
    Table,
    TomlFile,
    decode_text,
    read_bytes,
)
from stepwatch.verify.contract.policy import checked_glob

KEYS = "name", "prompt", "check", "done", "protect", "from"
_EXAMPLE = 'start each with the line [[task]], and give it a prompt = "…"'


@dataclass(frozen=True)
class TaskEntry:
    """A task as the user wrote it."""

    name: str
    prompts: tuple[str, ...]
    checks: tuple[str, ...] = ()
    done: tuple[str, ...] = ()
    protect: tuple[str, ...] = ()
    start: str = ""
    """A point; empty for that of the command line."""


def flaw_in(prompt: str) -> str:
    """Says why a prompt cannot be one argument of a command, or returns "" if it can."""
    if not prompt.strip():
        return "a prompt is empty"
    if "\0" in prompt:
        return "a prompt holds a NUL character"
    if len(prompt) > MAX_TEXT_LENGTH:
        return f"a prompt is over {MAX_TEXT_LENGTH:,} characters"
    return ""


def read_tasks(path: Path) -> list[TaskEntry]:
    """Reads a TOML file of tasks, or a text file with one prompt on each line."""
    data = read_bytes(path)
    if data is None:
        raise StepwatchError(f"{path} does not exist", "check --tasks")
    tasks = _tasks_in_lines(path, data) if _is_list_of_prompts(path) else _tasks_in_toml(path, data)
    if not tasks:
        raise StepwatchError(f"{path} holds no task", _EXAMPLE)
    return tasks


def _is_list_of_prompts(path: Path) -> bool:
    return path.suffix.lower() == ".txt"


def _tasks_in_lines(path: Path, data: bytes) -> list[TaskEntry]:
    if len(data) > MAX_FILE_BYTES:
        raise StepwatchError(f"{path} is over {MAX_FILE_BYTES:,} bytes", "is it the right file?")
    tasks: list[TaskEntry] = []
    for number, line in enumerate(map(str.strip, decode_text(data).split("\n")), 1):
        if not line or line.startswith("#"):
            continue
        flaw = flaw_in(line)
        if flaw:
            raise StepwatchError(f"{path}, line {number}: {flaw}", "give one prompt a line")
        if len(tasks) == MAX_TABLES:
            raise StepwatchError(f"{path} holds over {MAX_TABLES:,} tasks", "keep fewer")
        tasks.append(TaskEntry(_free_name(line, tasks), (line,)))
    return tasks


def _tasks_in_toml(path: Path, data: bytes) -> list[TaskEntry]:
    tasks: list[TaskEntry] = []
    for table in TomlFile.parse(str(path), data).top(["task"]).tables("task", KEYS):
        tasks.append(_task(table, tasks))
    return tasks


def _task(table: Table, earlier: list[TaskEntry]) -> TaskEntry:
    """Reads and checks one `[[task]]`."""
    prompts = tuple(prompt.strip() for prompt in table.texts("prompt"))
    flaw = next(filter(None, map(flaw_in, prompts)), "")
    if not prompts:
        flaw = "a task has no prompt"
    if flaw:
        raise table.error("prompt", flaw, 'give prompt = "…", or a list of wordings')
    name = one_line(table.text("name"), 60)
    if name in (task.name for task in earlier):
        raise table.error("name", f'two tasks are named "{name}"', "give each a name of its own")
    for key in ("check", "done"):
        if not all(command.strip() and "\0" not in command for command in table.texts(key)):
            raise table.error(key, f'"{key}" needs a command', f'for example: {key} = "make test"')
    try:
        protect = tuple(map(checked_glob, table.texts("protect")))
    except StepwatchError as error:
        raise table.error("protect", error.message, error.hint) from None
    return TaskEntry(
        name or _free_name(prompts[0], earlier),
        prompts,
        table.texts("check"),
        table.texts("done"),
        protect,
        table.text("from").strip(),
    )


def _free_name(prompt: str, earlier: list[TaskEntry]) -> str:
    """Names a task by the start of its prompt, with a number if that name is taken."""
    name, taken = one_line(prompt, 40), {task.name for task in earlier}
    names = (f"{name} {n}" if n > 1 else name for n in range(1, len(taken) + 2))
    return next(candidate for candidate in names if candidate not in taken)


def add_task(path: Path, task: TaskEntry) -> str:
    """Appends a task to a file, unless it is there already, and returns its name there."""
    if _is_list_of_prompts(path):
        raise StepwatchError(f"{path} can hold only prompts", "name a .toml file")
    data = read_bytes(path) or b""
    earlier = _tasks_in_toml(path, data)
    for other in earlier:
        if (other.start, other.prompts) == (task.start, task.prompts):
            return other.name
    name = _free_name(task.name, earlier)
    values = (name,), task.prompts, task.checks, task.done, task.protect, (task.start,)
    pairs = zip(KEYS, values, strict=True)
    lines = [f"{key} = {_toml_value(texts)}" for key, texts in pairs if texts]
    new = _with_lines(data, ["[[task]]", *lines])
    _tasks_in_toml(path, new)  # The file is written only if it can be read again.
    real = path.resolve()
    if not real.parent.is_dir():
        raise StepwatchError(f"there is no folder {path.parent}", "make it, or choose another")
    replace_file(real, new, real.stat().st_mode & 0o777 if real.exists() else 0o644)
    return name


def _with_lines(data: bytes, lines: list[str]) -> bytes:
    """Appends lines to a file after a blank one, in the encoding and line ends that it has."""
    encoding = encoding_of(data)
    old, text = data.decode(encoding), "\n".join(lines) + "\n"
    if data.strip():
        text = "\n" + text
    if old[-1:] not in ("", "\n", "\ufeff"):
        text = "\n" + text
    if "\r\n" in old:
        text = text.replace("\n", "\r\n")
    return data + b"".join(_encoded(char, encoding) for char in text)


def _toml_value(texts: tuple[str, ...]) -> str:
    """Writes one text as a TOML string, and several as a list."""
    if len(texts) == 1:
        return tomlkit.string(texts[0]).as_string()
    return tomlkit.item([*texts]).as_string()


def _encoded(char: str, encoding: str) -> bytes:
    """Encodes a character, or TOML's escape for it if the encoding lacks it."""
    try:
        return char.encode(encoding)
    except UnicodeError:
        return f"\\U{ord(char):08x}".encode(encoding)
