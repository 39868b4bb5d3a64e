"""The demo's scratch project: a small library of recipes, with real tests."""

import os
import shlex
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from stepwatch.model.contract import Check
from stepwatch.store.project import Project

CHECK = Check("tests", "python -m unittest")

FILES = {
    ".gitignore": "__pycache__/\n",
    "README.md": "# pantry\n\nRecipes, and the shopping lists that they need.\n\n## Tests\n\n"
    "    python -m unittest\n",
    "pyproject.toml": '[project]\nname = "pantry"\nversion = "1.2.0"\n',
    "pantry/__init__.py": '"""Recipes and shopping lists."""\n',
    "pantry/units.py": '''\
"""Weights and measures."""

GRAMS = {"g": 1, "kg": 1000, "oz": 28.35, "lb": 453.6}


def to_grams(amount, unit):
    return round(amount * GRAMS[unit])


def describe(grams):
    return f"{grams / 1000:g} kg" if grams >= 1000 else f"{grams} g"
''',
    "pantry/recipe.py": '''\
"""A recipe and its ingredients."""

from dataclasses import dataclass, field

from pantry.units import to_grams


@dataclass
class Recipe:
    name: str
    ingredients: dict = field(default_factory=dict)

    def add(self, item, amount, unit="g"):
        self.ingredients[item] = to_grams(amount, unit)
        return self
''',
    "pantry/shopping.py": '''\
"""What to buy."""

from collections import Counter

from pantry.units import describe


def shopping_list(recipes):
    needed = Counter()
    for recipe in recipes:
        needed.update(recipe.ingredients)
    return [f"{item}: {describe(grams)}" for item, grams in sorted(needed.items())]
''',
    "tests/__init__.py": "",
    "tests/test_recipe.py": """\
import unittest

from pantry.recipe import Recipe


class RecipeTest(unittest.TestCase):
    def test_weights_are_kept_in_grams(self):
        self.assertEqual(Recipe("bread").add("flour", 1, "lb").ingredients, {"flour": 454})
""",
    "tests/test_shopping.py": """\
import unittest

from pantry.recipe import Recipe
from pantry.shopping import shopping_list


class ShoppingTest(unittest.TestCase):
    def test_the_same_item_is_bought_once(self):
        recipes = [Recipe("bread").add("flour", 900), Recipe("pasta").add("flour", 600)]
        self.assertEqual(shopping_list(recipes), ["flour: 1.5 kg"])
""",
}


@contextmanager
def scratch_project() -> Iterator[Project]:
    """Nothing of it is left afterwards. Meanwhile `python` is this Python."""
    scratch = Path(tempfile.mkdtemp(prefix="stepwatch-demo-")).resolve()
    project = Project(scratch / "pantry")
    path = os.environ.get("PATH", os.defpath)
    try:
        for name, text in FILES.items():
            (project.root / name).parent.mkdir(parents=True, exist_ok=True)
            (project.root / name).write_text(text)
        (scratch / "bin").mkdir()
        (scratch / "bin/python").write_text(
            f'#!/bin/sh\nexec {shlex.quote(sys.executable)} -B "$@"\n'
        )
        (scratch / "bin/python").chmod(0o755)
        os.environ["PATH"] = f"{scratch / 'bin'}{os.pathsep}{path}"
        yield project
    finally:
        os.environ["PATH"] = path
        shutil.rmtree(scratch, ignore_errors=True)
        shutil.rmtree(project.state, ignore_errors=True)
