import subprocess

import pytest

from tests.trees import picture

LINES = "".join(f"line {n}\n" for n in range(20))


def test_three_kinds_of_shell_edit_give_three_diffs_each_restorable(bench):
    bench.start()
    trees = [picture(bench.root)]
    for command in (
        "sed -i.b s/good/fine/ app.txt; rm *.b",
        "cat > new <<E\nhello\nE",
        "rm app.txt",
    ):
        bench.agent_runs(command)
        trees.append(picture(bench.root))
    changes = [bench.json("diff", n)["files"][0]["change"] for n in (1, 2, 3)]
    assert changes == ["modified", "added", "deleted"]
    for n in (1, 3, 0, 2):
        bench.ok("rollback", n, "--yes")
        assert picture(bench.root) == trees[n]
        assert [step["undone"] for step in bench.steps()] == [step > n for step in (1, 2, 3)]


def test_it_names_the_users_edits_a_moved_head_and_what_stays_done(bench):
    bench.commit()
    bench.start()
    bench.agent_runs(
        "echo 1 > one; git add one; git commit -qm One",
        "pip install --help >/dev/null || npm install x",
    )
    bench.ok("pause")
    bench.sh("echo stashed > app.txt; git stash -q; echo mine > mine; git add mine")
    repo = picture(bench.root / ".git", skip=())
    preview = bench.ok("rollback", 0, "--dry-run")
    assert "Your own edits go too, and are saved: mine\n" in preview
    assert all(
        part in preview
        for part in ("HEAD has moved", "git commit (step 1)", "npm install", "-mine")
    )
    assert bench.has("mine")
    bench.ok("rollback", 0, "--yes")
    assert not bench.has("mine")
    assert picture(bench.root / ".git", skip=()) == repo
    bench.ok("undo", "--yes")
    assert bench.read("mine") == "mine\n"


def test_edits_made_after_a_rollback_survive_its_undo(bench):
    bench.ok("checkpoint")
    bench.write({"app.txt": "second"})
    bench.ok("rollback", 0, "--yes")
    bench.write({"app.txt": "third"})
    saved = bench.json("undo", "--yes")["saved_as"]
    bench.ok("rollback", saved, "--yes")
    assert bench.read("app.txt") == "third"


@pytest.mark.parametrize(
    ("damage", "hazard"),
    [
        ("git checkout -qb other; echo bad > app.txt", "from main, and you stay on other"),
        ("git checkout -qb other; echo 1 > app.txt; git commit -qam A; git checkout -q main;"
         "echo 2 > app.txt; git commit -qam B; git rebase other || true", "rebase is in progress"),
    ],
)  # fmt: skip
def test_a_change_of_branch_or_a_rebase_needs_its_own_confirmation(bench, damage, hazard):
    bench.commit()
    bench.ok("checkpoint")
    bench.sh(damage)
    assert hazard in bench.refused("rollback", 0, "--yes")
    screen = bench.terminal("rollback", "0")
    screen.wait_for("Go ahead? [y/N]")
    screen.type("y\n")
    screen.wait_for("even so? [y/N]")
    screen.type("\n")
    screen.wait_for("nothing was changed")
    assert bench.read("app.txt") != "good\n"
    bench.ok("rollback", 0, "--yes", "--force")
    assert bench.read("app.txt") == "good\n"


def test_path_restores_single_files(bench):
    bench.write({"src/deep/a": "1", "src/deep/b": "1"})
    bench.ok("checkpoint")
    bench.sh("rm -r src/deep; echo bad > app.txt")
    bench.ok("rollback", 0, "--yes", "--path", "deep/a", cwd=bench.root / "src")
    assert (bench.read("src/deep/a"), bench.has("src/deep/b"), bench.read("app.txt")) == (
        "1",
        False,
        "bad\n",
    )
    bench.write({"app.txt": "later"})
    bench.ok("undo", "--yes")
    assert (bench.has("src/deep/a"), bench.read("app.txt")) == (False, "later")


def test_one_step_is_reverted_alone_or_refused_with_the_conflict(bench):
    bench.write({"text": LINES})
    bench.start()
    for old, new in (("line 2", "two"), ("line 15", "fifteen"), ("fifteen", "15")):
        bench.send_write("text", bench.read("text").replace(f"{old}\n", f"{new}\n"))
        bench.result()
    bench.agent_runs("mkdir d; touch d/a", "touch d/b")
    assert "text (changed again by step 3)" in bench.refused("rollback", 2, "--only", "--yes")
    for n in (1, 4):
        bench.ok("rollback", n, "--only", "--yes")
    assert bench.read("text") == LINES.replace("line 15", "15")
    assert (bench.has("d/a"), bench.has("d/b")) == (False, True)
    assert [step["n"] for step in bench.steps() if step["undone"]] == [1, 4]
    bench.ok("undo", "--yes")
    assert [step["n"] for step in bench.steps() if step["undone"]] == [1]
    bench.ok("resume")
    assert "reverted one call" in bench.agent_runs("true")["text"]


def test_a_worktree_inside_the_project_is_its_own(bench):
    bench.commit()
    bench.start(check="! test -e .claude/worktrees/side/app.txt")
    bench.agent_runs("git worktree add -q .claude/worktrees/side")
    bench.send_write(".claude/worktrees/side/app.txt", "theirs")
    bench.result()
    assert (bench.steps()[1]["worktree"], bench.steps()[1]["files"]) == (
        ".claude/worktrees/side",
        [],
    )
    assert bench.json("verify")["verdict"] == "pass"
    assert "a worktree of its own" in bench.ok("rollback", 0, "--yes")
    assert bench.read(".claude/worktrees/side/app.txt") == "theirs"


def test_a_name_from_an_earlier_run_is_still_a_point(bench):
    bench.ok("checkpoint", "before lunch")
    bench.start()
    bench.agent_runs("echo bad > app.txt")
    bench.finish()
    bench.ok("rollback", "before lunch", "--yes")
    assert bench.read("app.txt") == "good\n"


def test_a_secret_stays_hidden_when_its_ignore_rule_goes(bench):
    bench.write({".gitignore": ".env\n", ".env": "KEY=secret\n"})
    bench.start()
    bench.ok("pause")
    bench.write({".gitignore": "dist\n"})
    bench.ok("resume")
    told = bench.agent_runs("true")["text"]
    assert "+dist" in told
    assert "secret" not in told + bench.ok("diff")


def test_it_says_what_cannot_be_brought_back(bench):
    bench.write({".gitignore": "/data/\n", "data/db": "rows"})
    bench.ok("checkpoint")
    bench.sh("mv data data2")
    assert "never saved, so not brought back: data\n" in bench.ok("rollback", 0, "--dry-run")


def test_undo_reverses_what_a_path_rollback_did_above_the_path(bench):
    bench.write({"d/f": "1", "e/f": "1"})
    bench.ok("checkpoint")
    bench.sh("rm -r d e; echo mine > d")
    before = picture(bench.root)
    assert bench.json("rollback", 0, "--yes", "--path", "d/f", "--path", "e/f")["removed"] == ["d"]
    bench.ok("undo", "--yes")
    assert picture(bench.root) == before


def test_a_point_older_than_the_run_has_the_same_warnings(bench):
    bench.commit()
    bench.write({"mine.txt": "by hand"})
    bench.start()
    bench.agent_runs("touch one; git push || true")
    preview = bench.json("rollback", "git:HEAD", "--dry-run")
    assert preview["user_edits"] == ["mine.txt"]
    assert "git push" in preview["warnings"][0]


def test_a_writer_that_outlived_the_run_is_ended_first_and_a_stranger_is_not(bench):
    bench.start()
    bench.agent_runs("sh -c 'while :; do echo x >> log.txt; sleep 0.02; done' >/dev/null 2>&1 &")
    bench.finish()
    with subprocess.Popen(["cat"], cwd=bench.root, stdin=subprocess.PIPE) as mine:
        assert "were ended" in bench.ok("rollback", 0, "--yes")
        assert bench.json("diff", 0, "now")["files"] == []
        assert mine.poll() is None
