"""`stepwatch stop`"""

from argparse import Namespace

from stepwatch.cli.run_requests import command_agent
from stepwatch.runs.requests import Stop


def main(args: Namespace) -> int:
    return command_agent(Stop(), as_json=args.json)
