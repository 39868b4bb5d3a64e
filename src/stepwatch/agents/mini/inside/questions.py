"""Reports when the interactive agent waits for its user."""

import sys
from collections.abc import Callable, Sequence
from typing import Any

from .call_hooks import CallHooks
from .link import SupervisorLink
from .wrapping import wrap


class Questions:
    def __init__(self, agent: Any, link: SupervisorLink, hooks: CallHooks) -> None:
        self._link, self._hooks = link, hooks
        self._commands: Sequence[str] = ()
        self._is_open = False
        wrap(agent, "_ask_confirmation_or_interrupt", self._confirm)
        wrap(agent, "_prompt_and_handle_slash_commands", self._prompt)
        module = sys.modules.get("minisweagent.agents.interactive")
        if module:
            vars(module)["input"] = self._ask_for_limit

    def _confirm(self, confirm: Callable[..., Any], commands: Sequence[str]) -> Any:
        self._commands = commands
        try:
            return confirm(commands)
        except BaseException:
            self._hooks.take_messages()
            self._link.ask("rejected", calls=[*map(self._hooks.next_call, commands)])
            raise
        finally:
            self._commands = ()

    def _prompt(self, prompt: Callable[..., Any], *args: Any, **options: Any) -> Any:
        """Reports why the agent prompts its user, and when they have answered.

        It is idle only where what is typed goes to the model, since stepwatch may type there.
        """
        if self._is_open:  # It asks again after /h.
            return prompt(*args, **options)
        self._hooks.take_messages()
        cause = {kind.__name__ for kind in type(sys.exc_info()[1]).__mro__}
        if "KeyboardInterrupt" in cause:
            self._link.ask("interrupted")
        elif "Submitted" in cause:
            self._hooks.save_turn()
        else:
            self._link.ask("confirm" if self._commands else "human", commands=self._commands)
        self._is_open = True
        try:
            return prompt(*args, **options)
        finally:
            self._is_open = False
            self._link.ask("answered")

    def _ask_for_limit(self, question: str = "") -> str:
        self._link.ask("limit")
        try:
            return input(question)
        finally:
            self._link.ask("answered")
