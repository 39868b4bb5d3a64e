"""Whether the user may have left text in the agent's prompt, judged from the keys that they sent.

stepwatch must not type then: it would submit their text with its own, or add to a shell command.
When in doubt the answer is yes, which costs only that a note waits for their next prompt.
"""

import re

_KEY = re.compile(
    rb"(?P<recall>\x1b\[200~|\x1b[\[O]A|[\x10\x12\x19]|\x1b\[(?:112|114|121);5u)"
    rb"|(?P<clear>\x03|\x1b\[99;5u)|(?P<enter>\r)|(?P<back>[\x7f\x08])"
    rb"|\x1b(?:\[M...|\[[0-?]*[ -/]*[@-~]|[\]P_].*?(?:\x07|\x1b\\)|O.|.)?"
    rb"|(?P<text>[ -~\xc0-\xff])",
    re.DOTALL,
)


class Draft:
    def __init__(self) -> None:
        self._text = bytearray()
        self._unknown = False
        """Text of unknown length has come from a paste or from history."""
        self.has_had_enter = False
        """The user has pressed Enter in the agent's pane, so the agent may have a prompt."""

    @property
    def may_exist(self) -> bool:
        return self._unknown or bool(self._text)

    def hear(self, keys: bytes, *, answers_question: bool = False) -> None:
        """Takes in keys for the agent. Those that answer a question of its own type nothing."""
        self.has_had_enter = self.has_had_enter or b"\r" in keys
        if answers_question:
            return
        for key in _KEY.finditer(keys):
            is_command = self._text.startswith((b"/", b"!"))  # Sending one fires no hook.
            if key["clear"] or (key["enter"] and is_command and self._text[-1:] != b"\\"):
                self.clear()
            elif key["recall"]:
                self._unknown = True
            elif key["back"]:
                del self._text[-1:]
            elif key["text"]:
                self._text += key["text"]

    def clear(self) -> None:
        self._text = bytearray()
        self._unknown = False
