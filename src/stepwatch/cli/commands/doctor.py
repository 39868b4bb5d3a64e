"""`stepwatch doctor` reports which agents are installed, and what works on this machine."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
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
from stepwatch.cli.parser import CommandParser
from stepwatch.runs.documents import Document
from stepwatch.store.project import Project, state_home


@dataclass(frozen=True)
class DoctorArguments:
    json: bool


def add_arguments(parser: CommandParser) -> None:
    parser.add_json_flag()
    parser.set_body(run, DoctorArguments)


def run(args: DoctorArguments) -> int:
    project = project_if_any()
    isolation = machine.isolation()  # It forks, so it comes before any thread.
    with ThreadPoolExecutor() as pool:
        checkups = list(pool.map(check_up, agents()))
    document = {
        "version": __version__,
        "agents": [_agent_document(checkup, project) for checkup in checkups],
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


def _agent_document(checkup: Checkup, project: Project | None) -> Document:
    agent = checkup.agent
    hooks_file = None
    if project and isinstance(agent, HookedAgent):
        hooks_file = agent.hooks_file(project)
    return {
        "name": agent.name,
        "path": checkup.path,
        "version": checkup.version,
        "tested": agent.tested_version,
        "works": abilities(agent) if checkup.path else (),
        "problem": checkup.problem or None,
        "hooks": str(hooks_file) if hooks_file else None,
    }


def _show(document: Document) -> None:
    say("Agents", "bold")
    for agent in document["agents"]:
        _show_agent(agent)
    say(f"    any other {', '.join(abilities(PlainCommand()))}")
    say("Clean room", "bold")
    _show_clean_room(document["isolation"], document["guard"])
    say("Watcher", "bold")
    _show_watcher(document["watcher"])
    say("Store", "bold")
    if not document["git"]:
        say("  ✗ git is not on PATH, and checkpoints need it", "red")
    say(f"    {document['state']}")


def _show_agent(agent: Document) -> None:
    name = f"{agent['name']:9}"
    if not agent["path"]:
        say(f"  · {name} not found on PATH", "dim")
        return
    version = agent["version"] or "version unknown"
    if agent["problem"]:
        say(f"  ! {name} {version}  {agent['problem']}", "yellow")
    else:
        say(f"  ✓ {name} {version}", "green")
    indent = " " * 14
    say(fill(", ".join(agent["works"]), width(), initial_indent=indent, subsequent_indent=indent))
    if agent["hooks"]:
        say(f"{indent}hooks for `watch` are in {agent['hooks']}")


def _show_clean_room(isolation: str, guard: str | None) -> None:
    if isolation == "namespace":
        say("  ✓ namespace: checks see the copy at the project's own path", "green")
        return
    reason = machine.why_a_copy()
    if guard:
        say(f"  ✓ copy, as {reason}; {guard} guards your files", "green")
    else:
        say(f"  ! copy, as {reason}: an absolute path leads to the work tree", "yellow")


def _show_watcher(watcher: Document) -> None:
    if watcher["kind"] == "scan":
        say("  ! no file events: every checkpoint looks at every file", "yellow")
    else:
        say(f"  ✓ {watcher['kind']}: a checkpoint costs only what changed", "green")
    for key, meaning in (
        ("max_watches", "folders can be watched; past that, every file is looked at"),
        ("max_instances", "watchers for all your programs; a run takes up to 5"),
        ("max_queued_events", "events between two checkpoints; past that, one whole scan"),
    ):
        if watcher[key] is not None:
            say(f"    {watcher[key]:,} {meaning}")
