"""Adds hooks to one run of Codex, with `-c` flags that trust these hooks and no others."""

import os
import subprocess
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import filterfalse
from pathlib import Path

from stepwatch.agents.agent import RunSetup
from stepwatch.agents.codex.app_server import list_hooks
from stepwatch.agents.codex.command_line import CodexCommand
from stepwatch.agents.codex.dialect import hook_settings
from stepwatch.agents.environment import environment
from stepwatch.agents.flags import Argument, last_value, words_of
from stepwatch.agents.settings_file import with_ours
from stepwatch.decoding import decode_unicode
from stepwatch.errors import StepwatchError
from stepwatch.formats.untyped import Fields, fields

_CONFIG = ("-c", "--config")
_FEATURE = ("hooks", "codex_hooks")
_ELSEWHERE = {
    "--remote": "works on a server, which these hooks do not reach",
    "--cloud": "works in the cloud, which these hooks do not reach",
    "--worktree": "works in a new worktree, of which there would be no checkpoints",
}
_SHARED = "leaves the work to its shared server, which these hooks do not reach"
_SUBCOMMANDS = {
    "agents": _SHARED,
    "app": "leaves the work to the desktop app, which these hooks do not reach",
    "cloud": _ELSEWHERE["--cloud"],
    "queue": _SHARED,
    "remote-control": _SHARED,
}
_EXECUTOR = "CODEX_EXEC_SERVER_URL"


def for_one_run(program: Sequence[str], line: CodexCommand, setup: RunSetup) -> list[str]:
    """Gives the user's command with our hooks added and trusted.

    Only the last `-c` for a key counts, so the user's own hooks are merged into ours.
    """
    env = environment(program, os.environ)
    _check(line, env, setup.root)
    _check_profile(line, env)
    given = their_hooks(line.values(*_CONFIG))
    their_states = fields(given.pop("state", None))
    if not all(isinstance(groups, list) for groups in given.values()):
        raise StepwatchError("-c hooks… should map events to lists", "mend it and try again")
    hooks = with_ours({"hooks": given}, hook_settings(setup.socket, installed=False))["hooks"]
    states = their_states | _hook_states(program, line, hooks)
    flags = ["--enable", "hooks", *_flags(hooks | {"state": states})]
    may_use_daemon = not (line.is_headless or line.values("--no-daemon"))
    if may_use_daemon and _has_daemon(program):
        flags.append("--no-daemon")  # That one would outlive the run, and not know its flags.
    kept = words_of(filterfalse(_is_about_hooks, line.arguments))
    return [*program, *flags, *kept, *line.rest]


def _hook_states(program: Sequence[str], line: CodexCommand, hooks: Fields) -> Fields:
    """Asks Codex for its hooks, and gives the entries of `hooks.state` that trust ours.

    If the user has turned hooks off, further entries keep each of theirs off.
    """
    config = [one for one in line.arguments if one.flag in _CONFIG and not _is_about_hooks(one)]
    asking = [*program, *words_of(config), *_flags(hooks)]
    folder = Path(last_value(line.arguments, "-C", "--cd")).resolve()
    states: Fields = {}
    listed = list_hooks([*asking, *words_of(filter(_is_switch, line.arguments))], folder)
    if not listed:
        _check_off_hooks_are_listed(line)
        listed = list_hooks([*asking, "--enable", "hooks"], folder)
        states = {hook.key: {"enabled": False} for hook in listed}
    ours = [hook for hook in listed if hook.is_ours and hook.source == "sessionFlags"]
    if not any(":pre_tool_use:" in hook.key for hook in ours):
        raise StepwatchError(
            "this Codex loads no hooks from its flags, so it could not be held",
            "update it, or see whether your organisation allows only its own hooks",
        )
    return states | {hook.key: {"enabled": True, "trusted_hash": hook.hash} for hook in ours}


def check_flags(line: CodexCommand) -> None:
    """Raises for a subcommand or a flag that has Codex work elsewhere."""
    trouble = _SUBCOMMANDS.get(line.first_word)
    if trouble:
        raise StepwatchError(f"codex {line.first_word} {trouble}", f"leave out {line.first_word}")
    for flag, trouble in _ELSEWHERE.items():
        if line.values(flag):
            raise StepwatchError(f"codex {flag} {trouble}", f"leave out {flag}")


def check_variables(env: Mapping[str, str]) -> None:
    """Raises for a variable that has Codex work elsewhere."""
    if env.get(_EXECUTOR, "").strip().lower() not in ("", "none"):
        raise StepwatchError(
            f"with {_EXECUTOR}, Codex runs its commands on a server, where they cannot be stopped",
            f"take {_EXECUTOR} out of the environment",
        )


def _check(line: CodexCommand, env: Mapping[str, str], root: Path) -> None:
    """Raises if Codex would do its work where the hooks or the checkpoints do not reach."""
    check_flags(line)
    check_variables(env)
    for folder in line.values("-C", "--cd"):
        if not Path(folder).resolve().is_relative_to(root):
            raise StepwatchError(
                f"codex would work in {folder}, which is outside the project {root}",
                "start stepwatch in that folder",
            )


def _check_profile(line: CodexCommand, env: Mapping[str, str]) -> None:
    """Raises if a profile turns hooks off. Codex lists no hooks under one, so none can stay off."""
    name = last_value(line.arguments, "-p", "--profile")
    if not name or any(map(_is_switch, line.arguments)):  # A flag outranks the profile.
        return
    home = Path(env.get("CODEX_HOME") or Path(env.get("HOME") or Path.home(), ".codex"))
    file = home / f"{name}.config.toml"
    features: Fields = {}
    with suppress(OSError, ValueError):  # Codex itself reports a profile that it cannot read.
        features = fields(tomllib.loads(decode_unicode(file.read_bytes())), "features")
    for key in _FEATURE:
        if features.get(key) is False:
            raise StepwatchError(
                f'{file} turns off "features.{key}", and stepwatch cannot add its hooks '
                "without turning on the others",
                "take it out, or turn them all on for this run with codex --enable hooks",
            )


def _check_off_hooks_are_listed(line: CodexCommand) -> None:
    """Raises for a flag that brings in hooks which Codex does not list, and so cannot keep off."""
    for flag in ("-p", "--profile", "--trust"):
        if line.values(flag):
            raise StepwatchError(
                f'"features.hooks" is off, and with {flag} stepwatch cannot add its hooks '
                "without turning on others",
                f"leave out {flag}, or turn them all on for this run with codex --enable hooks",
            )


def _key(override: str) -> list[str]:
    """Gives the parts of the dotted key in `key=value`."""
    return override.partition("=")[0].strip().split(".")


def _is_switch(one: Argument) -> bool:
    """Whether an argument turns the feature of hooks on or off."""
    if one.flag in _CONFIG:
        return any(_key(one.value) == ["features", name] for name in _FEATURE)
    return one.flag in ("--enable", "--disable") and one.value in _FEATURE


def _is_about_hooks(one: Argument) -> bool:
    return _is_switch(one) or (one.flag in _CONFIG and _key(one.value)[0] == "hooks")


def their_hooks(overrides: Sequence[str]) -> Fields:
    """Reads the `hooks` that the values of `-c` set. As for Codex, what is not TOML is a text."""
    config: Fields = {}
    for override in (one for one in overrides if _key(one)[0] == "hooks"):
        *tables, last = _key(override)
        table, value = config, override.partition("=")[2]
        for name in tables:
            table[name] = fields(table.get(name))
            table = table[name]
        table[last] = value
        with suppress(tomllib.TOMLDecodeError):
            table[last] = tomllib.loads(f"value = {value}")["value"]
    return fields(config.get("hooks"))


def _flags(hooks: Fields) -> Iterator[str]:
    """Yields the `-c` flags that set these keys of `hooks`."""
    import tomlkit  # Every command that knows the agents loads this module.

    for name, value in hooks.items():
        holder = tomlkit.array()  # In an array, tables at any depth are written inline.
        holder.append(value)
        yield from ("-c", f"hooks.{name}={holder[0].as_string()}")


def _has_daemon(program: Sequence[str]) -> bool:
    """Whether this Codex knows `--no-daemon`. Older versions refuse the flag."""
    with suppress(OSError, subprocess.TimeoutExpired):
        argv = [*program, "--help"]
        done = subprocess.run(argv, stdin=subprocess.DEVNULL, capture_output=True, timeout=60)
        return b"--no-daemon" in done.stdout
    return False
