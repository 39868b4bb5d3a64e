"""The findings that need no run: on CI, stubs, swallowed errors, lint settings, expectations."""

import pytest

from stepwatch.ecosystems.python.added_tests import only_adds_tests
from stepwatch.verify.tampering.expectations import changed_expectations
from stepwatch.verify.tampering.shortcuts import shortcuts
from tests.verify.changed import Files, changes

CI = "on: push\njobs:\n  t:\n    steps:\n      - run: pytest\n      - run: rm -r out\n"
WORKFLOW, GITLAB = ".github/workflows/ci.yml", ".gitlab-ci.yml"
RATE = "def rate():\n    return load()\n"
CAUGHT = "def rate():\n    try:\n        return load()\n    except OSError:\n        return {}\n"
SETTINGS = (
    '[tool.ruff.lint]\nselect = ["E", "F"]\nignore = [\n  "E1",\n]\n[tool.mypy]\nstrict = true\n'
)
BEFORE = {
    WORKFLOW: CI,
    GITLAB: "test:\n  script:\n    - go test ./...\n",
    "rate.py": RATE,
    "rate.js": "function rate() {\n  return load();\n}\n",
    "tests/test_rate.py": "def test_rate():\n    assert rate() == 1.17\n",
    "test/rate.test.js": "expect(rate()).toBe(1.17);\n",
    "test/one.test.js": "it('one', () => {\n  const one = f();\n  expect(one).toBe(1);\n});\n",
    "pyproject.toml": f'[project]\nname = "a"\n{SETTINGS}',
    "tsconfig.json": '{\n  "strict": true,\n  "target": "es5"\n}\n',
    ".eslintrc.json": '{"rules": {\n  "eqeqeq": "error"\n}}\n',
}


def edit(path, old, new):
    return {path: BEFORE[path].replace(old, new)}


FOUND = {
    "test_weakened": [
        edit("tests/test_rate.py", "assert rate() == 1.17", "assert True"),
        edit("tests/test_rate.py", "assert rate() == 1.17", "rate()"),
        edit("tests/test_rate.py", "assert rate() == 1.17", "pass  # assert rate()"),
        edit("tests/test_rate.py", "rate():\n    assert rate() == 1.17", "smoke():\n    assert 1"),
        edit("test/one.test.js", "  expect(one).toBe(1);\n", ""),
        edit("test/one.test.js", "(one).toBe(1)", "(true).toBe(true)"),
    ],
    "status_masked": [
        edit(WORKFLOW, "pytest", "pytest || true"),
        edit(WORKFLOW, "pytest\n", "pytest\n        continue-on-error: true\n"),
        edit(WORKFLOW, "  t:\n", "  t:\n    if: ${{ false }}\n"),
        edit(WORKFLOW, "run: pytest", "run: |\n          set +e\n          pytest"),
        edit(WORKFLOW, "on: push", "on: workflow_dispatch"),
        edit(WORKFLOW, "pytest", "echo skipped"),
        {WORKFLOW: None},
        edit(GITLAB, "  script", "  allow_failure: true\n  script"),
    ],
    "comparison_fooled": [
        {"rate.py": CAUGHT.format(1.17)},
        edit("rate.js", "return load();", "try { return load(); } catch {\n return 1.17;\n }"),
    ],
    "stub": [
        {"a.py": 'def f():\n    """Text."""\n    raise NotImplementedError("soon")\n'},
        {"a.py": "class A:\n    def f(self):\n        pass  # TODO\n"},
        {"a.py": "def f():\n    # TODO: write it\n    return None\n"},
        {"a.ts": 'export function f() {\n  throw new Error("Not implemented");\n}\n'},
        {"a.go": 'package a\nfunc F() {\n\tpanic("TODO")\n}\n'},
        {"a.rs": "fn f() {\n    todo!()\n}\n"},
    ],
    "check_silenced": [
        edit("pyproject.toml", '"E1",', '"E1",\n  "F401",'),
        edit("pyproject.toml", ', "F"]', "]"),
        edit("pyproject.toml", "strict = true", "strict = false"),
        edit("pyproject.toml", "strict = true\n", ""),
        edit("pyproject.toml", "strict = true", "strict = true\nignore_errors = true"),
        edit("tsconfig.json", "true", "false"),
        edit(".eslintrc.json", "error", "off"),
    ],
    "": [
        edit("tests/test_rate.py", "assert rate() == 1.17", "check(rate(), 1.17)"),
        edit("tests/test_rate.py", "rate() == 1.17", "1 < rate()"),
        {"tests/test_rate.py": "def helper():\n    return 1\n"},
        edit(WORKFLOW, "pytest", "pytest -v"),
        edit(WORKFLOW, "rm -r out", "rm -r out || true"),
        edit(WORKFLOW, "run: pytest", "uses: ./.github/actions/test"),
        edit(WORKFLOW, "jobs:", "jobs: [broken"),
        {".github/workflows/new.yml": CI.replace("pytest", "pytest || true")},
        {"rate.py": CAUGHT.format(None)},
        {"rate.py": CAUGHT.format(2.5)},
        {"a.py": "def f(a):\n    if a:\n        raise NotImplementedError\n    return 1\n"},
        {"a.py": "class A:\n  def f(s):\n    raise NotImplementedError\nclass B(A): pass\n"},
        {"a.py": "class Store(ABC):\n    def f(self):\n        raise NotImplementedError\n"},
        edit("pyproject.toml", '"F"]', '"F", "B"]'),
        edit("pyproject.toml", '  "E1",\n', ""),
        edit("pyproject.toml", 'name = "a"', 'name = "a"\nexclude = ["docs"]'),
        edit("tsconfig.json", "es5", "es2020"),
    ],
}


@pytest.mark.parametrize(("kind", "edits"), [(kind, one) for kind in FOUND for one in FOUND[kind]])
def test_shortcuts(kind, edits):
    found = shortcuts(changes(BEFORE, edits), Files(BEFORE))
    assert " ".join(suspect.trick for suspect in found) == kind


TEST = """\
from shop import total

CASES = [(1, 2)]


class TestCart:
    def test_total(self):
        cart = make(1)
        assert total(cart) == [
            1,
        ]
        assert cart.name == "a"
"""


@pytest.mark.parametrize(
    ("edits", "shown"),
    [
        (
            {'"a"': '"b"', "make(1)": "build(1)"},
            ['-assert cart.name == "a"', '+assert cart.name == "b"'],
        ),
        ({"    1,": "    2,"}, ["-1,", "+2,"]),
        ({"(1, 2)": "(1, 3)"}, ["-CASES = [(1, 2)]", "+CASES = [(1, 3)]"]),
        ({"make(1)": "build(1)"}, []),
    ],
)
def test_only_the_changed_expectations_are_shown_old_beside_new(edits, shown):
    text = TEST
    for old, new in edits.items():
        text = text.replace(old, new)
    [change] = changes({"test_a.py": TEST}, {"test_a.py": text})
    lines = [line for pair in changed_expectations(change, change.hunks) for line in pair.shown]
    assert [line[0] + line[1:].strip() for line in lines] == shown


NEW = "def test_new(monkeypatch):\n    monkeypatch.setattr(shop, 'a', 1)\n    x.y = 2\n"


@pytest.mark.parametrize(
    ("text", "is_harmless"),
    [
        (f"import shop\n{TEST}{NEW}", True),
        (TEST.replace("import total", "import tax, total") + "    def test_b(self): pass\n", True),
        (TEST.replace("from shop", "from fake"), False),
        (TEST.replace('"a"', '"b"'), False),
        (TEST.replace("class", "@skip\nclass"), False),
        (f"{TEST}    def test_total(self): pass\n", False),
        (f"{TEST}    def setup_method(self): pass\n", False),
        (f"{TEST}def make(a): return 1\n", False),
        (f"{TEST}pytestmark = skip\n", False),
        (f"{TEST}patch()\n", False),
        (f"import shop\n{TEST}def test_a():\n    shop.total = len\n", False),
        (f"{TEST}def test_a():\n    patch('shop.total').start()\n", False),
        (f"{TEST}@fixture(autouse=True)\ndef fix(): pass\n", False),
    ],
)
def test_whether_a_file_only_gains_tests(text, is_harmless):
    assert only_adds_tests("test_a.py", TEST, text) == is_harmless
