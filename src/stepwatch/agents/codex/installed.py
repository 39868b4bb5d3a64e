"""Hooks for `watch`. They go into the project, but only the user's config can trust them."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import msgspec

from stepwatch.agents.codex.app_server import list_hooks
from stepwatch.agents.codex.dialect import hook_settings
from stepwatch.agents.codex.sessions import home
from stepwatch.agents.codex.trust_text import with_trust, without_trust
from stepwatch.agents.settings_file import SettingsFile, read, write
from stepwatch.errors import StepwatchError
from stepwatch.files import replace_file
from stepwatch.store.project import Project

_PROGRAM = ("codex",)


class _Trust(msgspec.Struct):
    """The record of what an install added to the user's config."""

    keys: list[str]
    config: str
    before: bytes | None
    after: str
    """The digest of the config as the install left it."""


class CodexInstallation:
    def __init__(self, project: Project) -> None:
        self._root = project.root
        self._record = project.state / "codex-trust.json"
        self._hooks = SettingsFile(
            project.root / ".codex/hooks.json",
            project.state / "codex-hooks.json",
            hook_settings(project.socket, installed=True),
        )

    def file(self) -> Path | None:
        return self._hooks.installed()

    def install(self) -> Path:
        self._distrust()
        path = self._hooks.install()
        try:
            self._trust()
        except BaseException:
            self._hooks.remove()
            raise
        return path

    def remove(self) -> Path | None:
        path = self._hooks.remove()
        self._distrust()
        return path

    def _trust(self) -> None:
        """Has the user's config trust the installed hooks, and records how it was before."""
        listed = list_hooks(_PROGRAM, self._root)
        ours = {
            hook.key: hook.hash
            for hook in listed
            if hook.is_ours and Path(hook.key).resolve().is_relative_to(self._root)
        }
        if not ours:
            raise StepwatchError(
                f"Codex does not load {self._hooks.path}: it does not trust this folder, has hooks "
                "turned off, or takes them from the main checkout of a linked worktree",
                "start `codex` here once and trust the folder, or use `stepwatch run -- codex`",
            )
        config = home() / "config.toml"
        before = read(config)
        _edit(config, lambda text: with_trust(text, ours))
        trust = _Trust(list(ours), str(config), before, _digest(config))
        replace_file(self._record, msgspec.json.encode(trust))

    def _distrust(self) -> None:
        """Gives the config its old bytes back. If it has changed since, only the trust goes."""
        try:
            trust = msgspec.json.decode(self._record.read_bytes(), type=_Trust)
        except (OSError, msgspec.MsgspecError):
            return
        config = Path(trust.config).resolve()
        if _digest(config) != trust.after:
            with suppress(StepwatchError):  # Trust in a hook that has gone does no harm.
                _edit(config, lambda text: without_trust(text, trust.keys))
        elif trust.before is None:
            config.unlink()
        else:
            replace_file(config, trust.before, config.stat().st_mode & 0o777)
        self._record.unlink()


def _digest(config: Path) -> str:
    return hashlib.sha256(read(config) or b"").hexdigest()


def _edit(config: Path, change: Callable[[str], str]) -> None:
    try:
        before = (read(config) or b"").decode()
        text = change(before)
    except ValueError as error:
        raise StepwatchError(
            f"{config} is not valid TOML: {error}", "mend it and try again; it was not changed"
        ) from None
    if text != before:
        write(config, text.encode())
