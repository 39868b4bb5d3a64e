"""`stepwatch pause`"""

from argparse import Namespace

from stepwatch.cli.run_requests import command_agent
from stepwatch.runs.requests import Pause


def main(args: Namespace) -> int:
    return command_agent(Pause(), as_json=args.json)
