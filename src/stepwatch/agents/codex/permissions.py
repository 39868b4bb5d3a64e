"""Whether Codex is going to ask about a call, or its sandbox is going to stop it."""

import ast
import mmap
import os
from collections.abc import Iterator
from pathlib import Path

from stepwatch.agents.codex.sessions import home
from stepwatch.agents.hooks import Hook
from stepwatch.agents.permissions import documents, folders_up, parts_of, places_for
from stepwatch.formats.document import parse
from stepwatch.formats.untyped import Fields, fields, items, string
from stepwatch.model.calls import Call
from stepwatch.rules.gates.danger import dangers
from stepwatch.rules.gates.deeds import DATABASE
from stepwatch.rules.gates.elsewhere import run_elsewhere
from stepwatch.rules.gates.places import Places, absolute, within
from stepwatch.rules.gates.programs import database_file, program_loss
from stepwatch.rules.gates.writers import How, git_command
from stepwatch.rules.gates.writes import by_command, in_turn


def will_ask(hook: Hook, root: Path) -> bool:
    """Its session has the policy in force, whichever flag, file or menu set it."""
    if not (hook.call and hook.session):
        return False
    try:
        turn, rules = _turn(hook.session), [*_rules(hook, root)]
    except (OSError, ValueError, SyntaxError, RecursionError):
        return False
    places = places_for(hook, root)
    parts = parts_of(hook.call, places)
    lines = [each.wrapped for part in parts for each in part.inner]
    said = {decision for start, decision in rules if any(_starts(w, start) for w in lines)}
    if "allow" in said or turn.get("approvals_reviewer", "user") != "user":
        return False  # What a rule allows runs outside the sandbox.
    if turn.get("approval_policy") == "untrusted" and hook.call.command:
        return True
    return _is_confined(hook.call, turn, places)


def _turn(session: Path) -> Fields:
    with session.open("rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as data:
        if (at := data.rfind(b'"type":"turn_context"')) < 0:
            return {}
        end = data.find(b"\n", at)
        return fields(parse(data[data.rfind(b"\n", 0, at) + 1 : max(end, at)]), "payload")


def _rules(hook: Hook, root: Path) -> Iterator[tuple[list[object], object]]:
    """They are Starlark, which Python can parse."""
    folders = [home(), Path("/etc/codex"), *(f / ".codex" for f in folders_up(hook, root))]
    files = [file for folder in folders for file in folder.glob("rules/*.rules")]
    for tree in documents(files, ast.parse):
        assert isinstance(tree, ast.AST)
        for node in ast.walk(tree):
            if isinstance(node, ast.Call) and getattr(node.func, "id", "") == "prefix_rule":
                named = {each.arg: ast.literal_eval(each.value) for each in node.keywords}
                yield items(named.get("pattern")), named.get("decision", "allow")


def _starts(words: list[str], pattern: list[object]) -> bool:
    words = [os.path.basename(words[0]), *words[1:]] if words else []
    choices = [items(each) or [each] for each in pattern]
    return len(words) >= len(choices) and all(map(list.__contains__, choices, words))


def _is_confined(call: Call, turn: Fields, places: Places) -> bool:
    """Nothing that a gate would ask about can happen in its sandbox."""
    sandbox = fields(turn, "sandbox_policy")
    kind = string(sandbox.get("type"), sandbox.get("mode"))
    if kind not in ("read-only", "workspace-write"):
        return False
    roots = [string(turn.get("cwd")) or places.root, *items(sandbox.get("writable_roots"))]
    roots = [places.resolve(str(top)) for top in roots] if kind == "workspace-write" else []

    def is_open(path: str) -> bool:
        return any(within(path, top) and not within(path, f"{top}/.git") for top in roots)

    for command, then in in_turn(call, places):
        verb = git_command(command)[1] if command.name == "git" else ""
        is_remote = verb == "push" or program_loss(command) or run_elsewhere(command)
        if is_remote and sandbox.get("network_access"):
            return False
        # A database or a worktree may lie in a folder that the sandbox leaves open.
        wipes_database = database_file(command) or DATABASE in (program_loss(command) or "")
        if roots and (verb in ("clean", "worktree") or wipes_database):
            return False
        for write in by_command(command, then):
            takes_root = write.how == How.REMOVE and any(within(top, write.path) for top in roots)
            may_lose = write.how in (How.REMOVE, How.REPLACE) and os.path.exists(write.path)
            if takes_root or (is_open(write.path) and may_lose):
                return False
    paths = (absolute(places.root, ruling.path) for ruling in dangers(call, places) if ruling.path)
    return not any(map(is_open, paths))
