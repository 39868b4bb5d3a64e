"""Whether Claude Code is going to ask about a call, or refuse it, by itself."""

import json
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from stepwatch import system
from stepwatch.agents import flags
from stepwatch.agents.claude.sessions import registry_folder
from stepwatch.agents.hook_command import is_hook_command
from stepwatch.agents.hooks import Hook
from stepwatch.agents.permissions import Part, documents, folders_up, parts_of, places_for
from stepwatch.formats.untyped import Fields, fields, items, objects
from stepwatch.rules.gates.patterns import covered
from stepwatch.rules.gates.places import Places, absolute, within
from stepwatch.rules.gates.writes import may_write

_MANAGED = system.managed_settings_folder("claude-code", "ClaudeCode")
_LISTS = {
    "allow": ("--allowedTools", "--allowed-tools"),
    "deny": ("--disallowedTools", "--disallowed-tools"),
    "additionalDirectories": ("--add-dir",),
}
_ASKING_MODES = ("default", "acceptEdits", "dontAsk")
_RULE = re.compile(r"([\w*-]+)(?:\((.*)\))?", re.DOTALL)
_LISTED_RULE = re.compile(r"[\w*-]+(?:\([^)]*\))?")


def will_ask(hook: Hook, words: Sequence[str], root: Path) -> bool:
    if not (call := hook.call):
        return False
    given = flags.split(words, (), [flag for names in _LISTS.values() for flag in names])
    try:
        layers = [*_layers(given, hook, root)]
    except (OSError, ValueError, RecursionError):
        return False
    places, rules = places_for(hook, root), _Rules(layers, given)
    parts, paths = parts_of(call, places), may_write(call, places)
    if any(rules.fits_line(kind, parts) for kind in ("deny", "ask")):
        return True
    if not call.command and any(rules.fits_file(k, paths, places) for k in ("deny", "ask")):
        return True
    if hook.mode not in _ASKING_MODES or any(map(_may_approve, layers)):
        return False
    granted = [places.resolve(absolute(places.root, os.path.expanduser(f))) for f in rules.folders]
    beyond = [
        path
        for path in paths
        if places.is_outside(absolute(places.root, path))
        and not (hook.mode == "acceptEdits" and any(within(path, top) for top in granted))
        and not rules.fits_file("allow", [path], places)
    ]
    if not call.command:
        return bool(beyond)
    if "" in rules.of("allow", "Bash") or any(fields(s, "sandbox").get("enabled") for s in layers):
        return False
    unlisted = [part for part in parts if not rules.allows(part)]
    if any(part.reaches_further for part in unlisted):
        return True
    writers = [part for part in parts if part.writes]
    if not writers:  # What a line redirects to is checked as an edit is.
        return bool(beyond)
    return all(part in unlisted for part in writers) and (
        hook.mode != "acceptEdits" or bool(beyond)
    )


def _layers(given: list[flags.Argument], hook: Hook, root: Path) -> Iterator[Fields]:
    folders = folders_up(hook, root)
    sources = {
        "user": [registry_folder().parent / "settings.json"],
        "project": [folder / ".claude/settings.json" for folder in folders],
        "local": [folder / ".claude/settings.local.json" for folder in folders],
    }
    last = {one.flag: one.value for one in given}
    chosen = last.get("--setting-sources", ",".join(sources)).split(",")
    files = [path for name in chosen for path in sources.get(name.strip(), ())]
    files += [_MANAGED / "managed-settings.json", *_MANAGED.glob("managed-settings.d/*.json")]
    if (extra := last.get("--settings", "")).lstrip().startswith("{"):
        yield fields(json.loads(extra))
    elif extra:
        files.append(Path(os.path.expanduser(extra)))
    yield from map(fields, documents(files, json.loads))


def _may_approve(layer: Fields) -> bool:
    """A hook of the user's can answer in their place."""
    groups = (fields(layer, "hooks").get(event) for event in ("PreToolUse", "PermissionRequest"))
    hooks = (hook for each in groups for g in objects(each) for hook in items(g.get("hooks")))
    return any(not is_hook_command(str(hook)) for hook in hooks)


class _Rules:
    def __init__(self, layers: list[Fields], given: list[flags.Argument]) -> None:
        self._listed: dict[str, list[str]] = {}
        for kind in ("ask", *_LISTS):
            found = [str(x) for s in layers for x in items(fields(s, "permissions").get(kind))]
            for one in (one for one in given if one.flag in _LISTS.get(kind, ())):
                values = one.words[1:] or [one.value]
                is_rule = one.flag != "--add-dir"
                found += _LISTED_RULE.findall(" ".join(values)) if is_rule else values
            self._listed[kind] = found
        self.folders = self._listed["additionalDirectories"]

    def of(self, kind: str, *tools: str) -> list[str]:
        """What stands in their brackets; empty for one that is about every call of the tool."""
        rules = filter(None, map(_RULE.fullmatch, self._listed[kind]))
        return ["" if r[2] in (None, "*") else r[2] for r in rules if r[1] in (*tools, "*")]

    def fits_line(self, kind: str, parts: list[Part]) -> bool:
        return any(_fits(r, " ".join(part.words)) for r in self.of(kind, "Bash") for part in parts)

    def allows(self, part: Part) -> bool:
        """Or may: a rule for a whole line, or with quotes, counts for each command in it."""
        plain = " ".join(part.words)
        return any(
            plain in re.sub("[\"']", "", rule) or any(_fits(rule, line) for line in part.spellings)
            for rule in self.of("allow", "Bash")
        )

    def fits_file(self, kind: str, paths: Sequence[str], places: Places) -> bool:
        rules = self.of(kind, "Edit", "Write") if kind == "allow" else self.of(kind, "Edit")
        globs = [rule[1:] for rule in rules if rule.startswith("//")]
        globs += [rule for rule in rules if rule.startswith("~/")]
        return bool(paths) and ("" in rules or bool(covered(globs, paths, places)))


def _fits(rule: str, line: str) -> bool:
    """`git push:*` and `git push *` both fit `git push` alone."""
    stem = re.sub(r"[: ]\*$", "", rule)
    pattern = ".*".join(map(re.escape, stem.split("*"))) + ("" if stem == rule else "(?: .*)?")
    return not rule or bool(re.fullmatch(pattern, line, re.DOTALL))
