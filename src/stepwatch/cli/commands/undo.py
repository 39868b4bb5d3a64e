"""`stepwatch undo`"""

from argparse import Namespace

from stepwatch.cli.commands.rollback import go_back, report
from stepwatch.cli.current_project import this_project
from stepwatch.runs.requests import RollBack


def main(args: Namespace) -> int:
    project = this_project()
    return report(project, go_back(project, RollBack(None), args), args)
