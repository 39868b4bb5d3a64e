"""`stepwatch resume`"""

from argparse import Namespace

from stepwatch.cli.run_requests import command_agent
from stepwatch.model.text import valid_unicode
from stepwatch.runs.requests import Resume


def main(args: Namespace) -> int:
    return command_agent(
        Resume(valid_unicode(args.message), args.account, args.mute), as_json=args.json
    )
