"""Whether Gemini CLI is going to ask about a call, or refuse it, by itself."""

import os
import re
import tomllib
from collections.abc import Iterator, Sequence
from pathlib import Path

from stepwatch.agents.gemini import flags
from stepwatch.agents.gemini.sessions import home
from stepwatch.agents.gemini.settings import SYSTEM, layers
from stepwatch.agents.hooks import Hook
from stepwatch.agents.permissions import documents, parts_of, places_for
from stepwatch.formats.gemini.tools import SHELL
from stepwatch.formats.untyped import Fields, fields, items, objects, string
from stepwatch.model.calls import Call
from stepwatch.rules.gates.places import Places, absolute, within
from stepwatch.rules.gates.writes import written

_LISTED = re.compile(rf"(?:{SHELL}|ShellTool|\*)(?:\((.*)\))?")


def will_ask(hook: Hook, words: Sequence[str] | None, root: Path, unasked: Sequence[Call]) -> bool:
    """`words` are its flags, if they are known. `unasked` are commands that it ran unasked."""
    if not hook.call or words is None:
        return False
    places, given = places_for(hook, root), flags.arguments(words)
    settings = [layer for _, layer in layers(Path(hook.cwd or root))]

    def listed(flag: str, group: str, key: str) -> list[str]:
        typed = [x.strip() for one in given if one.flag == flag for x in one.value.split(",")]
        groups = (fields(layer, group) if group else layer for layer in settings)
        return typed + [str(x) for each in groups for x in items(each.get(key))]

    if not hook.call.command:  # In any mode, its file tools stay in its workspace.
        added = listed("--include-directories", "context", "includeDirectories")
        tops = [places.resolve(absolute(places.root, os.path.expanduser(f))) for f in added]
        paths = [absolute(places.root, path) for path in written(hook.call, places)]
        return any(places.is_outside(p) and not any(within(p, t) for t in tops) for p in paths)
    modes = {one.value for one in given if one.flag == "--approval-mode"}
    if "yolo" in modes or any(one.flag in ("-y", "--yolo") for one in given):
        return False
    tools = listed("--allowed-tools", "tools", "allowed") + listed("", "tools", "core")
    starts = [found[1] or "" for found in map(_LISTED.fullmatch, tools) if found]
    try:
        starts += _by_policies(listed("--policy", "", "policyPaths"), root)
    except (OSError, ValueError, RecursionError):
        return False
    edits = "auto_edit" in modes or "auto_edit" in (
        fields(layer, "general").get("defaultApprovalMode") for layer in settings
    )
    asks = [_asks(call, starts, edits, places) for call in (hook.call, *unasked)]
    return asks[0] and not any(asks[1:])


def _asks(call: Call, starts: list[str], edits: bool, places: Places) -> bool:
    parts = parts_of(call, places)
    unlisted = [
        part
        for part in parts
        if not any(line.startswith(start) for line in part.spellings for start in starts)
    ]
    if any(part.reaches_further or part.writes for part in unlisted):
        return True
    return not (starts or edits) and bool(written(call, places))


def _by_policies(named: list[str], root: Path) -> Iterator[str]:
    """The starts of the commands that a policy allows. A pattern may allow any."""
    usual = [SYSTEM / "policies", home() / ".gemini/policies", root / ".gemini/policies"]
    tops = [*usual, *(Path(os.path.expanduser(path)) for path in named)]
    files = [file for top in tops for file in (top, *top.glob("*.toml"))]
    for policy in documents(files, tomllib.loads):
        for rule in objects(fields(policy).get("rule")):
            if rule.get("decision") == "allow" and {SHELL, "*"} & {*_each(rule, "toolName", "*")}:
                yield from _each(rule, "commandPrefix", "")


def _each(rule: Fields, key: str, default: str) -> list[str]:
    return [*map(str, items(rule.get(key)))] or [string(rule.get(key)) or default]
