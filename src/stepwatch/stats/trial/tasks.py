"""The file of tasks that a pilot runs."""

import json
from dataclasses import dataclass
from pathlib import Path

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
    name: str
    prompts: tuple[str, ...]
    checks: tuple[str, ...] = ()
    done: tuple[str, ...] = ()
    protect: tuple[str, ...] = ()
    start: str = ""
    """A point; empty for that of the command line."""


def flaw_in(prompt: str) -> str:
    """It has to fit in one argument."""
    if not prompt.strip():
        return "a prompt is empty"
    if "\0" in prompt:
        return "a prompt holds a NUL character"
    return (
        f"a prompt is over {MAX_TEXT_LENGTH:,} characters" if len(prompt) > MAX_TEXT_LENGTH else ""
    )


def read_tasks(path: Path) -> list[TaskEntry]:
    if (data := read_bytes(path)) is None:
        raise StepwatchError(f"{path} does not exist", "check --tasks")
    tasks = _lines(path, data) if _is_plain(path) else _tables(path, data)
    if not tasks:
        raise StepwatchError(f"{path} holds no task", _EXAMPLE)
    return tasks


def _is_plain(path: Path) -> bool:
    return path.suffix.lower() == ".txt"


def _lines(path: Path, data: bytes) -> list[TaskEntry]:
    if len(data) > MAX_FILE_BYTES:
        raise StepwatchError(f"{path} is over {MAX_FILE_BYTES:,} bytes", "is it the right file?")
    tasks: list[TaskEntry] = []
    for number, line in enumerate(map(str.strip, decode_text(data).split("\n")), 1):
        if line and not line.startswith("#"):
            if flaw := flaw_in(line):
                raise StepwatchError(f"{path}, line {number}: {flaw}", "give one prompt a line")
            if len(tasks) == MAX_TABLES:
                raise StepwatchError(f"{path} holds over {MAX_TABLES:,} tasks", "keep fewer")
            tasks.append(TaskEntry(_free_name(line, tasks), (line,)))
    return tasks


def _tables(path: Path, data: bytes) -> list[TaskEntry]:
    tasks: list[TaskEntry] = []
    for table in TomlFile.parse(str(path), data).top(["task"]).tables("task", KEYS):
        tasks.append(_task(table, tasks))
    return tasks


def _task(table: Table, earlier: list[TaskEntry]) -> TaskEntry:
    prompts = tuple(prompt.strip() for prompt in table.texts("prompt"))
    if flaw := next(filter(None, map(flaw_in, prompts)), "" if prompts else "a task has no prompt"):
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
    name, taken = one_line(prompt, 40), {task.name for task in earlier}
    names = (f"{name} {n}" if n > 1 else name for n in range(1, len(taken) + 2))
    return next(candidate for candidate in names if candidate not in taken)


def add_task(path: Path, task: TaskEntry) -> str:
    """At the end of the file, in the encoding and line ends that it has. Gives the task's name."""
    if _is_plain(path):
        raise StepwatchError(f"{path} can hold only prompts", "name a .toml file")
    data = read_bytes(path) or b""
    earlier = _tables(path, data)
    if same := next(
        (t for t in earlier if (t.start, t.prompts) == (task.start, task.prompts)), None
    ):
        return same.name
    name = _free_name(task.name, earlier)
    values = (name,), task.prompts, task.checks, task.done, task.protect, (task.start,)
    lines = [f"{key} = {_value(texts)}" for key, texts in zip(KEYS, values, strict=True) if texts]
    text = "\n".join([*[""] * bool(data.strip()), "[[task]]", *lines, ""])
    encoding = encoding_of(data)
    old = data.decode(encoding)
    text = "\n" * (old[-1:] not in ("", "\n", "\ufeff")) + text
    text = text.replace("\n", "\r\n") if "\r\n" in old else text
    new = data + b"".join(_encoded(char, encoding) for char in text)
    _tables(path, new)
    real = path.resolve()
    if not real.parent.is_dir():
        raise StepwatchError(f"there is no folder {path.parent}", "make it, or choose another")
    replace_file(real, new, real.stat().st_mode & 0o777 if real.exists() else 0o644)
    return name


def _value(texts: tuple[str, ...]) -> str:
    """A JSON string is a TOML string, but for DEL."""
    written = json.dumps(texts if texts[1:] else texts[0], ensure_ascii=False)
    return written.replace("\x7f", "\\u007f")


def _encoded(char: str, encoding: str) -> bytes:
    try:
        return char.encode(encoding)
    except UnicodeError:
        return f"\\U{ord(char):08x}".encode(encoding)
