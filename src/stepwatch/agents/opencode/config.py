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
    """Gives the variables that have opencode load the plugin, beside all of the user's."""
    theirs = env.get(CONTENT, "")
    # With a plugin it waits for a package that it installs at each start: offline, for 70 s.
    no_retries = {} if _RETRIES in map(str.lower, env) else {_RETRIES: "0"}
    content = with_plugin(theirs, CONTENT, **options, unset=list(no_retries))
    return {CONTENT: content, "STEPWATCH_OPENCODE_CONFIG": theirs, **no_retries}


def with_plugin(text: str, source: object, **options: object) -> str:
    """Adds the plugin with these options to a config's text. `source` names that in an error."""
    settings = json.dumps([_PLUGIN.as_uri(), options | {"orphaned": asdict(ORPHANED)}])
    # A path must not be taken for a placeholder of opencode's, or for the end of a comment.
    settings = re.sub(r"\{(?=env:|file:)", r"\\u007b", settings).replace("*", r"\u002a")
    entry = f"{_OPEN}{settings},{_CLOSE}"
    own_list = _OUR_LIST.replace("[", f"[{entry}")
    text = without_plugin(text)
    tokens = [token for token in _TOKEN.finditer(text) if not token["blank"]]
    if not tokens:
        return text + _OUR_OBJECT.replace("{", "{" + own_list)
    lists = list(_values_of('"plugin"', tokens))
    is_object = tokens[0][0] == "{" and tokens[-1][0] == "}"
    if not is_object or (lists and lists[-1][0] != "["):
        raise StepwatchError(
            f"{source} does not have the shape of opencode's config",
            'it should be an object, whose "plugin" is a list; it was not changed',
        )
    if lists:
        place, added = lists[-1].end(), entry
    else:
        place, added = tokens[0].end(), own_list
    return text[:place] + added + text[place:]


def without_plugin(text: str) -> str:
    return _ENTRY.sub("", text).replace(_OUR_LIST, "").replace(_OUR_OBJECT, "")


def _values_of(key: str, tokens: list[re.Match[str]]) -> Iterator[re.Match[str]]:
    """Yields the first token of each value that the outermost object has under a key."""
    depth = 0
    for token, colon, value in zip(tokens, tokens[1:], tokens[2:], strict=False):
        if token[0] in ("{", "["):
            depth += 1
        elif token[0] in ("}", "]"):
            depth -= 1
        if depth == 1 and (token[0], colon[0]) == (key, ":"):
            yield value


def _text(path: Path) -> str:
    return (read(path) or b"").decode(errors="surrogateescape")


def _write(path: Path, text: str) -> None:
    write(path, text.encode(errors="surrogateescape"))


def installed(project: Project) -> Path | None:
    """Gives the project's config file that names the plugin, if one does."""
    for path in (project.root / name for name in _NAMES):
        with suppress(StepwatchError):
            if _ENTRY.search(_text(path)):
                return path
    return None


def install(project: Project) -> Path:
    """Names the plugin in a config file of the project's, and gives that file.

    opencode reads both files, so the plugin gets one to itself if it can. A folder `.opencode`
    would make opencode install packages in the project.
    """
    paths = [project.root / name for name in _NAMES]
    path = installed(project) or next((path for path in paths if not path.exists()), paths[0])
    text = _text(path) if path.exists() else _NEW_FILE
    _write(path, with_plugin(text, path, socket=str(project.socket), installed=True))
    return path


def remove(project: Project) -> Path | None:
    """Takes the plugin out of its config file, and deletes a file that was made only for it."""
    path = installed(project)
    if path is None:
        return None
    theirs = without_plugin(_text(path))
    if theirs == _NEW_FILE:
        path.resolve().unlink()
    else:
        _write(path, theirs)
    return path
