"""A command starts soon because of what it leaves unloaded. The times are in benchmarks/."""

import subprocess
import sys

import platformdirs
import pytest

from stepwatch.cli.arguments import LaterParser
from stepwatch.cli.parser import build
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
    assert not ours & {"bittty", "stepwatch.agents.registry", "stepwatch.ecosystems.runners"}


@pytest.mark.parametrize("base", [None, "", "/elsewhere/état"])
def test_the_state_folder_is_the_platforms_own(monkeypatch, base):
    if base is not None:
        monkeypatch.setenv("XDG_STATE_HOME", base)
    assert state_home() == platformdirs.user_state_path("stepwatch").resolve()


@pytest.mark.parametrize("line", ["status --json", "rollback 3 --path a -y", "run -- claude -p"])
def test_a_command_parses_as_it_would_with_the_whole_grammar(line):
    assert build(LaterParser).parse_args(line.split()) == build().parse_args(line.split())


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
@pytest.mark.parametrize("flags", [[], ["--json"]])
def test_output_to_a_full_disk_ends_in_one_error(bench, flags):
    argv = [sys.executable, "-m", "stepwatch", "status", *flags]
    with open("/dev/full", "w") as full:
        done = subprocess.run(argv, cwd=bench.root, stdout=full, stderr=subprocess.PIPE, text=True)
    assert (done.returncode, done.stderr.count("No space left")) == (2, 1)
