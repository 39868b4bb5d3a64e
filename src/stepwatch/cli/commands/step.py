"""`stepwatch step`"""

from argparse import Namespace

from stepwatch.cli.run_requests import command_agent
from stepwatch.runs.requests import StepOnce


def main(args: Namespace) -> int:
    return command_agent(StepOnce(), as_json=args.json)
