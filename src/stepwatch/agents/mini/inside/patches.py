"""Wraps the functions that build the agent, so it is built from the user's classes as ever."""

import os
from collections.abc import Callable
from types import ModuleType
from typing import Any

from .call_hooks import CallHooks
from .link import SupervisorLink
from .questions import Questions
from .wrapping import wrap


class Patches:
    def __init__(self, settings: dict[str, str]) -> None:
        self._link, self._log = SupervisorLink(settings), settings.get("log")
        self._is_built = False
        _restore_python_path(settings.get("folder"))

    def apply(self, module: ModuleType) -> None:
        wrap(module, "_multiline_prompt", self._ask_for_task)
        wrap(module, "get_model", self._get_model)
        wrap(module, "get_agent", self._get_agent)

    def _ask_for_task(self, ask: Callable[..., Any], *args: Any, **options: Any) -> Any:
        if self._log and not self._is_built:
            self._link.ask("start")
            self._link.ask("task")
        return ask(*args, **options)

    def _get_model(self, get: Callable[..., Any], *args: Any, **options: Any) -> Any:
        if self._log and not self._is_built:  # It takes seconds, in which it asks nothing.
            self._link.ask("start")
            self._link.ask("busy")
        return get(*args, **options)

    def _get_agent(self, get: Callable[..., Any], *args: Any, **options: Any) -> Any:
        agent = get(*args, **options)
        self._is_built = True
        if not self._log:
            output = getattr(agent.config, "output_path", None)
            self._link.session = os.path.realpath(output) if output else ""
            self._link.ask("start")
        Questions(agent, self._link, CallHooks(agent, self._link, self._log))
        return agent


def _restore_python_path(ours: str | None) -> None:
    """Takes our folder out of PYTHONPATH.

    The agent's commands get its environment, and must find it as the user left it.
    """
    entries = os.environ.get("PYTHONPATH", "").split(os.pathsep)
    if ours in entries:
        entries.remove(ours)
        os.environ["PYTHONPATH"] = os.pathsep.join(entries)
        if not entries:
            del os.environ["PYTHONPATH"]
