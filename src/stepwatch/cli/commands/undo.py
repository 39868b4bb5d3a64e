"""`stepwatch undo` reverses the last rollback."""

from stepwatch.cli.current_project import this_project
from stepwatch.cli.parser import CommandParser
from stepwatch.cli.previewed_rollback import (
    RollbackFlags,
    add_rollback_flags,
    report_rollback,
    roll_back,
)
from stepwatch.runs.requests import RollBack


def add_arguments(parser: CommandParser) -> None:
    parser.add_json_flag()
    add_rollback_flags(parser)
    parser.set_body(run, RollbackFlags)


def run(args: RollbackFlags) -> int:
    project = this_project()
    done = roll_back(project, RollBack(None), args)
    return report_rollback(project, done, args, is_undo=True)
