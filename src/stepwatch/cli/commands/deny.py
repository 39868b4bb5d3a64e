"""`stepwatch deny`"""

from argparse import Namespace

from stepwatch.cli.run_requests import command_agent
from stepwatch.model.text import valid_unicode
from stepwatch.runs.requests import Deny


def main(args: Namespace) -> int:
    return command_agent(Deny(None, valid_unicode(args.message)), as_json=args.json)
