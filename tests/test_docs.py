"""Keeps the reference true."""

import argparse
import re
from pathlib import Path

import pytest

from stepwatch.cli.parser import build
from stepwatch.store.settings import Limits, load_limits
from stepwatch.ui.keys import KEYS
from stepwatch.verify.contract_file import CHECK_KEYS, TOP_KEYS, parse
from stepwatch.verify.runners.runner import Trick

REPO = Path(__file__).parents[1]
REFERENCE = (REPO / "docs/reference.md").read_text()


def test_every_command_and_flag_is_listed():
    commands = next(a for a in build()._actions if isinstance(a, argparse._SubParsersAction))
    for name, parser in commands.choices.items():
        row = re.search(rf"^\| `{name}\b.*?` \|", REFERENCE, re.MULTILINE)[0]
        flags = {flag for action in parser._actions for flag in action.option_strings}
        assert set(re.findall(r"--\w[\w-]*", row)) == {f for f in flags if f[1] == "-"} - {
            "--help",
            "--json",
        }


def test_every_key_is_listed():
    rows = [f"| `{key.shown}` | {key.label}: {key.help} |" for key in KEYS.values()]
    assert REFERENCE.partition("## Keys")[2].strip().splitlines()[2:] == rows


def test_the_config_shows_the_defaults(tmp_path, monkeypatch):
    (tmp_path / "config").write_text(re.search("```toml\n(.*?)```", REFERENCE, re.DOTALL)[1])
    monkeypatch.setenv("STEPWATCH_CONFIG", str(tmp_path / "config"))
    assert load_limits() == Limits()


def test_every_link_leads_somewhere():
    for page in (REPO / "README.md", *REPO.glob("docs/*.md")):
        for target in re.findall(r"\]\(([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name}: {target}"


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
