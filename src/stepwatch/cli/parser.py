"""The command line's grammar."""

import argparse
from typing import NoReturn

from stepwatch import __version__
from stepwatch.errors import StepwatchError

_POINTS = (
    "A POINT is a step number (0 is the start), a checkpoint's name, verified, now or git:REV."
)
_SOURCE = "a run's id or a session file (default: the latest run)"


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise StepwatchError(message, f"see `{self.prog} --help`")


def _count(text: str) -> int:
    if not (text.isascii() and text.isdigit() and len(text) < 7):
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from 0")
    return int(text)


def build() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="stepwatch",
        description="Supervise a coding agent. With no command, attach to this project's run.",
        epilog=_POINTS,
    )
    parser.add_argument("--version", action="version", version=f"stepwatch {__version__}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND")

    def command(name: str, summary: str, epilog: str | None = None) -> argparse.ArgumentParser:
        sub = commands.add_parser(name, help=summary, description=summary, epilog=epilog)
        if name != "watch":
            sub.add_argument("--json", action="store_true", help="print one JSON document")
        return sub

    def check_option(sub: argparse.ArgumentParser) -> None:
        text = "a command that replaces the detected checks; may be repeated"
        sub.add_argument("--check", action="append", default=[], metavar="CMD", help=text)
        text = "an extra check that must pass, even if it failed at the start; may be repeated"
        sub.add_argument("--done", action="append", default=[], metavar="CMD", help=text)

    def against_option(sub: argparse.ArgumentParser) -> None:
        text = "the baseline, and where the contract comes from (default: the run's, else git:HEAD)"
        sub.add_argument("--against", metavar="POINT", help=text)

    demo = command("demo", "watch a scripted agent break a scratch project and claim success")
    demo.add_argument("--headless", action="store_true", help="no UI; ends at the false claim")

    run = command("run", "start an agent under supervision", "Example: stepwatch run -- claude")
    run.add_argument("--headless", action="store_true", help="no UI; exits with the verdict")
    check_option(run)
    text = "send a failing turn back with the evidence, up to N times (default: 0)"
    run.add_argument("--retries", type=_count, default=0, metavar="N", help=text)
    run.add_argument("--label", default="", metavar="TEXT", help="a name for the run")
    run.add_argument("agent", nargs=argparse.REMAINDER, metavar="-- AGENT", help="its command line")

    watch = command("watch", "follow an agent that was started elsewhere")
    watch.add_argument("session", nargs="?", metavar="SESSION", help="default: this project's")

    for name, summary in ("replay", "play a recording"), ("log", "list a run's steps"):
        command(name, summary).add_argument("source", nargs="?", metavar="SOURCE", help=_SOURCE)

    command("status", "say what the agent is doing")
    diff = command("diff", "show what changed", _POINTS)
    text = "alone: what that step changed, or all since any other point (default: 0)"
    diff.add_argument("old", nargs="?", metavar="POINT", help=text)
    diff.add_argument("new", nargs="?", metavar="POINT", help="compare the first point with this")

    command("pause", "hold the agent at the next step boundary")
    command("step", "let exactly one call through")
    resume = command("resume", "hand control back to the agent")
    resume.add_argument("-m", "--message", default="", metavar="NOTE", help="a note for the agent")
    command("stop", "end the run")

    checkpoint = command("checkpoint", "save the files as they are, under a name")
    checkpoint.add_argument("name", nargs="?", metavar="NAME", help="default: checkpoint-N")

    rollback = command("rollback", "put the files back as they were at a point", _POINTS)
    rollback.add_argument("point", metavar="POINT")
    rollback.add_argument("--files-only", action="store_true", help="keep the conversation")
    text = "restore only this file or folder; may be repeated"
    rollback.add_argument("--path", action="append", default=[], metavar="P", help=text)
    text = "then hand back to the live agent, with this note"
    rollback.add_argument("-m", "--message", metavar="NOTE", help=text)
    text = "revert that one step, and keep the later ones"
    rollback.add_argument("--only", action="store_true", help=text)
    for sub in (rollback, command("undo", "reverse the last rollback")):
        sub.add_argument("--dry-run", action="store_true", help="show the preview, change nothing")
        sub.add_argument("-y", "--yes", action="store_true", help="do not ask")
        text = "also across a change of branch, or in the middle of a rebase"
        sub.add_argument("--force", action="store_true", help=text)

    verify = command("verify", "run the project's checks on a clean copy", _POINTS)
    verify.add_argument("point", nargs="?", default="now", metavar="POINT", help="default: now")
    against_option(verify)
    check_option(verify)
    text = "build from nothing with the set-up commands, with no installed dependencies"
    verify.add_argument("--fresh", action="store_true", help=text)
    command("bisect", "find the step that broke the checks")
    audit = command("audit", "plant defects in the changed files, and see if the checks notice")
    against_option(audit)
    check_option(audit)
    text = "plant at most this many (default: 20)"
    audit.add_argument("--defects", type=_count, default=20, metavar="N", help=text)
    command("accept", "take the changed tests, their set-up and stepwatch.toml into the contract")
    init = command("init", "write the detected checks to stepwatch.toml")
    check_option(init)
    init.add_argument("--force", action="store_true", help="replace the file; the old one is saved")

    gc = command("gc", "remove old runs, to keep the store within its size and age limits")
    gc.add_argument("--all", action="store_true", help="for every project, not only this one")

    hooks = command("hooks", "let `watch` control an agent, or undo that")
    hooks.add_argument("action", choices=("install", "remove"))
    hooks.add_argument("agent", metavar="AGENT", help="claude")
    return parser


def parse(words: list[str]) -> argparse.Namespace:
    args = build().parse_args(words)
    args.command = args.command or "attach"
    return args
