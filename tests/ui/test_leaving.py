"""However the UI ends or steps aside, the terminal is as it was found."""

import signal
import sys
from pathlib import Path

import psutil
import pytest

from tests.bench import STEPWATCH, until, until_ended
from tests.rig.pty import Shell

SESSION = Path(__file__).parents[2] / "sample_sessions/honest.jsonl"
REPLAY = [*STEPWATCH, "replay", SESSION]
CRASHING = """
import sys
from stepwatch.cli.main import main
from stepwatch.ui.panes.area import PaneArea
PaneArea.zoom = lambda self, pane: 1 / 0
sys.exit(main())
"""
CAN_REPORT_RESIZES = "\x1b[?2048;2$y"
CTRL_Z = "\x1a"


@pytest.fixture
def shell(bench):
    with Shell(bench.env, bench.root) as shell:
        yield shell


def open_ui(shell, argv=REPLAY, shows="REPLAY"):
    process = shell.start(argv)
    shell.wait_for(shows)
    shell.send(CAN_REPORT_RESIZES)  # As a modern terminal answers, which turns more modes on.
    until(lambda: {"1049", "1003", "2004", "2048", "1016"} <= shell.state()["modes"])
    assert shell.state()["termios"] != shell.found["termios"]
    return process


def check_given_back(shell):
    shell.wait_for_prompt()
    assert shell.state() == shell.found


def test_after_a_quit(shell):
    open_ui(shell)
    shell.send("q")
    check_given_back(shell)
    assert shell.status() == 0


def test_after_a_crash(shell):
    open_ui(shell, [sys.executable, "-c", CRASHING, "replay", SESSION])
    shell.send("z")
    shell.wait_for("the UI has crashed")
    shell.send("\n")
    check_given_back(shell)
    assert "ZeroDivisionError" in shell.output.rpartition("\x1b[?1049l")[2]


@pytest.mark.slow
@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP", "SIGINT", "SIGQUIT"])
def test_after_a_signal(shell, name):
    open_ui(shell).send_signal(signal.Signals[name])
    check_given_back(shell)
    assert shell.status() == 128 + signal.Signals[name]


@pytest.mark.slow
def test_after_a_signal_to_the_picker(bench, shell):
    bench.ok("checkpoint")
    open_ui(shell, STEPWATCH, "1 of 1").terminate()
    check_given_back(shell)


@pytest.mark.slow
def test_it_ends_when_its_terminal_closes(shell):
    process = open_ui(shell)
    shell.send(" ")  # It plays, and so goes on writing.
    shell.hang_up()
    until_ended([process])


@pytest.mark.slow
@pytest.mark.parametrize("way", ["ctrl+z", "ctrl+z in a dialog", "signal"])
def test_after_a_suspend_and_fg(shell, way):
    process = open_ui(shell)
    if way == "ctrl+z in a dialog":
        shell.send("g")
        shell.wait_for("To which step")
    if way == "signal":
        process.send_signal(signal.SIGTSTP)
    else:
        shell.send(CTRL_Z)
    check_given_back(shell)
    shell.send("fg\n")
    shell.wait_for("REPLAY")
    assert "1049" in shell.state()["modes"]
    shell.send("\rq" if way == "ctrl+z in a dialog" else "q")
    check_given_back(shell)


@pytest.mark.slow
def test_in_the_background_it_waits_and_can_be_ended(shell):
    process = open_ui(shell)
    shell.send(CTRL_Z)
    shell.wait_for_prompt()
    shell.send("bg; sleep 1\n")
    check_given_back(shell)
    until(lambda: process.status() == psutil.STATUS_STOPPED)
    process.terminate()
    process.resume()
    until_ended([process])
    assert shell.state() == shell.found


@pytest.mark.slow
def test_after_a_stop_that_gave_no_warning(shell):
    open_ui(shell).suspend()
    shell.wait_for_prompt()
    shell.send("fg\n")
    shell.wait_for("\x1b[?1049h")  # It may first finish a paint that was under way.
    until(lambda: "REPLAY" in shell.output.rpartition("\x1b[?1049h")[2])
    shell.send("q")
    check_given_back(shell)


@pytest.mark.slow
def test_a_key_that_is_not_utf8_is_only_lost(shell):
    open_ui(shell)
    shell.send(b"\xe9x")
    until(lambda: shell.send("?") or "Keys" in shell.output)
    assert "crashed" not in shell.output


@pytest.mark.slow
def test_the_title_is_given_back_for_a_suspend_and_at_the_end(bench, shell):
    bench.write({"stepwatch.toml": 'when = "on_request"\n'})
    options = "--max-steps", "1", "--check", "true"
    process = shell.start([*STEPWATCH, "run", *options, "--", "claude"])
    shell.wait_for("puppet ready")
    bench.send_shell("touch a")
    bench.send_shell("touch b")
    until(lambda: shell.state()["titles pushed"] == 1)
    process.send_signal(signal.SIGTSTP)
    check_given_back(shell)
    shell.send("fg\n")
    until(lambda: shell.state()["titles pushed"] == 1)
    process.terminate()
    check_given_back(shell)


@pytest.mark.slow
@pytest.mark.parametrize(("key", "variable"), [("e", "VISUAL"), ("s", "SHELL")])
def test_for_an_editor_or_shell_that_is_suspended_and_then_dies(bench, key, variable):
    program = bench.folder / "program"
    program.write_text("#!/bin/sh\necho started\nread -r line\nstty raw -echo\nkill -9 $$\n")
    program.chmod(0o755)
    bench.ok("checkpoint")
    with Shell(bench.env | {variable: str(program)}, bench.root) as shell:
        open_ui(shell, [*STEPWATCH, "replay"])
        shell.send(key)
        shell.wait_for("started")
        assert shell.state() == shell.found
        shell.send(CTRL_Z)
        check_given_back(shell)
        shell.send("fg\n\n")
        shell.wait_for("REPLAY")
        shell.send("q")
        check_given_back(shell)


@pytest.mark.slow
def test_it_takes_the_terminal_back_from_a_shell_that_was_killed(bench):
    bench.ok("checkpoint")
    with Shell(bench.env | {"SHELL": "/bin/sh"}, bench.root) as shell:
        open_ui(shell, [*STEPWATCH, "replay"])
        shell.send("s")
        shell.wait_for_prompt()
        shell.send("kill -9 $$\n")
        shell.wait_for("REPLAY")
        shell.send("q")
        check_given_back(shell)
