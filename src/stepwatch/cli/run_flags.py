"""The flags that set up a run's contract, which several commands take."""

import argparse
from dataclasses import dataclass
from difflib import get_close_matches

from msgspec.structs import replace

from stepwatch.cli.parser import CommandParser, decimal_number, whole_number
from stepwatch.errors import StepwatchError
from stepwatch.model.contract import Overrides
from stepwatch.model.policy import PROFILES, RunLimits
from stepwatch.model.text import clip, one_line
from stepwatch.verify.contract.policy import checked_glob, parse_breakpoint


@dataclass(frozen=True)
class CheckFlags:
    check: list[str]
    done: list[str]


def add_check_flags(parser: CommandParser) -> None:
    text = "a command that replaces the detected checks; may be repeated"
    parser.add_argument("--check", action="append", default=[], metavar="CMD", help=text)
    text = "an extra check that must pass, even if it failed at the start; may be repeated"
    parser.add_argument("--done", action="append", default=[], metavar="CMD", help=text)


def add_proof_flag(parser: CommandParser) -> None:
    text = "a green needs review unless the tests run all the changed code"
    parser.add_argument("--require-proof", action="store_true", help=text)


def add_against_flag(parser: CommandParser) -> None:
    text = "the baseline, and where the contract comes from (default: the run's, else git:HEAD)"
    parser.add_argument("--against", type=clip, metavar="POINT", help=text)


def add_profile_flag(parser: CommandParser) -> None:
    text = "guarded (the default), strict, stepwise, research or observe"
    parser.add_argument("--profile", metavar="NAME", help=text)


def profile_named(word: str) -> str:
    """Gives the name of the profile that the user typed, or raises with the nearest one."""
    name = word.strip().lower()
    if name in PROFILES:
        return name
    hint = f"it takes {', '.join(PROFILES)}"
    if near := get_close_matches(name, PROFILES, 1):
        hint = f'did you mean "{near[0]}"?'
    raise StepwatchError(f'unknown profile "{one_line(word, 60)}"', hint)


@dataclass(frozen=True)
class PolicyFlags:
    """The flags that say when a run is held."""

    profile: str | None
    max_steps: int | None
    max_minutes: float | None
    max_tokens: int | None
    protect: list[str]
    breaks: list[str]


def add_policy_flags(parser: CommandParser) -> None:
    add_profile_flag(parser)
    units = {"steps": whole_number, "minutes": decimal_number, "tokens": whole_number}
    for unit, number in units.items():
        text = f"hold after this many {unit} since the last hand-back; 0 for no limit"
        parser.add_argument(f"--max-{unit}", type=number, metavar="N", help=text)
    text = "deny changes to these paths, written as in .gitignore; may be repeated"
    parser.add_argument("--protect", action="append", default=[], metavar="GLOB", help=text)
    text = "hold before step:N, path:GLOB or command:GLOB; may be repeated"
    parser.add_argument(
        "--break", action="append", default=[], metavar="AT", dest="breaks", help=text
    )


def with_policy(overrides: Overrides, flags: PolicyFlags) -> Overrides:
    """Adds the flags' profile, limits, protected paths and breakpoints. Raises for a bad one."""
    return replace(
        overrides,
        profile="" if flags.profile is None else profile_named(flags.profile),
        protect=tuple(checked_glob(clip(glob)) for glob in flags.protect),
        limits=RunLimits(None, flags.max_steps, flags.max_minutes, flags.max_tokens),
        breakpoints=tuple(parse_breakpoint(clip(text)) for text in flags.breaks),
    )


@dataclass(frozen=True)
class RunFlags(CheckFlags, PolicyFlags):
    """The flags of a command that starts an agent."""

    retries: int
    require_proof: bool
    label: str
    agent_words: list[str]

    @property
    def agent_argv(self) -> list[str]:
        """The agent's command line, without the `--` before it."""
        if self.agent_words[:1] == ["--"]:
            return self.agent_words[1:]
        return self.agent_words


def add_run_flags(parser: CommandParser) -> None:
    add_check_flags(parser)
    text = "send a failing turn back with the evidence, up to N times (default: 0)"
    parser.add_argument("--retries", type=whole_number, default=0, metavar="N", help=text)
    add_proof_flag(parser)
    add_policy_flags(parser)
    parser.add_argument("--label", default="", metavar="TEXT", help="a name for the run")
    parser.add_argument(
        "agent_words", nargs=argparse.REMAINDER, metavar="-- AGENT", help="its command line"
    )
