"""The demo's agent: a script with a small terminal UI. There is no model behind it.

Usage: python -m stepwatch.demo.agent --settings FILE [-p]
"""

import re
import signal
import sys
import termios
import time
from collections.abc import Iterable
from pathlib import Path

from stepwatch.agents.scripted.imitation import HookReply, ImitatedSession
from stepwatch.agents.scripted.tools import ToolUse
from stepwatch.demo import story
from stepwatch.model.text import inert, one_line, without_escapes

_SECONDS_PER_CALL = 0.7
_BOLD, _DIM, _GREEN, _RED, _CYAN = "1", "2", "32", "31", "36"


class DemoAgent:
    def __init__(self, session: ImitatedSession, *, interactive: bool) -> None:
        self._session, self._interactive = session, interactive

    def show(self, text: str, colour: str) -> None:
        if self._interactive:
            print(f"\x1b[{colour}m{inert(text)}\x1b[0m", flush=True)

    def _show_reply(self, reply: HookReply) -> None:
        """Shows what the hooks said, and exits if they halt the agent."""
        if reply.halt:
            sys.exit(1)
        if reply.text:
            self.show(reply.text, _CYAN)

    def _work(self, uses: Iterable[ToolUse]) -> bool | None:
        """Makes these calls. Gives whether the last worked, or None if it has to start anew."""
        ok = True
        for use in uses:
            time.sleep(_SECONDS_PER_CALL if self._interactive else 0)
            if use.say:
                self.show(f"● {use.say}", "0")
            self.show(f"  {use.tool} {one_line(use.target, 90)}", _BOLD)
            done = self._session.use(use)
            self._show_reply(done.reply)
            if done.reply.refused or "rolled back" in done.reply.text:
                return None
            ok, last = done.ok, done.output.strip().rpartition("\n")[2]
            if use.tool == "Bash" and last:
                self.show(f"    {one_line(last, 90)}", _GREEN if ok else _RED)
        return ok

    def take_turn(self, prompt: str, *, first: bool) -> None:
        """Works on a prompt until the hooks let the turn end. Only its first try is careless."""
        self._show_reply(self._session.prompt(prompt))
        while True:
            if first:
                ok, claim = self._work(story.careless()), story.FALSE_CLAIM
            else:
                ok, claim = self._work(story.proper()), story.TRUE_CLAIM
            first = False
            if ok is None:
                continue
            message = claim if ok else "I could not get the tests to pass."
            print(f"● {message}" if self._interactive else message, flush=True)
            reply = self._session.finish(message)
            self._show_reply(reply)
            if not reply.refused:
                return


def _next_prompt() -> str:
    """Reads a line, which may have been pasted with line breaks in it."""
    text = ""
    while not without_escapes(text).strip():
        text = input("\n\x1b[1m❯\x1b[0m ")
        while "\x1b[200~" in text and "\x1b[201~" not in text:
            text += "\n" + input()
    return re.sub(r"\x1b\[20[01]~", "", text)


def main(argv: list[str]) -> None:
    signal.signal(signal.SIGINT, lambda *_: sys.exit(0))
    interactive = "-p" not in argv
    session = ImitatedSession(
        [Path(argv[argv.index("--settings") + 1])], Path.cwd().parent / "demo.jsonl"
    )
    actor = DemoAgent(session, interactive=interactive)
    if interactive:
        modes = termios.tcgetattr(0)
        modes[3] &= ~termios.ECHOCTL  # So that the marks around a paste do not show.
        termios.tcsetattr(0, termios.TCSANOW, modes)
    actor.show("A scripted agent: there is no model here, but its edits are real.", _DIM)
    actor.show(f"❯ {story.PROMPT}", _BOLD)
    actor.take_turn(story.PROMPT, first=True)
    while interactive:
        try:
            actor.take_turn(_next_prompt(), first=False)
        except EOFError:
            return


if __name__ == "__main__":
    main(sys.argv[1:])
