"""Adds hooks to one run of Codex, with `-c` flags that trust these hooks and no others."""

import json
import subprocess
import tomllib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from stepwatch.agents.agent import Setup
from stepwatch.agents.codex.app_server import list_hooks
from stepwatch.agents.codex.command_line import CommandLine
from stepwatch.agents.codex.dialect import hook_settings
from stepwatch.agents.flags import Argument
from stepwatch.agents.settings_file import with_ours
from stepwatch.errors import StepwatchError
from stepwatch.readers.untyped import Fields, fields

_CONFIG = ("-c", "--config")
_FEATURE = ("hooks", "codex_hooks")
_ELSEWHERE = {
    "--remote": "works on a server, which these hooks do not reach",
    "--cloud": "works in the cloud, which these hooks do not reach",
    "--worktree": "works in a new worktree, of which there would be no checkpoints",
}


def for_one_run(program: Sequence[str], line: CommandLine, setup: Setup) -> list[str]:
    """Only the last `-c` for a key counts, so the user's own hooks are merged into ours."""
    _check(line, setup.root)
    theirs = [one for one in line.arguments if _is_about_hooks(one)]
    given = their_hooks(line.values(*_CONFIG))
    state = fields(given.pop("state", None))
    if not all(isinstance(groups, list) for groups in given.values()):
        raise StepwatchError("-c hooks… should map events to lists", "mend it and try again")
    hooks = with_ours({"hooks": given}, hook_settings(setup.socket, installed=False))["hooks"]
    asking = [*program, *(word for one in theirs if _is_switch(one) for word in one.words)]
    listed = list_hooks([*asking, *_flags(hooks)], setup.root)
    if not listed:  # The user has turned hooks off. Theirs stay so.
        listed = list_hooks([*program, "--enable", "hooks", *_flags(hooks)], setup.root)
        state |= {hook.key: {"enabled": False} for hook in listed}
    ours = [hook for hook in listed if hook.is_ours and hook.source == "sessionFlags"]
    if not any(":pre_tool_use:" in hook.key for hook in ours):
        raise StepwatchError(
            "this Codex loads no hooks from its flags, so it could not be held",
            "update it, or see whether your organisation allows only its own hooks",
        )
    state |= {hook.key: {"enabled": True, "trusted_hash": hook.hash} for hook in ours}
    flags = ["--enable", "hooks", *_flags(hooks | {"state": state})]
    if not (line.is_headless or line.values("--no-daemon")) and _has_daemon(program):
        flags.append("--no-daemon")  # That one would outlive the run, and not know its flags.
    kept = (word for one in line.arguments if one not in theirs for word in one.words)
    return [*program, *flags, *kept, *line.rest]


def _check(line: CommandLine, root: Path) -> None:
    for flag, trouble in _ELSEWHERE.items():
        if line.values(flag):
            raise StepwatchError(f"codex {flag} {trouble}", f"leave out {flag}")
    for folder in line.values("-C", "--cd"):
        if not Path(folder).resolve().is_relative_to(root):
            raise StepwatchError(
                f"codex would work in {folder}, which is outside the project {root}",
                "start stepwatch in that folder",
            )


def _key(override: str) -> list[str]:
    return override.partition("=")[0].strip().split(".")


def _is_switch(one: Argument) -> bool:
    if one.flag in _CONFIG:
        return any(_key(one.value) == ["features", name] for name in _FEATURE)
    return one.flag in ("--enable", "--disable") and one.value in _FEATURE


def _is_about_hooks(one: Argument) -> bool:
    return _is_switch(one) or (one.flag in _CONFIG and _key(one.value)[0] == "hooks")


def their_hooks(overrides: Sequence[str]) -> Fields:
    """As Codex reads them: a value that is not TOML is a text."""
    config: Fields = {}
    for override in (one for one in overrides if _key(one)[0] == "hooks"):
        *tables, last = _key(override)
        table, value = config, override.partition("=")[2]
        for name in tables:
            table[name] = table = fields(table.get(name))
        table[last] = value
        with suppress(tomllib.TOMLDecodeError):
            table[last] = tomllib.loads(f"value = {value}")["value"]
    return fields(config.get("hooks"))


def _flags(hooks: Fields) -> Iterator[str]:
    for name, value in hooks.items():
        yield from ("-c", f"hooks.{name}={_toml(value)}")


def _toml(value: object) -> str:
    if isinstance(value, dict):
        return "{" + ",".join(f"{_toml(key)}={_toml(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(_toml, value)) + "]"
    return json.dumps(value, ensure_ascii=False, default=str)


def _has_daemon(program: Sequence[str]) -> bool:
    """Older versions refuse the flag."""
    with suppress(OSError, subprocess.TimeoutExpired):
        argv = [*program, "--help"]
        done = subprocess.run(argv, stdin=subprocess.DEVNULL, capture_output=True, timeout=60)
        return b"--no-daemon" in done.stdout
    return False
