"""Whether opencode is going to ask about a call, or refuse it, by itself."""

import json
import os
import re
from collections.abc import Iterator, Mapping
from functools import reduce
from pathlib import Path

from stepwatch.agents.hooks import Hook
from stepwatch.agents.opencode import config
from stepwatch.agents.opencode.command import Command
from stepwatch.agents.permissions import documents, folders_up, parts_of, places_for
from stepwatch.formats.untyped import Fields, fields
from stepwatch.model.calls import Call
from stepwatch.rules.gates.places import Places, absolute
from stepwatch.rules.gates.writes import written

_DEFAULTS: Fields = {"*": "allow", "external_directory": "ask"}
_APPROVING = ("--auto", "--yolo", "--dangerously-skip-permissions")
_PATHS_CHECKED = ("cd", "pushd", "rm", "cp", "mv", "mkdir", "touch", "chmod", "chown", "cat")
_NAMES = ("opencode.json", "opencode.jsonc")


def will_ask(hook: Hook, command: Command | None, root: Path) -> bool:
    """No hook says which of its agents made a call, so the rules of each have to agree."""
    if not (hook.call and command):
        return False
    env, places = command.environment(os.environ), places_for(hook, root)
    try:
        settings = reduce(_merged, _layers(env, hook, root), Fields())
    except (OSError, ValueError, RecursionError):
        return False
    stopping = ("deny",) if any(map(command.has, _APPROVING)) else ("ask", "deny")
    agents: list[object] = [
        *fields(settings, "agent").values(),
        *fields(settings, "mode").values(),
        {},
    ]
    wanted = [*_wanted(hook.call, places)]
    for agent in agents:
        rules = [_DEFAULTS, settings.get("permission"), fields(agent).get("permission")]
        if not any(_decision(rules, kind, what, places) in stopping for kind, what in wanted):
            return False
    return True


def _layers(env: Mapping[str, str], hook: Hook, root: Path) -> Iterator[Fields]:
    """The one that wins comes last."""
    user = Path(env.get("XDG_CONFIG_HOME") or Path.home() / ".config") / "opencode"
    project = [] if env.get("OPENCODE_DISABLE_PROJECT_CONFIG") else folders_up(hook, root)
    own = [*(folder / ".opencode" for folder in (*reversed(project), Path.home()))]
    own += [Path(named)] if (named := env.get("OPENCODE_CONFIG_DIR")) else []
    files = [user / name for name in ("config.json", *_NAMES)]
    files += [Path(named)] if (named := env.get("OPENCODE_CONFIG")) else []
    files += [folder / name for folder in (*project, *own) for name in _NAMES]
    for file in (file for folder in (user, *own) for file in folder.glob("agent*/**/*.md")):
        if re.search(r"(?ms)^permission:.*\ballow\b.*^---", file.read_text(errors="replace")):
            raise ValueError(f"{file} has rules of its own")
    yield from map(fields, documents(files, config.loads))
    yield fields(config.loads(env.get(config.CONTENT) or "{}"))
    yield {"permission": json.loads(env.get("OPENCODE_PERMISSION") or "{}")}


def _merged(under: Fields, over: Fields) -> Fields:
    merged = dict(under)
    for key, value in over.items():
        value = {"*": value} if key == "permission" and isinstance(value, str) else value
        merged[key] = _merged(fields(under, key), value) if isinstance(value, dict) else value
    return merged


def _wanted(call: Call, places: Places) -> Iterator[tuple[str, str]]:
    """The permissions that it needs. It does not follow a variable, a `cd` or a redirection."""
    paths = [] if call.command else [absolute(places.root, p) for p in written(call, places)]
    yield from (("edit", os.path.relpath(path, places.root)) for path in paths)
    for part in parts_of(call, places):
        name, *rest = part.words
        if name not in ("cd", "pushd", "popd"):
            yield "bash", " ".join(part.words)
        if name in _PATHS_CHECKED:
            plain = (word for word in rest if not re.search(r"^[-+*?\[]|[$`(]", word))
            starts = (os.path.expanduser(re.split(r"[*?\[]", word)[0]) for word in plain)
            paths += [absolute(places.cwd, start) for start in starts]
    for path in filter(places.is_outside, map(places.resolve, paths)):
        folder = path if os.path.isdir(path) else os.path.dirname(path)
        yield "external_directory", os.path.join(folder, "*")


def _decision(rules: list[object], kind: str, what: str, places: Places) -> object:
    """The last rule that fits counts."""
    decision = None
    for name, choices in (item for each in rules for item in fields(each).items()):
        for pattern, said in (fields(choices) or {"*": choices}).items():
            pattern = re.sub(r"^(?:~|\$HOME)(?=/|$)", lambda _: places.home, pattern)
            if _fits(name, kind) and _fits(pattern, what):
                decision = said
    return decision


def _fits(pattern: str, text: str) -> bool:
    stem = pattern.removesuffix(" *")
    regex = re.escape(stem).replace(r"\*", ".*").replace(r"\?", ".")
    return bool(re.fullmatch(regex + ("" if stem == pattern else "(?: .*)?"), text, re.DOTALL))
