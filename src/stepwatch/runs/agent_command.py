"""How a run's agent was started. It stays out of the journal, since it may hold secrets."""

from pathlib import Path

import msgspec

from stepwatch.files import replace_file


class AgentCommand(msgspec.Struct, frozen=True):
    """The command that started the agent. It is in bytes, which need not be Unicode."""

    argv: tuple[bytes, ...]
    cwd: bytes
    headless: bool = False


def run_folder(journal: Path) -> Path:
    """Gives the folder for all that a run's agent needs besides the journal."""
    return journal.with_suffix(".agent")


def save_command(journal: Path, command: AgentCommand) -> None:
    run_folder(journal).mkdir(mode=0o700, exist_ok=True)
    replace_file(run_folder(journal) / "command.json", msgspec.json.encode(command))


def saved_command(journal: Path) -> AgentCommand | None:
    try:
        data = (run_folder(journal) / "command.json").read_bytes()
        return msgspec.json.decode(data, type=AgentCommand)
    except (OSError, msgspec.MsgspecError):
        return None
