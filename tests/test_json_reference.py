"""Keeps docs/json.md true: every command is run, and each object that it prints has its row."""

import argparse
import re
from pathlib import Path

import pytest

from stepwatch.cli.parser import build_parser
from tests.acting import cast, document

PAGE = (Path(__file__).parents[1] / "docs/json.md").read_text()
FREE_FORM = "rules_broken"
PYTEST = "--check", "python -m pytest -q"
PROJECT = {
    "shop.py": "def price():\n    return 1\n",
    "test_shop.py": "from shop import price\n\n\ndef test_price():\n    assert price() == 1\n",
    ".gitignore": "node_modules/\n",
    "node_modules/left/index.js": "",
}


def rows(text):
    found = re.findall(r"^\| (.*?) \| (.*) \|$", text, re.MULTILINE)
    return [(name, fields) for name, fields in found if fields != "fields"]


DOCUMENTS, PARTS = map(rows, PAGE.split("## Parts"))


def fields_in(cell):
    cell = re.sub(r"\(.*?\)", "", cell)
    fields = set(re.findall(r"`(\w+)`", cell))
    for name in re.findall(r"\*(\w+)\*", cell):
        fields |= fields_in(next(row for title, row in PARTS if f"*{name}*" in title))
    return fields


def objects_in(value, name=""):
    if isinstance(value, dict) and name != FREE_FORM:
        yield name, set(value)
        for key, inner in value.items():
            yield from objects_in(inner, key)
    elif isinstance(value, list):
        for inner in value:
            yield from objects_in(inner, name)


def live_documents(bench):
    bench.start(*PYTEST, check=None)
    bench.agent_runs("no-such-command", f"echo ghp_{'aB3dE6gH9j' * 3}K1m2N4 > key.txt")
    yield "pause", bench.json("pause")
    for answer in ("deny", "step"):
        bench.send_shell("sed -i s/1/2/ shop.py")
        bench.reaches("held")
        yield "status", bench.json("status")
        yield answer, bench.json(answer)
        bench.result()
    yield "resume", bench.json("resume", "-m", "Go on.")
    yield "run", bench.finish("All tests pass.")[1]


def later_documents(bench):
    for words in (
        ["log"],
        ["replay"],
        ["bisect"],
        ["verify"],
        ["diff", 4],
        ["report"],
        ["export", "-o", bench.folder / "run.stepwatch"],
        ["tag", 4, "planning"],
        ["checkpoint"],
        ["rollback", 0, "--yes"],
        ["undo", "--yes"],
        ["doctor"],
        ["gc"],
        ["hooks", "remove", "claude"],
        ["completions", "bash"],
        ["demo", "--headless"],
    ):
        yield words[0], bench.json(*words)
    yield "trial --save", bench.json("trial", "--save", "--tasks", bench.folder / "tasks.toml")
    yield "an error", bench.json("log", "nothing")
    bench.write({"shop.py": "def price():\n    return 3 - 2\n"})
    yield "audit", bench.json("audit", *PYTEST, "--defects", 1)
    bench.write({"test_shop.py": "def test_nothing():\n    pass\n"})
    yield "verify", bench.json("verify", *PYTEST)
    yield "accept", bench.json("accept")
    bench.write({"Makefile": "lint:\n\truff check\n"})
    yield "init", bench.json("init", *PYTEST)
    stage = '[[stage]]\nname = "one"\nprompt = "Go."\n[[stage.check]]\nrun = "false"\n'
    bench.write({"stepwatch.toml": stage})
    bench.start()
    yield "stop", bench.json("stop")
    bench.process.wait(60)
    yield "log", bench.json("log")
    (bench.root / "stepwatch.toml").unlink()


def statistics(bench):
    words = "--json", "--check", "test -f made", "--label", "new", "--prompt", "touch made"
    yield "trial", document(cast(bench), "trial", "-n", 2, *words, "--", "claude", "-p")
    yield "trial --adopt", bench.json("trial", "--adopt", "--yes")
    samples = Path(__file__).parents[1] / "sample_sessions"
    yield "stats", bench.json("stats", samples, "new", bench.root / "shop.py")
    yield "compare", bench.json("compare", samples, "new")


@pytest.mark.slow
def test_the_page_has_each_field_that_is_printed_and_no_other(bench):
    bench.write(PROJECT)
    bench.commit()
    printed = [*live_documents(bench), *later_documents(bench), *statistics(bench)]
    commands = next(a for a in build_parser()._actions if isinstance(a, argparse._SubParsersAction))
    assert {name for name, _ in printed} >= {*commands.choices} - {"watch"}

    unseen, wrong = {row for row in PARTS if "*" not in row[0]}, set()
    for command, found in printed:
        (cell,) = (cell for names, cell in DOCUMENTS if f"`{command}`" in names or command == names)
        (_, top), *inner = objects_in(found)
        wrong |= {(command, field) for field in top ^ fields_in(cell)}
        for name, fields in inner:
            rows = {row for row in PARTS if f"`{name}`" in row[0] or row[0].startswith("a *")}
            fitting = {row for row in rows if fields_in(row[1]) == fields}
            if not fitting:
                wrong.add((command, name, *sorted(fields)))
            unseen -= fitting
    assert (wrong, unseen) == (set(), set())
