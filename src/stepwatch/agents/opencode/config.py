"""Names the plugin in opencode's config, for one run or for good.

The config is JSON with comments and `{env:NAME}` in any place, so it is edited as text.
"""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

from stepwatch.agents.hooks import ORPHANED
from stepwatch.agents.settings_file import read, write
from stepwatch.errors import StepwatchError
from stepwatch.store.project import Project

CONTENT = "OPENCODE_CONFIG_CONTENT"
"""Config that is added to that of the files. Their lists of plugins are joined."""

_RETRIES = "npm_config_fetch_retries"
_PLUGIN = Path(__file__).with_name("plugin") / "index.js"
_TOKEN = re.compile(
    r'(?P<blank>[\s\ufeff]+|//[^\r\n]*|/\*.*?\*/)|"(?:[^"\\]|\\.)*"|\{(?:env|file):[^}]+\}|.',
    re.DOTALL,
)
_OPEN, _CLOSE = "/* stepwatch: */", "/* :stepwatch */"
_ENTRY = re.compile(rf"{re.escape(_OPEN)}.*?{re.escape(_CLOSE)}", re.DOTALL)
_OUR_LIST = '"plugin": [/* added by stepwatch */],'
_OUR_OBJECT = "\n{/* added by stepwatch */}"
_NEW_FILE = """\
// Made by `stepwatch hooks install opencode`. It holds paths of this machine: do not commit it.
{
  "$schema": "https://opencode.ai/config.json"
}
"""
"""opencode would write the schema into a file that lacks it."""
_NAMES = ("opencode.jsonc", "opencode.json")


def variables(env: Mapping[str, str], **options: object) -> dict[str, str]:
    """What makes opencode load the plugin, beside all that the user has it load."""
    theirs = env.get(CONTENT, "")
    # With a plugin it waits for a package that it installs at each start: offline, for 70 s.
    hasty = {} if _RETRIES in map(str.lower, env) else {_RETRIES: "0"}
    content = with_plugin(theirs, CONTENT, **options, unset=list(hasty))
    return {CONTENT: content, "STEPWATCH_OPENCODE_CONFIG": theirs, **hasty}


def with_plugin(text: str, source: object, **options: object) -> str:
    settings = json.dumps([_PLUGIN.as_uri(), options | {"orphaned": asdict(ORPHANED)}])
    settings = re.sub(r"\{(?=env:|file:)", r"\\u007b", settings).replace("*", r"\u002a")
    entry, text = f"{_OPEN}{settings},{_CLOSE}", without_plugin(text)
    tokens = [token for token in _TOKEN.finditer(text) if not token["blank"]]
    if not tokens:
        return text + _OUR_OBJECT.replace("{", "{" + _OUR_LIST.replace("[", f"[{entry}"))
    lists = list(_values_of('"plugin"', tokens))
    if (tokens[0][0], tokens[-1][0]) != ("{", "}") or (lists and lists[-1][0] != "["):
        raise StepwatchError(
            f"{source} does not have the shape of opencode's config",
            'it should be an object, whose "plugin" is a list; it was not changed',
        )
    place = (lists[-1] if lists else tokens[0]).end()
    return text[:place] + (entry if lists else _OUR_LIST.replace("[", f"[{entry}")) + text[place:]


def without_plugin(text: str) -> str:
    return _ENTRY.sub("", text).replace(_OUR_LIST, "").replace(_OUR_OBJECT, "")


def _values_of(key: str, tokens: list[re.Match[str]]) -> Iterator[re.Match[str]]:
    """The first token of each, in the outermost object."""
    depth = 0
    for token, colon, value in zip(tokens, tokens[1:], tokens[2:], strict=False):
        depth += (token[0] in ("{", "[")) - (token[0] in ("}", "]"))
        if depth == 1 and (token[0], colon[0]) == (key, ":"):
            yield value


def _text(path: Path) -> str:
    return (read(path) or b"").decode(errors="surrogateescape")


def _write(path: Path, text: str) -> None:
    write(path, text.encode(errors="surrogateescape"))


def installed(project: Project) -> Path | None:
    for path in (project.root / name for name in _NAMES):
        with suppress(StepwatchError):
            if _ENTRY.search(_text(path)):
                return path
    return None


def install(project: Project) -> Path:
    """opencode reads both files, so the plugin gets one to itself if it can.

    A folder `.opencode` would make opencode install packages in the project.
    """
    paths = [project.root / name for name in _NAMES]
    path = installed(project) or next((path for path in paths if not path.exists()), paths[0])
    text = _text(path) if path.exists() else _NEW_FILE
    _write(path, with_plugin(text, path, socket=str(project.socket), installed=True))
    return path


def remove(project: Project) -> Path | None:
    if path := installed(project):
        if (theirs := without_plugin(_text(path))) == _NEW_FILE:
            path.resolve().unlink()
        else:
            _write(path, theirs)
    return path
