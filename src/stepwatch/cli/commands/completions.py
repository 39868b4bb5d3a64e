"""`stepwatch completions`

Each shell has a script in `shells/` that finds the place of the word being typed: after a flag, at
a position, or among the flags. What may stand at each place is filled in here, from the grammar.
"""

import argparse
import shlex
import sys
from collections.abc import Iterator
from pathlib import Path

from stepwatch.agents.agent import HookedAgent
from stepwatch.agents.registry import agents
from stepwatch.cli.output import print_json
from stepwatch.cli.parser import build
from stepwatch.model.policy import PROFILES

Offers = dict[str, str]
"""Words, each with its help."""
_FILES = {":files": ""}
_FILE_METAVARS = "FILE", "SOURCE", "SESSION", "P", "GLOB", "A", "B"
_ANY_FLAG, _AGENT_FOLLOWS, _ANY_POSITION = "-", "--", "*"


def main(args: argparse.Namespace) -> int:
    text = script(args.shell)
    if args.json:
        print_json({"shell": args.shell, "script": text})
    else:
        sys.stdout.write(text)
    return 0


def script(shell: str) -> str:
    case = _fish_case if shell == "fish" else _case
    cases = (case(*place) for place in _places("", build()))
    template = (Path(__file__).with_name("shells") / shell).read_text()
    return template.replace("@CASES@", "\n".join(cases))


def _places(command: str, parser: argparse.ArgumentParser) -> Iterator[tuple[str, str, Offers]]:
    actions = [action for action in parser._actions if action.help != argparse.SUPPRESS]
    flags = {flag: action for action in actions for flag in action.option_strings}
    yield command, _ANY_FLAG, {flag: action.help or "" for flag, action in flags.items()}
    for flag, action in flags.items():
        if action.nargs != 0:
            yield command, flag, _values(action)
    for position, action in enumerate(one for one in actions if not one.option_strings):
        if isinstance(action, argparse._SubParsersAction):
            subs = action.choices
            yield command, str(position), {name: subs[name].description or "" for name in subs}
            for name, sub in subs.items():
                yield from _places(name, sub)
        elif action.nargs == argparse.REMAINDER:
            yield command, _AGENT_FOLLOWS, {}
            yield command, str(position), {agent.name: agent.title for agent in agents()}
            yield command, _ANY_POSITION, _FILES
        else:
            place = _ANY_POSITION if action.nargs in ("*", "+") else str(position)
            yield command, place, _values(action)


def _values(action: argparse.Action) -> Offers:
    if action.choices:
        return dict.fromkeys(map(str, action.choices), "")
    if action.dest == "profile":
        return dict.fromkeys(PROFILES, "")
    if action.metavar == "AGENT":
        return {agent.name: agent.title for agent in agents() if isinstance(agent, HookedAgent)}
    if action.metavar == "POINT":
        points = {"now": "the files as they are", "verified": "the last good verdict"}
        return points | _FILES if action.dest == "points" else points  # A bundle may come first.
    return _FILES if action.metavar in _FILE_METAVARS else {}


def _lines(offers: Offers) -> list[str]:
    return [f"{word}\t{help}".strip().replace("%%", "%") for word, help in offers.items()]


def _case(command: str, place: str, offers: Offers) -> str:
    pattern = f"'{command} '[0-9]*" if place == _ANY_POSITION else f"'{command} {place}'"
    prints = f"printf '%s\\n' {shlex.join(_lines(offers))} " if offers else ""
    return f"        {pattern}) {prints};;"


def _fish_case(command: str, place: str, offers: Offers) -> str:
    places = [f"{digit}*" for digit in range(10)] if place == _ANY_POSITION else [place]
    patterns = " ".join(f"'{command} {one}'" for one in places)
    quoted = (line.replace("\\", "\\\\").replace("'", "\\'") for line in _lines(offers))
    prints = "; printf '%s\\n' " + " ".join(f"'{line}'" for line in quoted) if offers else ""
    return f"        case {patterns}{prints}"
