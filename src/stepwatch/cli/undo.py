"""`stepwatch undo`"""

from argparse import Namespace

from stepwatch.cli.here import this_project
from stepwatch.cli.rollback import go_back
from stepwatch.supervisor.requests import RollBack


def main(args: Namespace) -> int:
    return go_back(this_project(), RollBack(None), args)
