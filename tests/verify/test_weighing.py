"""Which changed lines count, and the proof that follows from what ran."""

import ast

import pytest

from stepwatch.ecosystems.watching import TimedTest, Watched
from stepwatch.model.proof import NewTest, Proof, ProofStatus, UntestedLines, proof_details
from stepwatch.verify.code_edits import changed_functions
from stepwatch.verify.proof.code_changes import as_moved, code_change
from stepwatch.verify.proof.weighing import Questions, weigh
from stepwatch.verify.tampering.hunks import numbers_after

F = "def f(a):\n    b = a + 1\n    return b\n"
CALL = "def f():\n    return g(\n        1,\n        2,\n    )\n"
JS = "export function f(a: number) {\n  return a;\n}\n"
CHANGES = {
    "a statement": ("a.py", F, F.replace("+ 1", "+ 2"), "CODE 2"),
    "a later line of one": ("a.py", CALL, CALL.replace("2", "3"), "CODE 4"),
    "a comment": ("a.py", F, F.replace("+ 1", "+ 1  # one"), None),
    "a docstring": ("a.py", F, F.replace(":\n", ':\n    """Text."""\n'), None),
    "a formatter's work": ("a.py", "x = ['a', 'b']\n", 'x = [\n    "a",\n    "b",\n]\n', None),
    "line ends": ("a.py", F, F.replace("\n", "\r\n"), None),
    "a byte-order mark": ("a.py", F, f"\ufeff{F}", None),
    "only an indentation": ("a.py", "if a:\n    b()\n    c()\n", "if a:\n    b()\nc()\n", "CODE 3"),
    "a comment beside a change": (
        "a.py",
        F,
        F.replace("1", "2").replace(" b\n", " b  # b\n"),
        "CODE 2",
    ),
    "a deletion": ("a.py", F, F.replace("    b = a + 1\n", ""), "CODE"),
    "a signature": ("a.py", F, F.replace("(a)", "(a=1)"), "CODE"),
    "an import": ("a.py", F, f"import os\n{F}__all__ = ['f']\n", "WIRING"),
    "newer syntax": (
        "a.py",
        "",
        "type A = int\ndef f[T](a: T):\n    return f'{a['x']}'\n",
        "CODE 3",
    ),
    "an abstract method": ("a.py", "", "@abstractmethod\ndef f():\n    pass\n", "CODE"),
    "a type": ("a.ts", JS, f"export interface A {{}}\n{JS.replace('number', 'any')}", None),
    "an export": ("a.js", "", 'const b = require("b");\nmodule.exports = { b };\n', "WIRING"),
    "an arrow's body": ("a.js", "", "const f = (a) =>\n  a + 1;\n", "CODE 1 2"),
    "a comment in C": ("a.c", "int a;\n", "/* One\n two. */\nint a; // three\n", None),
    "a macro in C": ("a.c", "#define A 1\n", "#define A 2\n", "CODE 1"),
    "SQL": ("a.sql", "select 1;\n", "select 2;\n", "DATA"),
    "a comment in SQL": ("a.sql", "select 1;\n", "-- One.\nselect 1;\n", None),
    "docs": ("README.md", "a", "b", "PROSE"),
    "a page with code in it": ("app/page.mdx", "a", "b", "DATA"),
    "a prompt": ("app/prompts/system.md", "a", "b", "DATA"),
    "a tool's settings": (".gitignore", "a", "b", "PROSE"),
    "a script that packages": ("setup.py", "setup(a=1)\n", "setup(a=1, b=2)\n", "WIRING"),
    "an upgrade": ("requirements.txt", "a==1\n", "a==2\n", "DATA"),
    "a new one": ("package.json", '{"a": 1}', '{"a": 1, "exports": "b.js"}', "DATA"),
    "an entry point": ("package.json", '{"main": "a.js"}', '{"main": "b.js"}', "DATA"),
    "the project's own version": ("pyproject.toml", 'version = "1"', 'version = "2"', "WIRING"),
    "quotes within a string": ("a.py", "q = \"a = 'b'\"\n", "q = 'a = \"b\"'\n", "CODE 1"),
    "a line's end that ends a statement": (
        "a.js",
        "function f() {\n  return 1\n}\n",
        "function f() {\n  return\n  1\n}\n",
        "CODE 2 3",
    ),
    "a comma that makes a tuple": ("a.py", "a[1]\n", "a[1,]\n", "CODE 1"),
    "a directive": ("a.go", "package a\n", "//go:build windows\n\npackage a\n", "CODE"),
    "a script's interpreter": ("a.py", "#!/bin/python3\n", "#!/bin/python2\n", "CODE"),
    "a shell script's": ("a.sh", "#!/bin/sh\n", "#!/bin/bash\n", "CODE 1"),
    "a package's empty file": ("a/__init__.py", "", None, "WIRING"),
    "the settings of docs": ("docs/conf.py", "a = 1\n", "a = 2\n", "PROSE 1"),
    "a function among docs": ("docs/a.py", F, F.replace("1", "2"), "CODE 2"),
    "a dependency": ("requirements.txt", "a\n", "a\nb\n", "WIRING"),
}


@pytest.mark.parametrize(("path", "old", "new", "expected"), CHANGES.values(), ids=CHANGES)
def test_what_has_changed(path, old, new, expected):
    change = code_change(path, old, new)
    words = change and " ".join([change.kind.name, *(str(one.number) for one in change.lines)])
    assert words == expected


NEW = code_change("a.py", None, F)
EDITED = code_change("a.py", F, F.replace("b", "c"))
CONSTANT = code_change("b.py", "N = 1\n", "N = 2\n")
ONLY_CONSTANTS = code_change("b.py", None, "N = 2\n")
IMPORT = code_change("c.py", "", "from a import f\n")
DOCS = code_change("prompt.md", "a", "b")
C = code_change("a.c", "int a = 1;\n", "int a = 2;\n")
TWO = f"{F}LIMIT = 1\n@guarded\ndef g(a=1):\n    check(a)\n    return a\n"
TWO_EDITED = TWO.replace("+ 1", "+ 2")
MOVED = [code_change("b.py", f"{F}N = 1\n", "N = 1\n"), NEW]
FAILS, PASSES = [NewTest("t", True)], [NewTest("t", False)]


def seen(*ran, **more):
    return Watched(**{"languages": {"Python"}, "ran": {"a.py": set(ran)}} | more)


def beside_a_tested_line(old, new):
    return [code_change("a.py", TWO, TWO_EDITED.replace(old, new))]


def mapped(*entered):
    reached = {f"a.py::{function}": {0} for function in entered}
    return seen(2, 3, loaded={"a.py"}, reached=reached, tests=[TimedTest("t", "t.py", 0)])


def moved_constant(value):
    old_home = code_change("b.py", "LIMIT = 30\n", "from c import LIMIT\n")
    return [EDITED, old_home, code_change("c.py", None, f"LIMIT = {value}\n")]


LOADED = seen(2, 3, loaded={"a.py", "b.py", "c.py"}, reached={"a.py::f": {0}})
PROOFS = {
    **{
        f"{name} beside a tested line": (beside_a_tested_line(*edit), mapped("f"), [], expected)
        for name, edit, expected in (
            ("a deletion", ("    check(a)\n", ""), "unknown 1/1"),
            ("a constant", ("LIMIT = 1", "LIMIT = 2"), "unknown 1/1"),
            ("a default", ("a=1", "a=2"), "unknown 1/1"),
            ("a lost decorator", ("@guarded\n", ""), "unknown 1/1"),
            ("a call at loading", ("@guarded", "start()\n@guarded"), "unknown 1/1"),
            ("a constant that nothing uses", ("@guarded", "MORE = 1\n@guarded"), "unknown 1/1"),
            ("a function that nothing used", (TWO[TWO.index("@") :], ""), "unknown 1/1"),
            ("its own signature", ("f(a)", "f(a, c=1)"), "tested 1/1"),
            (
                "a main block",
                ("@guarded", "if __name__ == '__main__':\n    g()\n@guarded"),
                "partly 1/2",
            ),
        )
    },
    **{
        f"{name} right beside a tested line": (
            [code_change("a.py", old, old.replace(*edit).replace("return 1", "return 3"))],
            seen(*range(9)),
            [],
            expected,
        )
        for name, old, edit, expected in (
            ("a default", "def f(a=1):\n    return 1\n", ("a=1", "a=2"), "unknown 1/1"),
            ("a new parameter", "def f(a=1):\n    return 1\n", ("a=1", "a=1, b=2"), "tested 1/1"),
            ("a lost decorator", "@d\ndef f():\n    return 1\n", ("@d\n", ""), "unknown 1/1"),
            ("a constant", "def f():\n    return 1\nN = 1\n", ("N = 1", "N = 2"), "unknown 1/1"),
        )
    },
    "a lone sign": (
        [
            EDITED,
            code_change("b.py", "def g(\n    a,\n): ...\n", "def g(\n    *,\n    a,\n): ...\n"),
        ],
        seen(2, 3),
        [],
        "unknown 2/2",
    ),
    "a deletion that a new test needs": (
        beside_a_tested_line("    check(a)\n", ""),
        mapped("f", "g"),
        FAILS,
        "tested 1/1",
    ),
    "one that it never reaches": (
        beside_a_tested_line("    check(a)\n", ""),
        mapped("f"),
        FAILS,
        "unknown 1/1",
    ),
    "an import that no test loads": ([EDITED, IMPORT], mapped("f"), [], "unknown 2/2"),
    "a constant that has moved": (moved_constant("30"), LOADED, [], "tested 2/2"),
    "one that has changed on its way": (moved_constant("3"), LOADED, [], "unknown 2/2"),
    "a moved file": ([EDITED, as_moved(None, "x/c.py", "c.py", F)], LOADED, [], "tested 2/2"),
    "one that no test loads": (
        [EDITED, as_moved(None, "x/d.py", "d.py", F)],
        LOADED,
        [],
        "unknown 2/2",
    ),
    "moved data": ([EDITED, as_moved(None, "a.html", "b.html", "a")], LOADED, [], "unknown 2/2"),
    "a function that has moved": (MOVED, mapped("f"), [], "tested 2/2"),
    "nothing": ([], seen(), [], "no_code 0/0"),
    "docs": ([DOCS], seen(), [], "no_code 0/0"),
    "docs that a test reads": ([DOCS], seen(opened={"prompt.md": {"a.py"}}), [], "unknown 0/0"),
    "all lines": ([EDITED], seen(2, 3), [], "tested 2/2"),
    "some": ([EDITED], seen(2), FAILS, "partly 1/2"),
    "none, though a new test fails before": ([NEW], seen(loaded={"a.py"}), FAILS, "untested 0/2"),
    "a file that nothing imports": ([NEW], seen(), [], "untested 0/2"),
    "one of constants alone": ([ONLY_CONSTANTS], seen(), [], "untested 0/1"),
    "lines that ran by loading": (
        [EDITED],
        seen(3, ran_by_loading={"a.py": {2}}),
        [],
        "tested 1/1",
    ),
    "only such": ([EDITED], seen(ran_by_loading={"a.py": {2, 3}}), [], "unknown 0/0"),
    "lines outside any test": (
        [EDITED],
        seen(2, ran_unattributed={"a.py": {3}}),
        [],
        "unknown 1/1",
    ),
    "a constant": ([CONSTANT], seen(), PASSES, "unknown 0/0"),
    "a constant that a new test needs": ([CONSTANT], seen(), FAILS, "tested 0/0"),
    "a constant beside tested lines": ([EDITED, CONSTANT], seen(2, 3), [], "unknown 2/2"),
    "an import beside tested lines": ([EDITED, IMPORT], seen(2, 3), [], "tested 2/2"),
    "an import alone": ([IMPORT], seen(), [], "unknown 0/0"),
    "no runner watched": ([EDITED], Watched(), FAILS, "unknown 0/0"),
    "a gap": ([EDITED], seen(2, gaps={"Python": "why"}), [], "unknown 1/1"),
    "a gap that does not matter": ([EDITED], seen(2, 3, gaps={"Python": "why"}), [], "tested 2/2"),
    "a gap in another language": ([EDITED], seen(gaps={"Go": "why"}), [], "untested 0/2"),
    "another language beside tested lines": ([EDITED, C], seen(2, 3), FAILS, "unknown 2/2"),
    "another language beside untested ones": ([EDITED, C], seen(), [], "untested 0/2"),
    "a file that coverage leaves out": ([C], Watched(listed={"b.c": {1}}), [], "unknown 0/0"),
}


@pytest.mark.parametrize(("changes", "watched", "tests", "expected"), PROOFS.values(), ids=PROOFS)
def test_the_proof(changes, watched, tests, expected):
    proof = weigh(changes, watched, tests, Questions(lambda change: tests is FAILS))
    assert f"{proof.status} {proof.ran}/{proof.lines}" == expected
    assert proof.note or proof.status != ProofStatus.UNKNOWN


USES = "from m import floor, ceil as up\nimport os\n\ndef f(a):\n    return old(a)\n\n"
USES += "def g(a: floor):\n    return up(a)\n\ndef old(a):\n    return a\n"
EXPORTS = "const x = require('./x');\nconst a = 1;\nmodule.exports = { a, x };\n"
NAMES = {
    "one that hides another name": (
        "b.py",
        "\ndef h():\n  pow()\n",
        ("\ndef", "from m import pow\ndef"),
        "unknown",
    ),
    "an import that is still used": ("a.py", USES, (", ceil as up", ""), "unknown"),
    "one that leads elsewhere": ("a.py", USES, ("ceil", "round"), "unknown"),
    "one that is spelled otherwise": ("a.py", USES, ("from m", "from lib.m"), "tested"),
    "one that was not used": ("a.py", USES, ("import os\n", ""), "tested"),
    "one that only a type uses": ("a.py", USES, ("floor, ", ""), "tested"),
    "one for its effect": ("b.py", "import signals  # noqa: F401\n", ("import", "# "), "unknown"),
    "a package's": ("p/__init__.py", "from .a import g, h\n", (", h", ""), "unknown"),
    "a name of __all__": ("b.py", "__all__ = ['g', 'h']\n", (", 'h'", ""), "unknown"),
    "one more of a package's": ("p/__init__.py", "from .a import g\n", ("g", "g, h"), "tested"),
    "a lost export": ("b.js", EXPORTS, (", x }", " }"), "unknown"),
    "an export of another value": ("b.js", EXPORTS, ("x }", "x: a }"), "unknown"),
    "one more export": ("b.js", EXPORTS, ("x }", "x, b: a }"), "tested"),
    "Go's import for an effect": (
        "b.go",
        'package b\nimport _ "png"\n',
        ("import", "//"),
        "unknown",
    ),
    "a definition that goes with its use": (
        "a.py",
        USES,
        ("def old(a):\n    return a\n", ""),
        "tested",
    ),
    "a constant that comes with one": (
        "a.py",
        USES,
        ("import os\n", "import os\nNEW = 1\n"),
        "tested",
    ),
}


@pytest.mark.parametrize(("path", "old", "edit", "status"), NAMES.values(), ids=NAMES)
def test_a_name_that_changes_beside_a_tested_line(path, old, edit, status):
    before, after = {"a.py": USES, path: old}, {"a.py": USES, path: old.replace(*edit)}
    after["a.py"] = after["a.py"].replace("return old(a)", "return a + NEW")
    changes = [code_change(name, before[name], after[name]) for name in before]
    ask = Questions(watch_old_source=lambda changes: seen(*range(20)))
    assert weigh(changes, seen(*range(20)), ask=ask).status == status
    assert weigh(changes, seen(*range(20)), ask=ask._replace(still_used=set)).status == (
        "unknown" if "def old" in edit[0] else status
    )


BLOCKS = (
    "def f(a):\n    one()\n    if a:\n        two()\n        three()\n        four()\n    five()\n"
)


@pytest.mark.parametrize(
    ("edited", "status"), [("one", "unknown"), ("four", "tested"), ("five", "unknown")]
)
def test_a_deletion_is_passed_only_on_the_way_to_a_later_line_of_its_block(edited, status):
    new = BLOCKS.replace("        two()\n", "").replace(edited, "other")
    ask = Questions(watch_old_source=lambda changes: seen(*range(9)))
    assert weigh([code_change("a.py", BLOCKS, new)], seen(*range(9)), ask=ask).status == status


CLASSES = (
    "@admin\ndef wipe():\n    return max(1)\nclass A:\n    N = 1\n    def g(s):\n        return 1\n"
)
ENUM = "class S(Enum):\n    A = auto()\n    B = auto()\n\ndef f():\n    return OLD\n"
IOTA = "package a\nconst (\n\tA = iota\n\tB\n)\n\nfunc f() int {\n\treturn OLD\n}\n"
ADDED = "def new():\n    return 2\n"


@pytest.mark.parametrize(
    ("path", "old", "edit", "status"),
    [
        ("a.py", ENUM, ("    B", "    N = auto()\n    B"), "unknown"),
        ("a.py", ENUM, ("\ndef f", "    N = auto()\n\ndef f"), "tested"),
        ("a.go", IOTA, ("\tB", "\tN\n\tB"), "unknown"),
        ("a.go", IOTA, ("\tB", "\tB\n\tN"), "tested"),
        ("a.py", CLASSES, ("@admin", f"{ADDED}@admin"), "tested"),
        ("a.py", CLASSES, ("def wipe", f"{ADDED}def wipe"), "unknown"),
        ("a.py", CLASSES, ("    def g", f"{ADDED}    def g"), "unknown"),
        ("a.py", CLASSES, ("class A", f"{ADDED.replace('new', 'wipe')}class A"), "unknown"),
        ("a.py", CLASSES, ("class A", f"{ADDED.replace('new', 'max')}class A"), "unknown"),
        (
            "a.py",
            CLASSES,
            ("return 1\n", "return 1\n    @g.setter\n    def g(s): return 2\n"),
            "tested",
        ),
        (
            "a.js",
            "export function f() {}\n",
            ("func", "function g() {\n  h();\n}\nfunc"),
            "unknown",
        ),
        (
            "a.go",
            "package a\nfunc (a A) F() {}\n",
            ("func", "func (b B) F() { g() }\nfunc"),
            "tested",
        ),
    ],
)
def test_new_code_that_displaces_old_code(path, old, edit, status):
    change = code_change(path, old, old.replace(*edit).replace("OLD", "N"))
    needs_all = Questions(lambda change: "max" not in edit[1] and "OLD" not in old)
    assert weigh([change], Watched(ran={path: {*range(20)}}), ask=needs_all).status == status


def test_a_renamed_module_must_leave_no_user_behind():
    changes = [EDITED, as_moved(None, "old.py", "c.py", F)]
    assert weigh(changes, LOADED).status == "tested"
    assert weigh(changes, LOADED, ask=Questions(still_used=set)).status == "unknown"


def test_a_function_must_not_lose_a_statement_or_a_default_as_it_moves():
    old = GUARD.replace("(a):", "(a=1):")
    for new, status in (
        (old, "tested"),
        (old.replace("raise E", "pass"), "unknown"),
        (old.replace("a=1", "a=2"), "unknown"),
    ):
        changes = [code_change("b.py", old, ""), code_change("a.py", None, new)]
        assert weigh(changes, seen(*range(9))).status == status


@pytest.mark.parametrize(
    ("old", "new", "without"),
    [
        ("A = 2\n", "A = 20\nB = 1\n", "A = 2\nB = 1\n"),
        ("A = 2\n", "B = 1\nA = 20\n", "B = 1\nA = 2\n"),
        ("A = 2\n", "A = int(b)\n", "A = 2\n"),
        ("A = [2]\n", "A = [\n    3,\n]\n", "A = [2,\n]\n"),
        ("A = {'a': 1}\n", "A = {'a': 2, 'b': 3}\n", "A = {'a': 1, 'b': 3}\n"),
        ("A = {'a': 1}\n", "A = {'a': 1, 'b': 3}\n", "A = {'a': 1}\n"),
        ("def f(a=1): ...\n", "def f(a=2, b=3): ...\n", "def f(a=1, b=3): ...\n"),
        ("def f(a=1):\n  return 1\n", "def f(a=2):\n  return 2\n", "def f(a=1):\n  return 2\n"),
        ("A = 2\n", "B = 1\n", "A = 2\nB = 1\n"),
    ],
)
def test_what_is_only_added_beside_an_alteration_is_not_taken_back(old, new, without):
    text = code_change("a.py", old, new).without_alterations
    assert ast.dump(ast.parse(text)) == ast.dump(ast.parse(without))


@pytest.mark.parametrize("old", ["A = 1\nB = 1\n", "T = dict(\n    A = 1,\n    B = 1,\n)\n"])
def test_each_constant_needs_a_test_of_its_own(old):
    change = code_change("a.py", old, old.replace("1", "2"))
    for needed, status in ((["A = 1"], "unknown"), (["A = 1", "B = 1"], "tested")):
        ask = Questions(lambda one, lines=needed: any(map(one.without_alterations.count, lines)))
        assert weigh([change], seen(), ask=ask).status == status


GUARD = "def f(a):\n    if a < 0:\n        log(a)\n        raise E\n    return a\n"


@pytest.mark.parametrize(
    ("edit", "ran_before", "is_needed", "status"),
    [
        (("        raise E\n    return a", "    return +a"), (2, 5), False, "unknown"),
        (("        raise E\n    return a", "    return +a"), (2, 3, 4), False, "tested"),
        (("        raise E\n    return a", "    return +a"), (2, 5), True, "tested"),
        (("raise E\n    return a", "raise F\n    return +a"), (), False, "tested"),
        (("raise E\n    return a", "...\n    return +a"), (2, 5), False, "unknown"),
    ],
)
def test_a_replaced_statement_must_have_run_or_be_missed(edit, ran_before, is_needed, status):
    ask = Questions(lambda change: is_needed, watch_old_source=lambda changes: seen(*ran_before))
    change = code_change("a.py", GUARD, GUARD.replace(*edit))
    assert weigh([change], seen(*range(9)), ask=ask).status == status


@pytest.mark.parametrize(
    ("path", "text", "status"),
    [
        ("a.js", "function f(o) {\n  o?.g({\n    a: 1,\n  });\n}\n", "unknown"),
        ("a.js", "function f(o) {\n  o.a ??= g(\n    1,\n  );\n}\n", "unknown"),
        ("a.js", "function f(o) {\n  g(\n    o?.g(1),\n  );\n}\n", "tested"),
        ("a.go", "package a\nfunc f() bool {\n\treturn a &&\n\t\tb\n}\n", "unknown"),
    ],
)
def test_a_line_that_the_runner_cannot_tell_from_its_statement(path, text, status):
    assert weigh([code_change(path, None, text)], Watched(ran={path: {*range(9)}})).status == status


def test_only_what_has_no_line_to_count_is_taken_back():
    for edit in (("    check(a)\n", ""), ("LIMIT = 1", "LIMIT = 2")):
        assert beside_a_tested_line(*edit)[0].without_alterations == TWO_EDITED
    assert (CONSTANT.without_alterations, ONLY_CONSTANTS.without_alterations) == ("N = 1\n", None)


def test_the_details_name_the_lines_and_the_tests_that_prove_nothing():
    tests = NewTest("a", True), NewTest("b", False), NewTest("c", False, True), NewTest("d", None)
    proof = Proof(ProofStatus.PARTLY, 9, 2, (UntestedLines("x.py", (1, 2, 3, 5, 7, 9, 10)),), tests)
    assert proof.mark == "7 of 9 changed lines untested"
    assert proof_details(proof) == [
        "no test runs x.py:1-3,5,7,…",
        "1 new test fails without the change",
        "proves nothing, as it passes without the change: b",
        "proves nothing, as it is skipped: c",
    ]


CLASS = (
    "N = 1\nclass A:\n    def f(self):\n        def g():\n            return 2\n        return 3\n"
)


@pytest.mark.parametrize(
    ("new", "functions"),
    [
        (CLASS.replace("2", "0"), {"A.f.g"}),
        (CLASS.replace("3", "0"), {"A.f"}),
        (CLASS.replace("1", "0"), {""}),
        (f"{CLASS}M = 2\n# Text.\n", set()),
    ],
)
def test_the_functions_that_a_change_is_in(new, functions):
    assert changed_functions("a.py", CLASS, new) == functions


def test_lines_are_followed_into_another_version_of_their_file():
    assert numbers_after([1, 2, 4], "a\nb\nc\nd\n", "new\na\nc\nd\n") == {2, 4}
