"""`stepwatch doctor`"""

import shutil
from argparse import Namespace
from concurrent.futures import ThreadPoolExecutor
from textwrap import fill

from msgspec.structs import asdict

from stepwatch import __version__
from stepwatch.agents.agent import HookedAgent
from stepwatch.agents.checkup import Checkup, abilities, check_up
from stepwatch.agents.plain import PlainCommand
from stepwatch.agents.registry import agents
from stepwatch.cleanroom import machine
from stepwatch.cli.current_project import project_if_any
from stepwatch.cli.output import print_json, say, width
from stepwatch.runs.documents import Document
from stepwatch.store.project import Project, state_home


def main(args: Namespace) -> int:
    project = project_if_any()
    isolation = machine.isolation()  # It forks, so it comes before any thread.
    with ThreadPoolExecutor() as pool:
        checkups = list(pool.map(check_up, agents()))
    document = {
        "version": __version__,
        "agents": [_agent(checkup, project) for checkup in checkups],
        "isolation": isolation,
        "guard": machine.write_guard(),
        "watcher": asdict(machine.watcher()),
        "git": shutil.which("git"),
        "state": str(state_home()),
    }
    if args.json:
        print_json(document)
    else:
        _show(document)
    return 0


def _agent(checkup: Checkup, project: Project | None) -> Document:
    agent = checkup.agent
    hooks = agent.hooks_file(project) if project and isinstance(agent, HookedAgent) else None
    return {
        "name": agent.name,
        "path": checkup.path,
        "version": checkup.version,
        "tested": agent.tested,
        "works": abilities(agent) if checkup.path else (),
        "problem": checkup.problem or None,
        "hooks": hooks and str(hooks),
    }


def _show(document: Document) -> None:
    say("Agents", "bold")
    for agent in document["agents"]:
        if not agent["path"]:
            say(f"  · {agent['name']:9} not found on PATH", "dim")
            continue
        sign, colour = ("!", "yellow") if agent["problem"] else ("✓", "green")
        version = agent["version"] or "version unknown"
        say(f"  {sign} {agent['name']:9} {version}  {agent['problem'] or ''}".rstrip(), colour)
        indent = " " * 14
        say(
            fill(
                ", ".join(agent["works"]), width(), initial_indent=indent, subsequent_indent=indent
            )
        )
        if agent["hooks"]:
            say(f"{'':14}hooks for `watch` are in {agent['hooks']}")
    say(f"    any other {', '.join(abilities(PlainCommand()))}")
    say("Clean room", "bold")
    if document["isolation"] == "namespace":
        say("  ✓ namespace: checks see the copy at the project's own path", "green")
    elif guard := document["guard"]:
        say(f"  ✓ copy, as {machine.why_a_copy()}; {guard} guards your files", "green")
    else:
        say(
            f"  ! copy, as {machine.why_a_copy()}: an absolute path leads to the work tree",
            "yellow",
        )
    say("Watcher", "bold")
    watcher = document["watcher"]
    if watcher["kind"] != "scan":
        say(f"  ✓ {watcher['kind']}: a checkpoint costs only what changed", "green")
    else:
        say("  ! no file events: every checkpoint looks at every file", "yellow")
    for key, words in (
        ("max_watches", "folders can be watched; past that, every file is looked at"),
        ("max_instances", "watchers for all your programs; a run takes up to 5"),
        ("max_queued_events", "events between two checkpoints; past that, one whole scan"),
    ):
        if watcher[key] is not None:
            say(f"    {watcher[key]:,} {words}")
    say("Store", "bold")
    if not document["git"]:
        say("  ✗ git is not on PATH, and checkpoints need it", "red")
    say(f"    {document['state']}")
