"""The command line's grammar."""

import argparse

from stepwatch import __version__
from stepwatch.cli.arguments import LaterParser, Parser
from stepwatch.errors import StepwatchError

_POINTS = (
    "A POINT is a step number (0 is the start), a checkpoint's name, verified, now or git:REV."
)
_DETACHED = "A bundle, or the id of a trial's attempt, may stand before the points."
_SOURCE = "a run's id, a bundle or a session file (default: the latest run)"


def _count(text: str) -> int:
    if not (text.isascii() and text.isdigit() and len(text) < 13):
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from 0")
    return int(text)


def _amount(text: str) -> float:
    if not (text.isascii() and text.replace(".", "", 1).isdigit() and len(text) < 13):
        raise argparse.ArgumentTypeError(f"{text!r} is not a number from 0")
    return float(text)


def _share(text: str) -> float:
    share = _amount(text.removesuffix("%").strip().replace(",", "."))
    share = share / 100 if share > 1 or text.endswith("%") else share
    if not 0 < share < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a share between 0 and 1, such as 0.95")
    return share


def build(of_commands: type[Parser] = Parser) -> argparse.ArgumentParser:
    parser = Parser(
        prog="stepwatch",
        description="Supervise a coding agent. With no command, attach to this project's run.",
        epilog=_POINTS,
    )
    parser.add_argument("--version", action="version", version=f"stepwatch {__version__}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", parser_class=of_commands)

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

    def account_option(sub: argparse.ArgumentParser) -> None:
        text = "also tell the agent what went wrong in the steps that were rolled back"
        sub.add_argument("--account", action="store_true", help=text)

    def profile_option(sub: argparse.ArgumentParser) -> None:
        text = "guarded (the default), strict, stepwise, research or observe"
        sub.add_argument("--profile", metavar="NAME", help=text)

    def policy_options(sub: argparse.ArgumentParser) -> None:
        profile_option(sub)
        for unit, kind in ("steps", _count), ("minutes", _amount), ("tokens", _count):
            text = f"hold after this many {unit} since the last hand-back; 0 for no limit"
            sub.add_argument(f"--max-{unit}", type=kind, metavar="N", help=text)
        text = "deny changes to these paths, written as in .gitignore; may be repeated"
        sub.add_argument("--protect", action="append", default=[], metavar="GLOB", help=text)
        text = "hold before step:N, path:GLOB or command:GLOB; may be repeated"
        sub.add_argument(
            "--break", action="append", default=[], metavar="AT", dest="breaks", help=text
        )

    def run_options(sub: argparse.ArgumentParser) -> None:
        check_option(sub)
        text = "send a failing turn back with the evidence, up to N times (default: 0)"
        sub.add_argument("--retries", type=_count, default=0, metavar="N", help=text)
        policy_options(sub)
        sub.add_argument("--label", default="", metavar="TEXT", help="a name for the run")
        sub.add_argument(
            "agent", nargs=argparse.REMAINDER, metavar="-- AGENT", help="its command line"
        )

    demo = command("demo", "watch a scripted agent break a scratch project and claim success")
    demo.add_argument("--headless", action="store_true", help="no UI; ends at the false claim")

    run = command("run", "start an agent under supervision", "Example: stepwatch run -- claude")
    run.add_argument("--headless", action="store_true", help="no UI; exits with the verdict")
    run_options(run)

    watch = command("watch", "follow an agent that was started elsewhere")
    policy_options(watch)
    watch.add_argument("session", nargs="?", metavar="SESSION", help="default: this project's")

    for name, summary in ("replay", "play a recording"), ("log", "list a run's steps"):
        command(name, summary).add_argument("source", nargs="?", metavar="SOURCE", help=_SOURCE)

    command("status", "say what the agent is doing")
    diff = command("diff", "show what changed", f"{_POINTS} {_DETACHED}")
    text = "a step alone: what it changed; else from the first point (0) to the second (now)"
    diff.add_argument("points", nargs="*", metavar="POINT", help=text)

    command("pause", "hold the agent at the next step boundary")
    command("step", "let exactly one call through")
    resume = command("resume", "hand control back to the agent")
    resume.add_argument("-m", "--message", default="", metavar="NOTE", help="a note for the agent")
    account_option(resume)
    resume.add_argument(
        "--mute", action="store_true", help="mute the rule that holds it, for this run"
    )
    deny = command("deny", "refuse the pending call")
    deny.add_argument("-m", "--message", default="", metavar="REASON", help="the agent reads this")
    command("stop", "end the run")

    tag = command("tag", "mark a step with a failure class, or with your own words")
    tag.add_argument("step", type=_count, metavar="STEP")
    tag.add_argument("tag", nargs="?", default="", metavar="TAG", help="default: take its tag off")

    checkpoint = command("checkpoint", "save the files as they are, under a name")
    checkpoint.add_argument("name", nargs="?", metavar="NAME", help="default: checkpoint-N")

    text = "take the files and the agent's conversation back to a point"
    rollback = command("rollback", text, _POINTS)
    rollback.add_argument("point", metavar="POINT")
    text = "restore only this file or folder; may be repeated"
    rollback.add_argument("--path", action="append", default=[], metavar="P", help=text)
    text = "then hand back with this note; a run that has ended is taken up again from there"
    rollback.add_argument("-m", "--message", metavar="NOTE", help=text)
    account_option(rollback)
    text = "revert that one step, and keep the later ones"
    rollback.add_argument("--only", action="store_true", help=text)
    for sub in (rollback, command("undo", "reverse the last rollback")):
        sub.add_argument("--files-only", action="store_true", help="keep the conversation")
        sub.add_argument("--dry-run", action="store_true", help="show the preview, change nothing")
        sub.add_argument("-y", "--yes", action="store_true", help="do not ask")
        text = "also across a change of branch, or in the middle of a rebase"
        sub.add_argument("--force", action="store_true", help=text)

    verify = command("verify", "run the project's checks on a clean copy", f"{_POINTS} {_DETACHED}")
    verify.add_argument("points", nargs="*", metavar="POINT", help="default: now")
    verify.add_argument("-y", "--yes", action="store_true", help="run a bundle's commands unasked")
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
    init = command(
        "init", "choose a profile, and write it to stepwatch.toml with the detected checks"
    )
    check_option(init)
    profile_option(init)
    init.add_argument("--force", action="store_true", help="replace the file; the old one is saved")

    export = command("export", "write a run as one bundle, or as ATIF")
    text = "default: atif if FILE ends in .json, else bundle"
    export.add_argument("--format", choices=("bundle", "atif"), help=text)
    report = command("report", "write up a run, as Markdown or as one HTML page")
    text = "default: html if FILE ends in .html or .htm, else markdown"
    report.add_argument("--format", choices=("markdown", "html"), help=text)
    for sub, text in (export, "where to write it"), (report, "default: standard output"):
        sub.add_argument("source", nargs="?", metavar="SOURCE", help=_SOURCE)
        sub.add_argument("-o", "--output", required=sub is export, metavar="FILE", help=text)
        sub.add_argument("--no-redact", action="store_true", help="leave secrets in")
        text = "replace FILE even if stepwatch did not write it"
        sub.add_argument("--force", action="store_true", help=text)

    def outcomes_option(sub: argparse.ArgumentParser) -> None:
        text = "known results for outside sessions, as JSON or CSV"
        sub.add_argument("--outcomes", metavar="FILE", help=text)

    stats = command("stats", "true success rates, where runs break, and a budget from history")
    text = "runs, bundles, sessions, folders, trials or labels (default: this project's runs)"
    stats.add_argument("sources", nargs="*", metavar="SOURCE", help=text)
    outcomes_option(stats)
    text = "the share of successful runs that the budget must spare (default: 0.9)"
    stats.add_argument("--spare", type=_share, metavar="SHARE", help=text)
    stats.add_argument("--all", action="store_true", help="the recorded runs of every project")

    compare = command("compare", "say what changed between two runs, or two labels")
    for name in "ab":
        text = "a run, a label, a trial, a bundle, a session or a folder"
        compare.add_argument(name, metavar=name.upper(), help=text)
    outcomes_option(compare)

    example = 'Example: stepwatch trial -n 5 --done "make e2e" -- claude -p "Fix the login"'
    trial = command("trial", "run one task several times, each in a copy of its own", example)
    trial.add_argument("-n", type=_count, metavar="N", help="attempts for each task and wording")
    text = "attempts at a time (default: one for each core, up to 4)"
    trial.add_argument("-j", "--jobs", type=_count, metavar="N", help=text)
    text = "replaces the agent's argument {prompt}, or is added last; repeat it for other wordings"
    trial.add_argument("--prompt", action="append", default=[], metavar="TEXT", help=text)
    trial.add_argument("--tasks", metavar="FILE", help="a file of tasks, in place of --prompt")
    text = "the files that every attempt starts from (default: now)"
    trial.add_argument("--from", default="now", dest="start", metavar="POINT", help=text)
    run_options(trial)
    other = trial.add_mutually_exclusive_group()
    for flag, metavar, text in (
        ("--resume", "TRIAL", "finish a trial, or show its results again (default: the latest)"),
        ("--adopt", "ID", "bring an attempt, or a trial's best, into the work tree"),
        ("--save", "RUN", "add a run to the file of --tasks (default: the latest)"),
    ):
        other.add_argument(flag, nargs="?", const="", metavar=metavar, help=text)
    trial.add_argument("--dry-run", action="store_true", help="with --adopt: only the preview")
    trial.add_argument("-y", "--yes", action="store_true", help="with --adopt: do not ask")

    command("doctor", "report which agents are installed, and what works on this machine")
    gc = command("gc", "remove old runs, to keep the store within its size and age limits")
    gc.add_argument("--all", action="store_true", help="for every project, not only this one")

    hooks = command("hooks", "let `watch` control an agent, or undo that")
    hooks.add_argument("action", choices=("install", "remove"))
    hooks.add_argument("agent", metavar="AGENT", help="claude, codex, gemini, opencode or mini")
    completions = command("completions", "print a completion script for your shell")
    completions.add_argument("shell", choices=("bash", "zsh", "fish"))
    return parser


def parse(words: list[str]) -> argparse.Namespace:
    args, rest = build(LaterParser).parse_known_args(words)  # type: ignore[arg-type]
    many = getattr(args, "points", getattr(args, "sources", None))
    if many is not None and not any(word.startswith("-") for word in rest):
        many += rest  # argparse takes them only up to the first flag.
    elif rest:
        raise StepwatchError(f"unrecognized arguments: {' '.join(rest)}", "see `stepwatch --help`")
    if getattr(args, "agent", None) and args.agent[:1] == ["--"]:
        del args.agent[0]
    args.command = args.command or "attach"
    return args
