"""Refuses each start of Claude Code that its hooks would not reach."""

from collections.abc import Mapping, Sequence

from stepwatch.agents.claude.layers import SettingsLayer, SettingsLayers, setting
from stepwatch.agents.flags import Argument, first_positional
from stepwatch.errors import StepwatchError
from stepwatch.formats.untyped import fields, items

_NO_HOOKS = "runs no hooks"
_BACKGROUND = "leaves the work to its background service"
_CLOUD = "works in the cloud"
_FLAGS = {
    "--bare": _NO_HOOKS,
    "--safe-mode": _NO_HOOKS,
    "--bg": _BACKGROUND,
    "--background": _BACKGROUND,
    "--cloud": _CLOUD,
    "--remote": _CLOUD,
    "--environment": _CLOUD,
    "--desktop": "leaves the work to the desktop app",
    "--tmux": "leaves the work to a tmux session",
}
_SUBCOMMANDS = {
    "agents": _BACKGROUND,
    "attach": _BACKGROUND,
    "daemon": _BACKGROUND,
    "respawn": _BACKGROUND,
    "rc": "starts sessions for other devices",
    "remote-control": "starts sessions for other devices",
    "self-hosted-runner": "starts sessions for the cloud",
    "ssh": "works on another machine",
    "ultrareview": _CLOUD,
}
_VARIABLES = ("CLAUDE_CODE_SIMPLE", "CLAUDE_CODE_SAFE_MODE")
_ON = ("1", "true", "yes", "on")


def check_arguments(arguments: Sequence[Argument]) -> None:
    """Raises for a flag or a subcommand with which the agent could not be held."""
    found = [(one.flag, _FLAGS.get(one.flag)) for one in arguments]
    first = first_positional(arguments)
    if first:
        found.append((first.words[0], _SUBCOMMANDS.get(first.words[0])))
    for word, trouble in found:
        if trouble:
            raise StepwatchError(
                f"claude {word} {trouble}, so it could not be held", f"leave out {word}"
            )


def check_settings(layers: SettingsLayers, env: Mapping[str, str]) -> None:
    """Raises for a variable or a setting that turns the hooks off."""
    _check_policy(layers.managed)
    # A project's own settings cannot set these variables.
    variables = [
        SettingsLayer(f'"env" in {layer.source}', fields(layer.settings, "env"))
        for layer in (*layers.managed, layers.given, *layers.user, *layers.state)
    ]
    variables.append(SettingsLayer("the environment", dict(env)))
    check_variables(variables)
    # A project cannot turn on the hooks that its user has turned off.
    project = [layer for layer in layers.project if layer.settings.get("disableAllHooks") is True]
    value, source = setting(
        [layers.given, *layers.local, *project, *layers.user], "disableAllHooks"
    )
    if value is True:
        raise StepwatchError(
            f'{source} sets "disableAllHooks", and stepwatch cannot add its hooks '
            "without turning on all the others",
            """take it out, or turn them all on for this run with """
            """claude --settings '{"disableAllHooks": false}'""",
        )


def check_variables(variables: Sequence[SettingsLayer]) -> None:
    """Raises for a variable that turns the hooks off."""
    for name in _VARIABLES:
        value, source = setting(variables, name)
        if str(value).strip().lower() in _ON:
            raise StepwatchError(
                f"with {name}, Claude Code runs no hooks, so it could not be held",
                f"take {name} out of {source}",
            )


def _check_policy(managed: Sequence[SettingsLayer]) -> None:
    """Raises for an administrator's setting that keeps our hooks from running."""
    for key in ("disableAllHooks", "allowManagedHooksOnly", "strictPluginOnlyCustomization"):
        value, source = setting(managed, key)
        if value is True or "hooks" in items(value):
            raise StepwatchError(
                f'{source} sets "{key}", so Claude Code would not run stepwatch\'s hooks',
                "ask your administrator; `stepwatch watch` follows an agent without hooks",
            )
