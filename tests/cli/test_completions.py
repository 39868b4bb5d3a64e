"""Tab, pressed in the real shells."""

import argparse
import json
import os
import shutil
import subprocess

import pytest

from stepwatch.cli.parser import build_parser
from tests.bench import until
from tests.rig import Tmux

COMPINIT = "autoload -U compinit; compinit -u -D"
SHELLS = {
    "bash": (["bash", "--norc", "--noprofile"], 'eval "$(stepwatch completions bash)"'),
    "zsh": (["zsh", "-f"], f'{COMPINIT}; eval "$(stepwatch completions zsh)"'),
    "zsh from a file": (
        ["zsh", "-f"],
        f"stepwatch completions zsh > ~/_stepwatch; fpath=(~ $fpath); {COMPINIT}",
    ),
    "fish": (
        ["fish", "--no-config"],
        "set fish_autosuggestion_enabled 0; function fish_prompt; end; "
        "stepwatch completions fish | source",
    ),
}
TYPED = {
    "rollb": "rollback",
    "run --head": "run --headless",
    "run --profile stri": "run --profile strict",
    "run --label log --max-mi": "run --label log --max-minutes",
    "run --headless -- gem": "run --headless -- gemini",
    "run -- claude --head": "run -- claude --head",
    "run -- claude my": r"run -- claude my\ session.jsonl",
    "stats a --outc": "stats a --outcomes",
    "hooks ins": "hooks install",
    "hooks --json install open": "hooks --json install opencode",
    "hooks install aid": "hooks install aid",
    "replay --json my": r"replay --json my\ session.jsonl",
    "stats a b my": r"stats a b my\ session.jsonl",
    "export --format at": "export --format atif",
    "report -o my": r"report -o my\ session.jsonl",
    "rollback ver": "rollback verified",
    "verify --yes caf": "verify --yes café.stepwatch",
    "diff 3 no": "diff 3 now",
    "trial -n 5 --tasks my": r"trial -n 5 --tasks my\ session.jsonl",
    "trial --adopt x --dry": "trial --adopt x --dry-run",
    "checkpoint my": "checkpoint my",
}


def needs(shell):
    if not shutil.which(shell):
        assert not os.environ.get("CI"), f"{shell} is not installed"
        pytest.skip(f"needs {shell}")


@pytest.mark.parametrize("shell", SHELLS)
@pytest.mark.slow
def test_tab_completes(bench, shell):
    argv, setup = SHELLS[shell]
    needs(argv[0])
    needs("tmux")
    bench.write({"my session.jsonl": "", "café.stepwatch": ""})
    found = {}
    with Tmux(bench.env, bench.root, argv, 120, 60) as screen:
        screen.type(f"{setup}; printf 'set %s\\n' up\n")
        screen.wait_for("set up")
        for number, typed in enumerate(TYPED):
            screen.type(f"stepwatch {typed}\t #{number}.")
            line = until(lambda n=number: [x for x in screen.screen().split("\n") if f"#{n}." in x])
            found[typed] = line[0].partition("stepwatch ")[2].partition("#")[0].strip()
            screen.keys("C-u")
    assert found == TYPED


def test_every_command_and_flag_is_offered_with_its_help(bench, tmp_path):
    needs("fish")
    (tmp_path / "script").write_text(bench.ok("completions", "fish"))
    commands = next(
        a for a in build_parser()._actions if isinstance(a, argparse._SubParsersAction)
    ).choices

    def offered(line):
        argv = ["fish", "--no-config", "-c", f"source script; complete -C '{line}'"]
        lines = subprocess.check_output(argv, cwd=tmp_path, text=True).splitlines()
        return dict(line.partition("\t")[::2] for line in lines)

    assert offered("stepwatch ") == {name: sub.description for name, sub in commands.items()}
    for name, sub in commands.items():
        assert set(offered(f"stepwatch {name} -")) == set(sub._option_string_actions)


def test_json_holds_the_script(bench):
    document = json.loads(bench.ok("completions", "zsh", "--json"))
    assert document == {"shell": "zsh", "script": bench.ok("completions", "zsh")}
