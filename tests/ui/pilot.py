"""A stepwatch screen in this process, used through Textual's Pilot as a person would use it."""

import asyncio
import re
import time
from contextlib import nullcontext, suppress
from pathlib import Path

from rich.cells import cell_len
from textual._xterm_parser import XTermParser

SAMPLES = Path(__file__).parents[2] / "sample_sessions"
SMALL, LARGE = (80, 24), (160, 45)
WHEEL_UP, WHEEL_DOWN = 64, 65
_DRAG = 32
_PATIENCE = 90
_STEP_ROW = re.compile(r"^.[▸• ] *(\d+) . (?:read|write|find|run|look) ", re.MULTILINE)


def program(bench, name, script):
    """Puts a shell script on the PATH."""
    file = bench.folder / "bin" / name
    file.write_text(f"#!/bin/sh\n{script}\n")
    file.chmod(0o755)
    return file


class NotedTerminal:
    """Stands where the driver of a real terminal would, and notes what that is sent."""

    def __init__(self):
        self.written = ""
        self.title = ""

    def write(self, text):
        self.written += text

    def set_title(self, words):
        self.title = words

    def released(self):
        return nullcontext()


class PilotedApp:
    """Each deed returns once the app is idle. What other processes do needs `shows`."""

    def __init__(self, app):
        self.app = app
        self._painted = asyncio.Event()
        self._may_end = asyncio.Event()
        app.post_display_hook = self._painted.set

    async def start(self, size):
        started = asyncio.get_running_loop().create_future()

        async def run():
            async with self.app.run_test(size=size) as pilot:
                started.set_result(pilot)
                await self._may_end.wait()

        self._running = asyncio.create_task(run())
        await asyncio.wait([started, self._running], return_when=asyncio.FIRST_COMPLETED)
        if self._running.done():
            self._running.result()
        self._pilot = started.result()
        await self.idle()

    async def close(self):
        """Ends the app, and raises whatever has crashed it."""
        self._may_end.set()
        await self._running

    @property
    def has_quit(self):
        return self.app.return_code is not None

    def is_busy(self):
        return any(not worker.is_finished for worker in self.app.workers)

    async def idle(self):
        """Waits until all messages are dealt with, and all that they started has ended."""
        while not self.has_quit:
            with self.app._context():  # The pilot paints, and is not in the app's own task.
                await self._pilot.pause(0)
            if not self.is_busy():
                return
            await self.until(lambda: self.has_quit or not self.is_busy(), "the app to be idle")

    async def until(self, condition, what="the condition"):
        deadline = time.monotonic() + _PATIENCE
        while not (found := condition()):
            assert not self.has_quit, f"the app has ended before {what}"
            assert time.monotonic() < deadline, f"gave up waiting for {what}:\n{self.text}"
            self._painted.clear()
            with suppress(TimeoutError):
                await asyncio.wait_for(self._painted.wait(), 0.05)
        return found

    @property
    def strips(self):
        with self.app._context():
            return self.app.screen._compositor.render_strips()

    @property
    def text(self):
        return "\n".join(strip.text for strip in self.strips)

    def text_of(self, selector):
        """What shows of one widget, with its frame."""
        region = self.app.screen.query_one(selector).region
        strips = self.strips[region.y : region.bottom]
        return "\n".join(strip.crop(region.x, region.right).text for strip in strips)

    @property
    def dialog(self):
        """What the open dialog shows, without the panes that show around it."""
        return self.text_of("DialogFrame")

    @property
    def colours(self):
        styles = {segment.style for strip in self.strips for segment in strip if segment.style}
        found = (colour for style in styles for colour in (style.color, style.bgcolor) if colour)
        return {colour.get_truecolor().hex for colour in found}

    async def shows(self, words):
        """The whole screen, once it shows the words."""
        return await self.until(lambda: words in (text := self.text) and text, repr(words))

    async def stops_showing(self, words):
        return await self.until(lambda: words not in (text := self.text) and text, f"no {words!r}")

    async def press(self, *keys):
        """Presses keys by Textual's names, each when the app has dealt with the one before."""
        for key in keys:
            await self._pilot.press(key)
            await self.idle()

    async def type(self, raw):
        """Sends what a terminal would, all in one read."""
        parser = XTermParser()
        for event in [*parser.feed(raw), *parser.feed("")]:
            self.app.post_message(event)
        was_read = asyncio.Event()
        self.app.call_later(was_read.set)
        await self.until(lambda: self.has_quit or was_read.is_set(), "the keys to be read")
        await self.idle()

    async def resize(self, size):
        with self.app._context():
            await self._pilot.resize_terminal(*size)
        await self.idle()

    async def find(self, words):
        """The column and the row at which the words first stand, once they do."""
        lines = (await self.shows(words)).splitlines()
        row = next(n for n, line in enumerate(lines) if words in line)
        return cell_len(lines[row].partition(words)[0]), row

    async def click(self, words, times=1):
        at = await self.find(words)
        await self.type((_mouse(at) + _mouse(at, end="m")) * times)

    async def wheel(self, over, button, until_shown):
        at = await self.find(over)
        for _ in range(100):
            await self.type(_mouse(at, button) * 3)
            if until_shown in self.text:
                return
        raise AssertionError(f"the wheel did not bring {until_shown!r}:\n{self.text}")

    async def drag(self, words, to_row):
        column, row = await self.find(words)
        await self.type(_mouse((column, row)))
        await self.type(_mouse((column, to_row), _DRAG))
        await self.type(_mouse((column, to_row), end="m"))


def _mouse(at, button=0, end="M"):
    return f"\x1b[<{button};{at[0] + 1};{at[1] + 1}{end}"


class PilotedCockpit(PilotedApp):
    def __init__(self, app, bench):
        super().__init__(app)
        self.bench = bench
        self._parts = app.main_screen.cockpit

    def is_busy(self):
        """A job that waits for the answer to its dialog is not at work."""
        screen = self.app.main_screen
        jobs = [job for job in self.app.workers if job.node is screen and not job.is_finished]
        if jobs and screen.is_active:
            return True
        if not self._parts.connection.updates.empty():
            return True
        return self._parts.diff.is_loading or screen.terminal.is_busy

    async def agent_runs(self, *commands):
        """Has the agent run shell commands. Returns the last one's result, once it is listed."""
        steps = self._parts.run.steps
        count = len(steps) + len(commands)
        result = await asyncio.to_thread(self.bench.agent_runs, *commands)
        await self.until(lambda: len(steps) >= count and steps[-1].after, "the steps")
        await self.idle()
        return result

    async def agents_result(self):
        return await asyncio.to_thread(self.bench.result)

    def file(self, name):
        return self.bench.read(name)

    @property
    def banner(self):
        return " ".join(self.text_of("Banner").split())

    @property
    def key_bar(self):
        return " ".join(self.text_of("KeyBar").split())

    @property
    def steps(self):
        return self.text_of("#steps")

    @property
    def diff(self):
        return self.text_of("#diff")

    @property
    def listed_steps(self):
        return [int(n) for n in _STEP_ROW.findall(self.steps)]

    def step_row(self, n):
        return re.search(rf"^.[▸• ] *{n} .*", self.steps, re.MULTILINE)[0]

    def has_cursor_on(self, words):
        return re.search(f"▸[^│┃]*{re.escape(words)}", self.text) is not None
