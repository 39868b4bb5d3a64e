"""Gates each command and the final submit, and gives the model what the supervisor says."""

import importlib
import json
import os
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from .link import Json, SupervisorLink
from .wrapping import wrap

_MAX_OUTPUT = 2000
"""The agent's template leaves out the middle of a long output, by default from 10,000 on."""


class CallHooks:
    def __init__(self, agent: Any, link: SupervisorLink, log: str | None) -> None:
        """Wraps the agent's methods.

        `log` gets each message as a line. The trajectory will not do: all runs share a path.
        """
        self._agent, self._link, self._log = agent, link, log
        self._flow = importlib.import_module("minisweagent.exceptions")
        self._taken: dict[int, Json] = {}
        self._reply: Json = {"extra": {"timestamp": time.time()}}
        self._calls = 0
        self._prompts: list[Json] = []
        self._notes: list[str] = []
        self._takes_notes = all(hasattr(agent, name) for name in ("query", "add_messages"))
        wrap(agent.env, "execute", self._execute)
        wrap(agent, "run", self._run)
        if self._takes_notes:
            wrap(agent, "query", self._query)

    def take_messages(self) -> None:
        """Notes and logs the agent's new messages.

        Hooks and session know a message by its time, so one that has none is given one.
        """
        new = [m for m in getattr(self._agent, "messages", ()) if id(m) not in self._taken]
        for message in new:
            extra = message.setdefault("extra", {})
            if not (self._taken or self._log):
                extra["stepwatch_cwd"] = os.getcwd()
            self._taken[id(message)] = message
            extra["timestamp"] = extra.get("timestamp") or time.time()
            if extra.get("actions"):
                self._reply, self._calls = message, 0
            elif message.get("role") == "user":
                self._prompts.append(message)
        if new and self._log:
            with suppress(OSError), open(self._log, "a", encoding="utf-8") as log:
                log.writelines(json.dumps(message, default=str) + "\n" for message in new)

    def next_call(self, command: object) -> Json:
        """Describes the present reply's next call, as the supervisor knows it."""
        self._calls += 1
        return {"at": self._reply["extra"]["timestamp"], "n": self._calls - 1, "command": command}

    def save_turn(self) -> None:
        """Has the agent save the turn's end now.

        By itself it does so only after its question there, and a watch may begin sooner.
        """
        if not self._log:
            self._reply["extra"]["stepwatch"] = "submitted"
            with suppress(OSError):
                self._agent.save(self._agent.config.output_path)

    def _run(self, run: Callable[..., Any], *args: Any, **options: Any) -> Any:
        try:
            return run(*args, **options)
        finally:
            self.take_messages()

    def _query(self, query: Callable[..., Any], *args: Any, **options: Any) -> Any:
        """Reports new prompts and adds the supervisor's notes, before the model is asked."""
        is_first = not self._taken
        self.take_messages()
        for message in self._prompts:
            if is_first or message["extra"].get("interrupt_type", "").startswith("User"):
                answer = self._link.ask("prompt", message=message, is_task=is_first)
                self._notes.append(answer.get("text", ""))
        self._prompts.clear()
        self._notes.append(self._link.ask("request").get("text", ""))
        text = "\n".join(filter(None, self._notes))
        if text:
            extra = {"stepwatch": "note"}
            note = self._agent.model.format_message(role="user", content=text, extra=extra)
            self._agent.add_messages(note)
            self.take_messages()
        self._notes.clear()
        return query(*args, **options)

    def _execute(self, execute: Callable[..., Any], action: Any, *args: Any, **options: Any) -> Any:
        """Runs a command if the supervisor lets it, and reports its end."""
        self.take_messages()
        command = action.get("command", "") if isinstance(action, dict) else action
        call = self.next_call(command)
        answer = self._wait("before", call=call, cwd=self._folder())
        if answer.get("refuse"):
            if len(answer["text"]) <= _MAX_OUTPUT or not self._takes_notes:
                return _output(answer["text"], "denied")
            self._notes.append(answer["text"])
            return _output("Not run: see the next message.", "denied")
        try:
            output = execute(action, *args, **options)
        except self._flow.Submitted as submitted:
            submission = submitted.messages[0].get("extra", {}).get("submission", "")
            self._link.ask("after", call=call, output={"output": submission, "returncode": 0})
            answer = self._wait("submit", message=self._reply)
            if not answer.get("refuse"):
                raise
            if not self._takes_notes:
                return _output(answer["text"], "sent_back")
            self._notes.append(answer["text"])  # The middle of a long output would be left out.
            return _output("Not submitted: see the next message.", "sent_back")
        except BaseException as error:
            self._link.ask("after", call=call, output={"exception_info": repr(error)})
            raise
        self._link.ask("after", call=call, output=output)
        return output

    def _folder(self) -> str:
        return os.path.abspath(getattr(getattr(self._agent.env, "config", None), "cwd", "") or ".")

    def _wait(self, event: str, **details: object) -> Json:
        """Asks the supervisor, which may hold the agent, and ends the agent if told to."""
        began = time.time()
        answer = self._link.ask(event, **details)
        if hasattr(self._agent, "_start_time"):  # A hold must not use up its limit on time.
            self._agent._start_time += time.time() - began
        if answer.get("halt"):
            extra = {"exit_status": "StoppedByStepwatch", "submission": ""}
            last = {"role": "exit", "content": answer["text"], "extra": extra}
            raise self._flow.InterruptAgentFlow(last)
        return answer


def _output(text: str, why: str) -> Json:
    return {"output": text, "returncode": 1, "exception_info": "", "extra": {"stepwatch": why}}
