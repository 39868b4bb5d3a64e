"""A command starts soon because of what it leaves unloaded. The times are in benchmarks/."""

import inspect
import pkgutil
import subprocess
import sys
from importlib import import_module

import platformdirs
import pytest

from stepwatch.cli import commands
from stepwatch.cli.command_list import COMMANDS
from stepwatch.cli.parser import CommandParser
from stepwatch.store.project import state_home


def loaded(code, cwd):
    report = "import atexit, sys; atexit.register(lambda: print(*sys.modules, file=sys.stderr))"
    argv = [sys.executable, "-c", f"{report}; {code}"]
    return set(subprocess.run(argv, cwd=cwd, capture_output=True, text=True).stderr.split())


@pytest.mark.parametrize("word", ["--help", "status"])
def test_help_and_status_load_nothing_slow(bench, word):
    code = f"from stepwatch.cli.main import main; main([{word!r}])"
    ours = loaded(code, bench.root) - loaded("pass", bench.root)
    assert "stepwatch.cli.parser" in ours
    assert not ours & {"asyncio", "dataclasses", "msgspec", "shutil", "typing"}


def test_a_replay_loads_no_terminal_emulator_agent_or_test_runner(tmp_path):
    ours = loaded("import stepwatch.cli.commands.replay, stepwatch.ui.app", tmp_path)
    assert "stepwatch.ui.app" in ours
    assert not ours & {"bittty", "stepwatch.agents.registry", "stepwatch.ecosystems.registry"}


@pytest.mark.parametrize("base", [None, "", "/elsewhere/état"])
def test_the_state_folder_is_the_platforms_own(monkeypatch, base):
    if base is not None:
        monkeypatch.setenv("XDG_STATE_HOME", base)
    assert state_home() == platformdirs.user_state_path("stepwatch").resolve()


@pytest.mark.parametrize("name", COMMANDS)
def test_a_commands_flags_are_the_fields_of_its_arguments(name, monkeypatch):
    classes = []
    monkeypatch.setattr(CommandParser, "set_body", lambda _, body, cls: classes.append(cls))
    parser = CommandParser()
    import_module(f"stepwatch.cli.commands.{name}").add_arguments(parser)
    flags = {action.dest for action in parser._actions} - {"help"}
    assert flags == set(inspect.signature(*classes).parameters)


def test_every_file_of_a_command_is_listed():
    files = {module.name for module in pkgutil.iter_modules(commands.__path__)}
    assert files == {*COMMANDS, "attach"}


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
@pytest.mark.parametrize("flags", [[], ["--json"]])
def test_output_to_a_full_disk_ends_in_one_error(bench, flags):
    argv = [sys.executable, "-m", "stepwatch", "status", *flags]
    with open("/dev/full", "w") as full:
        done = subprocess.run(argv, cwd=bench.root, stdout=full, stderr=subprocess.PIPE, text=True)
    assert (done.returncode, done.stderr.count("No space left")) == (2, 1)
