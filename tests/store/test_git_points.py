"""A `git:REV` point is what a checkout would give, and the user's repo is not written to."""

import shutil

import pytest

from tests.trees import picture
from tests.verify.shop import BUG, PYTEST, shop


def unchanged_repo(bench, *words):
    before = picture(bench.root / ".git")
    document = bench.json(*words)
    assert picture(bench.root / ".git") == before
    return document


def test_filters_and_line_endings_are_those_of_that_commit(bench):
    attributes = (
        "*.txt filter=case\n*.bat text eol=crlf\n*.u16 text working-tree-encoding=UTF-16LE\n"
    )
    files = {"app.txt": b"GOOD\n", "go.bat": b"a\r\n", "wide.u16": "a\n".encode("utf-16-le")}
    bench.write({".gitattributes": attributes, "tools/up": "tr a-z A-Z\n", **files})
    bench.sh("git init -q; git config filter.case.clean 'tr A-Z a-z'")
    bench.sh("git config filter.case.smudge 'sh tools/up'")
    bench.commit()
    bench.write({".gitattributes": "", "app.txt": "BAD\n", "go.bat": "a\n", "wide.u16": b"b\0"})
    assert unchanged_repo(bench, "rollback", "git:HEAD", "--yes")["done"]
    assert {name: (bench.root / name).read_bytes() for name in files} == files


def test_a_filter_that_fails_is_an_error_and_changes_nothing(bench):
    bench.write({".gitattributes": "*.txt filter=locked\n"})
    bench.commit()
    bench.sh("git config filter.locked.smudge false; git config filter.locked.required true")
    bench.write({"app.txt": "mine\n"})
    assert "locked" in bench.refused("rollback", "git:HEAD", "--yes")
    assert bench.read("app.txt") == "mine\n"


@pytest.mark.slow
def test_an_lfs_file_hides_no_break(bench):
    if not shutil.which("git-lfs"):
        pytest.skip("needs git-lfs")
    test = "def test_table():\n    assert open('table.bin').read() == 'good'\n"
    shop(bench, {"table.bin": "good", "tests/test_table.py": test}, commit=False)
    bench.sh("git init -q; git lfs install; git lfs track '*.bin'")
    bench.commit()
    bench.write({"table.bin": "bad"})
    assert unchanged_repo(bench, "verify", "--check", PYTEST)["verdict"] == "fail"
    unchanged_repo(bench, "rollback", "git:HEAD", "--yes")
    assert bench.read("table.bin") == "good"


@pytest.mark.parametrize("options", ["", "--filter=blob:none", "--filter=tree:0"])
def test_a_sparse_cone_and_a_partial_clone(bench, options):
    bench.sh("rm app.txt; git init -q ../up; git -C ../up config uploadpack.allowFilter true")
    for version in "12":
        bench.write({f"../up/{name}/file": version for name in ("inside", "outside")})
        bench.sh(f"cd ../up; rm -f outside/only*; touch outside/only{version}")
        bench.sh("cd ../up; git add -A; git commit -qm Work")
    bench.sh(f"git clone -q --sparse {options} file://{bench.folder}/up .")
    bench.sh("git sparse-checkout set inside")
    done = unchanged_repo(bench, "rollback", "git:HEAD~", "--yes")
    assert (done["restored"], bench.read("inside/file")) == (["inside/file"], "1")


@pytest.mark.slow
def test_a_file_that_git_was_told_not_to_look_at_is_as_committed(bench):
    shop(bench)
    bench.sh(f"git ls-files | xargs git update-index --assume-unchanged; {BUG}")
    assert bench.json("verify", "--check", PYTEST)["verdict"] == "fail"


def test_a_project_in_a_folder_of_the_repo(bench):
    bench.write({".gitattributes": "* text eol=crlf\n", "sub/a": b"1\r\n", "sub/setup.py": ""})
    bench.commit()
    bench.write({"sub/a": "2\n", "app.txt": "mine\n"})
    bench.ok("rollback", "git:HEAD", "--yes", cwd=bench.root / "sub")
    assert ((bench.root / "sub/a").read_bytes(), bench.read("app.txt")) == (b"1\r\n", "mine\n")


def test_nested_repos_and_skipped_files_stay_as_in_a_checkout(bench):
    bench.write({"config.ini": "shared\n"})
    bench.commit()
    bench.write({"config.ini": "mine\n", "vendor/lib/work": "mine\n", "app.txt": "bad\n"})
    bench.sh("git update-index --skip-worktree config.ini; git init -q vendor/lib")
    done = bench.json("rollback", "git:HEAD", "--yes")
    assert (done["restored"], done["removed"]) == (["app.txt"], [])


@pytest.mark.slow
def test_an_lfs_file_that_a_clone_lacks_is_fetched(bench):
    if not shutil.which("git-lfs"):
        pytest.skip("needs git-lfs")
    bench.sh("rm app.txt; git init -q ../up; cd ../up; git lfs install; git lfs track '*.bin'")
    for text in ("old", "new"):
        bench.sh(f"cd ../up; echo {text} > table.bin; git add -A; git commit -qm Work")
    bench.sh(f"git clone -q file://{bench.folder}/up .")
    unchanged_repo(bench, "rollback", "git:HEAD~", "--yes")
    assert bench.read("table.bin") == "old\n"


@pytest.fixture
def with_submodule(bench):
    bench.sh("git init -q ../lib; cd ../lib; echo 1 > lib.c; git add .; git commit -qm A")
    bench.commit()
    bench.sh("git -c protocol.file.allow=always submodule add -q ../lib; git commit -qm Lib")
    bench.write({"lib/lib.c": "2\n", "lib/new.c": "", "mine": ""})
    return bench


def test_a_verdict_on_a_commit_has_its_submodules_as_recorded(with_submodule):
    check = "--check", "grep -q 1 lib/lib.c && test ! -e lib/new.c"
    assert with_submodule.json("verify", "git:HEAD", *check)["verdict"] == "pass"
    assert with_submodule.json("verify", *check)["verdict"] == "fail"


@pytest.mark.parametrize(
    ("recurses", "kept", "text"),
    [("false", ["lib/lib.c", "lib/new.c"], "2\n"), ("true", [], "1\n")],
)
def test_a_rollback_treats_submodules_as_a_checkout_does(with_submodule, recurses, kept, text):
    bench = with_submodule
    bench.sh(f"git config submodule.recurse {recurses}")
    document = unchanged_repo(bench, "rollback", "git:HEAD", "--yes")
    assert ([each["path"] for each in document["kept"]], bench.read("lib/lib.c")) == (kept, text)
    bench.ok("undo", "--yes")
    assert bench.read("lib/lib.c") == "2\n" and bench.has("lib/new.c")
