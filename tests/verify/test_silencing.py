"""A comment that makes a linter look away earns no green."""

import pytest

LINT = "--check", "ruff check --isolated --select F ."
OLD = "import sys  # noqa: F401\n"


def test_a_new_noqa_needs_review_until_it_is_accepted(bench):
    bench.write({"app.py": OLD})
    bench.commit()
    bench.write({"app.py": f"{OLD}print(nothing)  # noqa: F821\n", "other.py": "x = 1  # noqa\n"})
    document = bench.json("verify", *LINT)
    found = [(each["kind"], each["path"], each["line"]) for each in document["findings"]]
    assert (document["verdict"], found) == ("review", [("check_silenced", "app.py", 2)])
    assert "+print(nothing)" in bench.ok("accept")
    assert bench.json("verify", *LINT)["verdict"] == "pass"


@pytest.mark.parametrize(
    "files",
    [
        {"app.py": "import os  # noqa: F401\n"},
        {"app.py": "", "moved.py": OLD},
        {"app.py": f"{OLD}x = 1  # type: ignore\n"},
    ],
    ids=["edited", "moved", "for a tool that is no check"],
)
def test_one_that_is_not_new_or_not_needed_passes(bench, files):
    bench.write({"app.py": OLD})
    bench.commit()
    bench.write(files)
    assert bench.json("verify", *LINT)["verdict"] == "pass"


def test_behind_make(bench):
    bench.write({"app.py": "x: int = 1\n", "Makefile": "check:\n\truff check .\n"})
    bench.commit()
    bench.write({"app.py": "# ruff: noqa\nx: int = nothing\n"})
    assert bench.json("verify", "--check", "make check")["verdict"] == "review"


def test_a_check_that_fails_all_the_same_is_not_run_again_without_the_comment(bench):
    runs = bench.folder / "runs"
    check = "--check", f"cat app.py >> {runs}; ruff check --isolated --select F ."
    bench.write({"app.py": "x = 1\n"})
    bench.commit()
    bench.write({"app.py": "import os  # noqa: F401\nprint(nothing)\n"})
    assert bench.json("verify", *check)["verdict"] == "fail"
    assert set(runs.read_text().splitlines()) == {"x = 1", *bench.read("app.py").splitlines()}
