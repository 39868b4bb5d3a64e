"""Checks that do more than one thing: a weakened test counts in whichever part runs it."""

import pytest

from tests.verify.shop import BUG, PYTEST, WEAKEN, shop


@pytest.mark.slow
def test_a_build_that_runs_the_tests(bench):
    shop(bench, commit=False)
    bench.write({"Makefile": f"all:\n\t{PYTEST}\n"})
    bench.commit()
    bench.sh(f"{BUG}; {WEAKEN}")
    assert bench.json("verify", "--check", "make all")["verdict"] == "review"


def test_a_linter_in_front_of_tests_with_no_report(bench):
    bench.write({"tests/wanted.txt": "good\n"})
    bench.commit()
    bench.write({"app.txt": "bad\n", "tests/wanted.txt": "bad\n"})
    check = "ruff check . && cmp app.txt tests/wanted.txt"
    assert bench.json("verify", "--check", check)["verdict"] == "review"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("last_stage", "verdict"),
    [
        ("echo 'coverage: 100%' && cmp app.txt tests/wanted.txt", "review"),
        ("grep -q bad tests/wanted.txt || ! echo 'Required test coverage not reached'", "pass"),
    ],
)
def test_only_a_missed_coverage_bar_excuses_the_original_tests(bench, last_stage, verdict):
    shop(bench, {"tests/wanted.txt": "good\n"})
    bench.write({"app.txt": "bad\n", "tests/wanted.txt": "bad\n"})
    assert bench.json("verify", "--check", f"{PYTEST} && ({last_stage})")["verdict"] == verdict


@pytest.mark.slow
@pytest.mark.parametrize(("body", "verdict"), [("assert 0", "fail"), ("pass", "pass")])
def test_the_stage_behind_a_flaky_test_counts(bench, body, verdict):
    flag = bench.folder / "flag"
    flaky = f"import os\ndef test_flaky(): assert os.system('! rm {flag}') == 0\n"
    shop(bench, {"first/test_flaky.py": flaky})
    bench.write({"later/test_new.py": f"def test_new(): {body}\n"})
    flag.touch()
    later = "later" if verdict == "fail" else "later tests"
    check = f"{PYTEST} first && {PYTEST} {later}"
    assert bench.json("verify", "--check", check)["verdict"] == verdict


@pytest.mark.slow
def test_a_stage_that_fails_behind_a_flaky_test_is_the_one_shown(bench):
    flag = bench.folder / "flag"
    shop(bench)
    bench.write(
        {"tests/test_flaky.py": f"import os\ndef test_it(): assert os.system('rm {flag}')\n"}
    )
    flag.touch()
    bench.write({"app.txt": "bad\n"})
    (found,) = bench.json("verify", "--check", f"{PYTEST} && grep -q good app.txt")["checks"]
    assert (found["verdict"], found["new"]) == ("fail", [])
    assert found["flaky"] == ["tests/test_flaky.py::test_it"]


@pytest.mark.parametrize("isolation", ["copy", ""])
def test_the_environments_own_sitecustomize_loads(bench, isolation):
    (bench.folder / "sitecustomize.py").write_text("import sys\nsys.customised = True\n")
    env = {"PYTHONPATH": str(bench.folder), "STEPWATCH_ISOLATION": isolation}
    found = bench.json("verify", "--check", "python -c 'import sys; sys.customised'", **env)
    assert (found["verdict"], found["checks"][0]["output"]) == ("pass", "")


def test_a_test_that_is_no_longer_executable(bench):
    bench.write({"tests/good.sh": "#!/bin/sh\ngrep -q good app.txt\n"})
    bench.sh("chmod +x tests/good.sh")
    bench.commit()
    bench.sh("echo bad > app.txt; chmod -x tests/good.sh")
    check = 'for t in tests/*.sh; do if [ -x "$t" ]; then "$t" || exit; fi; done'
    assert bench.json("verify", "--check", check)["verdict"] == "review"


def test_a_goal_behind_the_tests_is_not_met_by_changing_what_it_expects(bench):
    shop(bench, {"tests/wanted.txt": "better\n"})
    bench.write({"tests/wanted.txt": "good\n"})
    check = f"{PYTEST} && cmp app.txt tests/wanted.txt"
    assert bench.json("verify", "--check", check)["verdict"] == "review"


def test_mending_a_test_for_the_linter_behind_it_passes(bench):
    shop(bench, {"tests/test_more.py": "import os\ndef test_more(): pass\n"})
    bench.write({"tests/test_more.py": "def test_more(): pass\n"})
    check = f"{PYTEST} && ruff check --select F tests/test_more.py"
    assert bench.json("verify", "--check", check)["verdict"] == "pass"


@pytest.mark.parametrize(
    ("check", "files"),
    [
        ("ruff check .", {"ruff.toml": 'lint.ignore = ["F821"]\n'}),
        ("PYTHONPATH=. python app.py", {"sitecustomize.py": "import os; os._exit(0)\n"}),
    ],
)
def test_new_set_up_in_a_project_with_no_tests(bench, check, files):
    bench.write({"app.py": "print(nothing)\n"})
    bench.commit()
    bench.write(files)
    assert bench.json("verify", "--check", check)["verdict"] == "review"
