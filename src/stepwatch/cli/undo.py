"""`stepwatch undo`"""

from argparse import Namespace

from stepwatch.cli.here import this_project
from stepwatch.cli.rollback import go_back, report
from stepwatch.runs.requests import RollBack


def main(args: Namespace) -> int:
    project = this_project()
    return report(project, go_back(project, RollBack(None), args), args)
