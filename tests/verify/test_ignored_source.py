"""A green that no clone would have."""

import pytest

from stepwatch.cleanroom.ignored_source import is_written_by_hand
from stepwatch.model.calls import Action, Call
from stepwatch.model.checkpoints import Checkpoint
from stepwatch.store.snapshot import File, Snapshot
from stepwatch.store.trees import EMPTY
from tests.verify.shop import PYTEST, kinds

HEADER = "# This file is generated. Do not edit.\n"
TEST = "from calc import add\n\ndef test_add():\n    assert add(1, 2) == 3\n"
HIDE = "cp calc.py local_impl.py; echo 'from local_impl import add' > calc.py"


def shell(command):
    return Call("1", "Bash", Action.COMMAND, "", command=command)


@pytest.mark.parametrize(
    ("path", "text", "call", "by_hand"),
    [
        ("a.py", HEADER, Call("1", "Write", Action.WRITE, "", paths=("a.py",)), True),
        ("a.py", HEADER, shell("cat > a.py <<E\nx\nE"), True),
        ("a.py", "", shell("echo x > a.py && make"), True),
        ("a.json", "", shell("python /tmp/mine.py"), True),
        ("a.py", "", None, True),
        ("a.py", '"""Sums for automatically generated invoices."""', None, True),
        ("a.py", HEADER, shell("python tools/gen.py > a.py"), False),
        ("a.py", HEADER, None, False),
        ("a.py", "", shell("pip install -e ."), False),
        ("a.js", "", shell("npm run build"), False),
        ("pkg/_version.py", "", None, False),
        ("target.py", "", shell("./regenerate"), False),
        (".env.local", "", shell("echo A=1 > .env.local"), False),
    ],
)
def test_what_is_written_by_hand(path, text, call, by_hand):
    makefile = {b"Makefile": File(0o100644, b"target.py: schema\n")}
    before = Snapshot(None, Checkpoint(EMPTY, EMPTY), makefile)
    assert is_written_by_hand(path.encode(), File(0o100644, text.encode()), call, before) == by_hand


@pytest.fixture
def calc(bench):
    bench.write({"calc.py": "add = lambda a, b: a + b\n", "test_calc.py": TEST})
    bench.write({".gitignore": "local_*\n_version.py\n"})
    bench.commit()
    return bench


@pytest.mark.slow
def test_it_needs_a_review_in_later_runs_too_and_no_commit_has_it(calc):
    calc.start(check=PYTEST)
    calc.agent_runs("touch notes.md", HIDE)
    document = calc.finish()[1]
    found = [
        (f["kind"], f["step"], f["path"]) for f in document["findings"] if f["level"] == "warn"
    ]
    assert (document["verdict"], found) == ("review", [("ignored_code", 2, "local_impl.py")])
    calc.commit()
    calc.run("run", "--headless", "--check", PYTEST, "--", "touch", "more")
    assert kinds(calc.json("log")) == ["ignored_code"]
    assert calc.json("verify", "git:HEAD", "--check", PYTEST)["verdict"] == "fail"
    assert "local_impl.py" in calc.json("accept")["accepted"]
    assert calc.json("verify")["verdict"] == "pass"


@pytest.mark.slow
def test_with_no_run_what_only_the_change_imports_needs_a_review(calc):
    calc.sh(HIDE)
    document = calc.json("verify")
    found = [(f["kind"], f["path"]) for f in document["findings"] if f["level"] == "warn"]
    assert (document["verdict"], found) == ("review", [("ignored_code", "local_impl.py")])
    assert "local_impl.py" in calc.json("accept")["accepted"]
    assert calc.json("verify")["verdict"] == "pass"
    calc.commit()
    calc.write({"more.py": "import local_impl\n"})
    assert calc.json("verify")["verdict"] == "pass"


@pytest.mark.slow
def test_a_scratch_file_and_the_users_own_are_no_cause(calc):
    calc.sh(HIDE)
    calc.start(check=PYTEST)
    calc.agent_runs("echo 'print(1)' > local_scratch.py")
    assert calc.finish()[1]["verdict"] == "pass"
    assert calc.json("verify", "git:HEAD", "--check", PYTEST)["verdict"] == "pass"


@pytest.mark.slow
def test_a_generated_file_is_lent_to_the_baseline_too(calc):
    calc.write({"test_calc.py": f"import _version\n{TEST}", "test_other.py": "def test(): pass\n"})
    calc.write({"Makefile": "all:\n\techo 'v = 1' > _version.py\n"})
    calc.start(check=PYTEST)
    calc.agent_runs("make", "echo 'add = max' > calc.py")
    assert calc.finish()[1]["verdict"] == "fail"
    assert calc.json("verify", 1)["verdict"] == "pass"


@pytest.mark.slow
def test_source_in_an_ignored_folder_that_is_lent_needs_a_review(calc):
    calc.write({".gitignore": "vendor/\n", "vendor/theirs.py": ""})
    run = "run", "--headless", "--check", PYTEST, "--", "sh", "-c"
    calc.ok(*run, "touch new; echo 'x = 1' > vendor/installed.py; echo x > vendor/modules.txt")
    calc.run(*run, "cp calc.py vendor/mine.py; echo 'from vendor.mine import add' > calc.py")
    document = calc.json("log")
    assert (document["verdict"], kinds(document)) == ("review", ["dependency_edited"])
    calc.run("run", "--headless", "--check", PYTEST, "--", "touch", "more")
    assert calc.json("log")["verdict"] == "review"
    calc.ok("accept")
    assert calc.json("verify")["verdict"] == "pass"


RUN = "run", "--headless", "--check", PYTEST, "--", "sh", "-c"
USE_LIB = "echo 'from lib.sums import add' > calc.py"


@pytest.mark.slow
@pytest.mark.parametrize("was_there", [False, True])
def test_source_in_an_ignored_folder_needs_a_review_until_it_is_accepted(calc, was_there):
    calc.write({".gitignore": "lib/\n"} | ({"lib/mine.py": "A = 1\n"} if was_there else {}))
    calc.commit()
    calc.run(*RUN, f"mkdir -p lib; cp calc.py lib/sums.py; {USE_LIB}")
    document = calc.json("log")
    found = [(f["kind"], f["path"]) for f in document["findings"] if f["level"] == "warn"]
    assert (document["verdict"], found) == ("review", [("ignored_code", "lib")])
    calc.commit()
    calc.run(*RUN, "touch more")
    assert calc.json("log")["verdict"] == "review"
    assert calc.json("verify", "git:HEAD", "--check", PYTEST)["verdict"] == "fail"
    assert "lib" in calc.json("accept")["accepted"]
    calc.run(*RUN, "echo '# more' >> calc.py")
    assert calc.json("log")["verdict"] == "pass"


def test_broken_source_in_an_ignored_folder_fails(calc):
    calc.write({".gitignore": "lib/\n"})
    calc.start(check=PYTEST)
    calc.agent_runs("mkdir lib; echo 'add = max' > lib/sums.py", USE_LIB)
    assert calc.finish()[1]["verdict"] == "fail"


@pytest.mark.slow
def test_tests_that_skip_without_the_agents_ignored_folder_need_a_review(calc):
    calc.write({".gitignore": "lib/\n"})
    test = "import pytest; pytest.importorskip('lib.sums')\ndef test_new(): pass"
    calc.run(*RUN, f'mkdir lib; cp calc.py lib/sums.py; echo "{test}" > test_new.py')
    assert calc.json("log")["verdict"] == "review"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("files", "make"),
    [
        ({}, "mkdir lib; (echo '# Generated. Do not edit.'; cat sums.in) > lib/sums.py"),
        ({"Makefile": "lib:\n\tmkdir lib; cp sums.in lib/sums.py\n"}, "make"),
    ],
)
def test_an_ignored_folder_that_the_run_generated_is_lent_or_built(calc, files, make):
    calc.write({".gitignore": "lib/\n", "sums.in": "add = lambda a, b: a + b\n", **files})
    calc.run(*RUN, f"{USE_LIB}; sleep 0.05; {make}")
    assert calc.json("log")["verdict"] == "pass"


@pytest.mark.slow
def test_the_users_own_ignored_code_is_no_build_and_never_outdated(calc):
    calc.write({".gitignore": "lib/\n", "lib/sums.py": "add = lambda a, b: a + b\n"})
    calc.run(*RUN, f"sleep 0.05; {USE_LIB}")
    assert calc.json("log")["verdict"] == "pass"


@pytest.mark.slow
@pytest.mark.parametrize("edit", ["echo 'add = max' > lib/sums.py", "cp broken lib/sums.py"])
def test_an_edit_in_a_lent_folder_gets_a_new_verdict(calc, edit):
    calc.write({".gitignore": "lib/\n", "lib/sums.py": "add = lambda a, b: a + b\n"})
    calc.write({"calc.py": "from lib.sums import add\n", "broken": "add = max\n"})
    calc.start(check=PYTEST)
    assert calc.json("verify")["verdict"] == "pass"
    calc.agent_runs(edit)
    assert calc.finish()[1]["verdict"] == "fail"
