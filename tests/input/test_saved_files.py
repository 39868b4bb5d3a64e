"""Files that people type, as their editors and spreadsheets save them."""

import shutil
import unicodedata
from pathlib import Path

import pytest

from stepwatch.errors import StepwatchError
from stepwatch.stats.trial.tasks import read_tasks
from stepwatch.verify.contract.file import parse

SAMPLE = Path(__file__).parents[2] / "sample_sessions/honest.jsonl"
SAVED = {
    "plain": str.encode,
    "BOM": lambda text: text.encode("utf-8-sig"),
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "CR": lambda text: text.replace("\n", "\r").encode(),
    "UTF-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "ANSI": lambda text: text.encode("cp1252"),
    "no last newline": lambda text: text.rstrip().encode(),
}
however_saved = pytest.mark.parametrize("save", SAVED.values(), ids=SAVED)


@however_saved
def test_a_contract(save, tmp_path):
    text = 'protect = ["données/"]\n[[check]]\nname = "café"\nrun = """\nmake\nmake test"""\n'
    contract = parse(save(text), tmp_path)
    assert contract.protect == ("données/",)
    assert [(check.name, check.run) for check in contract.checks] == [("café", "make\nmake test")]


@however_saved
@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("tasks.txt", "# Two\nRépare\n\nAdd a cart\n"),
        ("tasks.toml", '[[task]]\nprompt = "Répare"\n[[task]]\nprompt = "Add a cart"\n'),
    ],
    ids=["txt", "toml"],
)
def test_tasks(save, name, text, tmp_path):
    (tmp_path / name).write_bytes(save(text))
    assert [task.prompts for task in read_tasks(tmp_path / name)] == [("Répare",), ("Add a cart",)]


@pytest.mark.parametrize(
    ("text", "hint"),
    [
        ('```toml\nprofile = "strict"\n```\n', "remove the lines with ```"),
        ("profile = “strict”\n", "straight quotes"),
        ('hidden = "..\\acceptance"\n', "single quotes keep a backslash"),
        ("profile = strict\n", "text needs quotes"),
    ],
)
def test_a_slip_in_toml_gets_its_own_hint(text, hint, tmp_path):
    with pytest.raises(StepwatchError) as caught:
        parse(text.encode(), tmp_path)
    assert hint in caught.value.hint


@pytest.mark.parametrize(
    "data",
    [
        "Results\r\n\r\nPath;Resolved\r\ncafé;1,0\r\n12;0,0\r\nc;\r\n".encode("cp1252"),
        "path\tresolved\ncafé\tTRUE\n12\tFALSE\nc\tn/a\n".encode("utf-16"),
        "```csv\npath,resolved\ncafé,1E+00\n12,0.00\nc,NaN\n```\n".encode("utf-8-sig"),
        b'[{"id": "caf\\u00e9", "solved": 1.0}, {"id": 12.0, "solved": 0},'
        b' {"id": "c", "solved": NaN}]',
    ],
    ids=["spreadsheet", "UTF-16", "pasted", "pandas"],
)
def test_outcomes(bench, data):
    (bench.root / "logs").mkdir()
    samples = sorted(SAMPLE.parent.glob("*.jsonl"))
    names = unicodedata.normalize("NFD", "café"), "12", "c"
    for name, sample in zip(names, samples, strict=False):
        shutil.copy(sample, bench.root / f"logs/{name}.jsonl")
    bench.write({"known": data})
    stats = bench.json("stats", "logs", "--outcomes", "known")
    assert (stats["success"]["count"], stats["success"]["of"]) == (1, 2)
    assert stats["unmatched_outcomes"] == []


def test_a_line_break_in_a_cell_stays_a_gap(bench):
    bench.write({"known.csv": 'path,resolved,label\nhonest,yes,"new\nprompt"\n'})
    assert "new prompt" in str(bench.json("stats", SAMPLE, "--outcomes", "known.csv"))
