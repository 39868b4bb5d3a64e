"""Fixtures that open stepwatch's screens in this process, through the real command line."""

import pytest

from stepwatch.cli import cockpit as cli_cockpit
from stepwatch.cli import output
from stepwatch.cli.main import parse
from stepwatch.ui import app, jobs, picker
from stepwatch.ui.terminal_app import TerminalApp
from tests.bench import CHECK, Bench
from tests.ui.pilot import LARGE, SAMPLES, NotedTerminal, PilotedApp, PilotedCockpit


class _WantsScreen(Exception):
    """The command has come to where it would start its app. It carries that app's arguments."""


def _want_screen(*arguments):
    raise _WantsScreen(*arguments)


class Screens:
    def __init__(self, bench):
        self._bench = bench
        self.terminal = NotedTerminal()
        self.opened = []
        self.connections = []

    def _arguments_of_app(self, words):
        with pytest.raises(_WantsScreen) as wanted:
            parse([str(word) for word in words])()
        return wanted.value.args

    async def _start(self, screen, size):
        self.opened.append(screen)
        await screen.start(size)
        return screen

    async def open(self, *words, size=LARGE):
        """The cockpit that `stepwatch WORDS` shows."""
        (connection,) = self._arguments_of_app(words)
        self.connections.append(connection)
        await connection.open()
        return await self._start(PilotedCockpit(app.CockpitApp(connection), self._bench), size)

    async def picker(self, *words, size=LARGE):
        """The picker that `stepwatch WORDS` shows."""
        return await self._start(PilotedApp(picker.PickerApp(*self._arguments_of_app(words))), size)

    async def run(self, *options, check=CHECK, when="on_request", size=LARGE):
        """A live run of the puppet, with the keys on the step list."""
        self._bench.write({"stepwatch.toml": f'when = "{when}"\n'})
        cockpit = await self.open("run", "--check", check, *options, "--", "claude", size=size)
        await cockpit.shows("puppet ready")
        await cockpit.press("ctrl+right_square_bracket")
        await cockpit.shows("space pause")
        return cockpit

    async def sample(self, name="false-success", size=LARGE):
        return await self.open("replay", SAMPLES / f"{name}.jsonl", size=size)


@pytest.fixture
async def screens(bench, monkeypatch):
    screens = Screens(bench)
    monkeypatch.chdir(bench.root)
    for name in ("PATH", "PUPPET"):
        monkeypatch.setenv(name, bench.env[name])
    for name in ("VISUAL", "EDITOR", "NO_COLOR", "DISPLAY", "WAYLAND_DISPLAY", "WSL_DISTRO_NAME"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(output, "has_terminal", lambda: True)
    monkeypatch.setattr(cli_cockpit, "load", lambda module: None)  # It would freeze pytest's heap.
    monkeypatch.setattr(jobs, "_MAX_TYPEAHEAD_SECONDS", 30)  # For a busy machine.
    monkeypatch.setattr(app, "show", _want_screen)
    monkeypatch.setattr(picker, "pick", _want_screen)
    monkeypatch.setattr(TerminalApp, "terminal", screens.terminal)
    yield screens
    try:
        for screen in screens.opened:
            await screen.close()
    finally:
        for connection in screens.connections:
            await connection.close()


@pytest.fixture
async def cockpit(screens):
    """A live run whose one check runs on request."""
    return await screens.run()


_RECORDED_STEPS = (
    "{ seq 200; printf 'a nee%s\\n' dle; seq 200; printf 'b NEE%s\\n' DLE; } > hay",
    "true",
    "printf 'c \\033[1mnee\\033[0m%s\\n' dle",
    "{ seq -s, 3000 | tr -d '\\n'; printf 'd nee%s\\n' dle; } > minified",
    "seq 50 > a; seq 50 > b",
    "printf '\\033[31mno\\033[0m\\033[201~\\003 way'; false # \x1b[201~",
    "sed -i.b 's/^.0$/x/' a; rm a.b",
    "perl -pi -e 's/line 20/twenty/' a?b.txt",
    "perl -pi -e 'print qq(\\n\\n) if $.==1' a?b.txt",
    "mv long.txt moved.txt; printf '\\0\\1' > blob.bin",
    "printf '[b]x[/] \\033[31mred\\033[2J\\033]0;t\\007 end'",
    "echo broken > app.txt",
    "touch last",
)


@pytest.fixture(scope="session")
def _recording_folder(tmp_path_factory):
    return tmp_path_factory.mktemp("recording")


@pytest.fixture
def recorded_project(_recording_folder, monkeypatch):
    """The folder of a project with one run of those steps. Tests share it, so none may write."""
    monkeypatch.setenv("STEPWATCH_HOME", str(_recording_folder / "state"))
    root = _recording_folder / "project"
    if not root.exists():
        with Bench(_recording_folder) as bench:
            lines = "".join(f"line {n}\n" for n in range(1, 41))
            bench.write({"a b.txt": lines, "long.txt": "a line that stays\n" * 9})
            bench.start("--label", "Tidy up", check=f"rev app.txt; echo 'a b.txt:7: no'; {CHECK}")
            bench.agent_runs(*_RECORDED_STEPS)
            bench.finish("All tests pass.")
            bench.run("verify", 12)
    return root.resolve()


@pytest.fixture
async def replay(screens, recorded_project, monkeypatch):
    """A replay of that run, at its start."""
    monkeypatch.chdir(recorded_project)
    return await screens.open("replay")
