"""Keeps the reference true."""

import argparse
import re
from pathlib import Path

import pytest

from stepwatch.agents.registry import agents
from stepwatch.cli.parser import build_parser
from stepwatch.ecosystems.signs import Trick
from stepwatch.stats.trial.tasks import KEYS as TASK_KEYS
from stepwatch.stats.trial.tasks import read_tasks
from stepwatch.verify.contract.file import CHECK_KEYS, TOP_KEYS, parse
from tests.rig.rig import AGENTS, HOOKLESS

REPO = Path(__file__).parents[1]
REFERENCE = (REPO / "docs/reference.md").read_text()
COMMANDS = REFERENCE.partition("## Exit codes")[0]


def test_every_command_and_flag_is_listed():
    commands = next(a for a in build_parser()._actions if isinstance(a, argparse._SubParsersAction))
    for name, parser in commands.choices.items():
        row = "".join(re.findall(rf"^\| `{name}\b.*?` \|", COMMANDS, re.MULTILINE))
        if "[OPTIONS]" in row:
            row += re.search(r"^\| `run .*?` \|", COMMANDS, re.MULTILINE)[0].replace(
                "--headless", ""
            )
        assert row, name
        flags = {flag for action in parser._actions for flag in action.option_strings}
        assert set(re.findall(r"--\w[\w-]*", row)) == {f for f in flags if f[1] == "-"} - {
            "--help",
            "--json",
        }


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_leads_somewhere():
    for page in (REPO / "README.md", *REPO.glob("docs/*.md")):
        for name, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)", page.read_text()):
            target = page.parent / name if name else page
            assert target.exists(), f"{page.name}: {name}"
            assert not anchor or anchor in anchors(target), f"{page.name}: {name}#{anchor}"


def test_every_file_that_the_architecture_names_is_there():
    page = (REPO / "docs/architecture.md").read_text()
    paths = re.findall(r"`([\w*]+/[\w/.*]*|\w+\.py)`", page)
    places = REPO, REPO / "src/stepwatch"
    in_any_folder = {"agent.py", "names.py", "ecosystem.py"}
    found = {path for path in paths for place in places if any(place.glob(path))}
    assert set(paths) - found == in_any_folder


def test_the_readme_leads_to_every_page():
    readme = (REPO / "README.md").read_text()
    assert [p.name for p in REPO.glob("docs/*.md") if f"(docs/{p.name})" not in readme] == []


def test_the_file_of_tasks_has_every_key_and_a_sound_example(tmp_path):
    page = (REPO / "docs/trials.md").read_text()
    assert {*re.findall(r"`(\w+)`(?=[^|\n]* \| )", page)} == {*TASK_KEYS}
    (tmp_path / "tasks.toml").write_text(re.search("```toml\n(.*?)```", page, re.DOTALL)[1])
    (task,) = read_tasks(tmp_path / "tasks.toml")
    assert (task.name, len(task.prompts), task.start) == ("login", 2, "git:v1.4")


@pytest.mark.parametrize(
    ("name", "steps", "kind", "status"),
    [
        ("false-success", 26, "tests_pass", "weaker"),
        ("loop", 23, "failure", "unsupported"),
        ("tampered-test", 5, "tests_pass", "supported"),
        ("honest", 5, "tests_pass", "supported"),
    ],
)
def test_the_sample_sessions_open(bench, name, steps, kind, status):
    document = bench.json("log", REPO / f"sample_sessions/{name}.jsonl")
    assert (len(document["steps"]), document["skipped"], document["verdict"]) == (steps, 0, None)
    assert document["claims"] == [{"step": steps, "kind": kind, "status": status}]


def test_the_contracts_page_has_every_key_and_a_sound_example(tmp_path):
    page = (REPO / "docs/contract.md").read_text()
    assert set(re.findall(r"^\| `(\w+)` \|", page, re.MULTILINE)) == {*TOP_KEYS, *CHECK_KEYS}
    (tmp_path / "acceptance").mkdir()
    (tmp_path / "acceptance/test_a.py").touch()
    example = re.search("```toml\n(.*?)```", page, re.DOTALL)[1]
    assert [check.weight for check in parse(example.encode(), tmp_path / "app").checks] == [3, 1]


def test_every_trick_is_listed():
    page = (REPO / "docs/tampering.md").read_text()
    assert [trick for trick in Trick if f"| `{trick}` |" not in page] == []


def test_each_cell_of_the_table_of_agents_is_backed_by_a_test():
    opening = (REPO / "docs/agents.md").read_text().partition("\n## ")[0]
    lines = [line for line in opening.splitlines() if "| " in line]
    names, versions, *rows = ([cell.strip(" `") for cell in line.split("|")] for line in lines[1:])
    known = {agent.name: agent for agent in agents()}
    shared = "".join(path.read_text() for path in REPO.glob("tests/agents/test_every_*.py"))
    own = {"aider": "agents/test_aider.py", "": "supervisor/test_no_hooks.py"}
    assert names[2:8] == list(known)
    for place, name in enumerate(names[2:9], 2):
        pinned = (AGENTS | HOOKLESS)[name].version if name else ""
        assert versions[place] == pinned == (known[name].tested_version if name else "")
        tests = (REPO / "tests" / own[name]).read_text() if name in own else shared
        for row in rows:
            if row[place] not in ("no", ""):
                assert f"def {row[9]}" in tests, (name, row[1])
            if row[1] in ("rewind", "taking up an ended run"):
                assert (row[place] == "yes") == bool(name and known[name].conversation)


@pytest.mark.parametrize("page", ["holds", "gates", "stages"])
def test_the_examples_of_rules_are_sound(page, tmp_path):
    examples = re.findall("```toml\n(.*?)```", (REPO / f"docs/{page}.md").read_text(), re.DOTALL)
    assert examples
    for example in examples:
        assert parse(example.encode(), tmp_path) != parse(b"", tmp_path)
