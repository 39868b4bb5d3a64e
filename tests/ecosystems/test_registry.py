"""A language is one folder, and the code that judges work names none."""

import ast
import re
from pathlib import Path

import pytest

import stepwatch
from stepwatch.ecosystems import FOLDERS

SOURCE = Path(stepwatch.__file__).parent
TOOLS = re.compile(
    r"(?i)\b(?:cargo|npm|yarn|node_modules|pytest|unittest|jest|vitest|mocha|venv|pyvenv|pyproject"
    r"|site-packages|__pycache__|makefile|gradle|go\W+mod|package\W+json|setup\W+py)\b"
)


def strings_in_code(file):
    """Yields the strings of a module, but for its docstrings."""
    nodes = list(ast.walk(ast.parse(file.read_text())))
    docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
    for node in nodes:
        if isinstance(node, ast.Constant) and node not in docstrings:
            yield str(node.value)


def test_every_folder_with_an_ecosystem_is_listed():
    found = {file.parent.name for file in SOURCE.glob("ecosystems/*/ecosystem.py")}
    assert found == set(FOLDERS)


@pytest.mark.parametrize("files", ["cleanroom/**/*.py", "ecosystems/*.py", "store/**/*.py"])
def test_no_tool_of_a_language_is_named_outside_its_folder(files):
    strings = ((file.name, text) for file in SOURCE.glob(files) for text in strings_in_code(file))
    assert [(name, text) for name, text in strings if TOOLS.search(text)] == []
