"""A plain line must be read just as the grammar reads it."""

import random
from contextlib import suppress
from pathlib import Path

import pytest

from stepwatch.errors import StepwatchError
from stepwatch.formats.registry import read_session
from stepwatch.model.events import CallStarted
from stepwatch.shell import line as shell_line
from stepwatch.shell.plain import plain_statements

CORPUS = Path(__file__).parents[3] / "shared/corpus"
NAMES = [
    *("git", "pytest", "echo", "cd", "cd ..", "set -e", "set -o pipefail", "./run.sh", ". env"),
    *("timeout 5 make", "bash -c", "eval", "time", "test", "export", "if", "done", "A=1", "in"),
]
PIECES = [*"abx012-=+:,./~*?@%^_", "--", "==", "=~", "0x1", "-e", "fi", "do", "esac"]
ODD = [*"$`\\\n\t\r\0#!(){}[]<>&|;'\" é🎉\udcb2\ufeff", "$x", '\\"', "\\\n", "a && b", "a > b | c"]
REDIRECTS = ["2>&1", ">&2", "1>&2", "> out", ">>a.log", "2>/dev/null", "2>> e", ">1", "> ~/x"]


def made_up(chance):
    def text(odds):
        count = chance.randrange(1, 4)
        return "".join(
            chance.choice(ODD if chance.random() < odds else PIECES) for _ in range(count)
        )

    def piece():
        quote = chance.choice(["", "", "", "'", '"'])
        return quote + text(0.4 if quote else 0.01) * (not quote or chance.random() < 0.9) + quote

    def command():
        words = [piece() + piece() * (chance.random() < 0.2) for _ in range(chance.randrange(4))]
        redirects = chance.choices(REDIRECTS, k=chance.choice([0, 0, 0, 1, 1, 2]))
        name = chance.choice(NAMES) if chance.random() < 0.8 else f"a{text(0)}"
        return "".join(
            w + " " * chance.choice([0, *[1] * 20, 2]) for w in (name, *words, *redirects)
        )

    line = chance.choice(["", "", "set -o pipefail; "]) + command()
    for _ in range(chance.choice([0, 1, 1, 2, 3, 5])):
        line += chance.choice(["&&", "&& ", "| ", "|", "|| ", "; "]) + command()
    return line.rstrip(" " * chance.randrange(2))


def differing(lines, monkeypatch):
    read = shell_line.read_line.__wrapped__
    quick = [*map(read, lines)]
    monkeypatch.setattr(shell_line, "plain_statements", lambda line: None)
    return [line for line, result in zip(lines, quick, strict=True) if read(line) != result]


def test_made_up_lines(monkeypatch):
    chance = random.Random(0)
    lines = [*filter(plain_statements, (made_up(chance) for _ in range(10_000)))]
    assert len(lines) > 2000
    assert differing(lines, monkeypatch) == []


@pytest.mark.skipif(not CORPUS.is_dir(), reason="there is no corpus here")
def test_the_commands_of_real_sessions(monkeypatch):
    lines = set()
    for path in filter(Path.is_file, CORPUS.rglob("*")):
        with suppress(StepwatchError):
            started = (event for event in read_session(path) if isinstance(event, CallStarted))
            lines.update(event.call.command or "" for event in started)
    plain = [*filter(plain_statements, lines)]
    assert len(plain) > len(lines) / 2
    assert differing(plain, monkeypatch) == []
