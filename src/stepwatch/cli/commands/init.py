"""`stepwatch init`"""

import os
from argparse import Namespace

from stepwatch.agents.hook_command import RUN_VARIABLE
from stepwatch.cli.current_project import this_project
from stepwatch.cli.interview import interview
from stepwatch.cli.output import has_terminal, print_json, say
from stepwatch.cli.run_flags import profile_named
from stepwatch.cli.run_requests import ask
from stepwatch.ecosystems.detect import detect_checks
from stepwatch.errors import StepwatchError
from stepwatch.files import replace_file
from stepwatch.model.contract import FILE
from stepwatch.model.policy import DEFAULT_PROFILE, PROFILES
from stepwatch.runs.requests import NameCheckpoint, Saved
from stepwatch.verify import choices
from stepwatch.verify.contract_file import first_text


def main(args: Namespace) -> int:
    project, wishes = this_project(), choices.wishes_of(args.check, args.done)
    profile = None if args.profile is None else profile_named(args.profile)
    file, saved = project.root / FILE, None
    if os.path.lexists(file):
        if not args.force:
            raise StepwatchError(f"{file} exists already", "edit it, or replace it with --force")
        saved = ask(project, NameCheckpoint(), Saved).name
    found = choices.assemble(project, (None, ""), wishes, lambda: detect_checks(project.root))
    if not profile and has_terminal() and not args.json:
        profile = interview(has_checks=bool(found.checks))
    profile = profile or DEFAULT_PROFILE
    replace_file(file, first_text(found.checks, profile).encode(), 0o644)
    if not os.environ.get(RUN_VARIABLE):  # What a supervised agent writes is not the user's word.
        choices.note_shown(project, choices.starting_contract(project))
    if args.json:
        checks = [{"name": check.name, "run": check.run} for check in found.checks]
        print_json({"file": str(file), "profile": profile, "checks": checks, "saved_as": saved})
        return 0
    say(f"wrote {file}", "bold")
    say(f"  profile: {profile}, which {PROFILES[profile].summary}")
    for check in found.checks:
        say(f"  {check.name}: {check.run}")
    if not found.checks:
        say("No build or tests were found. The file has an example to fill in.", "yellow")
    if saved:
        say(f'The old file is in the checkpoint "{saved}".')
    return 0
