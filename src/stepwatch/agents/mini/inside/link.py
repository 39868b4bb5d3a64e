"""Speaks to the supervisor as the hook client does, but with no process to start."""

import json
import os
import socket
from typing import Any

Json = dict[str, Any]


class SupervisorLink:
    def __init__(self, settings: dict[str, str]) -> None:
        self._socket, self._mode = settings["socket"], settings["mode"]
        self._orphaned: Json = json.loads(settings["orphaned"])
        self.session = settings.get("log", "")

    def ask(self, event: str, **details: object) -> Json:
        """Reports an event, and gives the supervisor's answer.

        Nothing here times out, so a hold cannot fail open. With no answer a call is refused, unless
        the hooks are installed and it was not paused.
        """
        is_supervised = self._mode == "run"
        try:
            hook = {"event": event, "session": self.session, **details}
            payload = f"{self._mode}\n{json.dumps(hook, default=str)}".encode()
            path = self._socket if is_supervised else os.readlink(self._socket)
            with socket.socket(socket.AF_UNIX) as link:
                link.settimeout(None)
                link.connect(path)
                link.sendall(b"H" + len(payload).to_bytes(4, "big") + payload)
                with link.makefile("rb") as replies:
                    while (header := replies.read(5))[:1] == b"P":
                        is_supervised = True
                    if len(header) < 5:
                        raise ConnectionError
                    return dict(json.loads(replies.read(int.from_bytes(header[1:], "big")) or "{}"))
        except (OSError, ValueError):
            is_refused = is_supervised or self._is_still_paused(event)
            return self._orphaned if is_refused and event == "before" else {}

    def _is_still_paused(self, event: str) -> bool:
        """Whether a supervisor that has gone left this session paused. A prompt ends that."""
        file = os.path.join(os.path.dirname(self._socket), "paused")
        try:
            with open(file, "rb") as opened:
                is_paused = os.fsdecode(opened.read()) == self.session
            if is_paused and event in ("task", "busy", "prompt"):
                os.unlink(file)
        except OSError:
            return False
        return is_paused
